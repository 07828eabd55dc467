package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/ganglion-rt/ganglion/runtime/internal/text"
	"github.com/ganglion-rt/ganglion/runtime/model"
	"github.com/ganglion-rt/ganglion/runtime/record"
	"github.com/ganglion-rt/ganglion/runtime/trace"
)

// ErrGone is returned for a turn or a reply that has been forgotten or aborted meanwhile.
var ErrGone = errors.New("it has been forgotten or aborted")

// Outcome says how a turn ended.
type Outcome string

// The outcomes.
const (
	Replied Outcome = "replied"
	Silent  Outcome = "silent"
	Aborted Outcome = "aborted"
	Parked  Outcome = "parked"
)

// A Turn has begun and not ended.
type Turn struct {
	ID           int64
	Conversation Conversation
	Cause        Arrival // the last that woke it
	Retry        time.Time
	Failures     int // of its provider, in a row
	Rounds       int // answers of the model so far
}

// Sealed is what a turn is to begin with: an entry, and the arrival that it shows, if it shows one.
type Sealed struct {
	Arrival *Arrival
	Message model.Message
}

// A Step is a turn's progress. It is stored whole or not at all.
type Step struct {
	Hide    []int64 // entries to leave out of requests from now on
	Entries []Entry
	Spent   *Spent
	// Outcome, when set, ends the turn.
	Outcome Outcome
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

// BeginTurn seals arrivals into a conversation's history, and leaves out the chatter up to and including leaveOut. It
// passes over those that have been superseded since they were read. It returns no turn if that leaves no wake, or if the
// gate's limits refuse one.
func (s *Store) BeginTurn(ctx context.Context, c Conversation, sealed []Sealed, leaveOut int64) (turn *Turn, err error) {
	err = s.write(ctx, func(t *tx) {
		defer t.scheduleTurn(c.ID)
		turn = nil
		var wakes []*Arrival
		current := slices.DeleteFunc(slices.Clone(sealed), func(s Sealed) bool {
			if s.Arrival == nil {
				return false
			}
			unread := t.number(`SELECT state = 'unread' FROM deliveries WHERE id = ? AND conversation = ?`, s.Arrival.ID, c.ID) == 1
			if unread && s.Arrival.Waking {
				wakes = append(wakes, s.Arrival)
			}
			return !unread
		})
		if len(wakes) == 0 || t.refuseWakes(c, wakes) {
			return
		}

		turn = &Turn{Conversation: c, Cause: *wakes[len(wakes)-1]}
		turn.ID = t.insert(`INSERT INTO turns (conversation, cause, channel, started_ms) VALUES (?, ?, ?, ?)`,
			c.ID, turn.Cause.ID, turn.Cause.channel, t.nowMS)
		turn.Conversation.Turns = int(t.number(`UPDATE conversations SET turns = turns + 1, bot_turns = bot_turns + ?
			WHERE id = ? RETURNING turns`, onlyBots(wakes), c.ID))
		for _, s := range current {
			t.seal(turn, s)
		}
		if leaveOut != 0 {
			t.exec(`UPDATE deliveries SET state = 'left_out', turn = ?
				WHERE conversation = ? AND state = 'unread' AND due_ms IS NULL AND kind <> 'notice' AND id <= ?`,
				turn.ID, c.ID, leaveOut)
		}
		t.emit(turn.About(trace.TurnStarted))
	})
	return turn, err
}

func onlyBots(wakes []*Arrival) bool {
	return !slices.ContainsFunc(wakes, func(a *Arrival) bool { return !a.Bot })
}

// refuseWakes turns wakes into chatter when the day's budget is spent, or bots have had their share.
func (t *tx) refuseWakes(c Conversation, wakes []*Arrival) bool {
	g := t.store.gate.Load()
	limit := g.Budget(t.tokensToday())
	if limit == "" && onlyBots(wakes) {
		limit = g.BotLimit(int(t.number(`SELECT (SELECT bot_turns FROM conversations WHERE id = ?) + bot_replies
			FROM channels WHERE id = ?`, c.ID, wakes[0].channel)))
	}
	if limit == "" {
		return false
	}
	for _, a := range wakes {
		t.exec(`UPDATE deliveries SET due_ms = NULL, gate = ? WHERE id = ?`, limit, a.ID)
		e := (&Turn{Conversation: c, Cause: *a}).About(trace.WakeRefused)
		e.Reason = limit
		t.emit(e)
	}
	return true
}

func (t *tx) seal(turn *Turn, s Sealed) {
	kind, from := record.EntryNotice, cmp.Or(s.Arrival, &Arrival{channel: turn.Cause.channel})
	if from.Kind == ArrivalMessage {
		kind = record.EntryMessage
		t.consume(from.Event)
	}
	t.exec(`UPDATE deliveries SET state = 'read', turn = ? WHERE id = ?`, turn.ID, from.ID)
	t.exec(`INSERT INTO history (conversation, turn, kind, delivery, channel, author, at_ms, message)
		VALUES (?, ?, ?, ?, ?, ?, ?, ?)`, turn.Conversation.ID, turn.ID, string(kind), from.ID, from.channel,
		text.Clip(cmp.Or(from.AuthorName, from.AuthorID, from.Module), maxField), t.nowMS, encode(&t.conn, s.Message))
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
		t.advance(turn, Step{Outcome: Aborted, Detail: "its turn was aborted", Entries: []Entry{{Kind: record.EntryNotice, Message: note}}})
	})
	return id, err
}

