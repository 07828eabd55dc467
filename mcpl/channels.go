package mcpl

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"sync"

	"github.com/tidwall/gjson"
	"go.uber.org/zap"

	"github.com/ganglion-rt/ganglion/mcpl/content"
	"github.com/ganglion-rt/ganglion/mcpl/internal/dialect"
	"github.com/ganglion-rt/ganglion/mcpl/internal/glob"
	"github.com/ganglion-rt/ganglion/mcpl/internal/grant"
)

// A ChannelStatus is a registered channel, and whether the host has opened it.
type ChannelStatus struct {
	Channel
	Open bool
}

var channelKinds = [...]ChannelKind{
	dialect.KindChannel: KindChannel, dialect.KindDM: KindDM, dialect.KindGroupDM: KindGroupDM,
}

func channelOf(d dialect.Descriptor) Channel {
	return Channel{ID: d.ID, Kind: channelKinds[d.Kind], Label: d.Label, Platform: d.Type}
}

// Channels returns the channels that a server has registered, sorted by id. A server that is down has none.
func (r *Registry) Channels(server string) (list []ChannelStatus) {
	_ = r.use(server, "list channels", func(c *conn) error {
		for _, channel := range c.channels.all() {
			if c.settings().allowsChannel(channel.ID) {
				list = append(list, ChannelStatus{Channel: channelOf(channel.Descriptor), Open: channel.open})
			}
		}
		return nil
	})
	return list
}

// OpenChannel asks a server to deliver all of a channel's messages, now and after every reconnect. It does nothing for
// a channel that is open, and returns [ErrUnknownChannel] for one that the server has not registered.
func (r *Registry) OpenChannel(ctx context.Context, server, channel string) error {
	return r.use(server, "open channel "+channel, func(c *conn) error { return c.wish(ctx, channel, true) })
}

// CloseChannel undoes [Registry.OpenChannel]. The channel stays closed, subscribed or not, until it is opened again.
func (r *Registry) CloseChannel(ctx context.Context, server, channel string) error {
	return r.use(server, "close channel "+channel, func(c *conn) error { return c.wish(ctx, channel, false) })
}

// wishes remembers, across a server's connections, which channels were last asked to be open and which closed.
type wishes struct {
	mu   sync.Mutex
	open map[string]bool
}

func (w *wishes) set(channel string, open bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.open == nil {
		w.open = map[string]bool{}
	}
	w.open[channel] = open
}

func (w *wishes) get(channel string) (open, stated bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	open, stated = w.open[channel]
	return open, stated
}

func (c *conn) wish(ctx context.Context, channel string, open bool) error {
	r, registered := c.channels.get(channel)
	if !registered {
		return ErrUnknownChannel
	}
	if err := c.needOn(channel, grant.ChannelLifecycle); err != nil {
		return err
	}
	c.entry.wishes.set(r.ID, open)
	return c.move(ctx, r.ID)
}

type openParams struct {
	ChannelID string          `json:"channelId"`
	Type      string          `json:"type,omitempty"`
	Address   json.RawMessage `json:"address,omitempty"`
}

// move opens a channel, or closes it if that is the latest wish. Only a registered channel is ever named, and the
// descriptor in the answer is ignored, because a server that is asked for an unknown channel may open another.
func (c *conn) move(ctx context.Context, channel string) error {
	leave, err := c.channels.moving.enter(ctx, channel)
	if err != nil {
		return err
	}
	defer leave()
	r, registered := c.channels.get(channel)
	open, stated := c.entry.wishes.get(channel)
	open = open || !stated
	method, params := "channels/open", openParams{ChannelID: channel, Type: r.Type, Address: r.Address}
	switch {
	case !registered:
		return ErrUnknownChannel
	case open && r.open:
		return nil
	case !open: // sent even if we never opened it: servers remember subscriptions of their own
		method, params = "channels/close", openParams{ChannelID: channel}
	}
	if _, err := c.call(ctx, method, params); err != nil {
		return classify(err)
	}
	c.channels.setOpen(channel, open)
	return nil
}

// keepOpen opens the newly registered channels that are subscribed, were open before, or are wanted by the handler.
func (c *conn) keepOpen() {
	for c.channels.openDue.wait(c.ctx) {
		var open, others []string
		for _, id := range c.channels.takeUndecided() {
			switch wanted, stated := c.entry.wishes.get(id); {
			case !c.mayOn(id, grant.ChannelLifecycle), stated && !wanted:
			case wanted, glob.Any(c.settings().Subscribe, id):
				open = append(open, id)
			default:
				others = append(others, id)
			}
		}
		if len(others) > 0 {
			wanted, err := c.handler.WantOpen(c.ctx, c.entry.id, others)
			if err != nil && c.alive() {
				c.log.Warn("could not tell which channels to open", zap.Error(err))
			}
			open = slices.Concat(open, wanted)
		}
		for _, id := range open {
			if !c.alive() || !c.mayOn(id, grant.ChannelLifecycle) {
				continue
			}
			if err := c.move(c.ctx, id); err != nil && c.alive() {
				c.warn("it did not open channel %s: %v", id, err)
			}
		}
	}
}

// A Post is something to say on a channel.
type Post struct {
	Channel      string
	Thread       string
	Conversation string
	Content      []content.Block
}

type publishParams struct {
	ConversationID string          `json:"conversationId"`
	ChannelID      string          `json:"channelId"`
	ThreadID       string          `json:"threadId,omitempty"`
	Content        json.RawMessage `json:"content"`
}

// Publish posts to a channel, and returns nil once the server has confirmed it. With [ErrUnknownServer] or [ErrDown]
// nothing was sent, and [ErrRefused] is final. After any other error the post may or may not have appeared.
func (r *Registry) Publish(ctx context.Context, server string, p Post) error {
	return r.use(server, "publish to "+p.Channel, func(c *conn) error {
		// The channel need not be registered: servers take replies in threads that they never announced.
		if err := c.needOn(p.Channel, grant.Publish); err != nil {
			return err
		}
		result, err := c.call(ctx, "channels/publish", publishParams{
			ConversationID: p.Conversation, ChannelID: p.Channel, ThreadID: p.Thread, Content: dialect.Encode(p.Content),
		})
		if err == nil && result.Get("delivered").Type == gjson.False {
			why := ""
			if reason := result.Get("reason").String() + result.Get("error").String(); reason != "" {
				why = ": " + c.printable(reason)
			}
			return fmt.Errorf("%w: the server did not deliver it%s", ErrRefused, why)
		}
		return classify(err)
	})
}

// Acknowledge tells a server that the agent has seen a channel up to a message. It is a courtesy: it never waits, and
// is dropped when the server is down or not granted it.
func (r *Registry) Acknowledge(_ context.Context, server, channel, messageID string) {
	_ = r.use(server, "acknowledge", func(c *conn) error {
		if messageID != "" && c.mayOn(channel, grant.Acknowledge) {
			c.peer.Tell("channels/acknowledge", struct {
				ChannelID string `json:"channelId"`
				MessageID string `json:"messageId"`
				Intent    string `json:"intent"`
			}{channel, messageID, "seen"})
		}
		return nil
	})
}
