package turn

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/ganglion-rt/ganglion/mcpl/content"
	"github.com/ganglion-rt/ganglion/modules"
	"github.com/ganglion-rt/ganglion/runtime/internal/callback"
	"github.com/ganglion-rt/ganglion/runtime/internal/frame"
	"github.com/ganglion-rt/ganglion/runtime/internal/store"
	"github.com/ganglion-rt/ganglion/runtime/model"
	"github.com/ganglion-rt/ganglion/runtime/record"
)

// askTries is how often a one-shot run tries a provider that keeps failing. Someone is waiting for it.
const askTries = 5

// Ask runs an agent once, on a history of its own that is not stored. An empty name means the default agent.
func (r *Runner) Ask(ctx context.Context, name, prompt string) (string, error) {
	settings := r.settings.Load()
	agent := settings.Agents[name]
	if name == "" {
		agent = settings.Default
	} else if agent == nil {
		return "", fmt.Errorf("there is no agent %q", name)
	}
	leave, err := r.admitOneShot(ctx)
	if err != nil {
		return "", err
	}
	defer leave()

	notes := &scratch{store: r.opts.Store}
	t := &run{
		Runner: r, agent: agent, ledger: notes, turn: &store.Turn{Conversation: store.Conversation{Agent: agent.Name}},
		about: modules.Turn{Agent: agent.Name, Message: modules.Message{Text: prompt}},
	}
	r.opts.Fleet.AwaitTools(ctx, "")
	t.gather(ctx, nil)
	t.equip()
	blocks, _ := fit([]content.Block{content.Text(prompt)}, t.room/2, func(text string) (int64, error) { return notes.keep(ctx, text) })
	notes.add(store.Entry{Kind: record.EntryMessage, Message: fromUser(frame.Message(frame.Header{Time: time.Now()}, blocks))})

	for {
		err := t.finish(ctx, func(_ context.Context, _ *window, refusal error) error { return refusal })
		failure, failed := errors.AsType[*model.Error](err)
		if t.turn.Failures++; !failed || failure.Kind != model.Transient || t.turn.Failures == askTries {
			return t.answer, err
		}
		select {
		case <-time.After(retryAfter(failure, t.turn.Failures)):
		case <-ctx.Done():
			return "", context.Cause(ctx)
		}
	}
}

// admitOneShot waits for a place among the one-shot runs, which have as many as turns do, and checks the budget.
func (r *Runner) admitOneShot(ctx context.Context) (leave func(), err error) {
	if err := r.checkBudget(ctx); err != nil {
		return nil, err
	}
	r.mu.Lock()
	for r.oneShots >= r.settings.Load().Turns {
		freed := r.freed
		r.mu.Unlock()
		if r.opts.Callbacks.Within(ctx) {
			return nil, callback.ErrReentrant
		}
		select {
		case <-freed:
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
		r.mu.Lock()
	}
	r.oneShots++
	r.mu.Unlock()
	return func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.oneShots--
		close(r.freed)
		r.freed = make(chan struct{})
	}, nil
}

func (r *Runner) checkBudget(ctx context.Context) error {
	limit, err := r.opts.Store.Budget(ctx)
	if limit != "" {
		return errors.New(limit + " is spent")
	}
	return err
}
