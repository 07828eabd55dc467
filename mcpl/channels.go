package mcpl

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/ganglion-rt/ganglion/internal/backoff"
	"github.com/ganglion-rt/ganglion/internal/glob"
	"github.com/ganglion-rt/ganglion/internal/keylock"
	"github.com/ganglion-rt/ganglion/mcpl/internal/dialect"
	"github.com/ganglion-rt/ganglion/mcpl/internal/grant"
)

const longestOpenPause = 30 * time.Second

// A ChannelStatus is a registered channel, and whether the host has opened it.
type ChannelStatus struct {
	Channel
	Open bool
}

var channelKinds = [...]ChannelKind{
	dialect.KindChannel: KindChannel, dialect.KindDM: KindDM, dialect.KindGroupDM: KindGroupDM,
}

func channelOf(d dialect.Descriptor) Channel {
	return Channel{ID: d.ID, Kind: channelKinds[d.Kind], Label: d.Label, Platform: d.Type, RawID: d.RawID}
}

// Channels returns the channels that a server has registered, sorted by id. A server that is down has none.
func (r *Registry) Channels(server string) (list []ChannelStatus) {
	_ = r.use(server, "list channels", func(c *conn) error {
		for _, channel := range c.channels.table.all() {
			if c.remote.settings().allowsChannel(channel.ID) {
				list = append(list, ChannelStatus{Channel: channelOf(channel.Descriptor), Open: channel.open})
			}
		}
		return nil
	})
	return list
}

// ChannelNamed returns the id of the channel that a server has offered with a name as its id or its raw id, or "". That
// includes one which the server's settings exclude.
func (r *Registry) ChannelNamed(server, name string) (id string) {
	_ = r.use(server, "find a channel", func(c *conn) error { // a server that is down has none
		id = c.channels.table.named(name)
		return nil
	})
	return id
}

// ServersWith returns the ids of the servers that have registered a channel, sorted.
func (r *Registry) ServersWith(channel string) (servers []string) {
	for _, e := range r.list() {
		if c := e.live(); c != nil && c.remote.settings().allowsChannel(channel) {
			if _, registered := c.channels.table.get(channel); registered {
				servers = append(servers, e.id)
			}
		}
	}
	return servers
}

// OpenChannel asks a server to deliver all of a channel's messages, now and after every reconnect. It does nothing for
// a channel that is open, and returns [ErrUnknownChannel] for one that the server has not registered.
func (r *Registry) OpenChannel(ctx context.Context, server, channel string) error {
	return r.use(server, "open channel "+channel, func(c *conn) error { return c.channels.wish(ctx, channel, true) })
}

// CloseChannel undoes [Registry.OpenChannel]. The channel stays closed, subscribed or not, until it is opened again.
func (r *Registry) CloseChannel(ctx context.Context, server, channel string) error {
	return r.use(server, "close channel "+channel, func(c *conn) error { return c.channels.wish(ctx, channel, false) })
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

// A channelClient knows the channels that a server has registered on one connection, opens and closes them, and posts
// to them.
type channelClient struct {
	remote    *remote
	access    *access
	wishes    *wishes
	wantOpen  func(ctx context.Context, server string, channels []string) ([]string, error)
	findKnown func(ctx context.Context, server string, names []string) (map[string]Channel, error)

	table  *channelTable
	moving keylock.Locks[string] // a channel is opened or closed by one caller at a time
}

func (ch *channelClient) wish(ctx context.Context, channel string, open bool) error {
	r, registered := ch.table.get(channel)
	if !registered {
		return ErrUnknownChannel
	}
	if err := ch.access.needOn(channel, grant.ChannelLifecycle); err != nil {
		return err
	}
	ch.wishes.set(r.ID, open)
	err := ch.move(ctx, r.ID)
	if open && worthRetrying(err) {
		ch.table.reconsider(r.ID)
	}
	return err
}

func worthRetrying(err error) bool {
	return err != nil && !errors.Is(err, ErrRefused) && !errors.Is(err, ErrUnknownChannel)
}

type openParams struct {
	ChannelID string          `json:"channelId"`
	Type      string          `json:"type,omitempty"`
	Address   json.RawMessage `json:"address,omitempty"`
}

// move opens a channel, or closes it if that is the latest wish. Only a registered channel is ever named, and the
// descriptor in the answer is ignored, because a server that is asked for an unknown channel may open another.
func (ch *channelClient) move(ctx context.Context, channel string) error {
	leave, err := ch.moving.Lock(ctx, channel)
	if err != nil {
		return err
	}
	defer leave()
	r, registered := ch.table.get(channel)
	open, stated := ch.wishes.get(channel)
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
	if _, err := ch.remote.call(ctx, method, params); err != nil {
		return classify(err)
	}
	ch.table.update(channel, func(r *registration) { r.open = open })
	return nil
}

// keepOpen opens the channels that are due. One that fails, but is not refused, is tried again with backoff.
func (ch *channelClient) keepOpen() {
	for failures := 0; ch.table.openDue.Wait(ch.remote.ctx); {
		open, failed := ch.chooseOpen(ch.table.takeUndecided())
		for _, id := range open {
			if !ch.remote.alive() || !ch.access.mayOn(id, grant.ChannelLifecycle) {
				continue
			}
			err := ch.move(ch.remote.ctx, id)
			if err != nil && ch.remote.alive() {
				ch.remote.warn("it did not open channel %s: %v", id, err)
			}
			if worthRetrying(err) {
				failed = append(failed, id)
			}
		}
		if failed == nil {
			failures = 0
		} else if failures++; backoff.Sleep(ch.remote.ctx, backoff.Delay(failures, time.Second, longestOpenPause)) == nil {
			ch.table.reconsider(failed...)
		}
	}
}

// chooseOpen returns the channels that are subscribed, were open before, or are wanted by the handler; and those about
// which the handler could not say.
func (ch *channelClient) chooseOpen(ids []string) (open, undecided []string) {
	for _, id := range ids {
		switch wanted, stated := ch.wishes.get(id); {
		case !ch.access.mayOn(id, grant.ChannelLifecycle), stated && !wanted:
		case wanted, glob.Stars(ch.remote.settings().Subscribe...).Match(id):
			open = append(open, id)
		default:
			undecided = append(undecided, id)
		}
	}
	if undecided == nil {
		return open, nil
	}
	wanted, err := ch.wantOpen(ch.remote.ctx, ch.remote.id, undecided)
	if err == nil {
		return slices.Concat(open, wanted), nil
	}
	if ch.remote.alive() {
		ch.remote.log.Warn("could not tell which channels to open", zap.Error(err))
	}
	return open, undecided
}
