package store

import (
	"context"
	"strconv"

	"github.com/ganglion-rt/ganglion/internal/routestore"
	"github.com/ganglion-rt/ganglion/runtime/internal/sqldb"
	"github.com/ganglion-rt/ganglion/wasmabi"
)

// Routing is the part of a store that the router and its policy use. It implements [routestore.Store].
type Routing struct{ s *Store }

// maxBatchBytes bounds the text that one channel's batch holds in memory.
const maxBatchBytes = 256 << 10

// Queues lists the queues that hold events, the one with the oldest first.
func (r Routing) Queues(ctx context.Context) (queues []routestore.Queue, err error) {
	err = r.s.read(ctx, func(c *sqldb.Conn) {
		queues = column[routestore.Queue](c, `SELECT channel FROM queue GROUP BY channel ORDER BY min(position)`)
	})
	return queues, err
}

// Next implements [routestore.Store]. The events share one description of their channel.
func (r Routing) Next(ctx context.Context, queue routestore.Queue, limit int) (view routestore.View, events []routestore.Event, err error) {
	err = r.s.read(ctx, func(c *sqldb.Conn) {
		var e eventRow
		var nowMS, description int64
		fields, size := append(e.fields(), &nowMS, orEmpty(&e.trace)), 0
		for row := range c.Rows(`SELECT `+eventColumns+`, q.now_ms, j.trace FROM queue q CROSS JOIN journal j ON j.id = q.event
			WHERE q.channel = ? ORDER BY q.position LIMIT ?`, int64(queue), limit) {
			if !row(fields...) || len(events) > 0 && (e.description != description || size > maxBatchBytes) {
				view.More = true
				break
			}
			description, size = e.description, size+len(e.message.Text)+len(e.metadata)
			event := e.event(c, r.s.secret, nowMS)
			event.Lapsed = event.Handover != nil && hasLapsed(c, event.ID)
			events = append(events, event)
		}
		if len(events) == 0 {
			return
		}
		view.Queue, view.More = queue, view.More || len(events) == limit
		ch := &view.Channel
		var data int64
		channel := c.Row(`SELECT c.server, c.name, d.kind, d.label, d.platform, c.state, c.version, coalesce((SELECT max(id) FROM policy_data), 0)
			FROM channels c, descriptions d
			WHERE c.id = ? AND d.id = ?`, int64(queue), description)
		timers := c.Rows(`SELECT name, at_ms, fired FROM timers WHERE channel = ? ORDER BY name`, int64(queue))
		view.Bindings = bindingsOf(c, int64(queue))
		channel(&ch.Server, &ch.ID, &ch.Kind, &ch.Label, &ch.Platform, &view.State, &view.Version, &data)
		view.Data = r.latestData(c, data)
		for row := range timers {
			var t routestore.Timer
			row(&t.Name, &t.AtMS, &t.Fired)
			view.Timers = append(view.Timers, t)
		}
	})
	return view, events, err
}

func bindingsOf(c *sqldb.Conn, channel int64) (bindings []routestore.Binding) {
	for row := range c.Rows(`SELECT b.key, c.id, c.scope, c.agent, c.key, c.generation, c.handed_over,
			c.last_delivery_ms, c.last_wake_ms, c.deliveries
		FROM bindings b CROSS JOIN conversations c ON c.id = b.conversation
		WHERE b.channel = ? AND b.live ORDER BY b.key`, channel) {
		var b routestore.Binding
		to := &b.Conversation
		row(&b.Key, &to.ID, &to.Scope, &to.Agent, &to.Key, &to.Generation, &to.HandedOver, &b.LastDeliveryMS, &b.LastWakeMS, &b.Deliveries)
		bindings = append(bindings, b)
	}
	return bindings
}

// Live implements [routestore.Store].
func (r Routing) Live(ctx context.Context, id routestore.Identity) (live bool, err error) {
	err = r.s.read(ctx, func(c *sqldb.Conn) { _, live = latestGeneration(c, 0, id) })
	return live, err
}

// owner tells conversations of one scope and key apart. A channel is named by its row, so no two can be confused.
func owner(channel int64, id routestore.Identity) string {
	if id.Scope == wasmabi.ScopeChannel {
		return strconv.FormatInt(channel, 10)
	}
	return id.Agent
}

func latestGeneration(c *sqldb.Conn, channel int64, id routestore.Identity) (latest routestore.Conversation, live bool) {
	latest.Identity = id
	c.Row(`SELECT id, agent, generation, live FROM conversations WHERE scope = ? AND owner = ? AND key = ?
		ORDER BY generation DESC LIMIT 1`, int64(id.Scope), owner(channel, id), id.Key)(
		&latest.ID, &latest.Agent, &latest.Generation, &live)
	return latest, live
}

// Commit implements [routestore.Store].
func (r Routing) Commit(ctx context.Context, change routestore.Change) error {
	view := change.View
	return r.s.writeEvents(ctx, change.Events, func(t *tx) {
		batch := routingTx{tx: t, at: channelRow{Channel: view.Channel, id: int64(view.Queue)}, epoch: change.Epoch}
		var version, inForce, data int64
		t.Row(`SELECT version, iif(abs(? - bot_reply_ms) < ?, bot_replies, 0), (SELECT max(epoch) FROM policies),
			coalesce((SELECT max(event) FROM versions), 0), coalesce((SELECT max(id) FROM policy_data), 0) FROM channels WHERE id = ?`,
			t.nowMS, botQuietMS, batch.at.id)(&version, &batch.botReplies, &inForce, &batch.lastVersion, &data)
		if version != view.Version || inForce != change.Epoch || data != view.Data.Version {
			t.Fail(routestore.ErrConflict)
			return
		}
		t.Fail(change.Apply(&batch))
		batch.flush()
	})
}
