package store

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/ganglion-rt/ganglion/runtime/internal/text"
	"github.com/ganglion-rt/ganglion/runtime/model"
	"github.com/ganglion-rt/ganglion/runtime/record"
	"github.com/ganglion-rt/ganglion/runtime/trace"
)

// ErrGone is returned for a turn or a reply that has been forgotten or aborted meanwhile.
var ErrGone = errors.New("it has been forgotten or aborted")

// A Turn has begun and not ended.
type Turn struct {
	ID           int64
	Conversation Conversation
	Cause        Arrival // the last that woke it
	Retry        time.Time
	Failures     int // of its provider, in a row
	Rounds       int // answers of the model so far
}

// A Step is a turn's progress. It is stored whole or not at all.
type Step struct {
	Hide    []int64 // entries to leave out of requests from now on
	Entries []Entry
	Spent   *Spent
	// Outcome, when set, ends the turn.
	Outcome record.TurnOutcome
	Detail  string
	Reply   *Reply
}

func (c *conn) runningTurn(of Conversation) *Turn {
	turn := Turn{Conversation: of}
	var cause, retryMS int64
	if !c.row(`SELECT id, cause, retry_ms, failures FROM turns WHERE conversation = ? AND outcome = 'running'`,
		of.ID)(&turn.ID, &cause, &retryMS, &turn.Failures) {
		return nil
	}
	turn.Retry = timeOf(retryMS)
	turn.Rounds = int(c.number(`SELECT count(*) FROM history WHERE conversation = ?1 AND kind = 'assistant'
		AND id > (SELECT settled FROM conversations WHERE id = ?1)`, of.ID))
	for _, a := range c.arrivals(`d.id = ?`, cause) {
		turn.Cause = a
	}
	return &turn
}

// About returns a trace of the turn.
func (turn *Turn) About(kind trace.Kind) trace.Event {
	return trace.Event{
		Kind: kind, Conversation: turn.Conversation.ID, Agent: turn.Conversation.Agent, Turn: turn.ID,
		Server: turn.Cause.Channel.Server, Channel: turn.Cause.Channel.ID, Thread: turn.Cause.Thread,
		MessageID: turn.Cause.MessageID,
	}
}

// writeTurn makes a change unless the turn has been forgotten or aborted.
func (s *Store) writeTurn(ctx context.Context, turn *Turn, apply func(*tx)) error {
	return s.insist(ctx, func(t *tx) {
		if t.number(`SELECT outcome = 'running' FROM turns WHERE id = ?`, turn.ID) == 0 {
			t.fail(ErrGone)
			return
		}
		apply(t)
	})
}

// Advance stores a step of a turn.
func (s *Store) Advance(ctx context.Context, turn *Turn, step Step) error {
	return s.writeTurn(ctx, turn, func(t *tx) { t.advance(turn, step) })
}

func (t *tx) advance(turn *Turn, step Step) {
	for _, id := range step.Hide {
		t.exec(`UPDATE history SET hidden = 1 WHERE id = ? AND conversation = ?`, id, turn.Conversation.ID)
	}
	for _, e := range step.Entries {
		t.exec(`INSERT INTO history (conversation, turn, kind, channel, at_ms, upto, message) VALUES (?, ?, ?, ?, ?, ?, ?)`,
			turn.Conversation.ID, turn.ID, string(e.Kind), turn.Cause.channel, t.nowMS, e.Upto, encode(&t.conn, e.Message))
		if e.Kind == record.EntryAssistant {
			t.exec(`UPDATE turns SET failures = 0, retry_ms = 0, detail = '' WHERE id = ?`, turn.ID)
		}
	}
	if spent := step.Spent; spent != nil {
		t.spend(*spent, turn.About(trace.ModelAnswered))
		t.exec(`UPDATE turns SET input = input + ?, output = output + ?, cache_read = cache_read + ?,
			cache_write = cache_write + ? WHERE id = ?`, spent.Input, spent.Output, spent.CacheRead, spent.CacheWrite, turn.ID)
	}
	if step.Reply != nil {
		t.postReply(turn.Conversation.ID, turn.ID, *step.Reply)
	}
	if step.Outcome == "" {
		return
	}

	e := turn.About(trace.TurnEnded)
	e.Outcome, e.Reason = string(step.Outcome), text.Clip(step.Detail, maxReason)
	var startedMS int64
	t.row(`UPDATE turns SET outcome = ?, detail = ?, ended_ms = ?, retry_ms = 0 WHERE id = ?
		RETURNING started_ms, input, output, cache_read, cache_write`, e.Outcome, e.Reason, t.nowMS, turn.ID)(
		&startedMS, &e.Usage.Input, &e.Usage.Output, &e.Usage.CacheRead, &e.Usage.CacheWrite)
	e.Duration = time.Duration(t.nowMS-startedMS) * time.Millisecond
	t.exec(`UPDATE conversations SET last_turn_ms = ?2,
		settled = coalesce((SELECT max(id) FROM history WHERE conversation = ?1), 0) WHERE id = ?1`, turn.Conversation.ID, t.nowMS)
	t.scheduleTurn(turn.Conversation.ID)
	t.emit(e)
}

