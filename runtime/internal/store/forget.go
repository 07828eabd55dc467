package store

import (
	"context"
	"errors"
	"fmt"

	"github.com/ganglion-rt/ganglion/runtime/internal/sqldb"
	"github.com/ganglion-rt/ganglion/runtime/record"
	"github.com/ganglion-rt/ganglion/runtime/trace"
	"github.com/ganglion-rt/ganglion/wasmabi"
)

// To forget is to record a target (targets.go), sweep the tables for it (here), erase what each sweep finds (erase.go),
// drop the summaries that absorbed it, and scrub the files (scrub.go). Each step can be repeated.

// An Eraser is the part of a store that removes things for good: what is to be forgotten, and what has expired.
type Eraser struct {
	s             *Store
	erasing       chan struct{} // holds a token while it works
	pagesScrubbed int64         // meta.unscrubbed when the pages were last scrubbed; guarded by erasing
}

// Forget erases a target for good, and returns what may still hold some of it. If it fails after it has begun, the next
// Forget or [Eraser.FinishForgetting] goes on with it.
func (e *Eraser) Forget(ctx context.Context, target Target) (remnants []record.Remnant, err error) {
	err = e.whileErasing(ctx, func() error {
		var p plan
		var news []trace.Event
		var cutOff bool
		err := e.s.read(ctx, func(c *sqldb.Conn) {
			cutOff, p = e.s.wasCutOff(c, target), e.s.plan(c, target)
			news = p.news(c)
		})
		if cutOff && errors.Is(err, record.ErrNotFound) {
			return e.finishForgetting(ctx, nil, nil)
		} else if err != nil {
			return errors.Join(err, e.finishForgetting(ctx, nil, nil))
		}
		if err := e.s.write(ctx, func(t *tx) { eraseTx{t}.doom(p) }); err != nil {
			return err
		}
		erasedFrom := map[int64]int64{}
		if err := e.finishForgetting(ctx, erasedFrom, news); err != nil {
			return err
		}
		return e.s.read(ctx, func(c *sqldb.Conn) { remnants = findRemnants(c, p, erasedFrom) })
	})
	return remnants, err
}

// FinishForgetting finishes what a crash, a stop or a failure has cut off.
func (e *Eraser) FinishForgetting(ctx context.Context) error {
	return e.whileErasing(ctx, func() error { return e.finishForgetting(ctx, nil, nil) })
}

// whileErasing runs one erasure at a time.
func (e *Eraser) whileErasing(ctx context.Context, erase func() error) error {
	select {
	case e.erasing <- struct{}{}:
		defer func() { <-e.erasing }()
		return erase()
	case <-ctx.Done():
		return ctx.Err()
	}
}

