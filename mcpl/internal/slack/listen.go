package slack

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/slack-go/slack"
	"github.com/slack-go/slack/socketmode"
	"github.com/tidwall/gjson"

	"github.com/ganglion-rt/ganglion/mcpl/internal/kit"
)

const (
	// overlap keeps the cursor behind the latest event, since Slack does not send events in order.
	overlap = time.Minute
	// shortLife is how long a connection must last for the next to be opened at once.
	shortLife = 10 * time.Second
)

// A listener handles events, and between them catches up on one channel at a time. One goroutine uses it.
type listener struct {
	*bot
	host  *kit.Host
	users map[string]kit.Author
	// No name is looked up before this time, when a rate limit ends.
	namesAfter time.Time

	since     time.Time        // the cursor: everything up to it has been delivered
	connected time.Time        // by Slack's clock; what came later comes as events
	behind    []kit.Channel    // those not yet caught up on
	due       <-chan time.Time // when to catch up on the next
}

func (b *bot) now() time.Time { return time.Now().Add(b.skew) }

func (b *bot) Listen(ctx context.Context, host *kit.Host) error {
	l := &listener{bot: b, host: host, users: map[string]kit.Author{}}
	since, err := host.Cursor("since")
	if l.since = parseTS(since); err == nil && since == "" {
		err = l.advance(b.now())
	}
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancelCause(ctx)
	socket, ended := socketmode.New(b.api), make(chan struct{})
	go func() {
		defer close(ended)
		cancel(explain(socket.RunContext(ctx), appToken))
	}()
	for err == nil {
		select {
		case <-ctx.Done():
			err = context.Cause(ctx)
		case event := <-socket.Events:
			err = l.handle(ctx, socket, event)
		case <-l.due:
			err = l.catchUpNext(ctx)
		}
	}
	cancel(nil)
	<-ended
	return err
}

// advance moves the cursor forward, unless a channel is behind.
func (l *listener) advance(to time.Time) error {
	if len(l.behind) > 0 || !to.After(l.since) {
		return nil
	}
	l.since = to
	return l.host.SetCursor("since", formatTS(to))
}

func (l *listener) handle(ctx context.Context, socket *socketmode.Client, event socketmode.Event) error {
	request := event.Request
	switch data := event.Data.(type) {
	case *slack.ConnectionErrorEvent:
		return explain(data.ErrorObj, appToken)
	case *socketmode.ConnectedEvent:
		if l.now().Sub(l.connected) < shortLife {
			return errors.New("the connection to Slack closed as soon as it opened")
		}
		l.connected = l.now()
		return l.listChannels(ctx)
	case *socketmode.ErrorBadMessage: // the library refuses an event for one field that it does not know
		if json.Unmarshal(data.Message, &request) != nil {
			request = nil
		}
	}
	if request == nil || request.EnvelopeID == "" {
		return nil
	}
	if request.Type == socketmode.RequestTypeEventsAPI {
		if err := l.event(ctx, gjson.GetBytes(request.Payload, "event")); err != nil {
			return err
		}
	}
	// While the socket is down nothing takes acknowledgements. Slack then sends the event again.
	ctx, cancel := context.WithTimeout(ctx, 3*time.Second)
	defer cancel()
	return socket.AckCtx(ctx, request.EnvelopeID, nil)
}

// event takes no app_mention, since each also comes as a message.
func (l *listener) event(ctx context.Context, event gjson.Result) error {
	id := event.Get("channel").Str
	switch event.Get("type").Str {
	case "channel_left", "group_left", "channel_archive", "group_archive", "channel_deleted", "group_deleted":
		return l.host.Leave(ctx, id)
	case "message":
	default:
		return nil
	}
	var m slack.Message
	if err := json.Unmarshal([]byte(event.Raw), &m); err != nil {
		l.host.Warnf("could not read message %s in %s: %v", event.Get("ts").Str, id, err)
		return nil
	}
	if i := slices.IndexFunc(l.behind, func(c kit.Channel) bool { return c.ID == id }); i >= 0 {
		l.catchUp(ctx, i)
	}
	channel, known := l.host.Channel(id)
	if renamed := m.SubType == "channel_name" || m.SubType == "group_name"; !known || renamed {
		info, err := l.reader.GetConversationInfoContext(ctx, &slack.GetConversationInfoInput{ChannelID: id})
		if code(err) == "channel_not_found" {
			return nil // the bot has left it since
		} else if err != nil {
			return explain(err, botToken)
		}
		channel = l.channel(ctx, *info)
		if err := l.host.Register(ctx, channel); err != nil {
			return err
		}
	}
	if err := l.deliver(ctx, l.changes(ctx, channel, m)); err != nil {
		return err
	}
	return l.advance(parseTS(m.Timestamp).Add(-overlap))
}

// deliver first notes the threads that the bot is drawn into, so that they are followed even if the server is killed now.
func (l *listener) deliver(ctx context.Context, messages []kit.Message) error {
	for _, m := range messages {
		if m.Thread != "" && m.Change == kit.Written && (m.MentionsBot || m.Author.ID == l.self.ID) {
			if err := l.host.SetCursor(threadsOf(m.Channel.ID)+m.Thread, m.ID); err != nil {
				return err
			}
		}
	}
	return l.host.Deliver(ctx, messages...)
}

// listChannels registers the channels that the bot is in, and marks them all as behind.
func (l *listener) listChannels(ctx context.Context) error {
	const maxPages = 100
	query := slack.GetConversationsForUserParameters{
		Types: []string{"public_channel", "private_channel", "mpim", "im"}, Limit: 200, ExcludeArchived: true,
	}
	l.behind, l.due = nil, time.After(0)
	for range maxPages {
		page, next, err := l.reader.GetConversationsForUserContext(ctx, &query)
		if err != nil {
			return explain(err, botToken)
		}
		for _, c := range page {
			l.behind = append(l.behind, l.channel(ctx, c))
		}
		if query.Cursor = next; next == "" {
			return l.host.Register(ctx, l.behind...)
		}
	}
	return fmt.Errorf("the bot is in more than %d Slack channels", maxPages*query.Limit)
}

func (l *listener) channel(ctx context.Context, c slack.Channel) kit.Channel {
	switch {
	case c.IsIM:
		return kit.Channel{ID: c.ID, Kind: kit.Direct, Label: cmp.Or(l.user(ctx, c.User).Name, c.User)}
	case c.IsMpIM:
		return kit.Channel{ID: c.ID, Kind: kit.GroupDirect, Label: c.Name}
	}
	return kit.Channel{ID: c.ID, Kind: kit.Group, Label: "#" + c.Name}
}
