package mcpl

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/ganglion-rt/ganglion/internal/wakeup"
	"github.com/ganglion-rt/ganglion/mcpl/internal/grant"
	"github.com/ganglion-rt/ganglion/mcpl/internal/transport"
)

// A conn is one attempt to reach a server, and the connection that comes of it. It starts and ends its parts, and hands
// each what the server sends.
type conn struct {
	entry     *entry
	attempt   int // which of its entry's this is
	workers   sync.WaitGroup
	transport transport.Transport // nil for Streamable HTTP
	pid       atomic.Int64
	endedAt   time.Time
	stopped   chan struct{} // closed once stop has refused the requests that waited

	remote     *remote
	access     *access
	inbox      *inbox
	policy     *negotiator
	tools      *toolClient
	channels   *channelClient
	hooks      *hookClient
	inferences *inferenceServer
	commands   *commandServer
	cursors    *commandServer
	admitter   *admitter
}

func newConn(e *entry) *conn {
	r, handler := newRemote(e), e.registry.handler
	a := newAccess(r)
	c := &conn{entry: e, attempt: e.begun, remote: r, access: a, inbox: newInbox(), stopped: make(chan struct{})}
	c.policy = &negotiator{
		remote: r, access: a, onGain: c.useGained, report: e.report, policyDue: wakeup.New(), manifestDue: wakeup.New(),
	}
	c.tools = &toolClient{remote: r, access: a, entry: e, states: e.states, listDue: wakeup.New()}
	c.channels = &channelClient{
		remote: r, access: a, wishes: &e.wishes, wantOpen: handler.WantOpen, findKnown: handler.FindChannels,
		table: newChannelTable(),
	}
	c.hooks = &hookClient{remote: r, access: a, channels: c.channels}
	c.inferences = &inferenceServer{
		remote: r, access: a, states: e.states, askModel: handler.Infer, waiting: make(chan *inferenceJob, maxInferences),
	}
	c.commands = c.newCommandServer(denyCommands, handler.Command)
	c.cursors = c.newCommandServer(denyCursors(handler.Cursors), answerCursors(handler.Cursors))
	c.admitter = &admitter{remote: r, access: a, channels: c.channels, inbox: c.inbox, keeper: newKeeper(r, c.inbox, handler)}
	return c
}

// useGained has the parts act on capabilities that the grant has just gained.
func (c *conn) useGained(gained grant.Set) {
	if gained.Has(grant.Tools) {
		c.tools.listDue.Raise()
	}
	if gained.Has(grant.ChannelLifecycle) {
		c.channels.table.reconsider()
	}
}

// adjust applies new settings. The entry is locked.
func (c *conn) adjust(s *settings) {
	c.policy.adjust(s)
	c.channels.table.reconsider()
}

// run connects and serves, and returns why that ended: nil if the host asked for it.
func (c *conn) run() error {
	if err := c.connect(); err != nil {
		c.remote.end(err)
	} else {
		select {
		case <-c.remote.ctx.Done():
		case <-c.remote.session.Done():
		}
	}
	c.endedAt = time.Now()
	cause := context.Cause(c.remote.ctx)
	if cause == nil {
		cause = c.remote.session.Err()
	}
	if errors.Is(cause, errAsked) {
		return nil
	}
	if c.remote.readyAt.IsZero() && c.transport != nil { // a server that fails to start says why there
		if words := c.entry.stderr.lastOf(c); words != "" {
			cause = fmt.Errorf("%w; its standard error ends with: %s", cause, words)
		}
	}
	return c.remote.settings().redact(cause)
}

func (c *conn) connect() error {
	if err := c.admitter.keeper.handler.Launching(c.remote.ctx, c.remote.id, c.remote.settings().identity()); err != nil {
		return err
	}
	if err := c.open(); err != nil {
		return err
	}
	c.workers.Go(c.takeIn)
	instructions, err := c.handshake()
	if err != nil {
		return err
	}
	if err := c.policy.firstExchange(); err != nil {
		return err
	}
	if c.remote.ctx.Err() != nil {
		return context.Cause(c.remote.ctx)
	}
	c.remote.readyAt = time.Now()
	c.entry.change(func() {
		c.entry.state = StateConnected
		if errors.Is(c.entry.lastErr, ErrLoginNeeded) { // it tells the operator to do what they have done
			c.entry.lastErr = nil
		}
		c.entry.tools.asked++
		c.entry.tools.instructions = instructions
	})
	c.remote.log.Debug("the policy exchange is over", zap.Stringer("grant", c.access.grant.Load().Set))
	c.entry.report(Change{Kind: ChangeConnected})
	c.inbox.release()
	c.tools.listDue.Raise()
	c.workers.Go(c.tools.keepListed)
	c.workers.Go(c.remote.keepWatch)
	if c.remote.extended.Load() {
		c.workers.Go(c.policy.keepPolicy)
		c.workers.Go(c.policy.keepManifest)
		c.workers.Go(c.channels.keepOpen)
		c.workers.Go(c.inferences.serve)
	}
	return nil
}

// interrupt ends the connection at the host's wish.
func (c *conn) interrupt(cause error) {
	c.admitter.keeper.hurry()
	c.remote.end(cause)
}

// stop ends the connection's work, but for storing what has arrived. A server that can still hear is told to send its
// requests again.
func (c *conn) stop() {
	defer close(c.stopped)
	if c.remote.session == nil {
		return
	}
	dropped := c.remote.session.Err()
	c.remote.end(cmp.Or(dropped, errAsked)) // the calls in flight fail with this
	if dropped == nil {
		c.refuseRequests("the connection is closing")
	}
	c.remote.session.Close()
}

// close closes the transport, and then waits for the connection's goroutines. After an error it may be called again.
func (c *conn) close() error {
	if c.transport != nil {
		if err := c.transport.Close(); err != nil {
			return err
		}
	}
	if c.remote.session != nil {
		c.remote.session.Wait()
	}
	c.inbox.close()
	c.workers.Wait()
	return nil
}
