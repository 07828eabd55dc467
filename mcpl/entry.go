package mcpl

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"go.uber.org/zap"

	"github.com/ganglion-rt/ganglion/internal/wakeup"
)

// errAsked ends a connection that did nothing wrong.
var errAsked = errors.New("the host ended the connection")

// An entry is a server in the registry. Callers set request flags under mu and wait for the outcome; only the
// supervising goroutine opens and closes connections.
type entry struct {
	id       string
	registry *Registry
	log      *zap.Logger
	settings atomic.Pointer[settings]
	left     atomic.Bool     // it is no longer in the registry, though that may not have been reported yet
	done     chan struct{}   // it has been reported as closed
	turn     <-chan struct{} // the done of the entry that had this id before, whose reports come first
	stderr   tail
	wishes   wishes
	states   *stateStore

	mu      sync.Mutex // taken before a connection's, never after
	changed chan struct{}
	state   State
	conn    *conn // the attempt in progress, if any
	lastErr error
	tools   toolList

	// What callers have asked for.
	trial     bool // Connect is waiting, so that a failure closes the server for good
	closing   bool
	hurry     bool // the next attempt is to begin at once
	interrupt context.CancelCauseFunc
	retry     wakeup.Signal // try again to close a transport that would not close

	// How far the supervisor has come. Attempts count from 1.
	begun, launched, ended int
	closeFailures          int
	closeErr               error
	idle                   bool // the registry is closing, so that no attempt will follow
	gone                   bool
}

func newEntry(r *Registry, s *settings, trial bool) *entry {
	e := &entry{
		id: s.ID, registry: r, log: r.options.Logger.With(zap.String("server", s.ID)),
		done: make(chan struct{}), changed: make(chan struct{}), retry: wakeup.New(),
		state: StateConnecting, trial: trial, interrupt: func(error) {}, tools: toolList{asked: 1},
		states: &stateStore{server: s.ID, handler: r.handler},
	}
	e.settings.Store(s)
	return e
}

// change alters the entry and wakes whoever waits on it.
func (e *entry) change(alter func()) {
	e.mu.Lock()
	defer e.mu.Unlock()
	alter()
	close(e.changed)
	e.changed = make(chan struct{})
}

// await waits for a condition, which it tests with the entry locked.
func (e *entry) await(ctx context.Context, holds func() bool) error {
	for {
		e.mu.Lock()
		ok, changed := holds(), e.changed
		e.mu.Unlock()
		if ok {
			return nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// afterClose returns a wait for a condition that needs a transport to close first, and so fails when that does. The
// entry is locked.
func (e *entry) afterClose(holds func() bool) func(context.Context) error {
	failures := e.closeFailures
	e.retry.Raise()
	return func(ctx context.Context) error {
		var failure error
		err := e.await(ctx, func() bool {
			if e.closeFailures > failures {
				failure = e.closeErr
			}
			return holds() || e.gone || failure != nil
		})
		return cmp.Or(err, failure)
	}
}

// live returns the connection if it is past its policy exchange and has not ended.
func (e *entry) live() *conn {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.state == StateConnected && e.conn.remote.alive() {
		return e.conn
	}
	return nil
}

// close asks for the server to be closed for good, and returns the wait for that.
func (e *entry) close() (wait func(context.Context) error) {
	e.change(func() {
		e.closing = true
		if e.conn != nil && !e.registry.stopping() { // nothing more is wanted of a server that is removed
			e.conn.admitter.keeper.discard()
		}
		e.interrupt(errAsked)
		wait = e.afterClose(func() bool { return false })
	})
	return wait
}

func (e *entry) restart(ctx context.Context) error {
	var wait func(context.Context) error
	e.change(func() { wait = e.relaunch() })
	return wait(ctx)
}

// relaunch asks for a new attempt at once, and returns the wait for its launch. The entry is locked.
func (e *entry) relaunch() func(context.Context) error {
	next, launched := e.begun+1, false
	e.hurry = true
	e.tools.asked++
	e.interrupt(errAsked)
	wait := e.afterClose(func() bool {
		launched = e.launched >= next
		return launched || e.idle
	})
	return func(ctx context.Context) error {
		switch err := wait(ctx); {
		case err != nil || launched:
			return err
		case e.registry.stopping():
			return ErrClosed
		default:
			return fmt.Errorf("it was closed meanwhile: %w", ErrUnknownServer)
		}
	}
}

// renew skips the backoff after a connection whose session has expired, and returns the one that takes its place: nil
// if that attempt fails, or none is to be made.
func (e *entry) renew(ctx context.Context, old *conn) *conn {
	s := e.settings.Load()
	if s.NoReconnect {
		return nil
	}
	e.change(func() { e.hurry = e.hurry || e.begun == old.attempt })
	ctx, cancel := context.WithTimeout(ctx, s.RequestTimeout)
	defer cancel()
	if e.await(ctx, func() bool {
		return e.begun > old.attempt && e.state == StateConnected || e.ended > old.attempt || e.closing || e.idle
	}) != nil {
		return nil
	}
	return e.live()
}

func (e *entry) recycle(ctx context.Context, cause error) error {
	var wait func(context.Context) error
	e.change(func() {
		current := e.begun
		if e.ended < current {
			e.interrupt(cause)
		}
		wait = e.afterClose(func() bool { return e.ended >= current && !e.closing })
	})
	return wait(ctx)
}

func (e *entry) update(ctx context.Context, next *settings) (update UpdateResult, err error) {
	wait := func(context.Context) error { return nil }
	e.change(func() {
		switch now := e.settings.Load(); {
		case e.closing: // once it has gone, the caller can launch it afresh
			wait, err = e.afterClose(func() bool { return false }), ErrUnknownServer
		case now.equal(next):
			update = UpdateKept
		case now.sameLaunch(next.Server):
			update = UpdateAdjusted
			e.settings.Store(next)
			if e.conn != nil && e.conn.remote.ctx.Err() == nil {
				e.conn.adjust(next)
			}
		default:
			update, wait = UpdateReplaced, e.relaunch()
			e.settings.Store(next)
		}
	})
	return update, cmp.Or(wait(ctx), err)
}

// awaitTrial waits for the outcome of an explicit Connect.
func (e *entry) awaitTrial(ctx context.Context) error {
	var cause error
	err := e.await(ctx, func() bool { return !e.trial || e.closing || e.idle })
	passed := false
	e.change(func() { passed, cause = !e.trial, e.lastErr })
	if passed {
		return nil
	}
	// Closing is bounded, and the id must be free when Connect returns. A close that fails has been logged.
	_ = e.close()(context.WithoutCancel(ctx))
	if e.registry.stopping() {
		cause = ErrClosed
	}
	return cmp.Or(err, cause, errAsked)
}
