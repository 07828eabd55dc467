package turn

import (
	"context"
	"fmt"
	"maps"
	"time"

	"github.com/ganglion-rt/ganglion/mcpl/content"
	"github.com/ganglion-rt/ganglion/modules"
	"github.com/ganglion-rt/ganglion/runtime/internal/callback"
	"github.com/ganglion-rt/ganglion/runtime/internal/cause"
	"github.com/ganglion-rt/ganglion/runtime/internal/conversation"
	"github.com/ganglion-rt/ganglion/runtime/internal/live"
	"github.com/ganglion-rt/ganglion/runtime/internal/prompt"
	"github.com/ganglion-rt/ganglion/runtime/internal/store"
	"github.com/ganglion-rt/ganglion/runtime/internal/toolbox"
)

// A ledger is where a run keeps its steps: the store, or memory for a one-shot run.
type ledger interface {
	toolbox.Texts
	// commit gives the step's entries their ids.
	commit(ctx context.Context, turn *conversation.Turn, step *conversation.Step) error
}

// A run is one worker's part of a turn.
type run struct {
	*parts
	ledger   ledger
	state    conversation.State
	about    modules.Turn
	session  *session
	prompted prompted
	worker   *worker     // nil in a one-shot run
	draft    *live.Draft // likewise
	form     *Form       // of a one-shot run's answer, or nil

	// What the facts of the present action were worked out from.
	agent   *Agent
	gear    gear
	setting prompt.Setting
	steers  []conversation.Arrival

	awaitedModel bool // its wait is for a paused model, and not a backoff of its own

	calls calls
	end   conversation.End
}

func newRun(p *parts, l ledger, turn *conversation.Turn) *run {
	return &run{parts: p, ledger: l, state: conversation.State{Turn: *turn}, session: new(session), about: about(turn)}
}

// about returns a turn as tools and modules know it.
func about(turn *conversation.Turn) modules.Turn {
	wake := &turn.Wake
	return modules.Turn{Conversation: turn.Conversation.ID, Agent: turn.Conversation.Agent, Message: modules.Message{
		ID: wake.FirstID, Metadata: maps.Clone(wake.Metadata),
		Place: wake.Place(), AuthorID: wake.AuthorID, AuthorName: wake.AuthorName, Text: content.JoinText(wake.Content),
	}}
}

// proceed takes steps until the turn has ended or must wait.
func (t *run) proceed(ctx context.Context) error {
	defer t.calls.stop()
	ctx = callback.WithTurn(ctx, t.about)
	for {
		action, err := t.next(ctx)
		if _, done := action.(conversation.Done); done || err != nil {
			return err
		}
		result, err := t.perform(ctx, action)
		if result != nil && err == nil {
			err = t.record(ctx, result)
		}
		t.calls.acknowledge(err)
		if err != nil {
			return err
		}
		if _, waits := result.(conversation.Waiting); waits {
			return nil
		}
	}
}

// perform does an action, and returns what came of it, if anything did.
func (t *run) perform(ctx context.Context, action conversation.Action) (conversation.Result, error) {
	switch action := action.(type) {
	case conversation.Record:
		return action.Result, nil
	case conversation.AwaitModel:
		t.awaitedModel = true
		return conversation.Waiting{Wait: t.modelWait()}, nil
	case conversation.Gather:
		t.session.gather(ctx, t)
		return nil, nil
	case conversation.Steer:
		t.linkSpan(ctx, t.steers)
		return t.steer(ctx)
	case conversation.Ask:
		return t.ask(ctx, action)
	case conversation.Summarise:
		return t.summarise(ctx, action)
	case conversation.Try:
		return t.try(ctx, action)
	case conversation.RunCalls:
		t.startCalls(ctx, action.Calls)
		return nil, nil
	case conversation.AwaitCalls:
		return t.awaitCall(ctx)
	}
	return nil, fmt.Errorf("the action %T is unknown", action)
}

// record commits the step that a result makes, and moves the state on.
func (t *run) record(ctx context.Context, result conversation.Result) error {
	t.state.Now = time.Now()
	step := conversation.Apply(t.state, result)
	if step.End.Why.Code == cause.Resealed && t.prompted.agent != nil { // the next turn is sealed before it has its prompt
		step.Gauge.Ceiling = t.gear.space
	}
	step.End.Answer = t.Store.Secrets.Filter().Text(step.End.Answer)
	if err := t.ledger.commit(ctx, &t.state.Turn, &step); err != nil {
		return err
	}
	if step.RefusedTools != nil {
		t.gear.model.Refusals.Add(*step.RefusedTools)
	}
	t.state, t.end = t.state.After(step), step.End
	if step.End.Outcome != "" {
		t.session.finish(step.End)
	} else if _, asking := result.(conversation.Overdue); !asking {
		t.draft.Discard()
	}
	return nil
}

func (t *run) modelWait() conversation.Wait {
	m, until := t.gear.chain.Soonest()
	if !t.state.OneShot {
		until = t.gear.chain.Queue()
	}
	if now := time.Now(); !until.IsZero() {
		until = now.Add(until.Sub(now)) // the clock may have been set since the pause began
	}
	why := "it has just come back"
	if failure, _ := m.Failure(); failure != nil {
		why = failure.Error()
	}
	return conversation.Wait{For: cause.Provider.With(why), Until: until}
}

// stored is the ledger of a conversation's turn.
type stored struct {
	turns store.Turns
	turn  *conversation.Turn // as it was claimed
}

func (s stored) commit(ctx context.Context, turn *conversation.Turn, step *conversation.Step) error {
	return s.turns.Commit(ctx, turn, step)
}

func (s stored) Keep(ctx context.Context, text string) (int64, error) {
	return s.turns.KeepResult(ctx, s.turn.ID, text)
}

func (s stored) Read(ctx context.Context, id int64, offset, limit int) (string, int, error) {
	return s.turns.ReadText(ctx, s.turn.Conversation.ID, id, offset, limit)
}
