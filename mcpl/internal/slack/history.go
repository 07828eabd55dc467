package slack

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/slack-go/slack"

	"github.com/ganglion-rt/ganglion/mcpl/internal/kit"
)

const (
	pageSize  = 200
	maxMissed = 5000 // of a channel, and of a thread

	// History lists a thread only at its first message, so some that were delivered before are read again.
	lookBack    = 7 * 24 * time.Hour
	maxLookBack = 1000
	// threadMemory is how long an older thread is followed after the bot was mentioned, or spoke, in it.
	threadMemory = 30 * 24 * time.Hour
)

// threadsOf is the prefix of the cursors that list the bot's threads in a channel.
func threadsOf(channel string) string { return "thread " + channel + " " }

func (l *listener) catchUpNext(ctx context.Context) error {
	if len(l.behind) == 0 {
		l.due = nil
		return l.advance(l.connected.Add(-overlap))
	}
	if l.due = time.After(0); !l.catchUp(ctx, 0) {
		l.behind, l.due = append(l.behind[1:], l.behind[0]), time.After(10*time.Second)
	}
	return nil
}

// catchUp delivers what was missed in a channel that is behind. After a failure that may pass, it stays behind.
func (l *listener) catchUp(ctx context.Context, i int) (done bool) {
	channel := l.behind[i]
	missed, err := l.missed(ctx, channel.ID)
	if err = explain(err, botToken); err == nil {
		var messages []kit.Message
		for _, m := range missed {
			if parseTS(m.Timestamp).After(l.since) {
				messages = append(messages, l.message(ctx, channel, m.Msg, kit.Written))
			}
			if m.Edited != nil && parseTS(m.Edited.Timestamp).After(l.since) {
				messages = append(messages, l.message(ctx, channel, m.Msg, kit.Edited))
			}
		}
		err = l.deliver(ctx, messages)
	}
	if err != nil && ctx.Err() == nil {
		l.host.Warnf("could not catch up on %s: %v", channel.ID, err)
	}
	// Another refusal, such as of the token, may be mended, and the messages are then still wanted.
	if done = err == nil || errors.Is(err, errGone); done {
		l.behind = slices.Delete(l.behind, i, i+1)
	}
	return done
}

var errGone = errors.New("the bot is no longer in it")

// missed returns a channel's recent messages and the new replies in its threads, oldest first.
func (l *listener) missed(ctx context.Context, channel string) ([]slack.Message, error) {
	all, err := l.history(ctx, channel)
	if c := code(err); c == "channel_not_found" || c == "not_in_channel" {
		return nil, errGone
	} else if err != nil {
		return nil, err
	}
	threads, err := l.host.Cursors(threadsOf(channel))
	if err != nil {
		return nil, err
	}
	for thread, last := range threads {
		if l.since.Sub(parseTS(last)) > threadMemory {
			delete(threads, thread)
			if err := l.host.SetCursor(threadsOf(channel)+thread, ""); err != nil {
				return nil, err
			}
		}
	}
	for _, m := range all {
		if delete(threads, m.Timestamp); parseTS(m.LatestReply).After(l.since) {
			threads[m.Timestamp] = m.LatestReply
		}
	}
	for thread := range threads {
		replies, err := l.replies(ctx, channel, thread)
		if err != nil && code(err) != "thread_not_found" {
			return nil, err
		}
		all = append(all, replies...)
	}
	all = slices.DeleteFunc(all, func(m slack.Message) bool { return m.SubType == tombstone })
	slices.SortFunc(all, func(a, b slack.Message) int { return strings.Compare(a.Timestamp, b.Timestamp) })
	return slices.CompactFunc(all, func(a, b slack.Message) bool { return a.Timestamp == b.Timestamp }), nil
}

func (l *listener) history(ctx context.Context, channel string) (all []slack.Message, err error) {
	// With both ends given, the newest come first.
	query := slack.GetConversationHistoryParameters{
		ChannelID: channel, Limit: pageSize, Oldest: formatTS(l.since.Add(-lookBack)), Latest: formatTS(l.now().Add(time.Hour)),
	}
	for old, pages := 0, 0; pages < (maxMissed+maxLookBack)/pageSize; pages++ {
		page, err := l.reader.GetConversationHistoryContext(ctx, &query)
		if err != nil {
			return nil, err
		}
		all = append(all, page.Messages...)
		for _, m := range page.Messages {
			if !parseTS(m.Timestamp).After(l.since) {
				old++
			}
		}
		if query.Cursor = page.ResponseMetaData.NextCursor; query.Cursor == "" || old >= maxLookBack {
			return all, nil
		}
	}
	l.host.Warnf("caught up on only the last %d messages of %s", len(all), channel)
	return all, nil
}

func (l *listener) replies(ctx context.Context, channel, thread string) (all []slack.Message, err error) {
	query := slack.GetConversationRepliesParameters{ChannelID: channel, Timestamp: thread, Limit: pageSize, Oldest: formatTS(l.since)}
	for range maxMissed / pageSize {
		page, _, next, err := l.reader.GetConversationRepliesContext(ctx, &query)
		if all = append(all, page...); err != nil || next == "" {
			return all, err
		}
		query.Cursor = next
	}
	l.host.Warnf("caught up on only %d replies in thread %s of %s", len(all), thread, channel)
	return all, nil
}
