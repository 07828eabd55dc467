package store

import (
	"slices"
	"strings"

	"github.com/ganglion-rt/ganglion/internal/routestore"
	"github.com/ganglion-rt/ganglion/internal/tag"
	"github.com/ganglion-rt/ganglion/runtime/internal/cause"
	"github.com/ganglion-rt/ganglion/runtime/internal/conversation"
	"github.com/ganglion-rt/ganglion/runtime/internal/sqldb"
	"github.com/ganglion-rt/ganglion/runtime/internal/text"
	"github.com/ganglion-rt/ganglion/runtime/internal/wake"
	"github.com/ganglion-rt/ganglion/runtime/record"
	"github.com/ganglion-rt/ganglion/runtime/trace"
	"github.com/ganglion-rt/ganglion/wasmabi"
)

// maxReason bounds a stored reason or fault.
const maxReason = 4096

var decisionsTable = sqldb.NewTable("decisions", "epoch, at_ms, fault", "event, now_ms, decision", "")

// A routingTx is the [routestore.Tx] of one batch. What every message would change in the same rows, it writes once.
type routingTx struct {
	*tx
	at          channelRow
	epoch       int64
	lastVersion int64 // no later event is coalesced
	botReplies  int
	heardHuman  bool // since the counts of answers to bots were last reset

	finished  int
	delivered map[int64]*tally // by conversation
	counters  map[counterKey]*wake.Counter
	state     []byte
	setState  bool
	afresh    []int64 // the conversations that were delivered a /new
}

func (r *routingTx) Bindings() []routestore.Binding { return bindingsOf(r.Conn, r.at.id) }

func (r *routingTx) Latest(id routestore.Identity) (routestore.Conversation, bool) {
	return latestGeneration(r.Conn, r.at.id, id)
}

func (r *routingTx) Create(event *routestore.Event, c routestore.Conversation, start routestore.Start) int64 {
	var from origin
	if start.From.ID != 0 {
		from = fromSource(r.Conn, start.From.ID)
	} else if !start.Blank && c.Scope != wasmabi.ScopeTrunk && (*r.store.sharing.Load())(c.Identity, r.at.Channel) {
		from = fromTrunk(r.Conn, c.Agent)
	}
	id := r.Insert(`INSERT INTO conversations (scope, owner, key, generation, agent, parent, parent_upto, head,
			created_ms, last_delivery_ms, last_wake_ms, inherits, handed_over, awaits_note) VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?7, ?8, ?8, ?8, ?9, ?10, ?11)`,
		int64(c.Scope), owner(r.at.id, c.Identity), c.Key, int64(c.Generation), c.Agent, from.trunk, from.upto, event.NowMS, orNull(from.inherits),
		c.HandedOver, start.NoteFrom.ID)
	if start.From.ID != 0 {
		r.Exec(`INSERT INTO sources VALUES (?, ?, ?, 0)`, id, start.From.ID, from.upto)
	}
	if len(start.Seed) > 0 {
		e := conversation.Entry{Kind: record.EntryNotice}
		decode(r.Conn, start.Seed, &e.Message)
		r.grow(&branch{conversation: id, head: from.upto}, &e, r.at.id, "")
		r.Exec(`UPDATE conversations SET head = ? WHERE id = ?`, e.ID, id)
	}
	if start.NoteFrom.ID != 0 {
		r.scheduleTurn(id) // which gives it the note, if that is there
	}
	r.emit(r.about(trace.ConversationSpawned, event, id, c.Agent))
	return id
}

func (r *routingTx) Bind(key string, c routestore.Conversation) {
	// A conversation is not told again of the posts that the generation before it has read.
	r.Exec(`INSERT INTO bindings (conversation, channel, key, seen) VALUES (?1, ?2, ?3, (
			SELECT coalesce(max(b.seen), 0) FROM conversations c JOIN bindings b ON b.conversation = c.id AND b.channel = ?2
			WHERE c.scope = ?4 AND c.owner = ?5 AND c.key = ?6 AND c.generation = ?7))
		ON CONFLICT (conversation, channel, key) DO UPDATE SET live = 1`,
		c.ID, r.at.id, key, int64(c.Scope), owner(r.at.id, c.Identity), c.Key, int64(c.Generation)-1)
	if r.at.ID != "" {
		r.Exec(`UPDATE channels SET open = iif(open = '', 'bound', open), opening = 1 WHERE id = ?`, r.at.id)
		r.scheduleSend(r.at.id)
	}
}

