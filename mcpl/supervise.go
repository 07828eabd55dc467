package mcpl

import (
	"context"
	"errors"
	"time"

	"go.uber.org/zap"

	"github.com/ganglion-rt/ganglion/internal/backoff"
	"github.com/ganglion-rt/ganglion/internal/wakeup"
	"github.com/ganglion-rt/ganglion/mcpl/internal/oauth"
)

const (
	// steadyAfter is how long a server must stay connected for its backoff to start over.
	steadyAfter = 10 * time.Second
	// closeRetry is how long a transport that would not close is left alone, unless someone asks again.
	closeRetry = 30 * time.Second
)

// supervise is the life of an entry: one attempt after another, each ended for certain before the next begins.
func (e *entry) supervise() {
	var cause error
	defer func() { e.leave(cause) }()
	for failures := 0; ; {
		c := e.begin()
		if c == nil {
			cause = nil
			return
		}
		var final bool
		if final, cause = e.attempt(c); final {
			return
		}
		if cause == nil || !c.remote.readyAt.IsZero() && c.endedAt.Sub(c.remote.readyAt) >= steadyAfter {
			failures = 0
		}
		if needed, ok := errors.AsType[*oauth.NeededError](cause); ok {
			e.log.Warn("server needs a login", zap.Error(cause))
			e.awaitLogin(needed)
		} else if cause != nil {
			s := e.settings.Load()
			failures++
			// Jitter only shortens a wait, so the first starts above the least that the settings allow.
			first := s.ReconnectMin + min(s.ReconnectMin/4, s.ReconnectMax-s.ReconnectMin)
			e.backOff(cause, max(s.ReconnectMin, backoff.Delay(failures, first, s.ReconnectMax)))
		}
	}
}

// begin returns the next attempt, or nil when the server is to be closed for good.
func (e *entry) begin() (c *conn) {
	if e.registry.stopping() {
		e.changeAndReportListed(func() { e.idle, e.tools.answered = true, e.tools.asked })
		_ = e.await(context.Background(), func() bool { return e.closing })
	}
	e.change(func() {
		if !e.closing {
			e.begun++
			c = newConn(e)
			e.conn, e.interrupt, e.hurry = c, c.interrupt, false
		}
	})
	return c
}

// attempt runs one connection from its launch until its transport is closed. The cause is nil if the host asked for
// the end. Unless the end is final, it has been reported.
func (e *entry) attempt(c *conn) (final bool, cause error) {
	cause = c.run()
	e.changeAndReportListed(func() {
		_, refused := errors.AsType[*closeRequest](cause)
		if cause != nil && (refused || !e.hurry && (e.trial || e.settings.Load().NoReconnect)) {
			e.closing = true
		}
		final, e.launched, e.state = e.closing, e.begun, StateConnecting
		if cause != nil {
			e.lastErr, e.state = cause, StateRetrying
		}
		if errors.Is(cause, ErrLoginNeeded) {
			e.state = StateNeedsLogin
		}
		if !e.hurry {
			e.tools.answered = e.tools.asked
		}
	})
	if final && c.inbox.held() && !e.registry.stopping() { // it was never let in
		c.admitter.keeper.discard()
	}
	c.stop()
	e.closeTransport(c)
	e.change(func() { final, e.closeErr = e.closing, nil })
	if !final {
		e.report(Change{Kind: ChangeDropped, Err: cause})
	}
	e.change(func() { e.conn, e.ended = nil, e.begun })
	return final, cause
}

// closeTransport returns only when the transport is closed, so that no server ever runs beside its predecessor.
func (e *entry) closeTransport(c *conn) {
	for {
		err := c.close()
		if err == nil {
			return
		}
		e.log.Error("could not close the server", zap.Error(err))
		e.change(func() {
			e.closeFailures++
			e.closeErr = err
			e.retry = wakeup.New() // this try answers whoever has asked so far
		})
		ctx, cancel := context.WithTimeout(context.Background(), closeRetry)
		e.retry.Wait(ctx)
		cancel()
	}
}

func (e *entry) backOff(cause error, delay time.Duration) {
	e.log.Warn("server is down", zap.Error(cause), zap.Duration("retry_in", delay))
	ctx, cancel := context.WithTimeout(e.registry.intake, delay)
	defer cancel()
	_ = e.await(ctx, func() bool { return e.closing || e.hurry })
}

// leave frees the id before reporting, so that the handler finds the registry as the report says.
func (e *entry) leave(cause error) {
	if cause != nil {
		e.log.Warn("server closed for good", zap.Error(cause))
	}
	e.left.Store(true)
	e.changeAndReportListed(func() { e.tools.answered = e.tools.asked })
	e.report(Change{Kind: ChangeClosed, Err: cause})
	close(e.done)
	e.registry.forget(e)
	e.change(func() { e.gone = true })
}

func (e *entry) report(change Change) {
	if e.turn != nil {
		<-e.turn
	}
	change.Server = e.id
	e.registry.handler.Changed(change)
}
