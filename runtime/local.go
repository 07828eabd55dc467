package runtime

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/ganglion-rt/ganglion/mcpl"
	"github.com/ganglion-rt/ganglion/mcpl/content"
)

// A Message is one that the program sends.
type Message struct {
	Channel string // empty makes it an event of no channel, which the bundled policy gives to the trunk
	Text    string
	Content []content.Block // follows Text, as for a picture

	// ID makes sending safe to repeat: a second message with the same ID on the channel has no effect. Empty means a
	// random one.
	ID         string
	Thread     string
	AuthorID   string
	AuthorName string
	// Kind is the channel's. Empty means what its server says, or a direct message for an in-process server.
	Kind    mcpl.ChannelKind
	Mention bool     // it addresses the agent
	Tags    []string // such as "chat:from-bot"
}

// A Reply is what an agent or a policy posts on a channel of an in-process server.
type Reply struct {
	Channel      string
	Thread       string
	Text         string
	Conversation int64 // 0 for a policy's own reply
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
// error, unless that wraps [mcpl.ErrRefused], which parks the reply. A crash can also repeat a call.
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

	rt.mu.Lock()
	var added bool
	if rt.core != nil {
		added = rt.core.fleet.AddLocal(id, receive)
	} else if !slices.ContainsFunc(rt.initial.Servers, func(s mcpl.Server) bool { return s.ID == id }) {
		added = rt.locals.Add(id, receive)
	}
	rt.mu.Unlock()
	if !added {
		l.err = fmt.Errorf("server %s: %w", id, mcpl.ErrExists)
		return l
	}
	// Replies that were parked for want of this server are its own. A runtime that is not running will see to them
	// at its start.
	_ = rt.do(context.Background(), "Local", func(ctx context.Context, c *core) error { return c.store.RetryReplies(ctx, id) })
	return l
}

// Send stores a message and returns once it is on disk. From then on it is routed and answered, even across a crash.
func (l *Local) Send(ctx context.Context, m Message) (*Sent, error) {
	if l.err != nil {
		return nil, l.err
	}
	return l.rt.Send(ctx, l.id, m)
}

// Send is [Local.Send] in the name of any server, which gets the reply.
func (rt *Runtime) Send(ctx context.Context, server string, m Message) (*Sent, error) {
	return get(ctx, rt, "Send", func(ctx context.Context, c *core) (*Sent, error) {
		switch {
		case c.fleet.Owner(server) == "":
			return nil, fmt.Errorf("server %s: %w", server, mcpl.ErrUnknownServer)
		case m.Text == "" && len(m.Content) == 0:
			return nil, errors.New("the message has no text and no content")
		case !slices.Contains([]mcpl.ChannelKind{mcpl.KindNone, mcpl.KindDM, mcpl.KindGroupDM, mcpl.KindChannel}, m.Kind):
			return nil, fmt.Errorf("there is no kind of channel %q", m.Kind)
		case c.store.Backlog(server) >= c.Backlog() && rt.callbacks.Within(ctx):
			return nil, ErrReentrant
		}
		if err := c.store.AwaitRoom(ctx, server, c.Backlog()); err != nil {
			return nil, fmt.Errorf("the backlog of server %s is full: %w", server, err)
		}
		event := m.event(c.describeChannel(server, m))
		admissions, err := c.store.Admit(ctx, server, []mcpl.Event{event})
		if err != nil {
			return nil, err
		}
		return &Sent{ID: event.ID, rt: rt, event: admissions[0].Event, channel: Channel{Server: server, ID: m.Channel}}, nil
	})
}

func (c *core) describeChannel(server string, m Message) mcpl.Channel {
	channel := mcpl.Channel{ID: m.Channel}
	if c.fleet.IsLocal(server) {
		channel.Kind = mcpl.KindDM
	}
	for _, registered := range c.fleet.Channels(server) {
		if registered.ID == m.Channel {
			channel = registered.Channel
		}
	}
	if channel.Kind = cmp.Or(m.Kind, channel.Kind); m.Channel == "" {
		return mcpl.Channel{}
	}
	return channel
}

func (m Message) event(channel mcpl.Channel) mcpl.Event {
	blocks, tags := m.Content, slices.Clone(m.Tags)
	if m.Text != "" {
		blocks = append([]content.Block{content.Text(m.Text)}, blocks...)
	}
	if m.Mention {
		tags = append(tags, "chat:mention")
	}
	if channel.Kind == mcpl.KindDM {
		tags = append(tags, "chat:dm")
	}
	return mcpl.Event{
		Lane: mcpl.LaneIncoming, ID: cmp.Or(m.ID, rand.Text()), Channel: channel, Thread: m.Thread,
		AuthorID: m.AuthorID, AuthorName: m.AuthorName, Content: blocks, Tags: mcpl.ExpandTags(tags),
	}
}
