package turn

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/ganglion-rt/ganglion/mcpl"
	"github.com/ganglion-rt/ganglion/mcpl/content"
	"github.com/ganglion-rt/ganglion/modules"
	"github.com/ganglion-rt/ganglion/runtime/internal/callback"
	"github.com/ganglion-rt/ganglion/runtime/internal/frame"
	"github.com/ganglion-rt/ganglion/runtime/internal/store"
	"github.com/ganglion-rt/ganglion/runtime/internal/text"
	"github.com/ganglion-rt/ganglion/runtime/internal/toolbox"
	"github.com/ganglion-rt/ganglion/runtime/model"
	"github.com/ganglion-rt/ganglion/runtime/record"
	"github.com/ganglion-rt/ganglion/runtime/trace"
)

// A run is one worker's part of a turn.
type run struct {
	*Runner
	agent     *Agent
	turn      *store.Turn
	ledger    ledger
	about     modules.Turn
	to        modules.Place
	inference *mcpl.ActiveInference // nil in a one-shot run
	extras    extras

	box     *toolbox.Box
	room    int // tokens for messages
	ceiling int // on room, once the provider has said that the estimate is too low

	outcome record.TurnOutcome // set when the turn has ended
	answer  string
}

// finish takes steps until the turn has ended. refused deals with a request that the provider will never take. A
// failure that may pass is returned as a [*model.Error].
func (t *run) finish(ctx context.Context, refused func(context.Context, *window, error) error) error {
	for t.outcome == "" {
		if err := context.Cause(ctx); err != nil {
			return err
		}
		if current := t.settings.Load().Agents[t.agent.Name]; current != nil {
			t.agent = current
		}
		t.equip()
		w, err := t.load(ctx)
		if err != nil {
			return err
		}
		err = t.step(ctx, w)
		switch failure, failed := errors.AsType[*model.Error](err); {
		case !failed:
		case failure.Kind == model.TooLong && min(t.room, w.tokens) > minSpace:
			t.ceiling, err = min(t.room, w.tokens)/2, nil
		case failure.Kind == model.TooLong, failure.Kind == model.Refused:
			err = refused(ctx, w, err)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (t *run) step(ctx context.Context, w *window) error {
	switch {
	case w.skipped(t.turn.ID):
		return t.end(ctx, store.Step{Outcome: record.TurnSilent, Detail: "the agent chose not to reply"})
	case w.tokens+t.extras.tokens > t.room && w.compactable():
		return t.compact(ctx, w)
	}

	last := t.turn.Rounds >= t.agent.MaxToolRounds
	req := t.request(w.entries, t.extras)
	if last {
		asked := &req.Messages[len(req.Messages)-1]
		asked.Content = slices.Concat(asked.Content, frame.Note("This turn may call no more tools. Answer now with what you have."))
	}
	req.OnText = t.stream
	resp, spent, err := t.generate(ctx, req)
	if err != nil {
		return err
	}
	t.turn.Rounds, t.turn.Failures = t.turn.Rounds+1, 0
	resp.Message.Role = model.Assistant
	step := store.Step{Spent: spent, Entries: []store.Entry{{Kind: record.EntryAssistant, Message: resp.Message}}}
	if len(resp.Message.Calls) == 0 || last {
		return t.conclude(ctx, step, resp)
	}
	// The calls are stored before they run, so that one that a crash cuts off is known, and is not run again.
	if err := t.ledger.advance(ctx, step); err != nil {
		return err
	}
	return t.runCalls(ctx, resp.Message.Calls)
}

// conclude ends the turn with the model's last answer.
func (t *run) conclude(ctx context.Context, step store.Step, resp model.Response) error {
	t.answer = strings.TrimSpace(text.Valid(resp.Message.Text()))
	step.Outcome = record.TurnSilent
	switch {
	case t.answer != "" && t.to.Channel.ID != "":
		step.Outcome, step.Reply = record.TurnReplied, &store.Reply{Place: t.to, Text: t.answer}
	case t.answer != "":
		step.Detail = "its turn has no channel to answer on"
	case resp.Stop == model.StopRefusal:
		step.Detail = "the model declined to answer"
	case resp.Stop == model.StopMaxTokens:
		step.Detail = "the model reached its limit of tokens before it wrote any text"
	default:
		step.Detail = "the model wrote no text"
	}
	for _, call := range resp.Message.Calls {
		step.Detail = fmt.Sprintf("its turn reached the limit of %d tool rounds", t.agent.MaxToolRounds)
		step.Entries = append(step.Entries, resultEntry(call.ID, content.ErrorResult("Not run: the turn had used all its tool rounds.")))
	}
	return t.end(ctx, step)
}

func (t *run) end(ctx context.Context, step store.Step) error {
	t.outcome = step.Outcome
	return t.ledger.advance(ctx, step)
}

func (t *run) stream(delta string) {
	if t.inference != nil {
		t.inference.Text(delta)
	}
	e := t.turn.About(trace.TurnText)
	e.Text = delta
	t.opts.Bus.Emit(&e)
}

// generate makes one attempt. Unless ctx has ended, its error is a [*model.Error].
func (t *run) generate(ctx context.Context, req model.Request) (model.Response, *store.Spent, error) {
	agent, start := t.agent, time.Now()
	resp, err := callback.Run(ctx, t.opts.Callbacks, callback.Turn, "the model of agent "+agent.Name, 0,
		func(ctx context.Context) (model.Response, error) { return agent.Model.Generate(ctx, req) })
	if _, classified := errors.AsType[*model.Error](err); err != nil && !classified && ctx.Err() == nil {
		err = &model.Error{Kind: model.Transient, Err: err}
	}
	return resp, &store.Spent{Agent: agent.Name, Model: agent.info.ID, Took: time.Since(start), Usage: resp.Usage}, err
}
