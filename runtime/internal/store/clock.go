package store

import (
	"context"
	"time"

	"github.com/ganglion-rt/ganglion/runtime/internal/cause"
	"github.com/ganglion-rt/ganglion/runtime/internal/conversation"
)

// What the store has as due was timed by the clock of its day. When the clock is set back, as after it was far ahead,
// all of that would wait until the old time came round again. So the writer moves it back with the clock.

const (
	// clockSlackMS is the step back that is simply waited out. The store also notes the time that often, if it writes.
	clockSlackMS = 30_000
	// earliestMS is the start of 2025. A clock that shows less has yet to be set, and nothing is moved to match it.
	earliestMS = 1_735_689_600_000
)

// loadClock finds the latest time that the store has seen.
func loadClock(t *tx) {
	t.Row(`SELECT clock_ms, set_back_from_ms FROM meta`)(&t.notedMS, &t.setBackFromMS)
	t.queueMS = t.Number(`SELECT max(?, coalesce((SELECT max(now_ms) FROM queue), 0), coalesce((
		SELECT max(now_ms, at_ms) FROM decisions WHERE seq > (SELECT set_back_at FROM meta) ORDER BY seq DESC LIMIT 1), 0))`, t.notedMS)
	publishClock(t)
}

func publishClock(t *tx) {
	t.store.latestMS.Store(t.queueMS)
	t.store.setBackFromMS.Store(t.setBackFromMS)
}

func clockMoves(nowMS, latestMS, setBackFromMS int64) (back, caughtUp bool) {
	return nowMS >= earliestMS && nowMS < latestMS-clockSlackMS, setBackFromMS != 0 && nowMS >= setBackFromMS
}

// checkClock is for those who ask what is due, since a clock may be set while nothing is written.
func (s *Store) checkClock(ctx context.Context) error {
	if back, caughtUp := clockMoves(time.Now().UnixMilli(), s.latestMS.Load(), s.setBackFromMS.Load()); back || caughtUp {
		return s.write(ctx, func(*tx) {})
	}
	return nil
}

// readClock gives a change its time.
func readClock(t *tx) {
	t.nowMS = time.Now().UnixMilli()
	switch back, caughtUp := clockMoves(t.nowMS, t.queueMS, t.setBackFromMS); {
	case back:
		setBack(t, t.queueMS-t.nowMS)
	case caughtUp:
		catchUp(t)
	}
	if t.queueMS = max(t.queueMS, t.nowMS); t.queueMS > t.notedMS+clockSlackMS {
		t.notedMS = t.queueMS
		t.Exec(`UPDATE meta SET clock_ms = ?`, t.notedMS)
	}
}

// setBack keeps for each timer and debounce the wait that it had left. What waits to be tried again is tried now. A
// module's timer that was set before the new time was set by a clock that agrees with it, and so stays.
func setBack(t *tx, byMS int64) {
	t.setBackFromMS, t.queueMS, t.notedMS = max(t.setBackFromMS, t.queueMS), t.nowMS, t.nowMS
	t.Exec(`UPDATE meta SET clock_ms = ?, set_back_from_ms = ?, set_back_at = coalesce((SELECT max(seq) FROM decisions), 0)`,
		t.nowMS, t.setBackFromMS)
	for _, statement := range []string{
		`UPDATE queue SET now_ms = ?1 WHERE now_ms > ?1`,
		`UPDATE timers SET due_ms = max(?1, due_ms - ?2) WHERE fired = 0 AND due_ms > ?1`,
		`UPDATE module_timers SET due_ms = max(?1, due_ms - ?2) WHERE due_ms > ?1 AND set_ms > ?1`,
		`UPDATE counters SET from_ms = from_ms - ?2, until_ms = until_ms - ?2 WHERE from_ms > ?1`,
		`UPDATE deliveries SET due_ms = iif(code = ?3, max(?1, due_ms - ?2), ?1) WHERE state = 'unread' AND due_ms > ?1`,
		`UPDATE turns SET retry_ms = min(retry_ms, ?1), started_ms = min(started_ms, ?1) WHERE outcome = 'running'`,
		`UPDATE approvals SET due_ms = iif(state = 'waiting', max(?1, due_ms - ?2), ?1), decided_ms = min(decided_ms, ?1) WHERE due_ms > ?1`,
		`UPDATE schedules SET next_ms = 0 WHERE next_ms > ?1`,
		`UPDATE outbox SET due_ms = ?1 WHERE state IN ('pending', 'sent') AND due_ms > ?1`,
		`UPDATE marks SET due_ms = ?1 WHERE state IN ('queued', 'sending') AND due_ms > ?1`,
		`UPDATE conversations SET last_delivery_ms = min(last_delivery_ms, ?1), last_wake_ms = min(last_wake_ms, ?1),
			last_turn_ms = min(last_turn_ms, ?1) WHERE max(last_delivery_ms, last_wake_ms, last_turn_ms) > ?1`,
	} {
		t.Exec(statement, t.nowMS, byMS, string(cause.RuleDebounce))
	}
	for _, id := range column[int64](t.Conn, `SELECT id FROM turns WHERE outcome = 'running'`) {
		var encoded []byte
		var progress conversation.Progress
		t.Row(`SELECT progress FROM turns WHERE id = ?`, id)(&encoded)
		decode(t.Conn, encoded, &progress)
		progress.Active, progress.ToolsBy = time.Time{}, time.Time{}
		t.Exec(`UPDATE turns SET progress = ? WHERE id = ?`, encode(t.Conn, progress), id)
	}
	for _, id := range column[int64](t.Conn, `SELECT id FROM conversations WHERE wake_ms > ?`, t.nowMS) {
		t.scheduleTurn(id)
	}
	for _, id := range column[int64](t.Conn, `SELECT id FROM channels WHERE send_ms > ?`, t.nowMS) {
		t.scheduleSend(id)
	}
	signalTimers(t)
}

// catchUp gives timers their own times again once the clock is back where it was, for it may have been right then.
func catchUp(t *tx) {
	t.setBackFromMS = 0
	t.Exec(`UPDATE meta SET set_back_from_ms = 0`)
	t.Exec(`UPDATE timers SET due_ms = at_ms WHERE due_ms < at_ms`)
	t.Exec(`UPDATE module_timers SET due_ms = at_ms WHERE due_ms < at_ms`)
	signalTimers(t)
}

func signalTimers(t *tx) {
	t.signal(Listener.TimersChanged)
	t.signal(Listener.ApprovalsDue)
	for _, module := range column[string](t.Conn, `SELECT module FROM module_sizes WHERE timers > 0`) {
		t.signal(func(l Listener) { l.ModuleTimersChanged(module) })
	}
}
