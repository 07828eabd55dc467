package mcpl

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/tidwall/gjson"

	"github.com/ganglion-rt/ganglion/mcpl/content"
	"github.com/ganglion-rt/ganglion/mcpl/internal/dialect"
	"github.com/ganglion-rt/ganglion/mcpl/internal/grant"
	"github.com/ganglion-rt/ganglion/mcpl/internal/jsonrpc"
)

// A Post is something to say on a channel.
type Post struct {
	Channel      string
	Thread       string
	Conversation string // the host's own name for it
	Content      []content.Block
}

type publishParams struct {
	ConversationID string          `json:"conversationId"`
	ChannelID      string          `json:"channelId"`
	ThreadID       string          `json:"threadId,omitempty"`
	Content        json.RawMessage `json:"content"`
}

// Publish posts to a channel, and returns nil once the server has confirmed it. With [ErrUnknownServer] or [ErrDown]
// nothing was posted, and [ErrRefused] is final. After any other error, [ErrServerFault] among them, the post may or
// may not have appeared.
func (r *Registry) Publish(ctx context.Context, server string, p Post) error {
	return r.use(server, "publish to "+p.Channel, func(c *conn) error {
		// The channel need not be registered: servers take replies in threads that they never announced.
		if err := c.needOn(p.Channel, grant.Publish); err != nil {
			return err
		}
		early := c.startingUp()
		err := c.publish(ctx, p)
		if early && errors.Is(err, ErrRefused) { // a reply that waited for a reconnect can overtake the server's login
			return errStartingUp
		}
		return err
	})
}

func (c *conn) publish(ctx context.Context, p Post) error {
	result, err := c.call(ctx, "channels/publish", publishParams{
		ConversationID: p.Conversation, ChannelID: p.Channel, ThreadID: p.Thread, Content: dialect.Encode(p.Content),
	})
	if answer, ok := errors.AsType[*jsonrpc.Error](err); ok && !answer.Retryable() &&
		(answer.Code == jsonrpc.CodeInternal || answer.Code == codeUnavailable) {
		return fmt.Errorf("%w: %w", ErrServerFault, err)
	}
	if err != nil || result.Get("delivered").Type != gjson.False {
		return classify(err)
	}
	why := ""
	if reason := result.Get("reason").String() + result.Get("error").String(); reason != "" {
		why = ": " + c.printable(reason)
	}
	return fmt.Errorf("%w: the server did not deliver it%s", ErrRefused, why)
}

// Acknowledge tells a server that the agent has seen a channel up to a message. It is a courtesy: it never waits, and
// is dropped when the server is down or not granted it.
func (r *Registry) Acknowledge(server, channel, messageID string) {
	_ = r.use(server, "acknowledge", func(c *conn) error {
		if messageID != "" && !c.settings().NoAcknowledge && c.mayOn(channel, grant.Acknowledge) {
			c.peer.Tell("channels/acknowledge", struct {
				ChannelID string `json:"channelId"`
				MessageID string `json:"messageId"`
				Intent    string `json:"intent"`
			}{channel, messageID, "seen"})
		}
		return nil
	})
}