func (r *routingTx) Stop(event *routestore.Event, c routestore.Conversation, closingPrompt string) {
	if strings.TrimSpace(closingPrompt) != "" {
		r.Exec(`INSERT INTO deliveries (conversation, kind, event, channel, thread, text, state, asked, due_ms)
			VALUES (?, 'closing', 0, ?, '', ?, 'unread', true, ?)`, c.ID, r.at.id, closingPrompt, r.nowMS)
	}
	r.stop(c.ID)
	r.emit(r.about(trace.ConversationStopped, event, c.ID, c.Agent))
}

// stop unbinds a conversation. Nothing more can arrive in it, so what it was woken for need wait no longer.
func (t *tx) stop(conversation int64) {
	t.Exec(`UPDATE conversations SET live = 0 WHERE id = ?`, conversation)
	approvalTx{t}.cancelAll(conversation, 0, cause.Stopped)
	t.Exec(`DELETE FROM counters WHERE conversation = ?`, conversation)
	t.Exec(`UPDATE bindings SET live = 0 WHERE conversation = ?`, conversation)
	t.Exec(`UPDATE channels SET open = '' WHERE id IN (SELECT channel FROM bindings WHERE conversation = ?)
		AND open = 'bound' AND NOT EXISTS (SELECT 1 FROM bindings WHERE channel = channels.id AND live)`, conversation)
	t.Exec(`UPDATE deliveries SET due_ms = ?2 WHERE conversation = ?1 AND state = 'unread' AND due_ms > ?2`,
		conversation, t.nowMS)
	t.scheduleTurn(conversation)
}

// dismiss stops a conversation on the host's own account. It records that as a decision, for a replay to follow.
func dismiss(t *tx, id int64, why cause.Cause) {
	var channel, description int64
	var key string
	if t.Row(`SELECT c.id, c.description, b.key FROM bindings b JOIN channels c ON c.id = b.channel
		WHERE b.conversation = ? AND b.live`, id)(&channel, &description, &key) {
		event, reason := t.nextID(), why.String()
		d := wasmabi.Decision{Actions: []wasmabi.Action{{Kind: wasmabi.ActionStop, Key: key}}, Reason: reason}
		t.Exec(`INSERT INTO journal (id, channel, description, kind, accepted_ms, erased) VALUES (?, ?, ?, 'host', ?, true)`,
			event, channel, description, t.queueMS)
		t.Exec(`INSERT INTO decisions (event, epoch, now_ms, at_ms, decision) SELECT ?, max(epoch), 0, ?, ? FROM policies`,
			event, t.nowMS, d.AppendTo(nil))
		t.emit(trace.Event{Kind: trace.ConversationStopped, Conversation: id, Reason: reason})
	}
	t.stop(id)
}

func (r *routingTx) Reply(event *routestore.Event, reply string) {
	if wake.FromBot(event.Message.Tags) {
		r.flushBotCounts()
		turns := r.Number(`SELECT max(c.bot_turns) FROM bindings b CROSS JOIN conversations c ON c.id = b.conversation
			WHERE b.channel = ? AND b.live AND abs(? - c.last_turn_ms) < ?`, r.at.id, r.nowMS, botQuietMS)
		if limit := r.store.gate.Load().BotLimit(r.botReplies + int(turns)); !limit.IsZero() {
			r.Exec(`INSERT INTO outbox (channel, thread, conversation, turn, event, created_ms, due_ms, text, state, error)
				VALUES (?, ?, 0, 0, ?, ?, 0, ?, 'discarded', ?)`, r.at.id, event.Message.Thread, event.ID, r.nowMS, reply, limit.String())
			return
		}
		r.botReplies++
		r.Exec(`UPDATE channels SET bot_replies = ?, bot_reply_ms = ? WHERE id = ?`, r.botReplies, r.nowMS, r.at.id)
	}
	r.post(outgoing{channel: r.at.id, thread: event.Message.Thread, event: event.ID, text: reply})
}

func (r *routingTx) SetTimer(name string, atMS, dueMS int64) {
	if atMS == 0 {
		r.Exec(`DELETE FROM timers WHERE channel = ? AND name = ?`, r.at.id, name)
		return
	}
	r.Exec(`INSERT INTO timers (channel, name, at_ms, due_ms) VALUES (?, ?, ?, ?)
		ON CONFLICT (channel, name) DO UPDATE SET at_ms = excluded.at_ms, due_ms = excluded.due_ms, fired = 0`, r.at.id, name, atMS, max(dueMS, 0))
	r.signal(Listener.TimersChanged)
}

