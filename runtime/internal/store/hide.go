package store

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/ganglion-rt/ganglion/modules"
	"github.com/ganglion-rt/ganglion/runtime/internal/sqldb"
	"github.com/ganglion-rt/ganglion/runtime/record"
)

// maxHidden bounds how long one hide keeps the writer.
const maxHidden = 5000

// isHidden holds for an event j that a hide has taken out, or that is a later version of one.
const isHidden = `EXISTS (SELECT 1 FROM journal hj CROSS JOIN moved ON moved.event = hj.id
	WHERE hj.message_id = j.message_id AND hj.channel = j.channel AND hj.id + 0 <= j.id AND moved.effect = 'hidden')`

func wasHidden(c *sqldb.Conn, event int64) bool {
	return c.Number(`SELECT 1 FROM journal j WHERE id = ? AND `+isVersion+` AND `+isHidden, event) == 1
}

// A Span is a message, or the messages from one to another in either order.
type Span struct {
	From, To string
	On       modules.Channel // where to look for them; with no ID, on any channel of its server, if it has one
}

// A hiding is a planned hide.
type hiding struct {
	events     map[int64][]int64 // by the conversations that have them
	entries    map[int64]node    // that are to be hidden
	deliveries []int64           // that have not been read
	heirs      []heir
}

// Hide takes messages out of every context, on every branch: all their versions and quotes, and what the agent and its
// tools added in the turns that read them, since an answer repeats its question.
func (ms Moves) Hide(ctx context.Context, span Span, o Order) (m record.Move, err error) {
	var events []int64
	if err := ms.s.read(ctx, func(c *sqldb.Conn) { events = ms.s.findSpan(c, span) }); err != nil {
		return m, err
	}
	var refusal error
	if err := ms.s.write(ctx, func(t *tx) { m, refusal = moveTx{t}.tryHide(events, o) }); err != nil {
		return record.Move{}, err
	}
	return m, refusal
}

// findSpan returns the events of a span: those on its ends' channels that a conversation of both ends has.
func (r *Reader) findSpan(c *sqldb.Conn, span Span) (events []int64) {
	first, channel := findMessage(c, span.From, span.On, 0)
	of := r.holdersOf(c, first)
	if c.Err() == nil && len(of) == 0 {
		c.Fail(fmt.Errorf("message %q is in no conversation; \"ganglion explain\" says why", span.From))
	}
	if span.To == "" || c.Err() != nil {
		return []int64{first}
	}
	last, other := findMessage(c, span.To, span.On, channel)
	also := r.holdersOf(c, last)
	if of = slices.DeleteFunc(of, func(id int64) bool { return !slices.Contains(also, id) }); len(of) == 0 {
		c.Fail(fmt.Errorf("messages %q and %q are not in the same conversation, and a range cannot cross conversations", span.From, span.To))
	}
	for row := range c.Rows(`SELECT id FROM journal WHERE id BETWEEN ? AND ? AND channel IN (?, ?) ORDER BY id`, min(first, last), max(first, last), channel, other) {
		var event int64
		if row(&event); slices.ContainsFunc(r.holdersOf(c, event), func(id int64) bool { return slices.Contains(of, id) }) {
			events = append(events, event)
		}
		if len(events) > maxHidden {
			c.Fail(fmt.Errorf("the range from %q to %q has more than %d messages; hide it in parts", span.From, span.To, maxHidden))
		}
	}
	return events
}

// findMessage returns the first version of a message, by its id or an event's. It prefers one channel to the others.
func findMessage(c *sqldb.Conn, id string, on modules.Channel, prefer int64) (event, channel int64) {
	var names []string
	for row := range c.Rows(`SELECT min(j.id), c.id, c.server || '/' || c.name FROM journal named
		CROSS JOIN journal j ON j.message_id = named.message_id AND j.channel = named.channel CROSS JOIN channels c ON c.id = j.channel
		WHERE (named.message_id = ?1 OR named.event_id = ?1) AND j.unroutable IS NULL AND c.digest IS NULL
			AND ?2 IN ('', c.server) AND ?3 IN ('', c.name, c.raw_id)
		GROUP BY c.id, c.server, c.name ORDER BY c.id = ?4 DESC, c.id LIMIT 10`, id, on.Server, on.ID, prefer) {
		var name string
		if row(&event, &channel, &name); channel == prefer {
			return event, channel
		}
		names = append(names, name)
	}
	if len(names) == 0 {
		c.Fail(fmt.Errorf("message %q: %w", id, record.ErrNotFound))
	} else if len(names) > 1 {
		c.Fail(fmt.Errorf("several channels have a message %q, so name its channel too: %s", id, strings.Join(names, ", ")))
	}
	return event, channel
}

// versionsOf returns an event, and with the first version of a message its edits too.
func versionsOf(c *sqldb.Conn, event int64) []int64 {
	versions := column[int64](c, `SELECT j.id FROM journal e CROSS JOIN journal j ON j.message_id = e.message_id AND j.channel = e.channel
		WHERE e.id = ? AND `+isVersion+` ORDER BY j.id`, event)
	if len(versions) == 0 || versions[0] != event {
		return []int64{event}
	}
	return versions
}

