// Package runtime keeps LLM agents alive on chat channels and event feeds. It is what a program that embeds Ganglion
// imports.
//
// A [Runtime] is made from a [Config] by [New], started once and stopped once. Messages come from MCPL servers, or
// from the program through [Runtime.Local]. Each is stored, routed by a WebAssembly policy to a conversation, and
// answered by that conversation's [Agent].
//
// Tools, hooks, reply handlers and models are callbacks. None runs with a lock held, and each may call the runtime
// back, provided that it passes on the context that it was given: that is how a call that would wait for its own
// caller is told apart, and returns [ErrReentrant].
package runtime

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"

	"go.uber.org/zap"

	"github.com/ganglion-rt/ganglion/internal/redact"
	"github.com/ganglion-rt/ganglion/runtime/internal/bus"
	"github.com/ganglion-rt/ganglion/runtime/internal/callback"
	"github.com/ganglion-rt/ganglion/runtime/internal/fleet"
	"github.com/ganglion-rt/ganglion/runtime/internal/store"
)

// The errors of a [Runtime], to be tested with [errors.Is].
var (
	ErrNotStarted = errors.New("the runtime has not started")
	ErrQuiesced   = errors.New("the runtime is quiesced")
	ErrStopping   = errors.New("the runtime is stopping")
	ErrStopped    = errors.New("the runtime has stopped")
	// ErrReentrant is returned to a callback by a call that would wait for that callback.
	ErrReentrant = callback.ErrReentrant
	// ErrLocked says that another runtime has the data directory.
	ErrLocked = store.ErrLocked
)

// A Runtime is safe for concurrent use. Two of them in one process share nothing but the files of [Config].CacheDir.
type Runtime struct {
	initial   *settings
	log       *zap.Logger
	secrets   *redact.Set
	bus       *bus.Bus
	callbacks *callback.Runner
	locals    fleet.Locals

	life    context.Context // ends when the stop begins
	end     context.CancelCauseFunc
	calls   sync.WaitGroup // those that were let in before that
	started chan struct{}  // closed when the first Start has done its work
	stopped chan struct{}

	mu       sync.Mutex
	state    State // never quiesced: the core's holds know that
	core     *core // nil until the store is open
	step     string
	startErr error
	stopErr  error
}

// New checks a configuration and returns a runtime that has opened nothing yet.
func New(config Config) (*Runtime, error) {
	settings, err := compile(config)
	if err != nil {
		return nil, err
	}
	secrets := new(redact.Set)
	secrets.Put(secretsInForce, settings.secrets())
	log := secrets.Logger(cmp.Or(config.Logger, zap.NewNop()))
	rt := &Runtime{
		initial: settings, log: log, secrets: secrets, bus: bus.New(log), callbacks: callback.NewRunner(log),
		state: StateNew, started: make(chan struct{}), stopped: make(chan struct{}),
	}
	rt.life, rt.end = context.WithCancelCause(context.Background())
	return rt, nil
}

// Check loads a configuration's guests and runs their Init. It starts nothing and does not touch the data directory.
func Check(ctx context.Context, config Config) error {
	settings, err := compile(config)
	if err != nil {
		return err
	}
	guests, err := loadGuests(ctx, settings, cmp.Or(config.Logger, zap.NewNop()), nil)
	if err == nil {
		guests.discard()
	}
	return err
}

// do runs a call on the core. It is refused from the first instant of a stop, and a stop cancels and then waits for
// one that was let in, so no call ever meets a part that has been closed.
func (rt *Runtime) do(ctx context.Context, call string, work func(context.Context, *core) error) error {
	rt.mu.Lock()
	c, err := rt.core, rt.refusal()
	if err == nil && c == nil {
		err = ErrNotStarted
	}
	if err != nil {
		rt.mu.Unlock()
		return refused(call, err)
	}
	rt.calls.Add(1)
	rt.mu.Unlock()
	return rt.during(ctx, call, func(ctx context.Context) error { return work(ctx, c) })
}

// during runs a call that has been counted in.
func (rt *Runtime) during(ctx context.Context, call string, work func(context.Context) error) error {
	defer rt.calls.Done()
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(rt.life, func() { cancel(ErrStopping) })()
	switch err := work(ctx); {
	case err != nil && rt.life.Err() != nil && !errors.Is(err, ErrStopping):
		return fmt.Errorf("%s cut off: %w: %w", call, ErrStopping, err)
	case err == ErrReentrant, err == ErrQuiesced: //nolint:errorlint // a wrapped one has been worded already
		return refused(call, err)
	default:
		return err
	}
}

// get is [Runtime.do] for a call with a result.
func get[T any](ctx context.Context, rt *Runtime, call string, work func(context.Context, *core) (T, error)) (result T, err error) {
	err = rt.do(ctx, call, func(ctx context.Context, c *core) (err error) {
		result, err = work(ctx, c)
		return err
	})
	return result, err
}

// refusal says why no call is let in any more, if none is. The caller holds rt.mu.
func (rt *Runtime) refusal() error {
	switch rt.state {
	case StateStopping:
		return ErrStopping
	case StateStopped:
		return ErrStopped
	}
	return nil
}

func refused(call string, why error) error { return fmt.Errorf("%s refused: %w", call, why) }
