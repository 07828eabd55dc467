package store

import (
	"cmp"
	"context"
	"iter"
	"slices"
	"time"

	"github.com/tidwall/gjson"

	"github.com/ganglion-rt/ganglion/internal/tag"
	"github.com/ganglion-rt/ganglion/mcpl/content"
	"github.com/ganglion-rt/ganglion/runtime/internal/conversation"
	"github.com/ganglion-rt/ganglion/runtime/internal/people"
	"github.com/ganglion-rt/ganglion/runtime/internal/sqldb"
	"github.com/ganglion-rt/ganglion/runtime/internal/wake"
	"github.com/ganglion-rt/ganglion/wasmabi"
)

// One read of an inbox is bounded. Wakes beyond that get the next turn.
const (
	maxArrivals     = 1000
	maxArrivalBytes = 8 << 20
	maxPosted       = 10
	maxQuotes       = 16
)

// isChatter tells the deliveries that may be left out from the runtime's notices, which may not.
const isChatter = `kind IN ('message', 'closing')`

func readConversation(c *sqldb.Conn, id int64) (of conversation.Conversation) {
	var gauge []byte
	c.Row(`SELECT id, agent, scope = ?, turns, gauge, head, (SELECT revision FROM meta) FROM conversations WHERE id = ?`,
		int64(wasmabi.ScopeTrunk), id)(&of.ID, &of.Agent, &of.Trunk, &of.Turns, &gauge, &of.Mark.Head, &of.Mark.Revision)
	decode(c, gauge, &of.Gauge)
	return of
}

// Inbox reads a conversation's inbox, with as much chatter as maxChatter allows its agent.
func (ts Turns) Inbox(ctx context.Context, id int64, maxChatter func(agent string) int) (in conversation.Inbox, err error) {
	err = ts.s.read(ctx, func(c *sqldb.Conn) {
		running := askRunningTurn(c, id)
		first := c.Row(`SELECT kind, channel, thread, EXISTS (SELECT 1 FROM deliveries WHERE conversation = ?1 AND state = 'unread' AND due_ms IS NULL)
			FROM deliveries d INDEXED BY deliveries_waking
			WHERE conversation = ?1 AND state = 'unread' AND due_ms <= ?2 AND `+dueWithBurst+` <= ?2 ORDER BY due_ms, id LIMIT 1`,
			id, time.Now().UnixMilli())
		if in.Conversation = readConversation(c, id); in.Conversation.ID == 0 {
			return
		}
		if in.Turn = readTurn(c, in.Conversation, running); in.Turn != nil {
			if inTrouble(in.Turn.Wait.For.Code) {
				in.Behind = arrivalsWhere(c, untold+` AND d.due_ms <= ? LIMIT ?`, id, time.Now().Add(-conversation.Patience).UnixMilli(), maxArrivals)
			}
			return
		}

		var kind, thread string
		var channel int64
		var hasQuiet bool
		if !first(&kind, &channel, &thread, &hasQuiet) {
			return
		}
		posted := askPostedElsewhere(c, in.Conversation, channel)
		in.Waking = arrivalsWhere(c, `d.conversation = ? AND d.state = 'unread' AND d.due_ms IS NOT NULL
			AND d.kind = ? AND d.channel = ? AND d.thread = ? ORDER BY d.id LIMIT ?`, id, kind, channel, thread, maxArrivals)
		if len(in.Waking) > 0 {
			in.Waking = conversation.WithMetadata(in.Waking, in.Waking[0].Metadata)
		}
		in.MoreWakes = len(in.Waking) > 0 && c.Number(`SELECT 1 FROM deliveries INDEXED BY deliveries_place WHERE conversation = ?
			AND state = 'unread' AND due_ms IS NOT NULL AND channel = ? AND thread = ? AND id > ?`, id, channel, thread, in.Waking[len(in.Waking)-1].ID) == 1
		if in.Posted = readPosted(posted, channel); hasQuiet {
			addQuiet(c, &in, min(maxChatter(in.Conversation.Agent), maxArrivals))
		}
		addQuotes(c, &in, ts.s.people.Load())
	})
	return in, err
}

