package discord

import (
	"cmp"
	"context"
	"io"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/disgoorg/disgo/discord"
	"github.com/disgoorg/snowflake/v2"

	"github.com/ganglion-rt/ganglion/mcpl/internal/kit"
)

type user struct {
	ID       snowflake.ID `json:"id"`
	Username string       `json:"username"`
	Name     string       `json:"global_name"`
	Bot      bool         `json:"bot"`
	System   bool         `json:"system"`
}

func (u user) author() kit.Author {
	return kit.Author{ID: u.ID.String(), Name: cmp.Or(u.Name, u.Username), Bot: u.Bot}
}

// A message has only the fields that are used. The library's type cannot be read at all if it has a newer kind of component.
type message struct {
	ID        snowflake.ID        `json:"id"`
	Channel   snowflake.ID        `json:"channel_id"`
	Guild     snowflake.ID        `json:"guild_id"` // only in events
	Webhook   snowflake.ID        `json:"webhook_id"`
	Type      discord.MessageType `json:"type"`
	Author    user                `json:"author"`
	Content   string              `json:"content"`
	Edited    time.Time           `json:"edited_timestamp"`
	Mentions  []user              `json:"mentions"`
	Roles     []snowflake.ID      `json:"mention_roles"`
	Quoted    *message            `json:"referenced_message"`
	Reference struct {
		Message snowflake.ID `json:"message_id"`
	} `json:"message_reference"`
	Forwarded []struct {
		Message message `json:"message"`
	} `json:"message_snapshots"`
	Attachments []struct {
		Name string `json:"filename"`
		Type string `json:"content_type"`
		Size int64  `json:"size"`
		URL  string `json:"url"`
	} `json:"attachments"`
	Embeds []struct {
		Title       string               `json:"title"`
		Description string               `json:"description"`
		Fields      []discord.EmbedField `json:"fields"`
	} `json:"embeds"`
	Components []component `json:"components"`
	Stickers   []struct {
		Name string `json:"name"`
	} `json:"sticker_items"`
	Poll struct {
		Question struct {
			Text string `json:"text"`
		} `json:"question"`
	} `json:"poll"`
}

type component struct {
	Content    string      `json:"content"`
	Components []component `json:"components"`
}

func (c component) lines() []string {
	lines := []string{c.Content}
	for _, inner := range c.Components {
		lines = append(lines, inner.lines()...)
	}
	return lines
}

// text returns all that a message says. A person's embeds are only previews of links.
func (m message) text() string {
	lines := component{m.Content, m.Components}.lines()
	for _, e := range m.Embeds {
		if m.Author.Bot || m.Webhook != 0 {
			lines = append(lines, e.Title, e.Description)
			for _, f := range e.Fields {
				lines = append(lines, f.Name+": "+f.Value)
			}
		}
	}
	for _, s := range m.Stickers {
		lines = append(lines, "[sticker: "+s.Name+"]")
	}
	if question := m.Poll.Question.Text; question != "" {
		lines = append(lines, "[poll: "+question+"]")
	}
	for _, f := range m.Forwarded {
		lines = append(lines, "> "+strings.ReplaceAll(f.Message.text(), "\n", "\n> "))
	}
	return strings.Join(slices.DeleteFunc(lines, func(s string) bool { return s == "" }), "\n")
}

func (l *listener) deliver(ctx context.Context, c kit.Channel, guild snowflake.ID, messages []message, change kit.Change) error {
	// Discord offers the bot's own role beside the bot, under the same name, so people mention either.
	role, err := l.cursor(roleOf(guild))
	if err != nil {
		return err
	}
	batch := make([]kit.Message, len(messages))
	for i, m := range messages {
		batch[i] = l.message(m, role)
		if batch[i].Channel, batch[i].Change = c, change; change == kit.Edited {
			batch[i].Version = m.Edited.UTC().Format(time.RFC3339Nano)
		}
	}
	return l.host.Deliver(ctx, batch...)
}

func (l *listener) message(m message, role snowflake.ID) kit.Message {
	out := kit.Message{ID: m.ID.String(), Author: m.Author.author(), Time: m.ID.Time(), Text: l.readable(m, role)}
	out.Author.Bot = out.Author.Bot || m.Webhook != 0
	if m.Type == discord.MessageTypeThreadStarterMessage && m.Quoted != nil {
		out.Text = l.readable(*m.Quoted, role)
	}
	if out.Notice = m.Type.System() || m.Type == discord.MessageTypeThreadStarterMessage || m.Author.System; out.Notice {
		out.Text = strings.TrimSpace(cmp.Or(notice(m.Type), "[a notice from Discord]") + " " + out.Text)
		return out
	}
	out.MentionsBot = slices.ContainsFunc(m.Mentions, func(u user) bool { return u.ID == l.user.ID }) || slices.Contains(m.Roles, role)
	if m.Type == discord.MessageTypeReply {
		out.ReplyTo, out.RepliesToBot = m.Reference.Message.String(), m.Quoted != nil && m.Quoted.Author.ID == l.user.ID
	}
	for _, f := range m.Forwarded {
		m.Attachments = append(m.Attachments, f.Message.Attachments...)
	}
	for _, a := range m.Attachments {
		kind, _, _ := strings.Cut(a.Type, ";")
		out.Files = append(out.Files, kit.File{
			Name: a.Name, Type: kind, Size: a.Size, Open: func(ctx context.Context) (io.ReadCloser, error) { return l.open(ctx, a.URL) },
		})
	}
	return out
}

func notice(kind discord.MessageType) string {
	return map[discord.MessageType]string{
		discord.MessageTypeChannelPinnedMessage: "[pinned a message]",
		discord.MessageTypeUserJoin:             "[joined the server]",
		discord.MessageTypeThreadCreated:        "[began a thread]",
		discord.MessageTypeThreadStarterMessage: "[the thread began at this message]",
	}[kind]
}

var reference = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`<(@[!&]?|#)(\d+)>`) })

// readable turns mentions into names. The bot's name is one word, so that a command can follow it.
func (l *listener) readable(m message, role snowflake.ID) string {
	return reference().ReplaceAllStringFunc(m.text(), func(ref string) string {
		parts := reference().FindStringSubmatch(ref)
		switch id, err := snowflake.Parse(parts[2]); {
		case err != nil || id == 0:
		case id == l.user.ID || id == role:
			return "@" + strings.Join(strings.Fields(l.Self().Name), "_")
		case parts[1] == "#":
			known, _ := l.host.Channel(parts[2])
			return cmp.Or(known.Label, ref)
		case l.roles[id] != "":
			return "@" + strings.TrimPrefix(l.roles[id], "@")
		default:
			if i := slices.IndexFunc(m.Mentions, func(u user) bool { return u.ID == id }); i >= 0 {
				return "@" + m.Mentions[i].author().Name
			}
		}
		return ref
	})
}

// open fetches from Discord alone. Its URLs are signed, and need no token.
func (b *bot) open(ctx context.Context, address string) (io.ReadCloser, error) {
	hosts := []string{"https://cdn.discordapp.com", "https://media.discordapp.net", b.base.Scheme + "://" + b.base.Host}
	if u, err := url.Parse(address); err != nil || !slices.Contains(hosts, u.Scheme+"://"+u.Host) {
		return nil, kit.Refusal("the file is not kept by Discord")
	}
	return kit.Get(ctx, address, "")
}
