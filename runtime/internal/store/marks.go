package store

import (
	"context"
	"fmt"
	"slices"

	"github.com/ganglion-rt/ganglion/runtime/internal/sqldb"
	"github.com/ganglion-rt/ganglion/runtime/record"
)

const (
	maxUnsentMarks    = 10_000
	maxRequestsListed = 100
	unsentMark        = `state IN ('queued', 'sending')`
	mayStillLand      = `unanswered > 0 AND state <> 'done'`
)

// Marks is the ledger of awareness marks. It lies outside the branches. Where a method takes a server, it sees only that
// server's marks, or all for "".
type Marks struct{ s *Store }

// chooseMarks returns the messages that an order marks, or says why it is refused.
func chooseMarks(c *sqldb.Conn, o Order, refs []ref) ([]ref, error) {
	switch o.Marks {
	case "", record.MarkNone:
		return nil, nil
	case record.MarkAddressed, record.MarkAll:
	default:
		return nil, fmt.Errorf("marks must be none, addressed or all, not %q", o.Marks)
	}
	only := map[string]bool{}
	for _, id := range o.Only {
		only[id] = true
	}
	chosen := slices.DeleteFunc(slices.Clone(refs), func(r ref) bool {
		return o.Marks == record.MarkAddressed && !r.Addressed || o.Only != nil && !only[r.ID]
	})
	return chosen, roomForMarks(c, len(chosen))
}

func roomForMarks(c *sqldb.Conn, n int) error {
	if unsent := int(c.Number(`SELECT count(*) FROM marks WHERE ` + unsentMark)); n > 0 && unsent+n > maxUnsentMarks {
		return fmt.Errorf("%d marks and the %d that are unsent would pass the limit of %d; choose fewer, or cancel some", n, unsent, maxUnsentMarks)
	}
	return nil
}

// addBatch stores the marks of a move in the move's own transaction, so neither can be without the other.
func (t moveTx) addBatch(m *record.Move, scope record.MarkScope, chosen []ref) {
	if len(chosen) == 0 {
		return
	}
	m.Batch = t.Insert(`INSERT INTO mark_requests (kind, scope, agent, at_ms) SELECT 'batch', ?, agent, ? FROM conversations WHERE id = ?`,
		string(scope), t.nowMS, m.Conversation)
	for _, r := range chosen {
		t.queueMark(m.Batch, r.event, false)
	}
}

// queueMark queues a call in place of those that are unsent for its message, and returns how many those are.
func (t moveTx) queueMark(request, event int64, remove bool) (superseded int) {
	superseded = int(t.Changed(`UPDATE marks SET state = 'dropped' WHERE event = ? AND `+unsentMark, event))
	t.Exec(`INSERT INTO marks (request, server, channel, event, remove, due_ms)
		SELECT ?, c.server, c.id, j.id, ?, 0 FROM journal j JOIN channels c ON c.id = j.channel WHERE j.id = ?`, request, remove, event)
	return superseded
}

func markRequestKind(c *sqldb.Conn, id int64, server string) (kind record.MarkRequestKind, err error) {
	if !c.Row(`SELECT kind FROM mark_requests WHERE id = ?1 AND EXISTS (SELECT 1 FROM marks WHERE request = ?1 AND ?2 IN ('', server))`, id, server)(&kind) {
		err = fmt.Errorf("request %d for marks: %w", id, record.ErrNotFound)
	}
	return kind, err
}

// Cancel stops what is unsent of a request. It removes no mark.
func (ms Marks) Cancel(ctx context.Context, id int64, server string) (done record.Cancellation, err error) {
	err = ms.s.write(ctx, func(t *tx) {
		const own = `request = ?1 AND ?2 IN ('', server)`
		kind, err := markRequestKind(t.Conn, id, server)
		t.Fail(err)
		done = record.Cancellation{Kind: kind}
		t.Row(`SELECT count(*) FILTER (WHERE state = 'queued'), count(*) FILTER (WHERE state = 'done'), count(*) FILTER (WHERE `+mayStillLand+`)
			FROM marks WHERE `+own, id, server)(&done.Cancelled, &done.Confirmed, &done.MayStillLand)
		if t.Changed(`UPDATE marks SET state = 'dropped' WHERE `+own+` AND `+unsentMark, id, server) > 0 {
			t.Exec(`UPDATE mark_requests SET cancelled = 1 WHERE id = ?`, id)
		}
	})
	return done, err
}