// addQuiet gives an inbox the deliveries that ask for no turn: its notices, and the latest of its chatter.
func addQuiet(c *sqldb.Conn, in *conversation.Inbox, maxChatter int) {
	const quiet = `d.conversation = ? AND d.state = 'unread' AND d.due_ms IS NULL AND `
	id := in.Conversation.ID
	notices := askArrivals(c, quiet+`NOT d.`+isChatter+` ORDER BY d.id LIMIT ?`, id, maxArrivals)
	chatter := askArrivals(c, quiet+`d.`+isChatter+` ORDER BY d.id DESC LIMIT ?`, id, maxChatter)
	in.Notices, in.Chatter = readArrivals(c, notices), readArrivals(c, chatter)
	slices.Reverse(in.Chatter)
	if len(in.Chatter) > 0 {
		in.Older = int(c.Number(`SELECT count(*) FROM deliveries d WHERE `+quiet+`d.`+isChatter+` AND d.id < ?`, id, in.Chatter[0].ID))
	}
}

// fromJournal reads the part of an arrival that is in journal j and versions v.
const fromJournal = `j.message_id, j.author_id, j.author_name, j.module, j.tags, coalesce(j.sent_ms, j.accepted_ms, 0),
	CASE WHEN NOT j.own_metadata AND j.metadata LIKE '%"replyTo"%' THEN j.metadata END, j.text, coalesce(v.rendered, j.blocks),
	iif(j.led_by IS NULL, j.message_id, (SELECT message_id FROM journal WHERE id = j.led_by AND NOT erased)),
	iif(j.led_by IS NULL, iif(j.own_metadata, j.metadata, NULL), (SELECT metadata FROM journal WHERE id = j.led_by AND own_metadata)), j.trace`

// scanArrival scans the columns first, then a delivery's own text, then fromJournal. It returns the bytes of content.
func scanArrival(c *sqldb.Conn, row sqldb.Scan, a *conversation.Arrival, first ...any) (size int, found bool) {
	var override *string
	var tags, metadata, text string
	var blocks, own []byte
	var ms int64
	if !row(append(first, &override, orEmpty(&a.MessageID), orEmpty(&a.AuthorID), orEmpty(&a.AuthorName), orEmpty(&a.Module),
		orEmpty(&tags), &ms, orEmpty(&metadata), orEmpty(&text), &blocks, orEmpty(&a.FirstID), &own, orEmpty(&a.Trace))...) {
		return 0, false
	}
	list := splitTags(tags)
	a.Bot, a.Admin, a.Time = wake.FromBot(list), slices.Contains(list, tag.Admin), timeOf(ms)
	if to := gjson.Get(metadata, "replyTo"); to.Type == gjson.String || to.Type == gjson.Number {
		a.ReplyTo = to.String()
	}
	decode(c, own, &a.Metadata)
	decode(c, blocks, &a.Content)
	if override != nil || blocks == nil {
		others := slices.DeleteFunc(a.Content, func(b content.Block) bool { return b.Type == content.TypeText })
		a.Content = append([]content.Block{content.Text(*cmp.Or(override, &text))}, others...)
	}
	return len(text) + len(blocks) + loadFiles(c, a.Content), true
}

// arrivalsWhere reads the deliveries d that meet a condition.
func arrivalsWhere(c *sqldb.Conn, condition string, args ...any) []conversation.Arrival {
	return readArrivals(c, askArrivals(c, condition, args...))
}

func askArrivals(c *sqldb.Conn, condition string, args ...any) iter.Seq[sqldb.Scan] {
	return c.Rows(`SELECT d.id, d.kind, d.event, d.due_ms IS NOT NULL, d.channel, d.thread, d.code, d.detail, d.told,
			c.server, c.name, s.kind, s.label, coalesce(v.batch <> 0 AND v.state IN ('pending', 'rendering'), false),
			j.kind IS NOT DISTINCT FROM 'handover', d.text, `+fromJournal+`
		FROM deliveries d CROSS JOIN channels c ON c.id = d.channel CROSS JOIN descriptions s ON s.id = c.description
		LEFT JOIN journal j ON j.id = d.event LEFT JOIN versions v ON v.event = d.event WHERE `+condition, args...)
}