// Refuse hides entries of a turn, and parks the messages among them. With no entries, it takes all of the turn's. If no
// wake is left the turn ends. notice, if any, is posted when a wake is parked.
func (s *Store) Refuse(ctx context.Context, turn *Turn, entries []int64, cause string, notice *Reply) (ended bool, err error) {
	const ofTurn = `FROM history h LEFT JOIN deliveries d ON d.id = h.delivery WHERE h.conversation = ?1 AND h.turn = ?2
		AND h.id > (SELECT settled FROM conversations WHERE id = ?1) AND NOT h.hidden`
	err = s.writeTurn(ctx, turn, func(t *tx) {
		wakes := func() int64 { return t.number(`SELECT count(d.due_ms) `+ofTurn, turn.Conversation.ID, turn.ID) }
		before, step := wakes(), Step{Hide: entries}
		if len(entries) == 0 {
			step.Hide = column[int64](&t.conn, `SELECT h.id `+ofTurn+` AND h.kind <> 'summary'`, turn.Conversation.ID, turn.ID)
		}
		t.advance(turn, step)
		for _, id := range step.Hide {
			// Chatter is parked only when it is known to be the guilty one.
			if delivery := t.number(`SELECT d.id FROM history h JOIN deliveries d ON d.id = h.delivery
				WHERE h.id = ? AND (d.due_ms IS NOT NULL OR ?)`, id, len(entries) > 0); delivery != 0 {
				t.parkInput(turn.Conversation, delivery, cause)
			}
		}
		after := wakes()
		if after < before && notice != nil {
			t.postReply(turn.Conversation.ID, 0, *notice)
		}
		if ended = after == 0; ended {
			t.advance(turn, Step{Outcome: Parked, Detail: cause})
		}
	})
	return ended, err
}

// parkInput parks a message. The runtime's own notices and prompts are not worth an operator's time, and are left out.
func (t *tx) parkInput(c Conversation, delivery int64, cause string) {
	for _, a := range t.arrivals(`d.id = ? AND d.state IN ('unread', 'read')`, delivery) {
		if a.Kind != ArrivalMessage {
			t.exec(`UPDATE deliveries SET state = 'left_out' WHERE id = ?`, delivery)
			return
		}
		t.exec(`UPDATE deliveries SET state = 'parked' WHERE id = ?`, delivery)
		t.park(record.ParkedInput, delivery, a.channel, (&Turn{Conversation: c, Cause: a}).About(trace.Parked), cause)
	}
}
