package runtime

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"

	"github.com/ganglion-rt/ganglion/internal/spelling"
	"github.com/ganglion-rt/ganglion/mcpl"
	"github.com/ganglion-rt/ganglion/mcpl/content"
	"github.com/ganglion-rt/ganglion/runtime/internal/store"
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
	// ChannelKind, when empty, is what the channel's server says, or a direct message for an in-process server.
	ChannelKind mcpl.ChannelKind
	Mention     bool     // it addresses the agent
	Tags        []string // such as "chat:from-bot"
}

// Send is [Local.Send] in the name of any server, which gets the reply. It refuses a channel that a connected
// server has not registered, unless that has had a message or a reply before.
func (rt *Runtime) Send(ctx context.Context, server string, m Message) (*Sent, error) {
	return get(ctx, rt, "Send", func(ctx context.Context, c *core) (*Sent, error) {
		switch {
		case c.fleet.Owner(server) == "":
			return nil, fmt.Errorf("server %s: %w", server, mcpl.ErrUnknownServer)
		case m.Text == "" && len(m.Content) == 0:
			return nil, errors.New("the message has no text and no content")
		case !slices.Contains([]mcpl.ChannelKind{mcpl.KindNone, mcpl.KindDM, mcpl.KindGroupDM, mcpl.KindChannel}, m.ChannelKind):
			return nil, fmt.Errorf("there is no kind of channel %q", m.ChannelKind)
		case c.store.Backlog(server) >= c.Backlog() && rt.callbacks.Within(ctx):
			return nil, ErrReentrant
		}
		channel, err := c.describeChannel(ctx, server, m)
		if err != nil {
			return nil, err
		}
		if err := c.store.AwaitRoom(ctx, server, c.Backlog()); err != nil {
			return nil, fmt.Errorf("the backlog of server %s is full: %w", server, err)
		}
		event, way := m.event(channel), store.FromOperator
		if c.fleet.IsLocal(server) {
			way = store.FromLocal
		}
		admission, err := c.store.Submit(ctx, server, way, event)
		if err != nil {
			return nil, err
		}
		return &Sent{ID: event.ID, rt: rt, event: admission.Event, channel: Channel{Server: server, ID: m.Channel}}, nil
	})
}

func (c *core) describeChannel(ctx context.Context, server string, m Message) (mcpl.Channel, error) {
	switch {
	case m.Channel == "":
		return mcpl.Channel{}, nil
	case c.fleet.IsLocal(server):
		return mcpl.Channel{ID: m.Channel, Kind: cmp.Or(m.ChannelKind, mcpl.KindDM)}, nil
	}
	var names []string
	meant := map[string]string{} // ids, by id and by label
	for _, registered := range c.fleet.Registry().Channels(server) {
		if registered.ID == m.Channel {
			registered.Kind = cmp.Or(m.ChannelKind, registered.Kind)
			return registered.Channel, nil
		}
		names = append(names, registered.ID, registered.Label)
		meant[registered.ID], meant[registered.Label] = registered.ID, registered.ID
	}
	known, err := c.store.Knows(ctx, Channel{Server: server, ID: m.Channel})
	if known || len(names) == 0 || err != nil { // a server that is down cannot say
		return mcpl.Channel{ID: m.Channel, Kind: m.ChannelKind}, err
	}
	hint := "its channels include " + server + "/" + names[0]
	if near := spelling.Nearest(m.Channel, names); near != "" {
		hint = "did you mean " + server + "/" + meant[near] + "?"
	}
	return mcpl.Channel{}, fmt.Errorf("server %s has no channel %q; %s", server, m.Channel, hint)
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