func readArrivals(c *sqldb.Conn, rows iter.Seq[sqldb.Scan]) (arrivals []conversation.Arrival) {
	total := 0
	for row := range rows {
		var a conversation.Arrival
		var handover bool
		size, _ := scanArrival(c, row, &a, &a.ID, &a.Kind, &a.Event, &a.Waking, &a.ChannelRow, &a.Thread, &a.Why.Code, orEmpty(&a.Why.Detail), &a.Told,
			&a.Channel.Server, &a.Channel.ID, &a.Channel.Kind, &a.Channel.Label, &a.Unrendered, &handover)
		if handover {
			a.Handed = readHanded(c, a.Event, a.ID)
		}
		arrivals = append(arrivals, a)
		if total += size; total > maxArrivalBytes {
			break
		}
	}
	return arrivals
}

// addQuotes gives wakes the messages of their channel that they reply to, unless those are wakes too, and gives the first
// the head of its thread, unless the conversation has had that on its present branch.
func addQuotes(c *sqldb.Conn, in *conversation.Inbox, rules *people.Rules) {
	shown := map[string]bool{"": true}
	quotes := 0
	for i := range in.Waking {
		a := &in.Waking[i]
		shown[a.MessageID] = true
		if i == 0 && !shown[a.Thread] && c.Number(`SELECT 1 FROM journal j JOIN deliveries d ON d.event = j.id
			WHERE j.message_id = ? AND j.channel = ? AND d.conversation = ? AND d.state IN ('read', 'unread')
			AND NOT EXISTS (SELECT 1 FROM turns WHERE id = d.turn AND undone)`, a.Thread, a.ChannelRow, in.Conversation.ID) == 0 &&
			!hasInherited(c, in.Conversation.ID, a.ChannelRow, a.Thread) {
			shown[a.Thread], a.ThreadHead = true, readQuoted(c, in.Conversation.ID, a, a.Thread, rules)
		}
		if !shown[a.ReplyTo] && quotes < maxQuotes {
			shown[a.ReplyTo], quotes, a.Quoted = true, quotes+1, readQuoted(c, in.Conversation.ID, a, a.ReplyTo, rules)
		}
	}
}

// readQuoted reads a message of an arrival's channel, in its latest version, and as the policy worded it for a conversation.
// It returns nil if that is not stored, or has been deleted.
func readQuoted(c *sqldb.Conn, of int64, by *conversation.Arrival, id string, rules *people.Rules) *conversation.Arrival {
	quoted := conversation.Arrival{Kind: conversation.ArrivalMessage, Channel: by.Channel, ChannelRow: by.ChannelRow}
	var gone bool
	if _, found := scanArrival(c, c.Row(`SELECT j.id, j.thread, j.held AND j.author_id IS NULL, j.erased <> 0 OR instr(coalesce(j.tags, ''), 'chat:deleted')
			OR coalesce(v.superseded, false) OR coalesce(v.outcome, '') = 'noted' OR EXISTS (SELECT 1 FROM versions WHERE subject = v.subject AND event > v.event)
			OR `+isHidden+`,
			(SELECT text FROM deliveries WHERE event = j.id AND conversation = ?3 LIMIT 1), `+fromJournal+`
		FROM journal j LEFT JOIN versions v ON v.event = j.id WHERE j.id = `+latestVersion,
		id, by.ChannelRow, of), &quoted, &quoted.Event, orEmpty(&quoted.Thread), &quoted.Stranger, &gone); !found || gone {
		return nil
	}
	quoted.Stranger = quoted.Stranger || isStrangers(c, rules, quoted.Event)
	return &quoted
}

// askPostedElsewhere asks for the latest of what a conversation's agent has posted on a channel from other conversations.
func askPostedElsewhere(c *sqldb.Conn, of conversation.Conversation, channel int64) iter.Seq[sqldb.Scan] {
	return c.Rows(`SELECT id, thread, created_ms, text FROM outbox
		WHERE channel = ?1 AND agent = ?2 AND conversation <> ?3 AND state NOT IN ('parked', 'discarded')
			AND id > (SELECT max(seen) FROM bindings WHERE conversation = ?3 AND channel = ?1)
		ORDER BY id DESC LIMIT ?4`, channel, of.Agent, of.ID, maxPosted)
}

func readPosted(rows iter.Seq[sqldb.Scan], channel int64) (posted []conversation.Arrival) {
	for row := range rows {
		a := conversation.Arrival{Kind: conversation.ArrivalPosted, ChannelRow: channel}
		var ms int64
		var text string
		row(&a.ID, &a.Thread, &ms, &text)
		a.Time, a.Content = timeOf(ms), []content.Block{content.Text(text)}
		posted = append(posted, a)
	}
	slices.Reverse(posted)
	return posted
}
