package modhost

import (
	"context"
	"errors"
	"fmt"
	"math"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/ganglion-rt/ganglion/modules"
	"github.com/ganglion-rt/ganglion/runtime/internal/callback"
	"github.com/ganglion-rt/ganglion/runtime/internal/pump"
	"github.com/ganglion-rt/ganglion/runtime/trace"
)

// alone is the weight with which a swap takes a slot's gate.
const alone = math.MaxInt32

var errGone = errors.New("the module has been removed")

type slot struct {
	*Registry
	name       string
	order      int
	configured bool
	changing   chan struct{} // holds a token while the module is being started, replaced or removed
	gate       *semaphore.Weighted
	current    atomic.Pointer[instance] // nil before the start and after the end
	timers     *pump.Pump

	ctx       context.Context // ends with the slot
	cancel    context.CancelFunc
	observe   sync.Once
	observing sync.WaitGroup
}

// newSlot returns a slot that is being changed.
func newSlot(r *Registry, m *Loaded, order int) *slot {
	s := &slot{
		Registry: r, name: m.Name, order: order, configured: m.configured,
		changing: make(chan struct{}, 1), gate: semaphore.NewWeighted(alone),
	}
	s.changing <- struct{}{}
	s.ctx, s.cancel = context.WithCancel(context.Background())
	s.timers = s.newTimers()
	return s
}

func (s *slot) settle() { <-s.changing }

func (s *slot) close() {
	s.cancel()
	s.timers.Close()
	s.observing.Wait()
}

func (s *slot) install(in *instance) {
	if in.hooks.Observe != nil {
		s.observe.Do(s.startObserving)
	}
	s.current.Store(in)
	if in.hooks.Account != nil {
		s.opts.Fleet.Reconcile("module " + s.name + " started")
	}
	s.timers.SetPaused(in.hooks.Timer == nil)
	s.opts.Bus.Emit(&trace.Event{Kind: trace.ModuleStarted, Module: s.name})
}

// drain keeps new calls waiting until reopen, and waits for those in progress.
func (s *slot) drain(ctx context.Context) (reopen func(), err error) {
	ctx, cancel := context.WithTimeout(ctx, s.opts.HookTimeout())
	defer cancel()
	if err := s.gate.Acquire(ctx, alone); err != nil {
		return func() {}, fmt.Errorf("module %s: its calls in progress did not end: %w", s.name, context.Cause(ctx))
	}
	return func() { s.gate.Release(alone) }, nil
}

// replace swaps the module between two calls. If the successor does not start, the old one goes on.
func (s *slot) replace(ctx context.Context, m *Loaded) error {
	reopen, err := s.drain(ctx)
	if err != nil {
		m.Close()
		return err
	}
	old := s.current.Load()
	starting, over := s.inside(ctx)
	in, err := s.start(starting, m)
	over()
	if err == nil {
		s.install(in)
	}
	reopen()
	if err != nil {
		return err
	}
	if old.hooks.Account != nil && in.hooks.Account == nil {
		s.opts.Fleet.Reconcile("module " + s.name + " was replaced")
	}
	return old.stop(modules.StopReplaced)
}

// retire stops the module once its calls have ended, or have had their time.
func (s *slot) retire(reason modules.StopReason) error {
	s.timers.SetPaused(true)
	if reason == modules.StopShutdown {
		s.cancel()
	}
	in := s.current.Swap(nil)
	reopen, err := s.drain(context.Background())
	reopen()
	s.cancel()
	if in.hooks.Account != nil { // a hold that its failure left standing can now go
		s.opts.Fleet.Reconcile("module " + s.name + " was removed")
	}
	return errors.Join(err, in.stop(reason))
}

// inside marks the context of whoever holds the gate, until over. A call that it causes, as through a one-shot run,
// does not take the gate again: it would wait for a swap that waits for its caller.
func (s *slot) inside(ctx context.Context) (marked context.Context, over func()) {
	held := new(atomic.Bool)
	held.Store(true)
	return context.WithValue(ctx, s, held), func() { held.Store(false) }
}

// call runs one of the current module's hooks.
func call[T any](ctx context.Context, s *slot, kind callback.Kind, what string, timeout time.Duration,
	hook func(context.Context, *modules.Hooks) (T, error),
) (T, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(s.ctx, func() { cancel(errGone) })()
	return callback.Run(ctx, s.opts.Callbacks, kind, "the "+what+" of module "+s.name, timeout,
		func(ctx context.Context) (none T, err error) {
			if held, _ := ctx.Value(s).(*atomic.Bool); held == nil || !held.Load() {
				if err := s.gate.Acquire(ctx, 1); err != nil {
					return none, err
				}
				defer s.gate.Release(1)
				var over func()
				ctx, over = s.inside(ctx)
				defer over()
			}
			in := s.current.Load()
			if in == nil {
				return none, errGone
			}
			return hook(ctx, &in.hooks)
		})
}

// report traces a hook's failure, unless the hook was only cut off.
func (s *slot) report(ctx context.Context, hook string, err error) {
	if err != nil && ctx.Err() == nil && !errors.Is(err, errGone) {
		s.opts.Bus.Emit(&trace.Event{Kind: trace.ModuleFailed, Module: s.name, Reason: hook, Error: err.Error()})
	}
}