// finishForgetting notes in erasedFrom, unless that is nil, the first entry that each conversation has lost.
func (e *Eraser) finishForgetting(ctx context.Context, erasedFrom map[int64]int64, news []trace.Event) error {
	var begun bool
	if err := e.s.read(ctx, func(c *sqldb.Conn) { begun = c.Number(`SELECT 1 FROM forgetting`) == 1 }); err != nil {
		return err
	}
	if !begun {
		return e.scrub(ctx)
	}
	if err := e.sweep(ctx, forgetSweeps); err != nil {
		return err
	}
	for more := true; more; { // a conversation passes its taint on to its forks
		more = false
		err := e.eachPage(ctx, `SELECT conversation FROM tainted WHERE conversation > ?1`, nil, func(ids []int64) error {
			more = true
			return e.eraseEach(ctx, ids, func(t eraseTx, id int64) {
				if entry := t.dropSummaries(id); erasedFrom != nil {
					erasedFrom[id] = entry
				}
			})
		})
		if err != nil {
			return err
		}
	}
	err := e.s.write(ctx, func(t *tx) {
		t.Exec(`DELETE FROM forgetting`)
		eraseTx{t}.markUnscrubbed()
		t.interrupt(0)
		if t.events = append(t.events, news...); news == nil {
			t.emit(trace.Event{Kind: trace.Forgotten})
		}
	})
	if err != nil {
		return err
	}
	return e.scrub(ctx)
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
		eraseTx.doomConversation,
	},
	{rowsOf("approvals"), eraseTx.forgetApproval},
	{rowsOf("parked"), deleteFrom("parked")},
	{`SELECT event FROM handovers x WHERE event > ?1 AND ` + doomed("conversation", "x.conversation"), eraseTx.forgetEvent}, // its notes
	{rowsOf("outbox"), func(t eraseTx, reply int64) {
		var of, turn int64
		if t.Row(`SELECT conversation, turn FROM outbox x WHERE id = ? AND turn + 0 <> 0 AND NOT `+doomed("conversation", "x.conversation"), reply)(&of, &turn) {
			t.forgetAnswers(of, turn) // its call or its answer holds what it posted
		}
		t.forgetReply(reply)
	}},
	{ // A message's versions, and an author's messages.
		`SELECT j.id FROM journal j WHERE j.id > ?1 AND (` + doomed("event", "j.id") + ` OR j.author_id IS NOT NULL AND EXISTS (
			SELECT 1 FROM forgetting WHERE kind = 'author' AND id >= j.id
				AND name = (SELECT server FROM channels WHERE id = j.channel) || '/' || j.author_id))`,
		eraseTx.forgetEvent,
	},
	{
		`SELECT j.id FROM journal j WHERE j.id > ?1 AND (` + doomed("channel", "j.channel") + ` OR ` + refusedOnDoomed + `) AND j.variant <> '` + hashedVariant + `'`,
		func(t eraseTx, event int64) { t.forgetEvent(event); t.hashEvent(event) },
	},
	{ // Deliveries, each with its message unless another conversation was given that too.
		rowsOf("deliveries"),
		func(t eraseTx, delivery int64) {
			event := t.Number(`DELETE FROM deliveries WHERE id = ? RETURNING event`, delivery)
			if event != 0 && t.Number(`SELECT 1 FROM deliveries WHERE event = ?`, event) == 0 {
				t.forgetEvent(event)
			}
		},
	},
	{ // Entries whose events have expired.
		`SELECT entry FROM origins x WHERE entry > ?1 AND (` + ofDoomed + `
			OR EXISTS (SELECT 1 FROM forgetting WHERE kind = 'author' AND id >= x.event AND digest = x.author)
			OR EXISTS (SELECT 1 FROM forgetting WHERE kind = 'message' AND id = x.channel AND digest = x.message))`,
		eraseTx.forgetOrigin,
	},
	{rowsOf("history"), func(t eraseTx, entry int64) {
		if of := t.Number(`SELECT c.id FROM history h JOIN conversations c ON c.id = h.conversation WHERE h.id = ?`, entry); of != 0 {
			t.forgetEntry(of, entry)
		} else {
			t.deleteEntries(`?`, entry)
		}
	}},
	{rowsOf("texts"), deleteFrom("texts")},
	{`SELECT id FROM marks x WHERE id > ?1 AND ` + doomed("channel", "x.channel"), deleteFrom("marks")},
	{`SELECT id FROM moves x WHERE id > ?1 AND ` + doomed("conversation", "x.conversation"), eraseTx.deleteMove},
	{ // Who asked for a move.
		`SELECT id FROM moves x WHERE id > ?1 AND EXISTS (SELECT 1 FROM forgetting WHERE kind = 'author' AND name = x.asker)`,
		func(t eraseTx, id int64) {
			t.Exec(`UPDATE moves SET asker = '(erased)', asker_name = '' WHERE id = ?`, id)
		},
	},
	{rowsOf("turns"), deleteFrom("turns")},
	{ // Shares of usage, a day at a time.
		`SELECT DISTINCT unixepoch(day) FROM shares x WHERE unixepoch(day) > ?1 AND ` + doomedShare,
		func(t eraseTx, day int64) {
			t.Exec(`DELETE FROM shares AS x WHERE day = date(?, 'unixepoch') AND `+doomedShare, day)
		},
	},
}

var doomedShare = `(` + ofDoomed + ` OR EXISTS (SELECT 1 FROM forgetting WHERE kind = 'author' AND name = x.author))`
