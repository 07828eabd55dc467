package turn

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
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

// scratch is the ledger of a one-shot run. Only what it spends is stored.
type scratch struct {
	store *store.Store

	mu      sync.Mutex
	entries []store.Entry
	lastID  int64
	texts   []string
}

func (s *scratch) add(e store.Entry) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.lastID++
	if e.ID = s.lastID; e.Kind != record.EntrySummary {
		s.entries = append(s.entries, e)
		return
	}
	s.entries = slices.DeleteFunc(s.entries, func(old store.Entry) bool { return old.ID <= e.Upto || old.Kind == record.EntrySummary })
	s.entries = slices.Insert(s.entries, 0, e)
}

func (s *scratch) read(_ context.Context, take func(store.Entry) bool) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	slices.Values(s.entries)(take)
	return nil
}

func (s *scratch) advance(ctx context.Context, step store.Step) error {
	for _, e := range step.Entries {
		s.add(e)
	}
	if step.Spent == nil {
		return nil
	}
	return s.store.Spend(context.WithoutCancel(ctx), *step.Spent)
}

func (s *scratch) keep(_ context.Context, text string) (int64, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.texts = append(s.texts, text)
	return int64(len(s.texts)), nil
}

func (s *scratch) kept(_ context.Context, id int64, offset, limit int) (string, int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if id < 1 || id > int64(len(s.texts)) {
		return "", 0, fmt.Errorf("stored text %d: %w", id, record.ErrNotFound)
	}
	text := s.texts[id-1]
	rest := text[min(offset, len(text)):]
	return rest[:min(limit, len(rest))], len(text), nil
}
