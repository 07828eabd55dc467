package turn

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/ganglion-rt/ganglion/runtime/internal/store"
	"github.com/ganglion-rt/ganglion/runtime/record"
)

// A ledger is where a run keeps its steps: the store, or memory for a one-shot run.
type ledger interface {
	read(ctx context.Context, take func(store.Entry) bool) error
	advance(ctx context.Context, step store.Step) error
	keep(ctx context.Context, text string) (id int64, err error)
	kept(ctx context.Context, id int64, offset, limit int) (part string, size int, err error)
}

// stored is the ledger of a conversation's turn.
type stored struct {
	store *store.Store
	turn  *store.Turn
}

func (s stored) read(ctx context.Context, take func(store.Entry) bool) error {
	return s.store.Context(ctx, s.turn.Conversation.ID, take)
}

func (s stored) advance(ctx context.Context, step store.Step) error {
	return s.store.Advance(ctx, s.turn, step)
}

func (s stored) keep(ctx context.Context, text string) (int64, error) {
	return s.store.KeepText(ctx, s.turn.Conversation.ID, &s.turn.Cause, text)
}

func (s stored) kept(ctx context.Context, id int64, offset, limit int) (string, int, error) {
	return s.store.ReadText(ctx, s.turn.Conversation.ID, id, offset, limit)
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
