// Package router asks a policy about each event of a channel, one at a time and in order, and applies its decisions.
//
// A [Router] gives each busy channel one goroutine, so two decisions on a channel cannot overlap and a slow one delays
// no other channel. Channels meet only in shared conversations: there a decision commits only if the bindings that it
// saw still stand. All writes go through a [routestore.Store]; [Memory] has one for tests and replay, which so run the
// same code as live routing.
//
// This package serves the runtime, package inspect and the CLI. It is no part of the public API, and may change.
package router

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ganglion-rt/ganglion/internal/keylock"
	"github.com/ganglion-rt/ganglion/internal/routestore"
	"github.com/ganglion-rt/ganglion/wasmabi"
	"github.com/ganglion-rt/ganglion/wasmabi/sandbox"
)

const (
	maxWorkers = 1024 // channels routed at once; the rest wait their turn
	storeRetry = time.Second
)

// A Guest decides. [sandbox.Guest] is one.
type Guest interface {
	Route(ctx context.Context, route *wasmabi.Route, decision *wasmabi.Decision) error
	// DropIdle makes the next call run on a fresh instance.
	DropIdle()
}

// A Policy is a guest and the bounds on its decisions.
type Policy struct {
	Guest  Guest
	File   string // named in the error about an invalid decision
	Limits sandbox.Limits
	Agents []string // the default one first
	Epoch  int64    // handed to the store with each [Change]
}

// Options are a router's optional callbacks. They run with no lock held.
type Options struct {
	// Seed runs before a conversation is created, and returns what [routestore.Tx.Create] is given. An error fails the spawn.
	Seed func(ctx context.Context, spawn Spawn) ([]byte, error)
	// Failed is told of each failed try. Its error is a [*SpawnError], the policy's fault, or with no event the store's.
	Failed func(channel wasmabi.Channel, event *routestore.Event, err error)
	// Routed is told of each event once its decision, or its fault, has been committed.
	Routed func(channel wasmabi.Channel, event *routestore.Event, began time.Time, fault error)
}

// A Router routes the queues that it is told of. It is safe for concurrent use.
type Router struct {
	store  routestore.Store
	opts   Options
	policy atomic.Pointer[Policy]
	spawns keylock.Locks[routestore.Identity]
	ctx    context.Context
	cancel context.CancelFunc

	mu      sync.Mutex
	paused  bool
	queues  map[routestore.Queue]bool // those waiting or being routed; true when told of again meanwhile
	waiting []routestore.Queue
	workers int
	idle    chan struct{} // closed while there are no workers
}

// New returns a router that is paused.
func New(store routestore.Store, policy Policy, opts Options) *Router {
	r := &Router{store: store, opts: opts, paused: true, queues: map[routestore.Queue]bool{}, idle: make(chan struct{})}
	close(r.idle)
	r.ctx, r.cancel = context.WithCancel(context.Background())
	r.SetPolicy(policy)
	return r
}

// SetPolicy swaps the policy between two calls. The old guest may be closed as soon as it returns.
func (r *Router) SetPolicy(p Policy) {
	p.Limits = p.Limits.WithDefaults()
	r.policy.Store(&p)
}

// Notify says that a queue holds events. It never blocks.
func (r *Router) Notify(queue routestore.Queue) {
	r.mu.Lock()
	defer r.mu.Unlock()
	_, known := r.queues[queue]
	r.queues[queue] = known
	if !known {
		r.waiting = append(r.waiting, queue)
		r.dispatch()
	}
}

// SetPaused holds or releases all routing. No event that joins a queue during a pause is routed before its end.
func (r *Router) SetPaused(paused bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.paused = paused
	r.dispatch()
}

// Idle returns a channel that is closed once nothing is being routed.
func (r *Router) Idle() <-chan struct{} {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.idle
}

// Close abandons the decisions in flight, which leaves their events queued, and waits for its goroutines.
func (r *Router) Close() {
	r.cancel()
	<-r.Idle()
}

// dispatch starts a worker for each waiting queue that may have one. The caller holds r.mu.
func (r *Router) dispatch() {
	for len(r.waiting) > 0 && r.workers < maxWorkers && !r.paused && r.ctx.Err() == nil {
		queue := r.waiting[0]
		r.waiting = r.waiting[1:]
		r.queues[queue] = false
		if r.workers++; r.workers == 1 {
			r.idle = make(chan struct{})
		}
		go r.work(queue)
	}
}

// work routes one batch, then puts the queue behind the others if it may hold more.
func (r *Router) work(queue routestore.Queue) {
	more, err := r.routeBatch(r.ctx, queue)
	if err != nil && !errors.Is(err, routestore.ErrConflict) && r.ctx.Err() == nil {
		r.failed(wasmabi.Channel{}, nil, err)
		_ = pause(r.ctx, storeRetry) // a closed router starts no more work
	}

	r.mu.Lock()
	defer r.mu.Unlock()
	if more || err != nil || r.queues[queue] {
		r.waiting = append(r.waiting, queue)
	} else {
		delete(r.queues, queue)
	}
	if r.workers--; r.workers == 0 {
		close(r.idle)
	}
	r.dispatch()
}

func (r *Router) isPaused() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.paused
}

func (r *Router) failed(channel wasmabi.Channel, event *routestore.Event, err error) {
	if r.opts.Failed != nil {
		r.opts.Failed(channel, event, err)
	}
}

func pause(ctx context.Context, d time.Duration) error {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-timer.C:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