// holdersOf returns the conversations that were given a message, or shown it in a quote.
func (r *Reader) holdersOf(c *sqldb.Conn, event int64) (holders []int64) {
	for _, version := range versionsOf(c, event) {
		holders = append(holders, column[int64](c, `SELECT conversation FROM deliveries WHERE event = ?`, version)...)
		for _, n := range r.entriesShowing(c, version) {
			holders = append(holders, n.conversation)
		}
	}
	return holders
}

// entriesShowing returns the entries that show an event. One that has expired has only its place, since a summary may
// have absorbed it.
func (r *Reader) entriesShowing(c *sqldb.Conn, event int64) (nodes []node) {
	var expiredID string
	var channel int64
	c.Row(`SELECT iif(erased, message_id, NULL), channel FROM journal WHERE id = ?`, event)(orEmpty(&expiredID), &channel)
	for row := range c.Rows(`SELECT entry, conversation, turn, channel FROM origins WHERE event = ?1 AND event <> 0
		UNION ALL SELECT entry, conversation, turn, channel FROM origins WHERE event = 0 AND message <> 0 AND message = ?2 AND channel = ?3`,
		event, r.digest(expiredID), channel) {
		var n node
		row(&n.id, &n.conversation, &n.turn, &n.channel)
		if stored, found := readNode(c, n.id); found {
			n = stored
		}
		nodes = append(nodes, n)
	}
	return nodes
}

func (t moveTx) planHide(events []int64) (p hiding, taken []int64) {
	p = hiding{events: map[int64][]int64{}, entries: map[int64]node{}}
	turns, seen := map[int64]bool{0: true}, map[int64]bool{}
	for todo := slices.Clone(events); len(todo) > 0; todo = todo[1:] {
		for _, event := range versionsOf(t.Conn, todo[0]) {
			if seen[event] || t.Number(`SELECT 1 FROM moved WHERE event = ? AND effect = 'hidden'`, event) == 1 {
				continue
			}
			seen[event], taken = true, append(taken, event)
			for row := range t.Rows(`SELECT id, conversation, state IN ('unread', 'parked') FROM deliveries WHERE event = ?`, event) {
				var delivery, of int64
				var unread bool
				if row(&delivery, &of, &unread); unread {
					p.deliveries = append(p.deliveries, delivery)
				}
				p.events[of] = append(p.events[of], event)
			}
			for _, n := range t.store.entriesShowing(t.Conn, event) {
				p.entries[n.id], p.events[n.conversation] = n, append(p.events[n.conversation], event)
				if turns[n.turn] {
					continue
				}
				turns[n.turn] = true
				todo = append(todo, column[int64](t.Conn, `SELECT event FROM handovers WHERE turn = ?1
					UNION SELECT report FROM approvals WHERE turn = ?1 AND report + 0 <> 0`, n.turn)...) // they repeat its calls
				for _, id := range column[int64](t.Conn, `SELECT id FROM history WHERE turn = ? AND kind IN ('assistant', 'result')`, n.turn) {
					p.entries[id], _ = readNode(t.Conn, id)
				}
			}
		}
	}
	p.heirs = heirsOf(t.Conn, p.entries)
	return p, taken
}

// refusal says why a hide cannot be done now, if it cannot.
func (p *hiding) refusal(c *sqldb.Conn, server string) error {
	if len(p.events) == 0 {
		return errors.New("that is hidden already")
	}
	for _, n := range p.entries {
		if server != "" && channelByID(c, n.channel).Server != server {
			return fmt.Errorf("that would hide an answer to another server in conversation %d", n.conversation)
		}
	}
	touched := slices.Sorted(maps.Keys(p.events))
	for _, h := range p.heirs {
		touched = append(touched, h.conversation)
	}
	for _, id := range touched {
		if err := checkIdle(c, id); err != nil {
			return err
		}
	}
	return nil
}

func (t moveTx) tryHide(events []int64, o Order) (record.Move, error) {
	p, taken := t.planHide(events)
	if err := p.refusal(t.Conn, o.Server); err != nil {
		return record.Move{}, err
	}
	slices.Sort(taken)
	refs := refsOf(t.Conn, taken)
	chosen, err := chooseMarks(t.Conn, o, refs)
	if err != nil {
		return record.Move{}, err
	}
	holders := slices.Sorted(maps.Keys(p.events))
	m := record.Move{Kind: record.MoveHide, Conversation: holders[0], Preview: o.Preview, Marks: len(chosen)}
	left := slices.Collect(maps.Values(p.entries))
	if describeLoss(t.Conn, &m, left, refs); o.Preview {
		return m, nil
	}

	for id := range p.entries {
		t.Exec(`UPDATE history SET hidden = ? WHERE id = ? AND kind <> 'erased'`, hiddenByMove, id)
	}
	for _, id := range p.deliveries {
		t.Exec(`UPDATE deliveries SET state = 'hidden' WHERE id = ?`, id)
		t.Exec(`DELETE FROM parked WHERE kind = 'input' AND item = ?`, id)
	}
	t.remakeSummaries(p.heirs)
	turns := turnsOf(left)
	for _, of := range holders {
		t.noteMoved(t.noteMove(of, record.MoveHide, o), "hidden", p.events[of])
		if turns != nil {
			approvalTx(t).cancelOfTurns(of, turns)
		}
		t.scheduleTurn(of)
	}
	t.revise()
	t.addBatch(&m, o.Marks, chosen)
	return m, nil
}
