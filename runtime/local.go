package runtime

import (
	"context"
	"fmt"
	"slices"
	"strconv"

	"github.com/ganglion-rt/ganglion/mcpl"
	"github.com/ganglion-rt/ganglion/mcpl/content"
)

// A Reply is what an agent or a policy posts on a channel of an in-process server.
type Reply struct {
	Channel      string
	Thread       string
	Text         string
	Conversation int64 // 0 for a policy's own reply, or a post from [Runtime.Ask]
}

// A Local is an in-process server.
type Local struct {
	rt  *Runtime
	id  string
	err error
}

// Local adds an in-process server, before or after Start. If its id is taken, its Send says so.
//
// onReply is given each reply, in order within a channel, and may be nil. It is called again later if it returns an
// error, unless that wraps [mcpl.ErrRefused], which parks the reply. A crash can also repeat a call. In a cluster every
// node adds the server, and onReply runs on the one that leads.
func (rt *Runtime) Local(id string, onReply func(context.Context, Reply) error) *Local {
	receive := func(ctx context.Context, post mcpl.Post) error {
		if onReply == nil {
			return nil
		}
		conversation, _ := strconv.ParseInt(post.Conversation, 10, 64) // the outbox wrote it
		return onReply(ctx, Reply{Channel: post.Channel, Thread: post.Thread, Text: content.JoinText(post.Content), Conversation: conversation})
	}
	l := &Local{rt: rt, id: id, err: checkName("server", id)}
	if l.err != nil {
		return l
	}

	var c *core
	var added bool
	rt.withCore(func(current *core) {
		if c = current; c != nil {
			added = c.fleet.AddLocal(id, receive)
		} else if !slices.ContainsFunc(rt.settings.Load().Servers, func(s mcpl.Server) bool { return s.ID == id }) {
			added = rt.locals.Add(id, receive)
		}
	})
	if !added {
		l.err = fmt.Errorf("server %s: %w", id, mcpl.ErrExists)
		return l
	}
	// Replies that were parked for want of this server are its own. A runtime that is not running will see to them
	// at its start, or when it takes over.
	if c != nil {
		_ = c.do(context.Background(), "Local", func(ctx context.Context) error { return c.store.Outbox.RetryFor(ctx, id) })
	}
	return l
}

// Send stores a message and returns once it is on disk. From then on it is routed and answered, even across a crash.
func (l *Local) Send(ctx context.Context, m Message) (*Sent, error) {
	if l.err != nil {
		return nil, l.err
	}
	return l.rt.Send(ctx, l.id, m)
}