// Delay gives up a turn's worker until its provider is worth another try.
func (s *Store) Delay(ctx context.Context, turn *Turn, wait time.Duration, cause error) error {
	return s.writeTurn(ctx, turn, func(t *tx) {
		e := turn.About(trace.TurnDelayed)
		e.Duration, e.Error = wait, text.Clip(cause.Error(), maxReason)
		t.exec(`UPDATE turns SET failures = failures + 1, retry_ms = ?, detail = ? WHERE id = ?`,
			t.nowMS+wait.Milliseconds(), e.Error, turn.ID)
		t.scheduleTurn(turn.Conversation.ID)
		t.emit(e)
	})
}

// HurryTurns makes delayed turns due now, as when the configuration has changed.
func (s *Store) HurryTurns(ctx context.Context) error {
	var delayed []int64
	err := s.read(ctx, func(c *conn) {
		delayed = column[int64](c, `SELECT conversation FROM turns WHERE outcome = 'running' AND retry_ms <> 0`)
	})
	if err != nil || len(delayed) == 0 {
		return err
	}
	return s.write(ctx, func(t *tx) {
		for _, id := range delayed {
			t.exec(`UPDATE turns SET retry_ms = 0 WHERE conversation = ? AND outcome = 'running'`, id)
			t.scheduleTurn(id)
		}
	})
}

// Abort ends a conversation's turn with a note to its agent, and returns it. Its worker can store nothing more.
func (s *Store) Abort(ctx context.Context, conversation int64, note model.Message) (id int64, err error) {
	err = s.write(ctx, func(t *tx) {
		c := Conversation{ID: conversation}
		t.row(`SELECT agent FROM conversations WHERE id = ?`, conversation)(&c.Agent)
		turn := t.runningTurn(c)
		if turn == nil {
			t.fail(fmt.Errorf("a running turn of conversation %d: %w", conversation, record.ErrNotFound))
			return
		}
		id = turn.ID
		t.advance(turn, Step{Outcome: record.TurnAborted, Detail: "its turn was aborted", Entries: []Entry{{Kind: record.EntryNotice, Message: note}}})
	})
	return id, err
}

// scheduleTurn works out when a conversation next needs a worker. One that has just had a turn goes behind those that
// waited meanwhile.
func (t *tx) scheduleTurn(conversation int64) {
	if t.number(`UPDATE conversations SET wake_ms = coalesce(
			(SELECT max(retry_ms, min(started_ms, ?2)) FROM turns WHERE conversation = ?1 AND outcome = 'running'),
			(SELECT max(min(due_ms), min(last_turn_ms, ?2)) FROM deliveries
				WHERE conversation = ?1 AND state = 'unread' AND due_ms IS NOT NULL))
		WHERE id = ?1 RETURNING wake_ms`, conversation, t.nowMS) != 0 {
		t.signal(Listener.TurnsDue)
	}
}
