package matrix

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"slices"
	"strings"
	"time"

	"maunium.net/go/mautrix/event"
	"maunium.net/go/mautrix/id"

	"github.com/ganglion-rt/ganglion/mcpl/internal/kit"
)

// maxNames is how many display names are remembered.
const maxNames = 10_000

type member struct {
	room id.RoomID
	user id.UserID
}

// describe asks what a room is now, after some events. It is direct if it has two members, and has no name or was called
// direct by its invitation.
func (l *listener) describe(ctx context.Context, room id.RoomID, events []*event.Event) (kit.Channel, error) {
	for _, e := range events {
		delete(l.names, member{room, id.UserID(e.GetStateKey())})
	}
	var title event.RoomNameEventContent
	if err := l.api.StateEvent(ctx, room, event.StateRoomName, "", &title); err != nil && !gone(err) {
		return kit.Channel{}, err
	}
	channel := kit.Channel{ID: room.String(), Label: title.Name, Kind: kit.Group}
	direct, err := l.host.Cursor(directCursor + room.String())
	if err != nil || title.Name != "" && direct == "" {
		return channel, err
	}
	members, err := l.api.JoinedMembers(ctx, room)
	if err == nil && len(members.Joined) <= 2 {
		channel.Kind = kit.Direct
	} else if err == nil && direct != "" {
		channel.Kind = kit.GroupDirect
	}
	return channel, err
}

// name returns an account's display name in a room, or else its id.
func (l *listener) name(ctx context.Context, who member) string {
	if _, known := l.names[who]; !known {
		if len(l.names) >= maxNames {
			clear(l.names)
		}
		var content event.MemberEventContent
		_ = l.api.StateEvent(ctx, who.room, event.StateMember, who.user.String(), &content) // the id will do
		l.names[who] = cmp.Or(content.Displayname, who.user.String())
	}
	return l.names[who]
}

// contentOf reads as much of an event as is well formed. Anyone in a room can send any JSON.
func contentOf(e *event.Event) (content event.MessageEventContent) {
	_ = json.Unmarshal(e.Content.VeryRaw, &content)
	return content
}

// event fetches an event that another names, which anyone in the room may have made up. If the homeserver keeps failing on
// it while it answers about the room, it is taken to be gone.
func (l *listener) event(ctx context.Context, room id.RoomID, named id.EventID) (e *event.Event, err error) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	err = kit.Retry(ctx, func() (err error) { e, err = l.api.GetEvent(ctx, room, named); return explain(err) })
	if _, limited := errors.AsType[kit.Limited](err); err != nil && !limited && !isRefusal(err) &&
		l.api.StateEvent(ctx, room, event.StateMember, l.api.UserID.String(), new(event.MemberEventContent)) == nil {
		l.host.Warnf("could not read %.100q in %s: %v", named, room, err)
		return nil, kit.Refusal(err.Error())
	}
	return e, err
}

// read returns the message or the change that an event is, or nil.
func (l *listener) read(ctx context.Context, channel kit.Channel, e *event.Event) (*kit.Message, error) {
	room, content := id.RoomID(channel.ID), contentOf(e)
	m := &kit.Message{Channel: channel, Time: time.UnixMilli(e.Timestamp)}
	original, shown := e, &content
	var err error
	switch edited := content.RelatesTo.GetReplaceID(); {
	case e.Type.Type == event.EventRedaction.Type:
		m.Change = kit.Deleted
		original, err = l.event(ctx, room, cmp.Or(e.Redacts, id.EventID(field(e, "redacts").Str)))
	case e.Type.Type != event.EventMessage.Type || e.Sender == l.api.UserID || content.MsgType == "":
		return nil, nil
	case edited != "":
		m.Change, m.Version, shown = kit.Edited, e.ID.String(), content.NewContent
		// A homeserver passes on an edit of somebody else's message, and leaves it to clients to ignore.
		if original, err = l.event(ctx, room, edited); err == nil && (original.Sender != e.Sender || shown == nil) {
			return nil, nil
		}
	}
	if err != nil || original.Type.Type != event.EventMessage.Type {
		return nil, err
	}
	relation := contentOf(original).RelatesTo
	m.ID, m.Thread, m.ReplyTo = original.ID.String(), relation.GetThreadParent().String(), relation.GetNonFallbackReplyTo().String()
	m.Author = kit.Author{ID: original.Sender.String(), Name: l.name(ctx, member{room, original.Sender})}
	if m.ReplyTo != "" {
		quoted, err := l.event(ctx, room, id.EventID(m.ReplyTo))
		if err != nil && !gone(err) {
			return nil, err
		}
		m.RepliesToBot = err == nil && quoted.Sender == l.api.UserID
	}
	l.fill(ctx, m, shown)
	return m, nil
}

// fill gives a message its words and its file.
func (l *listener) fill(ctx context.Context, m *kit.Message, c *event.MessageEventContent) {
	if c.RemoveReplyFallback(); c.Format != event.FormatHTML && m.ReplyTo != "" {
		c.Body = event.TrimReplyFallbackText(c.Body)
	}
	me := l.api.UserID
	m.Text, m.Notice = c.Body, c.MsgType == event.MsgNotice
	m.MentionsBot = c.Mentions.Has(me) || slices.ContainsFunc(strings.Fields(c.Body), func(word string) bool {
		return strings.TrimRight(word, ":,.!?") == me.String()
	}) || slices.ContainsFunc(pill(me), func(link string) bool { return strings.Contains(c.FormattedBody, link) })
	if m.MentionsBot { // clients write a mention as a bare name, after which the host would not find a command
		if rest, leads := strings.CutPrefix(m.Text, l.name(ctx, member{id.RoomID(m.Channel.ID), me})); leads && strings.IndexAny(rest, ":, ") == 0 {
			m.Text = me.String() + " " + strings.TrimLeft(rest, ":, ")
		}
	}
	if uri, err := c.URL.Parse(); err == nil && !uri.IsEmpty() {
		m.Text = c.GetCaption()
		m.Files = []kit.File{{Name: c.GetFileName(), Type: c.GetInfo().MimeType, Size: int64(c.GetInfo().Size),
			Open: func(ctx context.Context) (io.ReadCloser, error) {
				return kit.Get(ctx, l.mediaURL(uri), "Bearer "+l.api.AccessToken)
			}}}
	}
}