// Retract queues the removal of a batch's marks, or for 0 of all. It passes over those whose removal is queued or confirmed.
func (ms Marks) Retract(ctx context.Context, batch int64, server string) (done record.Retraction, err error) {
	err = ms.s.write(ctx, func(t *tx) {
		if batch != 0 {
			kind, err := markRequestKind(t.Conn, batch, server)
			if t.Fail(err); kind != record.MarkBatch {
				t.Fail(fmt.Errorf("request %d is a retract, and only a batch can be retracted", batch))
			}
		}
		events := column[int64](t.Conn, `SELECT DISTINCT event FROM marks m WHERE ?1 IN (0, request) AND ?2 IN ('', server) AND NOT remove
			AND NOT (SELECT remove AND state IN ('queued', 'sending', 'done') FROM marks WHERE event = m.event ORDER BY id DESC LIMIT 1)
			ORDER BY event LIMIT ?3`, batch, server, maxUnsentMarks+1)
		done = record.Retraction{Removals: len(events)}
		done.Request = t.Insert(`INSERT INTO mark_requests (kind, target, at_ms) VALUES ('retract', ?, ?)`, batch, t.nowMS)
		for _, event := range events {
			done.Superseded += moveTx{t}.queueMark(done.Request, event, true)
			done.Unresolved += int(t.Number(`SELECT 1 FROM marks WHERE event = ? AND NOT remove AND `+mayStillLand, event))
		}
		if t.Number(`SELECT count(*) FROM marks WHERE `+unsentMark) > maxUnsentMarks {
			t.Fail(fmt.Errorf("more than %d marks would be unsent; retract one batch at a time", maxUnsentMarks))
		}
	})
	return done, err
}

// MarkRequests implements [record.Reader].
func (r *Reader) MarkRequests(ctx context.Context) ([]record.MarkRequest, error) {
	return r.markRequests(ctx, "")
}

// List is [Reader.MarkRequests] for one server.
func (ms Marks) List(ctx context.Context, server string) ([]record.MarkRequest, error) {
	return ms.s.markRequests(ctx, server)
}

func (r *Reader) markRequests(ctx context.Context, server string) ([]record.MarkRequest, error) {
	list := []record.MarkRequest{}
	err := r.read(ctx, func(c *sqldb.Conn) {
		const own = `SELECT 1 FROM marks WHERE request = r.id AND ?1 IN ('', server)`
		for row := range c.Rows(`SELECT id, kind, scope, agent, target, at_ms,
				CASE WHEN EXISTS (`+own+` AND `+unsentMark+`) THEN 'pending' WHEN cancelled THEN 'cancelled' ELSE 'finished' END
			FROM mark_requests r WHERE EXISTS (`+own+`) ORDER BY EXISTS (`+own+` AND `+unsentMark+`) DESC, id DESC LIMIT ?2`, server, maxRequestsListed) {
			var m record.MarkRequest
			var atMS int64
			row(&m.ID, &m.Kind, &m.Scope, &m.Agent, &m.Target, &atMS, &m.Status)
			m.Time = timeOf(atMS)
			countReactions(c, &m, server)
			list = append(list, m)
		}
	})
	slices.SortFunc(list, func(a, b record.MarkRequest) int { return int(a.ID - b.ID) })
	return list, err
}

// countReactions goes by each message's latest call, but for those that were dropped before they had any effect.
func countReactions(c *sqldb.Conn, m *record.MarkRequest, server string) {
	n := &m.Reactions
	counters := map[string]*int{
		"queued": &n.Queued, "sending": &n.Sending, "present": &n.Present, "absent": &n.Absent,
		"unknown": &n.Unknown, "failed": &n.Failed, "untouched": &n.Untouched,
	}
	for row := range c.Rows(`SELECT coalesce((
				SELECT CASE state WHEN 'done' THEN iif(remove, 'absent', 'present') WHEN 'dropped' THEN 'unknown' ELSE state END
				FROM marks WHERE event = m.event AND (state <> 'dropped' OR unanswered > 0) ORDER BY id DESC LIMIT 1), 'untouched'),
			count(*), count(*) FILTER (WHERE `+mayStillLand+`)
		FROM marks m WHERE request = ?1 AND ?2 IN ('', server) GROUP BY 1`, m.ID, server) {
		var state string
		var messages, open int
		if row(&state, &messages, &open) && counters[state] != nil {
			*counters[state] = messages
			m.Messages, m.MayStillLand = m.Messages+messages, m.MayStillLand+open
		}
	}
}
