package store

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/ganglion-rt/ganglion/runtime/internal/cause"
	"github.com/ganglion-rt/ganglion/runtime/internal/conversation"
	"github.com/ganglion-rt/ganglion/runtime/internal/sqldb"
	"github.com/ganglion-rt/ganglion/runtime/model"
	"github.com/ganglion-rt/ganglion/runtime/record"
	"github.com/ganglion-rt/ganglion/runtime/trace"
)

// ErrGone is returned for a turn or a reply that something else has changed or forgotten meanwhile.
var ErrGone = errors.New("it has been changed or forgotten meanwhile")

// Turns is the part of a store that turns use.
type Turns struct{ s *Store }

// A turnTx begins a turn, or stores one of its steps.
type turnTx struct{ *tx }

func runningTurn(c *sqldb.Conn, of conversation.Conversation) *conversation.Turn {
	return readTurn(c, of, askRunningTurn(c, of.ID))
}

func askRunningTurn(c *sqldb.Conn, of int64) sqldb.Scan {
	return c.Row(`SELECT id, version, cause, answer, progress, started_ms, retry_ms, code, detail FROM turns
		WHERE conversation = ? AND outcome = 'running'`, of)
}

func readTurn(c *sqldb.Conn, of conversation.Conversation, row sqldb.Scan) *conversation.Turn {
	turn := conversation.Turn{Conversation: of, Outcome: record.TurnRunning}
	var wake, answer, startedMS, retryMS int64
	var progress []byte
	if !row(&turn.ID, &turn.Version, &wake, &answer, &progress, &startedMS, &retryMS, &turn.Wait.For.Code, &turn.Wait.For.Detail) {
		return nil
	}
	decode(c, progress, &turn.Progress)
	turn.Started, turn.Wait.Until, turn.Calls = timeOf(startedMS), timeOf(retryMS), readCalls(c, answer)
	for _, a := range arrivalsWhere(c, `d.id = ?`, wake) {
		turn.Wake = a
	}
	return &turn
}

func readCalls(c *sqldb.Conn, answer int64) (calls []conversation.Call) {
	var encoded []byte
	if answer == 0 || !c.Row(`SELECT message FROM history WHERE id = ?`, answer)(&encoded) {
		return nil
	}
	var message model.Message
	decode(c, encoded, &message)
	for row := range c.Rows(`SELECT position, state, outcome, approval <> 0 FROM calls WHERE entry = ? ORDER BY position`, answer) {
		var call conversation.Call
		if row(&call.Index, &call.State, &call.Outcome, &call.Awaited); call.Index != len(calls) || call.Index >= len(message.Calls) {
			c.Fail(fmt.Errorf("%w: the calls of entry %d do not match it", sqldb.ErrDamaged, answer))
			return nil
		}
		call.ToolCall = message.Calls[call.Index]
		calls = append(calls, call)
	}
	return calls
}

// Commit stores a step of a turn, and gives the step's entries their ids. It fails with [ErrGone] unless the turn is
// still at the version that the step was made from.
func (ts Turns) Commit(ctx context.Context, turn *conversation.Turn, step *conversation.Step) error {
	return ts.s.writeUntilStored(ctx, func(t *tx) { turnTx{t}.commit(turn, step) })
}

func (t turnTx) commit(turn *conversation.Turn, step *conversation.Step) {
	if !t.advance(turn, step) {
		t.Fail(ErrGone)
		return
	}
	if step.Spent != nil {
		t.spend(*step.Spent, turn)
	}
	of := &turn.Conversation
	b := branch{conversation: of.ID, turn: turn.ID, head: of.Mark.Head}
	t.join(&b, step, turn.Wake.ChannelRow)
	for i := len(step.Joined); i < len(step.Entries); i++ {
		e := &step.Entries[i]
		t.grow(&b, e, turn.Wake.ChannelRow, "")
		if e.Kind == record.EntryAssistant && len(step.Calls) > 0 {
			t.Exec(`UPDATE turns SET answer = ? WHERE id = ?`, e.ID, turn.ID)
		}
	}
	for _, call := range step.Calls {
		t.Exec(`INSERT INTO calls (entry, position, tool, state, outcome) VALUES ((SELECT answer FROM turns WHERE id = ?), ?, ?, ?, ?)
			ON CONFLICT (entry, position) DO UPDATE SET state = excluded.state, outcome = excluded.outcome`,
			turn.ID, call.Index, call.Name, string(call.State), string(call.Outcome))
	}
	if step.Approval != nil {
		approvalTx(t).await(turn, step.Approval)
	}
	t.takeOut(turn, step)
	for _, post := range step.Posts {
		t.postFor(turn, post)
	}

	if step.Gauge != of.Gauge {
		t.Exec(`UPDATE conversations SET gauge = ? WHERE id = ?`, encode(t.Conn, step.Gauge), of.ID)
	}
	t.report(turn, step)
	if step.End.Outcome != "" {
		t.end(turn, step.End, b.head)
		return
	}
	if b.head != of.Mark.Head {
		t.Exec(`UPDATE conversations SET head = ? WHERE id = ?`, b.head, of.ID)
	}
	if step.Wait != turn.Wait {
		t.scheduleTurn(of.ID)
	}
}

