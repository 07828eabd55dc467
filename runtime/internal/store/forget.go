package store

import (
	"context"
	"errors"
	"fmt"

	"github.com/ganglion-rt/ganglion/runtime/record"
	"github.com/ganglion-rt/ganglion/runtime/trace"
	"github.com/ganglion-rt/ganglion/wasmabi"
)

// To forget is to record a target (targets.go), sweep the tables for it (here), erase what each sweep finds (erase.go),
// drop the summaries that absorbed it, and scrub the files (scrub.go). Each step can be repeated.

// Forget erases a target for good, and returns what may still hold some of it. If it fails after it has begun, the next
// Forget or [Store.FinishForgetting] goes on with it.
func (s *Store) Forget(ctx context.Context, target Target) (remnants []record.Remnant, err error) {
	err = s.whileErasing(ctx, func() error {
		var p plan
		var news []trace.Event
		var cutOff bool
		err := s.read(ctx, func(c *conn) {
			cutOff, p = s.wasCutOff(c, target), s.plan(c, target)
			news = p.news(c)
		})
		if cutOff && errors.Is(err, record.ErrNotFound) {
			return s.finishForgetting(ctx, nil, nil)
		} else if err != nil {
			return errors.Join(err, s.finishForgetting(ctx, nil, nil))
		}
		if err := s.write(ctx, func(t *tx) { t.doom(p) }); err != nil {
			return err
		}
		erasedFrom := map[int64]int64{}
		if err := s.finishForgetting(ctx, erasedFrom, news); err != nil {
			return err
		}
		return s.read(ctx, func(c *conn) { remnants = c.remnants(p, erasedFrom) })
	})
	return remnants, err
}

// FinishForgetting finishes what a crash, a stop or a failure has cut off.
func (s *Store) FinishForgetting(ctx context.Context) error {
	return s.whileErasing(ctx, func() error { return s.finishForgetting(ctx, nil, nil) })
}

// whileErasing runs one erasure at a time.
func (s *Store) whileErasing(ctx context.Context, erase func() error) error {
	select {
	case s.erasing <- struct{}{}:
		defer func() { <-s.erasing }()
		return erase()
	case <-ctx.Done():
		return ctx.Err()
	}
}

// finishForgetting notes in erasedFrom, unless that is nil, the first entry that each conversation has lost.
func (s *Store) finishForgetting(ctx context.Context, erasedFrom map[int64]int64, news []trace.Event) error {
	var begun bool
	if err := s.read(ctx, func(c *conn) { begun = c.number(`SELECT 1 FROM forgetting`) == 1 }); err != nil {
		return err
	}
	if !begun {
		return s.scrub(ctx)
	}
	if err := s.sweep(ctx, forgetSweeps); err != nil {
		return err
	}
	for more := true; more; { // a conversation passes its taint on to its forks
		more = false
		err := s.eachPage(ctx, `SELECT conversation FROM tainted WHERE conversation > ?1`, nil, func(ids []int64) error {
			more = true
			return s.eraseEach(ctx, ids, func(t *tx, id int64) {
				if entry := t.dropSummaries(id); erasedFrom != nil {
					erasedFrom[id] = entry
				}
			})
		})
		if err != nil {
			return err
		}
	}
	err := s.write(ctx, func(t *tx) {
		t.exec(`DELETE FROM forgetting`)
		t.markUnscrubbed()
		t.interrupt(0)
		if t.events = append(t.events, news...); news == nil {
			t.emit(trace.Event{Kind: trace.Forgotten})
		}
	})
	if err != nil {
		return err
	}
	return s.scrub(ctx)
}

// doomed holds if a column has the id of something of a kind that is being forgotten.
func doomed(kind, column string) string {
	return fmt.Sprintf(`EXISTS (SELECT 1 FROM forgetting WHERE kind = '%s' AND id = %s)`, kind, column)
}

// ofDoomed holds for a row x that belongs to a conversation or a channel that is being forgotten.
var ofDoomed = `(` + doomed("conversation", "x.conversation") + ` OR ` + doomed("channel", "x.channel") + `)`

func rowsOf(table string) string {
	return `SELECT x.id FROM ` + table + ` x WHERE x.id > ?1 AND ` + ofDoomed
}

