package turn

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"go.uber.org/zap"

	"github.com/ganglion-rt/ganglion/runtime/internal/callback"
	"github.com/ganglion-rt/ganglion/runtime/internal/pump"
	"github.com/ganglion-rt/ganglion/runtime/internal/store"
	"github.com/ganglion-rt/ganglion/runtime/internal/toolbox"
)

// Approved runs the calls that people have approved, and expires those that they have not. A call that waits is only a
// row. It is safe for concurrent use.
type Approved struct {
	*pump.Pump
	parts        *parts
	store        store.Approvals
	toolsChanged atomic.Bool  // since the calls that wait for their tools were last hurried
	changes      atomic.Int64 // of tools, ever
}

func newApproved(p *parts) *Approved {
	a := &Approved{parts: p, store: p.Store.Approvals}
	a.Pump = pump.New(pump.Job{
		Due: a.due, Work: a.work, Workers: func() int { return p.setup.Load().Turns },
		Failed: func(err error) { p.Log.Error("an approved call could not be stored", zap.Error(err)) },
	})
	return a
}

// ToolsChanged has the calls that wait for their tools look again. It never blocks.
func (a *Approved) ToolsChanged() {
	a.changes.Add(1)
	a.toolsChanged.Store(true)
	a.Kick()
}

func (a *Approved) due(ctx context.Context, limit int) ([]pump.Item, error) {
	if a.toolsChanged.Swap(false) {
		if err := a.store.Hurry(ctx); err != nil {
			a.toolsChanged.Store(true)
			return nil, err
		}
	}
	return a.store.Due(ctx, limit)
}

func (a *Approved) work(ctx context.Context, id int64) error {
	changes := a.changes.Load()
	call, err := a.store.Take(ctx, id)
	if call == nil || err != nil {
		return err
	}
	switch err := a.run(ctx, id, call); {
	case errors.Is(err, toolbox.ErrUnavailable):
		err = a.store.PutOff(ctx, id)
		if a.changes.Load() != changes { // between its look and its commit
			a.toolsChanged.Store(true)
		}
		return err
	case errors.Is(err, toolbox.ErrWithdrawn):
		return a.store.GiveUp(ctx, id)
	case err == nil || errors.Is(err, store.ErrGone):
		return nil
	default:
		return fmt.Errorf("call %s: %w", call.ID, err)
	}
}

func (a *Approved) run(ctx context.Context, id int64, call *store.Approved) error {
	turn := &call.Turn
	agent := a.parts.setup.Load().Agents[turn.Conversation.Agent]
	if agent == nil {
		return toolbox.ErrUnavailable
	}
	lingering, cancel := callback.Linger(callback.WithTurn(a.parts.Spans.Within(ctx, turn.Wake.Trace), about(turn)), stopGrace)
	defer cancel()
	caller := &toolbox.Caller{Turn: *turn, About: about(turn), To: agent.destination(turn), Kit: agent.kit, Texts: stored{a.parts.turns, turn}}
	called, err := a.parts.tools.CallApproved(lingering, caller, call.Tool, call.Input, func() error { return a.store.Start(ctx, id) })
	if err != nil {
		return err
	}
	return a.store.Finish(ctx, id, turn, called)
}
