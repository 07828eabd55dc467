package store

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/ganglion-rt/ganglion/mcpl/content"
	"github.com/ganglion-rt/ganglion/runtime/internal/cause"
	"github.com/ganglion-rt/ganglion/runtime/internal/prompt"
	"github.com/ganglion-rt/ganglion/runtime/internal/sqldb"
	"github.com/ganglion-rt/ganglion/runtime/record"
	"github.com/ganglion-rt/ganglion/wasmabi"
)

var _ record.Reader = (*Reader)(nil)

func bounds(p record.Page) (before int64, limit int) {
	return cmp.Or(p.Before, math.MaxInt64), min(cmp.Or(max(p.Limit, 0), 100), 1000)
}

func describeChannel(c wasmabi.Channel) record.Channel {
	return record.Channel{Server: c.Server, ID: c.ID, Kind: record.ChannelKind(c.Kind.String()), Label: c.Label}
}

// Conversations implements [record.Reader].
func (r *Reader) Conversations(ctx context.Context, f record.ConversationFilter) ([]record.Conversation, error) {
	list := []record.Conversation{}
	before, limit := bounds(f.Page)
	if f.ID != 0 {
		before = f.ID + 1
	}
	err := r.read(ctx, func(c *sqldb.Conn) {
		for row := range c.Rows(`SELECT id, agent, scope, key, generation, live, created_ms, last_delivery_ms, turns,
				(SELECT count(*) FROM deliveries WHERE conversation = v.id AND state = 'unread' AND due_ms IS NULL) +
				(SELECT count(*) FROM deliveries WHERE conversation = v.id AND state = 'unread' AND due_ms IS NOT NULL),
				EXISTS (SELECT 1 FROM turns WHERE conversation = v.id AND outcome = 'running')
			FROM conversations v WHERE id < ?1 AND id >= ?2 AND (live OR ?3) AND ?4 IN ('', agent) AND (?5 || ?6 = '' OR EXISTS (
				SELECT 1 FROM bindings b JOIN channels c ON c.id = b.channel
				WHERE b.conversation = v.id AND ?5 IN ('', c.server) AND ?6 IN ('', c.name)))
			ORDER BY id DESC LIMIT ?7`, before, f.ID, f.Stopped || f.ID != 0, f.Agent, f.Server, f.Channel, limit) {
			v := record.Conversation{Channels: []record.Channel{}}
			var scope wasmabi.Scope
			var createdMS, deliveryMS int64
			row(&v.ID, &v.Agent, &scope, &v.Key, &v.Generation, &v.Live, &createdMS, &deliveryMS, &v.Turns, &v.Unread, &v.Busy)
			v.Scope, v.Created, v.LastDelivery = record.Scope(scope.String()), timeOf(createdMS), timeOf(deliveryMS)
			for _, channel := range channelsOf(c, v.ID, 100) {
				v.Channels = append(v.Channels, describeChannel(channel))
			}
			list = append(list, v)
		}
	})
	return list, err
}

// History implements [record.Reader].
func (r *Reader) History(ctx context.Context, conversation int64, page record.Page) ([]record.Entry, error) {
	list := []record.Entry{}
	before, limit := bounds(page)
	err := r.read(ctx, func(c *sqldb.Conn) {
		mustHaveConversation(c, conversation)
		for _, id := range ownEntries(c, conversation, before, limit) {
			list = append(list, readEntry(c, id))
		}
	})
	slices.Reverse(list)
	return list, err
}

// ownEntries lists a page of a conversation's present branch, the newest first.
func ownEntries(c *sqldb.Conn, of, before int64, limit int) (ids []int64) {
	if c.Number(`SELECT 1 FROM branches WHERE conversation = ?`, of) == 0 {
		return column[int64](c, `SELECT id FROM history WHERE conversation = ? AND id < ? AND kind <> 'erased' ORDER BY id DESC LIMIT ?`, of, before, limit)
	}
	at := c.Number(`SELECT head FROM conversations WHERE id = ?`, of)
	if n, found := readNode(c, before); found && n.conversation == of && before <= at { // the page before ended there
		at = n.parent
	}
	for n, found := readNode(c, at); found && n.conversation == of && len(ids) < limit; n, found = readNode(c, n.parent) {
		if n.id < before && n.kind != "erased" {
			ids = append(ids, n.id)
		}
	}
	return ids
}

// readEntry reads an entry as people are shown it.
func readEntry(c *sqldb.Conn, id int64) (e record.Entry) {
	var atMS int64
	var message []byte
	c.Row(`SELECT id, turn, kind, at_ms, iif(kind = 'assistant', (SELECT agent FROM conversations WHERE id = h.conversation), author),
		hidden <> 0 OR withheld = 'all', message FROM history h WHERE id = ?`, id)(&e.ID, &e.Turn, &e.Kind, &atMS, orEmpty(&e.Author), &e.Hidden, &message)
	decode(c, message, &e.Message)
	if e.Time, e.Text = timeOf(atMS), e.Message.Text(); e.Kind != record.EntryAssistant {
		e.Text = prompt.Strip(e.Text)
	}
	dropBytes(e.Message.Content)
	for _, result := range e.Message.Results {
		e.Text += content.JoinText(result.Content)
		dropBytes(result.Content)
	}
	return e
}

func mustHaveConversation(c *sqldb.Conn, id int64) {
	if c.Number(`SELECT id FROM conversations WHERE id = ?`, id) == 0 {
		c.Fail(fmt.Errorf("conversation %d: %w", id, record.ErrNotFound))
	}
}

func dropBytes(blocks []content.Block) {
	for i := range blocks {
		blocks[i].Data = nil
	}
}

// Parked implements [record.Reader].
func (r *Reader) Parked(ctx context.Context, page record.Page) ([]record.Parked, error) {
	list := []record.Parked{}
	before, limit := bounds(page)
	err := r.read(ctx, func(c *sqldb.Conn) {
		for row := range c.Rows(`SELECT p.id, p.kind, p.at_ms, p.code, p.detail, p.channel, p.conversation, j.message_id,
				substr(CAST(coalesce(o.text, d.text, j.text) AS BLOB), 1, 4000)
			FROM parked p LEFT JOIN outbox o ON p.kind = 'reply' AND o.id = p.item
			LEFT JOIN deliveries d ON d.id = iif(p.kind = 'input', p.item, (SELECT cause FROM turns WHERE id = o.turn))
			LEFT JOIN journal j ON j.id = iif(p.kind = 'event', p.item, coalesce(d.event, o.event))
			WHERE p.id < ? ORDER BY p.id DESC LIMIT ?`, before, limit) {
			var p record.Parked
			var why cause.Cause
			var atMS, channel int64
			row(&p.ID, &p.Kind, &atMS, &why.Code, &why.Detail, &channel, &p.Conversation, orEmpty(&p.MessageID), clipped(&p.Text, 1000))
			p.Time, p.Cause, p.Channel = timeOf(atMS), why.String(), describeChannel(channelByID(c, channel).Channel)
			list = append(list, p)
		}
	})
	slices.Reverse(list)
	return list, err
}

// Policies implements [record.Reader].
func (r *Reader) Policies(ctx context.Context) ([]record.Policy, error) {
	list := []record.Policy{}
	err := r.read(ctx, func(c *sqldb.Conn) {
		for _, epoch := range column[int64](c, `SELECT epoch FROM policies ORDER BY epoch`) {
			list = append(list, readPolicy(c, epoch))
		}
	})
	return list, err
}
