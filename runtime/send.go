package runtime

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"unicode/utf8"

	"github.com/ganglion-rt/ganglion/mcpl"
	"github.com/ganglion-rt/ganglion/mcpl/content"
	"github.com/ganglion-rt/ganglion/runtime/internal/store"
)

// The limits of a message's metadata. They are within what a policy is shown, so it sees all of it.
const (
	maxMetadataPairs = 64
	maxMetadataField = 1 << 10
	maxMetadataBytes = 16 << 10
)

// A Message is one that the program sends.
type Message struct {
	Channel string // empty makes it an event of no channel, which the bundled policy gives to the trunk
	Text    string
	Content []content.Block // pictures and files, which follow Text
	// Metadata is stored with the message, for the policy and [TurnFrom], and is never shown to a model. It holds at most
	// 64 pairs and 16 KiB, of UTF-8, with no key or value over 1 KiB. Messages whose Metadata differs never share a turn.
	Metadata map[string]string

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
	m.ID = cmp.Or(m.ID, rand.Text())
	event, err := send.get(ctx, rt, sending{server, m})
	if err != nil {
		return nil, err
	}
	return &Sent{ID: m.ID, rt: rt, event: event, channel: Channel{Server: server, ID: m.Channel}}, nil
}

type sending struct {
	Server  string
	Message Message
}

// send returns the id of the event. The message's ID makes it safe to repeat.
var send = newCommand("Send", func(ctx context.Context, c *core, s sending) (int64, error) {
	server, m := s.Server, s.Message
	switch {
	case c.fleet.Owner(server) == "":
		return 0, fmt.Errorf("server %s: %w", server, mcpl.ErrUnknownServer)
	case m.Text == "" && len(m.Content) == 0:
		return 0, errors.New("the message has no text and no content")
	case !slices.Contains([]mcpl.ChannelKind{mcpl.KindNone, mcpl.KindDM, mcpl.KindGroupDM, mcpl.KindChannel}, m.ChannelKind):
		return 0, fmt.Errorf("there is no kind of channel %q", m.ChannelKind)
	case c.store.Journal.Backlog(server) >= c.Backlog() && c.rt.callbacks.Within(ctx):
		return 0, ErrReentrant
	}
	if err := checkMetadata(m.Metadata); err != nil {
		return 0, err
	}
	channel, err := c.describeChannel(ctx, server, m)
	if err != nil {
		return 0, err
	}
	if err := c.store.Journal.AwaitRoom(ctx, server, c.Backlog()); err != nil {
		return 0, fmt.Errorf("the backlog of server %s is full: %w", server, err)
	}
	event, way := m.event(channel), store.FromOperator
	if c.fleet.IsLocal(server) {
		way = store.FromLocal
	}
	admission, err := c.store.Journal.Submit(ctx, server, way, event)
	return admission.Event, err
}).mayRepeat()

func checkMetadata(metadata map[string]string) error {
	if len(metadata) > maxMetadataPairs {
		return fmt.Errorf("the message's metadata has %d pairs, and the limit is %d", len(metadata), maxMetadataPairs)
	}
	size := 0
	for key, value := range metadata {
		switch size += len(key) + len(value); {
		case max(len(key), len(value)) > maxMetadataField:
			return fmt.Errorf("the message's metadata %.40q has a key or value past the limit of %d bytes", key, maxMetadataField)
		case !utf8.ValidString(key) || !utf8.ValidString(value): // JSON would make two such values one
			return fmt.Errorf("the message's metadata %.40q is not UTF-8", key)
		}
	}
	if size > maxMetadataBytes {
		return fmt.Errorf("the message's metadata has %d bytes, and the limit is %d", size, maxMetadataBytes)
	}
	return nil
}

// describeChannel also takes a channel that has had a message or a reply, such as a thread that was never registered.
func (c *core) describeChannel(ctx context.Context, server string, m Message) (mcpl.Channel, error) {
	place := Channel{Server: server, ID: m.Channel}
	channel, stray := c.places.find(place)
	if m.Channel != "" {
		channel.Kind = cmp.Or(m.ChannelKind, channel.Kind)
	}
	if stray == nil {
		return channel, nil
	}
	known, err := c.store.Channels.Knows(ctx, place)
	if known || err != nil {
		return channel, err
	}
	return channel, stray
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
	var metadata json.RawMessage
	if len(m.Metadata) > 0 {
		metadata, _ = json.Marshal(m.Metadata) // strings always encode
	}
	return mcpl.Event{
		Lane: mcpl.LaneIncoming, ID: m.ID, Channel: channel, Thread: m.Thread,
		AuthorID: m.AuthorID, AuthorName: m.AuthorName, Content: blocks, Tags: mcpl.ExpandTags(tags), Metadata: metadata,
	}
}
