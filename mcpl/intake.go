package mcpl

import (
	"time"

	"github.com/ganglion-rt/ganglion/mcpl/internal/grant"
	"github.com/ganglion-rt/ganglion/mcpl/internal/jsonrpc"
)

const (
	// batchSize is the number of messages past which no further request joins a call to Admit.
	batchSize = 1024
	// registrationGrace is how long a registration is held before we suspect that its server waits for the answer,
	// and will not read the policy until it has it.
	registrationGrace = 3 * time.Second
)

// takeIn serves the inbox, in order, once its hold is over. It outlasts the connection, since a server does not send a
// notification twice.
func (c *conn) takeIn() {
	c.sitOutHold()
	for {
		if c.remote.ctx.Err() != nil || c.admitter.keeper.life.Err() != nil {
			<-c.stopped // or a request that is taken now might be answered only after the session has closed
		}
		closed := c.inbox.isClosed()
		switch items := c.inbox.take(nextRun); {
		case items == nil && closed:
			return
		case items == nil:
			<-c.inbox.arrived
		case items[0].lane != "":
			c.admitter.admit(items)
		case isRegistration(items[0].req):
			c.serve(items[0].req, c.access.orOffered().grant.Load())
		case c.remote.ctx.Err() == nil:
			c.serve(items[0].req, c.access.grant.Load())
		}
	}
}

func (c *conn) refuseRequests(why string) {
	for _, it := range c.inbox.takeIf(isRequest) {
		c.remote.refuse(it.req, tryLater(why))
	}
}

// sitOutHold returns when the hold is released or the connection has ended.
func (c *conn) sitOutHold() {
	grace, stopping := time.After(registrationGrace), c.remote.intake.Done()
	for overdue := false; ; {
		select {
		case <-c.inbox.released:
			return
		case <-c.remote.ctx.Done():
			return
		case <-c.inbox.arrived:
		case <-grace:
			overdue = true
		case <-stopping:
			stopping = nil
		}
		switch {
		case c.remote.hostStopping():
			c.refuseRequests("the host is stopping")
		case overdue && c.remote.extended.Load():
			offered := c.policy.offer()
			for _, it := range c.inbox.take(leadingRegistrations) {
				c.serve(it.req, offered)
			}
		}
	}
}

// nextRun counts the first item, and with it the data that follows if it is data itself, so that all share a commit.
func nextRun(items []item) (n int) {
	for messages := 0; n < len(items) && items[n].lane != "" && messages < batchSize; n++ {
		messages += len(items[n].messages)
	}
	return min(max(n, 1), len(items))
}

func leadingRegistrations(items []item) (n int) {
	for n < len(items) && isRegistration(items[n].req) {
		n++
	}
	return n
}

// serve answers a request that is not data.
func (c *conn) serve(req *jsonrpc.Request, g *grant.Grant) {
	capability, handle := grant.Register, c.channels.register
	switch req.Method {
	case "channels/list":
		handle = c.channels.list
	case "model/info":
		capability, handle = grant.ModelInfo, func(req *jsonrpc.Request) { req.Reply(wireModel(c.entry.registry.handler.Model())) }
	case "inference/request":
		capability, handle = grant.InferenceRequest, c.inferences.enqueue
	}
	if denial := g.Check(capability); denial != nil {
		c.remote.refuse(req, denied(denial))
		return
	}
	handle(req)
}
