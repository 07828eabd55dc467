package modhost

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/ganglion-rt/ganglion/mcpl/content"
	"github.com/ganglion-rt/ganglion/modules"
	"github.com/ganglion-rt/ganglion/runtime/internal/callback"
)

// having lists the slots whose modules offer a hook. A swap may still take the hook away before it is called.
func (r *Registry) having(offers func(*modules.Hooks) bool) []*slot {
	return slices.DeleteFunc(r.list(), func(s *slot) bool {
		in := s.current.Load()
		return in == nil || !offers(&in.hooks)
	})
}

// Tools returns every module's tools, named MODULE--TOOL. A call goes to whichever module then has the name.
func (r *Registry) Tools() (tools []modules.Tool) {
	for _, s := range r.list() {
		in := s.current.Load()
		if in == nil {
			continue
		}
		for _, tool := range in.hooks.Tools {
			name := tool.Name
			tool.Name = s.name + "--" + name
			tool.Run = func(ctx context.Context, turn modules.Turn, input json.RawMessage) (content.Result, error) {
				return call(ctx, s, callback.Module, "tool "+name, 0, func(ctx context.Context, h *modules.Hooks) (content.Result, error) {
					i := slices.IndexFunc(h.Tools, func(t modules.Tool) bool { return t.Name == name })
					if i < 0 {
						return content.Result{}, errors.New("the module no longer has this tool")
					}
					return h.Tools[i].Run(ctx, turn, input)
				})
			}
			tools = append(tools, tool)
		}
	}
	return tools
}

func seeds(h *modules.Hooks) bool { return h.Seed != nil }

// HasSeeds reports whether any module has something to tell new conversations.
func (r *Registry) HasSeeds() bool { return len(r.having(seeds)) > 0 }

// Seed collects what the modules tell a new conversation.
func (r *Registry) Seed(ctx context.Context, spawn modules.Spawn) (seed []content.Block, err error) {
	for _, s := range r.having(seeds) {
		blocks, err := call(ctx, s, callback.Module, "seed hook", r.opts.HookTimeout(),
			func(ctx context.Context, h *modules.Hooks) ([]content.Block, error) {
				if h.Seed == nil {
					return nil, nil
				}
				return h.Seed(ctx, spawn)
			})
		if err != nil && !errors.Is(err, errGone) {
			return nil, fmt.Errorf("module %s: %w", s.name, err)
		}
		seed = append(seed, blocks...)
	}
	return seed, nil
}

// BeforeTurn collects what the modules add to a turn. One that fails is left out.
func (r *Registry) BeforeTurn(ctx context.Context, turn modules.Turn) []content.Block {
	slots := r.having(func(h *modules.Hooks) bool { return h.BeforeTurn != nil })
	added := make([][]content.Block, len(slots))
	var asking sync.WaitGroup
	for i, s := range slots {
		asking.Go(func() {
			blocks, err := call(ctx, s, callback.Module, "turn hook", r.opts.HookTimeout(),
				func(ctx context.Context, h *modules.Hooks) ([]content.Block, error) {
					if h.BeforeTurn == nil {
						return nil, nil
					}
					return h.BeforeTurn(ctx, turn)
				})
			if s.report(ctx, "before a turn", err); err == nil {
				added[i] = blocks
			}
		})
	}
	asking.Wait()
	return slices.Concat(added...)
}

func accounts(h *modules.Hooks) bool { return h.Account != nil }

// HasAccountants reports whether any module takes part in accounting.
func (r *Registry) HasAccountants() bool { return len(r.having(accounts)) > 0 }

// Account has each module that takes part reconcile its records.
func (r *Registry) Account(ctx context.Context) error {
	for _, s := range r.having(accounts) {
		_, err := call(ctx, s, callback.Accounting, "accounting", r.opts.HookTimeout(),
			func(ctx context.Context, h *modules.Hooks) (none struct{}, err error) {
				if accounts(h) {
					err = h.Account(ctx)
				}
				return none, err
			})
		if err != nil && !errors.Is(err, errGone) {
			return fmt.Errorf("module %s: %w", s.name, err)
		}
	}
	return nil
}
