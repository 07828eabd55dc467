package mcpl

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/ganglion-rt/ganglion/internal/split"
	"github.com/ganglion-rt/ganglion/mcpl/content"
	"github.com/ganglion-rt/ganglion/mcpl/internal/dialect"
	"github.com/ganglion-rt/ganglion/mcpl/internal/grant"
	"github.com/ganglion-rt/ganglion/mcpl/internal/jsonrpc"
)

const (
	// confirmationWait is the least time for which a post's answer is awaited. Platforms' rate limits delay posts by minutes.
	confirmationWait = 3 * time.Minute
	// registrationWait is how long after connecting a post waits for the first channels, which say how to address it.
	registrationWait = 3 * time.Second
)

// A Post is something to say on a channel.
type Post struct {
	// ID, if set, is the same each time that this post is sent, so that a server can tell a repeat.
	ID           string
	Channel      string
	Thread       string
	Conversation string // the host's own name for it
	Content      []content.Block
}

// Posted is a server's confirmation of a [Post].
type Posted struct {
	MessageID string // the platform's id for it, if the server gave one
}

// A TooLongError says that a server refused a post for its length. It is an [ErrRefused].
type TooLongError struct {
	Limit int // the UTF-16 units to try next: what the server stated, or else half of the post
	words string
}

func (e *TooLongError) Error() string { return "refused as too long: " + e.words }
func (e *TooLongError) Unwrap() error { return ErrRefused }

// A target is where a post or its stream goes.
type target struct {
	ChannelID string          `json:"channelId"`
	ThreadID  json.RawMessage `json:"threadId,omitempty"` // null is the root; with none, the server chooses

	targeted bool
	thread   string
}

// target names a thread even on a channel that declares no targets, since Telegram's server needs that.
func (ch *channelClient) target(channel, thread string) target {
	d, _ := ch.table.find(channel)
	t := target{ChannelID: channel, targeted: d.Targeted, thread: thread}
	if d.Targeted && (thread == d.ID || thread == d.RawID) { // a thread that is a channel of its own
		t.thread = ""
	}
	if t.thread != "" {
		t.ThreadID, _ = json.Marshal(t.thread) // it is a string
	} else if d.Targeted {
		t.ThreadID = json.RawMessage("null")
	}
	return t
}

type publishParams struct {
	ConversationID string `json:"conversationId"`
	target
	Content json.RawMessage `json:"content"`
	Meta    struct {
		PostID string `json:"ganglion/postId"`
	} `json:"_meta,omitzero"`
}

// Publish posts to a channel, and returns once the server has confirmed it, for which it waits three minutes, or the
// request timeout if that is longer. With [ErrUnknownServer] or [ErrDown] nothing was posted, and [ErrRefused] is final.
// After [ErrUnconfirmed] the post should not be sent again. After any other error, [ErrServerFault] among them, it may
// or may not have appeared.
func (r *Registry) Publish(ctx context.Context, server string, p Post) (posted Posted, err error) {
	err = r.use(server, "publish to "+p.Channel, func(c *conn) (err error) {
		// The channel need not be registered: servers take replies in threads that they never announced.
		if err := c.access.orOffered().needOn(p.Channel, grant.Publish); err != nil {
			return err
		}
		if !c.access.may(grant.Publish) {
			return fmt.Errorf("%w: the server has not answered the policy exchange yet", ErrDown)
		}
		c.channels.awaitRegistration(ctx)
		early := c.channels.startingUp()
		posted, err = c.channels.publish(ctx, p)
		// A reply that waited for a reconnect can overtake the server's login.
		if _, long := errors.AsType[*TooLongError](err); early && !long && errors.Is(err, ErrRefused) {
			return errStartingUp
		}
		return err
	})
	return posted, err
}

// PostLimit returns the UTF-16 units that one post to a channel may have, as its platform is known to allow or its
// server has stated in a refusal. It is 0 if that is not known.
func (r *Registry) PostLimit(ctx context.Context, server, channel string) (limit int) {
	_ = r.use(server, "find the limit of a post", func(c *conn) error {
		c.channels.awaitRegistration(ctx)
		known, _ := c.channels.table.get(channel)
		known.ID = channel
		limit = cmp.Or(known.postLimit, dialect.PostLimit(known.Descriptor))
		return nil
	})
	return limit
}