func (r *routingTx) SetState(state []byte) { r.state, r.setState = state, true }

func (r *routingTx) Finish(event *routestore.Event, d *wasmabi.Decision, fault error) {
	r.finished++
	r.heardHuman = r.heardHuman || r.fromHuman(event)
	if d == nil && fault == nil {
		return
	}
	does := func(kind wasmabi.ActionKind) bool {
		return fault == nil && slices.ContainsFunc(d.Actions, func(a wasmabi.Action) bool { return a.Kind == kind })
	}
	if event.Handover != nil {
		r.settleHandover(event, does(wasmabi.ActionReply))
	} else if isNew(event) && does(wasmabi.ActionDeliver) && !does(wasmabi.ActionReply) {
		r.Reply(event, cause.AfreshReport)
	}
	var encoded []byte
	var why cause.Cause
	if d != nil {
		kept := *d
		kept.Reason = text.Clip(d.Reason, maxReason)
		encoded = kept.AppendTo(make([]byte, 0, 64))
	}
	if fault != nil {
		why = cause.Stated.With(fault.Error())
	}
	r.InsertLater(decisionsTable, r.epoch, r.nowMS, orNull(why.Detail), event.ID, event.NowMS, encoded)

	e := r.about(trace.Unrouted, event, 0, "")
	if fault != nil {
		r.park(record.ParkedEvent, event.ID, r.at.id, e, why)
		return
	}
	if event.ID <= r.lastVersion {
		versionTx{r.tx}.closeIfUnheard(event.ID)
	}
	e.Reason, e.Outcome = text.Clip(d.Reason, maxReason), cause.Decided(d)
	if event.Timer != nil || slices.ContainsFunc(d.Actions, reachesSomeone) {
		e.Kind = trace.Routed
	}
	r.emit(e)
}

func reachesSomeone(a wasmabi.Action) bool {
	return a.Kind == wasmabi.ActionDeliver || a.Kind == wasmabi.ActionReply || a.Report
}

func (r *routingTx) fromHuman(event *routestore.Event) bool {
	return event.Message != nil && event.Handover == nil && event.Message.Module == "" && !wake.FromBot(event.Message.Tags) &&
		!slices.Contains(event.Message.Tags, tag.ContextOnly)
}

func (r *routingTx) about(kind trace.Kind, event *routestore.Event, conversation int64, agent string) trace.Event {
	e := Describe(r.at.Channel, event)
	e.Kind, e.Conversation, e.Agent = kind, conversation, agent
	return e
}

// Describe returns the fields of a trace that say which event it is about.
func Describe(channel wasmabi.Channel, event *routestore.Event) trace.Event {
	e := trace.Event{Server: channel.Server, Channel: channel.ID}
	if m := event.Message; event.Handover != nil { // its note is not the words of its author
		e.Handover, e.Thread = event.Handover.Agent, m.Thread
	} else if m != nil {
		e.MessageID, e.Thread, e.AuthorID, e.AuthorName, e.Module, e.Text = m.ID, m.Thread, m.AuthorID, m.AuthorName, m.Module, m.Text
	} else {
		e.Timer = event.Timer.Name
	}
	return e
}

func (r *routingTx) flushBotCounts() {
	if r.heardHuman && r.botReplies > 0 {
		r.botReplies = 0
		r.Exec(`UPDATE channels SET bot_replies = 0 WHERE id = ?`, r.at.id)
	}
	r.heardHuman = false
}

func (r *routingTx) flush() {
	r.Flush()
	r.flushBotCounts()
	r.flushTallies()
	r.flushCounters()
	r.startAfresh()
	if r.setState {
		r.Exec(`UPDATE channels SET state = ? WHERE id = ?`, r.state, r.at.id)
	}
	if r.finished > 0 {
		r.Exec(`DELETE FROM queue WHERE channel = ?1 AND position <= (
			SELECT position FROM queue WHERE channel = ?1 ORDER BY position LIMIT 1 OFFSET ?2)`, r.at.id, r.finished-1)
		r.backlog[r.at.Server] -= r.finished
	}
}
