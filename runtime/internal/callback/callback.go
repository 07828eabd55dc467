// Package callback runs code that is not the runtime's own: hooks, tools, handlers and models. A callback cannot crash
// the runtime or hold it past a deadline, and its context tells the runtime when it is being called back.
package callback

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"runtime/debug"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"
)

// Kind says what a callback is for, and so what may be waiting for it.
type Kind int

// The kinds of callback.
const (
	None       Kind = iota
	Turn            // a Go tool, a veto or a model
	Reply           // the reply handler of an in-process server
	Module          // a module's start, stop, tool or hook
	Accounting      // a module's accounting
)

// ErrReentrant is returned to a callback by a call that would wait for that callback.
var ErrReentrant = errors.New("it would wait for the callback that called it")

// A Runner runs one runtime's callbacks. It is safe for concurrent use.
type Runner struct {
	log *zap.Logger

	mu      sync.Mutex
	running map[*mark]struct{}
	idle    chan struct{} // closed while none is running
}

// A mark is put in a callback's context, with its runner as the key.
type mark struct {
	kind  Kind
	name  string
	outer *mark // the callback that called back and so caused this one
	over  atomic.Bool
}

// NewRunner returns a runner that logs panics to log.
func NewRunner(log *zap.Logger) *Runner {
	r := &Runner{log: log, running: map[*mark]struct{}{}, idle: make(chan struct{})}
	close(r.idle)
	return r
}

// Call runs fn on the caller's goroutine, and turns a panic into an error.
func (r *Runner) Call(ctx context.Context, kind Kind, name string, fn func(context.Context) error) error {
	return r.call(ctx, r.enter(ctx, kind, name), fn)
}

// Run is Call on a goroutine of its own. When ctx ends, or the timeout unless it is 0, Run returns without waiting for
// fn, which stays [Runner.Pending] until it does return.
func Run[T any](ctx context.Context, r *Runner, kind Kind, name string, timeout time.Duration,
	fn func(context.Context) (T, error),
) (T, error) {
	var zero, value T
	if ctx.Err() != nil {
		return zero, context.Cause(ctx)
	}
	if timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, timeout, timeoutError(timeout))
		defer cancel()
	}
	m, done := r.enter(ctx, kind, name), make(chan error, 1)
	go func() {
		done <- r.call(ctx, m, func(ctx context.Context) (err error) {
			value, err = fn(ctx)
			return err
		})
	}()
	select {
	case err := <-done:
		if err != nil && ctx.Err() != nil {
			err = context.Cause(ctx)
		}
		return value, err
	case <-ctx.Done():
		return zero, context.Cause(ctx)
	}
}

// Do is [Run] for a function with no result.
func (r *Runner) Do(ctx context.Context, kind Kind, name string, timeout time.Duration, fn func(context.Context) error) error {
	_, err := Run(ctx, r, kind, name, timeout, func(ctx context.Context) (struct{}, error) { return struct{}{}, fn(ctx) })
	return err
}

// Within reports whether ctx belongs to a running callback of one of the kinds, or of any kind if none is given.
func (r *Runner) Within(ctx context.Context, kinds ...Kind) bool {
	m, _ := ctx.Value(r).(*mark)
	for ; m != nil; m = m.outer {
		if !m.over.Load() && (len(kinds) == 0 || slices.Contains(kinds, m.kind)) {
			return true
		}
	}
	return false
}

// Pending names the callbacks that have not returned.
func (r *Runner) Pending() []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	names := map[string]struct{}{}
	for m := range r.running {
		names[m.name] = struct{}{}
	}
	return slices.Sorted(maps.Keys(names))
}

// Idle returns a channel that is closed once no callback is running.
func (r *Runner) Idle() <-chan struct{} {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.idle
}

func (r *Runner) enter(ctx context.Context, kind Kind, name string) *mark {
	m := &mark{kind: kind, name: name}
	m.outer, _ = ctx.Value(r).(*mark)
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.running) == 0 {
		r.idle = make(chan struct{})
	}
	r.running[m] = struct{}{}
	return m
}

func (r *Runner) call(ctx context.Context, m *mark, fn func(context.Context) error) (err error) {
	defer func() {
		if p := recover(); p != nil {
			r.log.Error("a callback panicked", zap.String("callback", m.name), zap.ByteString("stack", debug.Stack()))
			err = fmt.Errorf("panic: %v", p)
		}
		m.over.Store(true)
		r.mu.Lock()
		defer r.mu.Unlock()
		if delete(r.running, m); len(r.running) == 0 {
			close(r.idle)
		}
	}()
	return fn(context.WithValue(ctx, r, m))
}

type timeoutError time.Duration

func (e timeoutError) Error() string { return fmt.Sprintf("no answer within %v", time.Duration(e)) }

func (e timeoutError) Unwrap() error { return context.DeadlineExceeded }

// Linger returns a context that ends a grace period after ctx does, for work that is better finished than cut off.
func Linger(ctx context.Context, grace time.Duration) (context.Context, context.CancelFunc) {
	lingering, cancel := context.WithCancelCause(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() {
		select {
		case <-time.After(grace):
			cancel(context.Cause(ctx))
		case <-lingering.Done():
		}
	})
	return lingering, func() {
		stop()
		cancel(nil)
	}
}