func (ch *channelClient) publish(ctx context.Context, p Post) (Posted, error) {
	params := publishParams{ConversationID: p.Conversation, target: ch.target(p.Channel, p.Thread), Content: dialect.Encode(p.Content)}
	params.Meta.PostID = p.ID
	result, err := ch.remote.callWithin(ctx, max(confirmationWait, ch.remote.settings().RequestTimeout), "channels/publish", params)
	if err != nil {
		return Posted{}, ch.classifyFailure(p, err)
	}
	receipt := dialect.ReadPublished(result)
	var reason string
	if receipt.Reason != "" {
		reason = ": " + ch.remote.printable(receipt.Reason)
	}
	switch {
	case receipt.Partial:
		err = fmt.Errorf("%w: the server posted only some of it%s", ErrUnconfirmed, reason)
	case !receipt.Delivered && receipt.MessageID != "":
		err = fmt.Errorf("%w: the server says that it failed, but names a message that it posted%s", ErrUnconfirmed, reason)
	case !receipt.Delivered:
		err = cmp.Or(ch.tooLong(p, receipt.Reason), refusedf("the server did not deliver it%s", reason))
	case params.targeted && !receipt.Echoed:
		ch.remote.warn("it declares publish targets, but does not say where its posts land")
	case params.targeted && receipt.Thread != params.thread:
		err = fmt.Errorf("%w: the server posted it in %s, not in %s", ErrUnconfirmed, nameThread(receipt.Thread), nameThread(params.thread))
	}
	return Posted{MessageID: receipt.MessageID}, err
}

func nameThread(thread string) string {
	if thread == "" {
		return "the channel itself"
	}
	return "thread " + dialect.OneLine(thread, 100)
}

// classifyFailure is classify for a post.
func (ch *channelClient) classifyFailure(p Post, err error) error {
	if _, silent := errors.AsType[timeoutError](err); silent && !errors.Is(err, jsonrpc.ErrNotSent) {
		return fmt.Errorf("%w: %w", ErrUnconfirmed, err)
	}
	if answer, ok := errors.AsType[*jsonrpc.Error](err); ok && !answer.Retryable() {
		if long := ch.tooLong(p, answer.Message+" "+string(answer.Data)); long != nil {
			return long
		}
		if answer.Code == jsonrpc.CodeInternal || answer.Code == codeUnavailable {
			return fmt.Errorf("%w: %w", ErrServerFault, err)
		}
	} else if ok {
		return fmt.Errorf("%w: %w", ErrTryLater, err)
	}
	return classify(err)
}

// tooLong returns a [TooLongError] if that is what a refusal says, and remembers a limit that it states.
func (ch *channelClient) tooLong(p Post, refusal string) error {
	refusal = strings.TrimSpace(ch.remote.printable(refusal))
	limit, blamed := dialect.TooLong(refusal)
	length := split.Length(content.JoinText(p.Content))
	switch {
	case !blamed || length <= split.MinLimit:
		return nil
	case limit >= split.MinLimit && limit < length:
		ch.table.update(p.Channel, func(r *registration) { r.postLimit = limit })
	default:
		limit = max(length/2, split.MinLimit)
	}
	return &TooLongError{Limit: limit, words: refusal}
}

// awaitRegistration gives a server that has just connected a moment to register its channels.
func (ch *channelClient) awaitRegistration(ctx context.Context) {
	if wait := time.Until(ch.remote.readyAt.Add(registrationWait)); wait > 0 && ch.startingUp() {
		ctx, cancel := ch.remote.bound(ctx, wait)
		defer cancel()
		select {
		case <-ch.table.begun:
		case <-ctx.Done():
		}
	}
}

// startUpTime is how long after its policy exchange a server may take to register its first channel.
const startUpTime = time.Minute

var errStartingUp = fmt.Errorf("%w: the server has not registered its channels yet", ErrDown)

// startingUp reports whether a server that has just connected may still be finding out what its channels are.
func (ch *channelClient) startingUp() bool {
	return ch.access.may(grant.Register) && ch.table.untouched() && time.Since(ch.remote.readyAt) < startUpTime
}

// Acknowledge tells a server that the agent has seen a channel up to a message. It is a courtesy: it never waits, and
// is dropped when the server is down or not granted it.
func (r *Registry) Acknowledge(server, channel, messageID string) {
	_ = r.use(server, "acknowledge", func(c *conn) error {
		if messageID != "" && !c.remote.settings().NoAcknowledge && c.access.mayOn(channel, grant.Acknowledge) {
			c.remote.peer.Tell("channels/acknowledge", struct {
				ChannelID string `json:"channelId"`
				MessageID string `json:"messageId"`
				Intent    string `json:"intent"`
			}{channel, messageID, "seen"})
		}
		return nil
	})
}
