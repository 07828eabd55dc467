package slack

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/slack-go/slack"

	"github.com/ganglion-rt/ganglion/mcpl/internal/kit"
)

const (
	tombstone = "tombstone" // the subtype of a deleted message that had replies
	maxUsers  = 10000       // whose names are kept
)

// spoken lists the subtypes that someone wrote. The others are Slack's own notices.
var spoken = []string{"", "file_share", "thread_broadcast", "me_message", "bot_message"}

// parseTS reads a message's id as a time. What is no id is long ago.
func parseTS(ts string) time.Time {
	micros, _ := strconv.ParseInt(strings.Replace(ts, ".", "", 1), 10, 64)
	return time.UnixMicro(micros)
}

func formatTS(t time.Time) string { return fmt.Sprintf("%d.%06d", t.Unix(), t.Nanosecond()/1000) }

// changes returns what a message event says has happened, which may be nothing.
func (l *listener) changes(ctx context.Context, channel kit.Channel, m slack.Message) []kit.Message {
	now, before := cmp.Or(m.SubMessage, &slack.Msg{}), cmp.Or(m.PreviousMessage, &slack.Msg{})
	switch {
	case m.SubType == "message_deleted" || now.SubType == tombstone:
		before.Timestamp = cmp.Or(m.DeletedTimestamp, now.Timestamp)
		return []kit.Message{l.message(ctx, channel, *before, kit.Deleted)}
	case m.SubType == "message_changed" && now.Edited != nil && now.Text != before.Text:
		return []kit.Message{l.message(ctx, channel, *now, kit.Edited)}
	case m.Hidden || m.SubMessage != nil: // a link's preview, or a thread's count of replies
		return nil
	}
	return []kit.Message{l.message(ctx, channel, m.Msg, kit.Written)}
}

func (l *listener) message(ctx context.Context, channel kit.Channel, m slack.Msg, change kit.Change) kit.Message {
	out := kit.Message{
		Channel: channel, ID: m.Timestamp, Change: change, Time: parseTS(m.Timestamp), Author: l.author(ctx, m),
		Text:         l.readable(ctx, m.Text),
		Notice:       !slices.Contains(spoken, m.SubType) || m.User == "USLACKBOT",
		MentionsBot:  strings.Contains(m.Text, "<@"+l.self.ID+">") || strings.Contains(m.Text, "<@"+l.self.ID+"|"),
		RepliesToBot: m.ParentUserId == l.self.ID,
	}
	if m.ThreadTimestamp != m.Timestamp {
		out.Thread = m.ThreadTimestamp
	}
	if change == kit.Edited { // an edit's time is in whole seconds
		out.Version = fmt.Sprint(m.Edited.Timestamp, " ", crc32.ChecksumIEEE([]byte(m.Text)))
	}
	for _, a := range m.Attachments {
		// A forwarded message is Slack's quoted reply. Other bots often put all that they say in attachments.
		forwarded := a.Ts != "" && strings.Contains(a.FromURL, "/archives/")
		if forwarded && out.ReplyTo == "" && strings.Contains(a.FromURL, "/archives/"+channel.ID+"/") {
			out.ReplyTo, out.RepliesToBot = a.Ts.String(), out.RepliesToBot || a.AuthorID == l.self.ID
		}
		if said := cmp.Or(strings.TrimSpace(a.Title+"\n"+a.Text), a.Fallback); said != "" && (forwarded || out.Author.Bot) {
			out.Text = strings.TrimSpace(out.Text + "\n> " + strings.ReplaceAll(l.readable(ctx, said), "\n", "\n> "))
		}
	}
	for _, f := range m.Files {
		out.Files = append(out.Files, kit.File{
			Name: cmp.Or(f.Name, f.ID), Type: f.Mimetype, Size: int64(f.Size),
			Open: func(ctx context.Context) (io.ReadCloser, error) { return l.open(ctx, &f) },
		})
	}
	if out.Notice {
		out.MentionsBot, out.RepliesToBot = false, false
	}
	return out
}

func (l *listener) author(ctx context.Context, m slack.Msg) kit.Author {
	switch {
	case m.BotID == l.botID:
		return l.self
	case m.User == "":
		return kit.Author{ID: m.BotID, Name: m.Username, Bot: m.BotID != ""}
	}
	author := l.user(ctx, m.User)
	author.Bot = author.Bot || m.BotID != ""
	return author
}

// user gives no name if Slack does not tell it at once, so that no message waits for one.
func (l *listener) user(ctx context.Context, id string) kit.Author {
	if known, ok := l.users[id]; ok {
		return known
	}
	author := kit.Author{ID: id}
	if time.Now().Before(l.namesAfter) {
		return author
	}
	u, err := l.api.GetUserInfoContext(ctx, id)
	if err == nil {
		author.Name, author.Bot = cmp.Or(u.Profile.DisplayName, u.RealName, u.Name), u.IsBot
	} else if code(err) != "user_not_found" {
		wait, _ := errors.AsType[kit.Limited](explain(err, botToken))
		l.namesAfter = time.Now().Add(time.Duration(wait))
		return author
	}
	if len(l.users) >= maxUsers {
		clear(l.users)
	}
	l.users[id] = author
	return author
}

var (
	reference = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`<[^<>]+>`) })
	unescape  = strings.NewReplacer("&lt;", "<", "&gt;", ">", "&amp;", "&")
)

// readable turns Slack's references into names and Markdown links. The bot's name is one word, so that a command can follow it.
func (l *listener) readable(ctx context.Context, text string) string {
	return unescape.Replace(reference().ReplaceAllStringFunc(text, func(ref string) string {
		target, label, _ := strings.Cut(ref[1:len(ref)-1], "|")
		switch id := strings.TrimLeft(target, "@#!"); {
		case target == "@"+l.self.ID:
			return "@" + strings.ReplaceAll(l.self.Name, " ", "_")
		case strings.HasPrefix(target, "@"):
			return "@" + cmp.Or(l.user(ctx, id).Name, label, id)
		case strings.HasPrefix(target, "#"):
			known, _ := l.host.Channel(id)
			return "#" + cmp.Or(label, strings.TrimPrefix(known.Label, "#"), id)
		case strings.HasPrefix(target, "!date"):
			return label
		case strings.HasPrefix(target, "!"):
			return "@" + cmp.Or(strings.TrimPrefix(label, "@"), id)
		case label == "" || slices.Contains([]string{label, "http://" + label, "mailto:" + label}, target):
			return cmp.Or(label, target) // as it was typed
		}
		return "[" + label + "](" + target + ")"
	}))
}

// open sends the token to Slack alone: an external file's URL is whatever its sender chose.
func (b *bot) open(ctx context.Context, f *slack.File) (_ io.ReadCloser, err error) {
	if err := b.require("files:read"); err != nil { // Slack would answer with its login page
		return nil, err
	}
	if f.URLPrivate == "" { // in a channel that is shared with another organisation
		if f, _, _, err = b.api.GetFileInfoContext(ctx, f.ID, 0, 0); err != nil {
			return nil, explain(err, botToken)
		}
	}
	u, err := url.Parse(f.URLPrivate)
	if err != nil {
		return nil, err
	}
	if origin := u.Scheme + "://" + u.Host; f.IsExternal || origin != "https://files.slack.com" && origin != b.base.Scheme+"://"+b.base.Host {
		return nil, kit.Refusal("the file is not kept by Slack")
	}
	return kit.Get(ctx, f.URLPrivate, "Bearer "+b.token)
}