// advance writes a step into its turn's row, and reports whether that was still at the step's version.
func (t turnTx) advance(turn *conversation.Turn, step *conversation.Step) bool {
	const (
		set = `UPDATE turns SET version = version + 1, progress = ?1,
			input = input + ?2, output = output + ?3, cache_read = cache_read + ?4, cache_write = cache_write + ?5`
		where = ` WHERE id = ?6 AND version = ?7 AND outcome = 'running'
			AND NOT EXISTS (SELECT 1 FROM tainted WHERE tainted.conversation = turns.conversation)`
	)
	var used model.Usage
	if step.Spent != nil {
		used = step.Spent.Usage
	}
	outcome, why, endedMS, progress := step.End.Outcome, step.End.Why, t.nowMS, ""
	if outcome == "" {
		outcome, why, endedMS, progress = record.TurnRunning, step.Wait.For, 0, encode(t.Conn, step.Progress)
	}
	args := []any{orNull(progress), used.Input, used.Output, used.CacheRead, used.CacheWrite, turn.ID, turn.Version}
	if none := (conversation.Wait{}); endedMS == 0 && step.Wait == none && turn.Wait == none { // so it spares the indexes
		return t.Changed(set+where, args...) == 1
	}
	return t.Changed(set+`, outcome = ?8, code = ?9, detail = ?10, retry_ms = ?11, ended_ms = ?12`+where,
		append(args, string(outcome), string(why.Code), why.Detail, millis(step.Wait.Until), endedMS)...) == 1
}

// end frees a turn's conversation for the next, and reports what the turn has used in all.
func (t turnTx) end(turn *conversation.Turn, end conversation.End, head int64) {
	of := turn.Conversation.ID
	t.Exec(`UPDATE conversations SET head = ?1, settled = ?1, last_turn_ms = ?2 WHERE id = ?3`, head, t.nowMS, of)
	if t.keepNote(turn, end.Answer); end.Handover != nil {
		t.requestHandover(turn, end.Handover, head)
	}
	totals := t.Row(`SELECT input, output, cache_read, cache_write, EXISTS (SELECT 1 FROM approvals WHERE conversation = ? AND due_ms IS NOT NULL)
		FROM turns WHERE id = ?`, of, turn.ID)
	t.scheduleTurn(of)

	e := turn.About(trace.TurnEnded)
	e.Outcome, e.Reason, e.Duration = string(end.Outcome), end.Why.String(), time.UnixMilli(t.nowMS).Sub(turn.Started)
	var hasApprovals bool
	if totals(&e.Usage.Input, &e.Usage.Output, &e.Usage.CacheRead, &e.Usage.CacheWrite, &hasApprovals); hasApprovals {
		t.resumeHandovers(of)
	}
	t.emit(e)
}

// takeOut stores what a step takes out of the context, and what becomes of the deliveries behind that.
func (t turnTx) takeOut(turn *conversation.Turn, step *conversation.Step) {
	for _, id := range step.Hide {
		t.Exec(`UPDATE history SET hidden = 1 WHERE id = ?`, id)
	}
	if w := step.Withhold; w.Entry != 0 {
		t.Exec(`UPDATE history SET withheld = ? WHERE id = ?`, string(w.Part), w.Entry)
	}
	for _, delivery := range step.Park {
		t.parkInput(turn.Conversation, delivery, step.ParkedBy)
	}
	for _, delivery := range step.Unread {
		t.Exec(`UPDATE deliveries SET state = 'unread', turn = 0 WHERE id = ? AND state = 'read'`, delivery)
	}
}

// report emits the events of a step, but for its end.
func (t turnTx) report(turn *conversation.Turn, step *conversation.Step) {
	if slices.ContainsFunc(step.Entries, func(e conversation.Entry) bool { return e.Kind == record.EntrySummary }) {
		t.emit(turn.About(trace.Compacted))
	}
	if !step.Warning.IsZero() {
		e := turn.About(trace.TurnWarning)
		e.Reason = step.Warning.String()
		t.emit(e)
	}
	if step.Delayed {
		e := turn.About(trace.TurnDelayed)
		e.Duration, e.Error = max(step.Wait.Until.Sub(time.UnixMilli(t.nowMS)), 0), step.Wait.For.String()
		t.emit(e)
	}
}

// parkInput parks a message. The runtime's own notices and prompts are not worth an operator's time, and are left out.
func (t turnTx) parkInput(of conversation.Conversation, delivery int64, why cause.Cause) {
	for _, a := range arrivalsWhere(t.Conn, `d.id = ? AND d.state IN ('unread', 'read')`, delivery) {
		if a.Kind != conversation.ArrivalMessage {
			t.Exec(`UPDATE deliveries SET state = 'left_out' WHERE id = ?`, delivery)
			return
		}
		t.Exec(`UPDATE deliveries SET state = 'parked' WHERE id = ?`, delivery)
		t.park(record.ParkedInput, delivery, a.ChannelRow, a.About(trace.Parked, of), why)
	}
}

// ParkWakes parks wakes for which no turn can be had.
func (ts Turns) ParkWakes(ctx context.Context, in conversation.Inbox, why cause.Cause) error {
	return ts.s.write(ctx, func(t *tx) {
		for _, a := range in.Waking {
			turnTx{t}.parkInput(in.Conversation, a.ID, why)
		}
		t.scheduleTurn(in.Conversation.ID)
	})
}
