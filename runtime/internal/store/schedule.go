package store

import (
	"context"
	"math"
	"slices"

	"github.com/ganglion-rt/ganglion/runtime/internal/cause"
	"github.com/ganglion-rt/ganglion/runtime/internal/conversation"
	"github.com/ganglion-rt/ganglion/runtime/internal/pump"
	"github.com/ganglion-rt/ganglion/runtime/internal/sqldb"
)

// closingLane is the lane of closing turns. Every other turn is in the lane of the server that woke it.
const closingLane = "closing"

// awaitedLane is that of the closing turns whose notes a conversation waits for.
const awaitedLane = "closing/awaited"

// hurryBatch bounds one change, so that waking many turns keeps no other write waiting.
const hurryBatch = 256

// scheduleTurn works out when a conversation next needs a worker. One that has just had a turn goes behind those that
// waited meanwhile.
func (t *tx) scheduleTurn(id int64) {
	const lane = `CASE WHEN d.kind = 'closing' THEN 'closing' ELSE 'server/' || c.server END`
	var atMS, behindMS int64
	var in string
	var waitsFor cause.Code
	turn := t.Row(`SELECT t.retry_ms, t.started_ms, t.code, `+lane+` FROM turns t JOIN channels c ON c.id = t.channel
		LEFT JOIN deliveries d ON d.id = t.cause WHERE t.conversation = ? AND t.outcome = 'running'`, id)
	hold, heirs := holdOf(t.Conn, id), heirsWaiting(t.Conn, id)
	wake := t.Row(`SELECT d.due_ms, (SELECT last_turn_ms FROM conversations WHERE id = ?1), `+lane+`
		FROM deliveries d JOIN channels c ON c.id = d.channel
		WHERE d.conversation = ?1 AND d.state = 'unread' AND d.due_ms IS NOT NULL ORDER BY d.due_ms LIMIT 1`, id)
	running := turn(&atMS, &behindMS, &waitsFor, &in)
	held := !running && isHeld(t, id, hold)
	if !running && !wake(&atMS, &behindMS, &in) {
		t.Exec(`UPDATE conversations SET wake_ms = NULL WHERE id = ?`, id)
		releaseHeirs(t, heirs)
		return
	}
	if held {
		atMS += maxHoldMS
	}
	if in == closingLane && t.Number(`SELECT 1 FROM conversations WHERE awaits_note = ? AND awaits_note <> 0`, id) == 1 {
		in = awaitedLane
	}
	if inTrouble(waitsFor) { // whoever waits behind the turn is told in time
		if dueMS := t.Number(`SELECT min(d.due_ms) FROM deliveries d WHERE `+untold, id); dueMS != 0 {
			atMS = min(atMS, dueMS+conversation.Patience.Milliseconds())
		}
	}
	t.Exec(`UPDATE conversations SET wake_ms = ?, lane = ? WHERE id = ?`, max(atMS, min(behindMS, t.nowMS)), in, id)
	t.signal(Listener.TurnsDue)
}

// Due lists up to limit conversations of each lane that need a worker.
func (ts Turns) Due(ctx context.Context, limit int) (items []pump.Item, err error) {
	if err := ts.s.checkClock(ctx); err != nil {
		return nil, err
	}
	err = ts.s.read(ctx, func(c *sqldb.Conn) {
		for after := ""; ; {
			page := dueTurns(c, `SELECT id, wake_ms, lane FROM conversations WHERE wake_ms IS NOT NULL AND lane > ? AND `+untainted+`
				ORDER BY lane, wake_ms LIMIT ?`, after, limit)
			if len(page) < limit {
				items = append(items, page...)
				return
			}
			// The page's last lane may go on, so unless it fills the page it is read again with the next.
			if last := page[limit-1].Lane; page[0].Lane != last {
				page = page[:slices.IndexFunc(page, func(item pump.Item) bool { return item.Lane == last })]
			}
			items, after = append(items, page...), page[len(page)-1].Lane
		}
	})
	return items, err
}

// DueBegun is Due for only the turns that have begun.
func (ts Turns) DueBegun(ctx context.Context, limit int) (items []pump.Item, err error) {
	err = ts.s.read(ctx, func(c *sqldb.Conn) {
		items = dueTurns(c, `SELECT id, wake_ms, lane FROM conversations
			WHERE id IN (SELECT conversation FROM turns WHERE outcome = 'running') AND `+untainted+` ORDER BY wake_ms LIMIT ?`, limit)
	})
	return items, err
}

