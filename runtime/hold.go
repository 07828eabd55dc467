package runtime

import (
	"context"
	"fmt"
	"sync"

	"github.com/ganglion-rt/ganglion/runtime/internal/callback"
)

// holds are the reasons for which work waits. Only change alters them, and it works out afresh what may flow, so
// that no hold can release what another still holds.
type holds struct {
	routing pausable
	work    []pausable // waits for a start or a resume, but not for an accounting
	// quiescing orders the stored flag and the one here.
	quiescing sync.Mutex

	mu         sync.Mutex
	started    bool
	quiesced   bool
	accounting string
}

type pausable interface{ SetPaused(bool) }

func (h *holds) change(alter func(*holds)) {
	h.mu.Lock()
	defer h.mu.Unlock()
	alter(h)
	for _, work := range h.work {
		work.SetPaused(!h.started || h.quiesced)
	}
	h.routing.SetPaused(!h.started || h.quiesced || h.accounting != "")
}

func (h *holds) state() State {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.quiesced {
		return StateQuiesced
	}
	return StateRunning
}

func (h *holds) hasStarted() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.started
}

// reason says why routing is held, or returns "".
func (h *holds) reason() string {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.accounting == "" && h.quiesced {
		return "quiesced"
	}
	return h.accounting
}

// Quiesce stops routing and the starting of turns, and waits for those under way. Servers' messages are still stored
// and acknowledged, and replies are still sent. It is remembered across a restart, even when ctx ends the wait. Given a
// callback's context it does not wait.
//
// If a provider keeps turns waiting for more than ten seconds, the error says how many. They go on after a resume.
func (rt *Runtime) Quiesce(ctx context.Context) error {
	return quiesce.do(ctx, rt, none{})
}

var quiesce = newAction("Quiesce", func(ctx context.Context, c *core, _ none) error {
	if err := c.setQuiesced(ctx, true); err != nil || c.rt.callbacks.Within(ctx) {
		return err
	}
	select {
	case <-c.routing.Idle():
	case <-ctx.Done():
		return fmt.Errorf("quiesced, but routing is still running: %w", context.Cause(ctx))
	}
	if !c.holds.hasStarted() {
		return nil
	}
	if err := c.turns.Drain(ctx); err != nil {
		return fmt.Errorf("quiesced, but turns are still running: %w", err)
	}
	select {
	case <-c.turns.Approved.Idle():
		return nil
	case <-ctx.Done():
		return fmt.Errorf("quiesced, but approved calls are still running: %w", context.Cause(ctx))
	}
}).mayRepeat()

// Resume undoes [Runtime.Quiesce]. If a module takes part in accounting, it returns the verdict of one.
func (rt *Runtime) Resume(ctx context.Context) error {
	return resume.do(ctx, rt, none{})
}

var resume = newAction("Resume", func(ctx context.Context, c *core, _ none) error {
	if c.rt.callbacks.Within(ctx, callback.Accounting) {
		return ErrReentrant
	}
	await := c.fleet.Reconcile("the runtime resumed") // its hold stands before the other goes
	if err := c.setQuiesced(ctx, false); err != nil {
		return err
	}
	return await(ctx)
}).mayRepeat()

// Reconcile holds routing while the modules that take part in accounting reconcile their records. If one fails, the
// servers are connected afresh, and routing stays held until an accounting succeeds.
func (rt *Runtime) Reconcile(ctx context.Context) error {
	return reconcile.do(ctx, rt, none{})
}

var reconcile = newAction("Reconcile", func(ctx context.Context, c *core, _ none) error {
	if c.rt.callbacks.Within(ctx, callback.Accounting) {
		return ErrReentrant
	}
	return c.fleet.Reconcile("the program asked for one")(ctx)
}).mayRepeat()

func (c *core) setQuiesced(ctx context.Context, quiesced bool) error {
	c.holds.quiescing.Lock()
	defer c.holds.quiescing.Unlock()
	if err := c.store.SetQuiesced(ctx, quiesced); err != nil {
		return err
	}
	before := c.holds.state()
	c.holds.change(func(h *holds) { h.quiesced = quiesced })
	if now := c.holds.state(); now != before {
		c.rt.announce(now)
	}
	return nil
}