// The sources go first, so that no turn can copy from them into a table that has been swept.
var forgetSweeps = []sweep{
	{ // A channel's own conversations.
		fmt.Sprintf(`SELECT c.id FROM forgetting f CROSS JOIN conversations c ON c.scope = %d AND c.owner = CAST(f.id AS TEXT)
			WHERE f.kind = 'channel' AND c.id > ?1`, wasmabi.ScopeChannel),
		(*tx).doomConversation,
	},
	{rowsOf("approvals"), (*tx).forgetApproval},
	{rowsOf("parked"), deleteFrom("parked")},
	{`SELECT event FROM handovers x WHERE event > ?1 AND ` + doomed("conversation", "x.conversation"), (*tx).forgetEvent}, // its notes
	{rowsOf("outbox"), func(t *tx, reply int64) {
		var of, turn int64
		if t.row(`SELECT conversation, turn FROM outbox x WHERE id = ? AND turn + 0 <> 0 AND NOT `+doomed("conversation", "x.conversation"), reply)(&of, &turn) {
			t.forgetAnswers(of, turn) // its call or its answer holds what it posted
		}
		t.forgetReply(reply)
	}},
	{ // A message's versions, and an author's messages.
		`SELECT j.id FROM journal j WHERE j.id > ?1 AND (` + doomed("event", "j.id") + ` OR j.author_id IS NOT NULL AND EXISTS (
			SELECT 1 FROM forgetting WHERE kind = 'author' AND id >= j.id
				AND name = (SELECT server FROM channels WHERE id = j.channel) || '/' || j.author_id))`,
		(*tx).forgetEvent,
	},
	{
		`SELECT j.id FROM journal j WHERE j.id > ?1 AND (` + doomed("channel", "j.channel") + ` OR ` + refusedOnDoomed + `) AND j.variant <> '` + hashedVariant + `'`,
		func(t *tx, event int64) { t.forgetEvent(event); t.hashEvent(event) },
	},
	{ // Deliveries, each with its message unless another conversation was given that too.
		rowsOf("deliveries"),
		func(t *tx, delivery int64) {
			event := t.number(`DELETE FROM deliveries WHERE id = ? RETURNING event`, delivery)
			if event != 0 && t.number(`SELECT 1 FROM deliveries WHERE event = ?`, event) == 0 {
				t.forgetEvent(event)
			}
		},
	},
	{ // Entries whose events have expired.
		`SELECT entry FROM origins x WHERE entry > ?1 AND (` + ofDoomed + `
			OR EXISTS (SELECT 1 FROM forgetting WHERE kind = 'author' AND id >= x.event AND digest = x.author)
			OR EXISTS (SELECT 1 FROM forgetting WHERE kind = 'message' AND id = x.channel AND digest = x.message))`,
		(*tx).forgetOrigin,
	},
	{rowsOf("history"), func(t *tx, entry int64) {
		if of := t.number(`SELECT c.id FROM history h JOIN conversations c ON c.id = h.conversation WHERE h.id = ?`, entry); of != 0 {
			t.forgetEntry(of, entry)
		} else {
			t.deleteEntries(`?`, entry)
		}
	}},
	{rowsOf("texts"), deleteFrom("texts")},
	{`SELECT id FROM marks x WHERE id > ?1 AND ` + doomed("channel", "x.channel"), deleteFrom("marks")},
	{`SELECT id FROM moves x WHERE id > ?1 AND ` + doomed("conversation", "x.conversation"), (*tx).deleteMove},
	{ // Who asked for a move.
		`SELECT id FROM moves x WHERE id > ?1 AND EXISTS (SELECT 1 FROM forgetting WHERE kind = 'author' AND name = x.asker)`,
		func(t *tx, id int64) { t.exec(`UPDATE moves SET asker = '(erased)', asker_name = '' WHERE id = ?`, id) },
	},
	{rowsOf("turns"), deleteFrom("turns")},
	{ // Shares of usage, a day at a time.
		`SELECT DISTINCT unixepoch(day) FROM shares x WHERE unixepoch(day) > ?1 AND ` + doomedShare,
		func(t *tx, day int64) {
			t.exec(`DELETE FROM shares AS x WHERE day = date(?, 'unixepoch') AND `+doomedShare, day)
		},
	},
}

var doomedShare = `(` + ofDoomed + ` OR EXISTS (SELECT 1 FROM forgetting WHERE kind = 'author' AND name = x.author))`
