package kit

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/gjson"

	"github.com/ganglion-rt/ganglion/internal/backoff"
	"github.com/ganglion-rt/ganglion/mcpl/internal/jsonrpc"
)

const (
	hostPatience = time.Minute // for the answer to one request, which is then sent again
	registerSize = 1000        // channels in one request
	batchSize    = 100         // messages in one request
)

// A Host is the other end of the connection, as a [Bot] sees it. Its methods may be called concurrently.
type Host struct {
	platform string
	self     Author
	peer     *jsonrpc.Peer
	state    *state
	mirror   *mirror
	log      io.Writer
	secrets  *strings.Replacer

	registering sync.Mutex // so that no message overtakes its channel's registration

	mu       sync.Mutex
	channels map[string]Channel // those that the host has been told of
	open     map[string]bool    // what the host last asked for; a channel is open until it is closed
}

// Cursor returns what [Host.SetCursor] last stored under a name, in this run or an earlier one, or "".
func (h *Host) Cursor(name string) (string, error) { return h.state.cursor(name) }

// Cursors returns those whose names have a prefix, by the rest of their names.
func (h *Host) Cursors(prefix string) (map[string]string, error) { return h.state.cursors(prefix) }

// SetCursor stores how far the bot has come. The empty value deletes the cursor.
func (h *Host) SetCursor(name, value string) error {
	if err := h.mirror.set(cursorRow, map[string]string{name: value}); err != nil {
		return err
	}
	return h.state.setCursor(name, value)
}

// Warnf tells the operator, on standard error.
func (h *Host) Warnf(format string, args ...any) {
	fmt.Fprintln(h.log, h.secrets.Replace(fmt.Sprintf(format, args...)))
}

// Channel returns a channel that has been registered, in this run or an earlier one.
func (h *Host) Channel(id string) (Channel, bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	c, known := h.channels[id]
	return c, known
}

type descriptor struct {
	ID           string `json:"id"`
	Type         string `json:"type"`
	Label        string `json:"label"`
	Direction    string `json:"direction"`
	Metadata     kinded `json:"metadata"`
	Capabilities struct {
		Publish struct {
			Target string `json:"target"`
		} `json:"publish"`
	} `json:"capabilities"`
}

type kinded struct {
	Kind Kind `json:"channelType"`
}

type descriptors struct {
	Channels []descriptor `json:"channels"`
}

func (h *Host) describe(channels []Channel) descriptors {
	list := make([]descriptor, len(channels))
	for i, c := range channels {
		list[i] = descriptor{ID: c.ID, Type: h.platform, Label: c.Label, Direction: "bidirectional", Metadata: kinded{c.Kind}}
		list[i].Capabilities.Publish.Target = "exact"
	}
	return descriptors{list}
}

// Register tells the host of channels that are new or have changed. [Host.Deliver] does so for its messages' channels.
func (h *Host) Register(ctx context.Context, channels ...Channel) error {
	h.registering.Lock()
	defer h.registering.Unlock()
	var fresh []Channel
	for _, c := range channels {
		if known, _ := h.Channel(c.ID); known != c {
			fresh = append(fresh, c)
		}
	}
	if err := h.mirror.set(channelRow, channelValues(fresh)); err != nil {
		return err
	}
	for _, c := range fresh {
		if err := h.state.keepChannel(c); err != nil {
			return err
		}
	}
	return h.announce(ctx, fresh)
}

func (h *Host) announce(ctx context.Context, channels []Channel) error {
	for some := range slices.Chunk(channels, registerSize) {
		if _, err := h.call(ctx, "channels/register", h.describe(some)); err != nil {
			return err
		}
		h.remember(some)
	}
	return nil
}

func (h *Host) remember(channels []Channel) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, c := range channels {
		h.channels[c.ID] = c
	}
}

// Leave tells the host that a channel is gone, or that the bot is no longer in it.
func (h *Host) Leave(ctx context.Context, channel string) error {
	h.registering.Lock()
	defer h.registering.Unlock()
	if _, known := h.Channel(channel); !known {
		return nil
	}
	if _, err := h.call(ctx, "channels/changed", map[string][]string{"removed": {channel}}); err != nil {
		return err
	}
	h.mu.Lock()
	delete(h.channels, channel)
	delete(h.open, channel)
	h.mu.Unlock()
	return errors.Join(h.mirror.set(channelRow, map[string]string{channel: ""}), h.state.dropChannel(channel))
}

// Deliver returns nil once the host has stored the messages, in order, or has refused one for good. While the host is
// busy it waits. Delivering a message again has no second effect.
func (h *Host) Deliver(ctx context.Context, messages ...Message) error {
	var batch []incoming
	for _, m := range messages {
		h.mu.Lock()
		open, stated := h.open[m.Channel.ID]
		h.mu.Unlock()
		if m.Author.ID == h.self.ID || stated && !open && !m.addressed() && m.Change == Written {
			continue
		}
		if err := h.Register(ctx, m.Channel); err != nil {
			return err
		}
		batch = append(batch, h.encode(ctx, m, open || m.addressed()))
		if len(m.Files) > 0 || len(batch) == batchSize {
			if err := h.send(ctx, batch); err != nil {
				return err
			}
			batch = nil
		}
	}
	return h.send(ctx, batch)
}

func (h *Host) send(ctx context.Context, batch []incoming) error {
	if len(batch) == 0 {
		return nil
	}
	result, err := h.call(ctx, "channels/incoming", map[string][]incoming{"messages": batch})
	for _, verdict := range result.Get("results").Array() {
		if reason := verdict.Get("reason").Str; !verdict.Get("accepted").Bool() && reason != "channel_not_permitted" {
			h.Warnf("the host refused message %s: %s %s", verdict.Get("messageId").Str, reason, verdict.Get("detail").Str)
		}
	}
	return err
}

// call asks until the host gives an answer that is final.
func (h *Host) call(ctx context.Context, method string, params any) (gjson.Result, error) {
	for failures := 1; ; failures++ {
		try, cancel := context.WithTimeout(ctx, hostPatience)
		result, err := h.peer.Call(try, method, params)
		cancel()
		if err == nil {
			return result, nil
		}
		if answer, ok := errors.AsType[*jsonrpc.Error](err); ok && !answer.Retryable() {
			return result, fmt.Errorf("the host refused %s: %w", method, err)
		}
		if err := backoff.Sleep(ctx, backoff.Delay(failures, 100*time.Millisecond, 5*time.Second)); err != nil {
			return result, err
		}
	}
}