func dueTurns(c *sqldb.Conn, query string, args ...any) (items []pump.Item) {
	for row := range c.Rows(query, args...) {
		var item pump.Item
		row(&item.ID, &item.AtMS, &item.Lane)
		item.Last = item.Lane == closingLane
		items = append(items, item)
	}
	return items
}

// Reschedule works out afresh when a conversation needs a worker, after one found nothing to do.
func (ts Turns) Reschedule(ctx context.Context, id int64) error {
	return ts.s.write(ctx, func(t *tx) {
		extendBursts(t, id)
		t.scheduleTurn(id)
	})
}

// Defer puts off the wakes of an inbox until a wait is over.
func (ts Turns) Defer(ctx context.Context, in conversation.Inbox, wait conversation.Wait) error {
	return ts.s.write(ctx, func(t *tx) {
		for _, a := range in.Waking {
			t.setWake(a.ID, millis(wait.Until), wait.For)
		}
		t.scheduleTurn(in.Conversation.ID)
	})
}

// setWake says when a delivery is due, and why. 0 refuses its wake.
func (t *tx) setWake(delivery, dueMS int64, why cause.Cause) {
	t.Exec(`UPDATE deliveries SET due_ms = ?, code = ?, detail = ? WHERE id = ?`, orNull(dueMS), string(why.Code), why.Detail, delivery)
}

// Waiters are the turns and wakes that wait for a cause. One with no detail stands for all of its code.
type Waiters struct {
	For   cause.Cause
	Agent string // if it is set, only this one's turns
}

// Hurry makes waiters due now: all the wakes, and so many of the turns, the oldest first. A limit of 0 is none.
func (ts Turns) Hurry(ctx context.Context, w Waiters, limit int) error {
	why := w.For
	if limit == 0 {
		limit = math.MaxInt32
	}
	var waiting []int64
	err := ts.s.read(ctx, func(c *sqldb.Conn) {
		waiting = column[int64](c, `SELECT conversation FROM turns WHERE outcome = 'running' AND retry_ms <> 0 AND code = ?1
			AND ?2 IN ('', detail) AND ?3 IN ('', (SELECT agent FROM conversations WHERE id = turns.conversation))
			ORDER BY id LIMIT ?4`, string(why.Code), why.Detail, w.Agent, limit)
		waiting = append(waiting, column[int64](c, `SELECT DISTINCT conversation FROM deliveries
			WHERE state = 'unread' AND due_ms IS NOT NULL AND code IN ('budget', 'tool_list') AND code = ?`, string(why.Code))...)
	})
	for batch := range slices.Chunk(waiting, hurryBatch) {
		if err != nil {
			break
		}
		err = ts.s.write(ctx, func(t *tx) {
			for _, id := range batch {
				t.Exec(`UPDATE turns SET retry_ms = 0 WHERE conversation = ? AND outcome = 'running' AND code = ?`, id, string(why.Code))
				t.Exec(`UPDATE deliveries SET due_ms = ?1 WHERE conversation = ?2 AND state = 'unread' AND due_ms > ?1 AND code = ?3`,
					t.nowMS, id, string(why.Code))
				t.scheduleTurn(id)
			}
		})
	}
	return err
}

// Unfinished counts the turns that have begun, but for those that wait for the budget. paused of them wait for their
// provider, and the first of those is next looked at in retryMS.
func (ts Turns) Unfinished(ctx context.Context) (all, paused int, retryMS int64, err error) {
	err = ts.s.read(ctx, func(c *sqldb.Conn) {
		all = unfinishedTurns(c)
		c.Row(`SELECT count(*), coalesce(min(retry_ms), 0) FROM turns WHERE outcome = 'running' AND retry_ms <> 0 AND code = ?`,
			string(cause.Provider))(&paused, &retryMS)
	})
	return all, paused, retryMS, err
}

func unfinishedTurns(c *sqldb.Conn) int {
	return int(c.Number(`SELECT count(*) FROM turns WHERE outcome = 'running' AND (code <> ? OR retry_ms = 0)`, string(cause.Budget)))
}
