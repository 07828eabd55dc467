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
	"sync/atomic"

	"go.uber.org/zap"

	"github.com/ganglion-rt/ganglion/internal/redact"
	"github.com/ganglion-rt/ganglion/runtime/internal/bus"
	"github.com/ganglion-rt/ganglion/runtime/internal/callback"
	"github.com/ganglion-rt/ganglion/runtime/internal/cluster"
	"github.com/ganglion-rt/ganglion/runtime/internal/fleet"
	"github.com/ganglion-rt/ganglion/runtime/internal/live"
	"github.com/ganglion-rt/ganglion/runtime/internal/spans"
	"github.com/ganglion-rt/ganglion/runtime/internal/store"
	"github.com/ganglion-rt/ganglion/runtime/trace"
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
	// ErrLeaderLost says, in a cluster, that a call may or may not have taken effect.
	ErrLeaderLost = cluster.ErrLeaderLost
)

// A Runtime is safe for concurrent use. Two of them in one process share nothing but the compiled code of [Config].CacheDir.
type Runtime struct {
	initial   *settings
	settings  atomic.Pointer[settings] // those in force
	log       *zap.Logger
	secrets   *redact.Set
	spans     *spans.Tracer
	bus       *bus.Bus
	callbacks *callback.Runner
	locals    fleet.Locals
	drafts    live.Board

	lifecycle
	configuring chan struct{} // holds a token during configure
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
		spans: spans.New(config.TracerProvider), configuring: make(chan struct{}, 1),
	}
	rt.settings.Store(settings)
	rt.init(func(state State) { rt.bus.Emit(&trace.Event{Kind: trace.StateChanged, Outcome: string(state)}) })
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

// configure runs a start, a reload or a takeover, which exclude each other.
func (rt *Runtime) configure(ctx context.Context, work func() error) error {
	select {
	case rt.configuring <- struct{}{}:
		defer func() { <-rt.configuring }()
		return work()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
