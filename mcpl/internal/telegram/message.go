package telegram

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf16"

	"github.com/go-telegram/bot"
	"github.com/go-telegram/bot/models"

	"github.com/ganglion-rt/ganglion/mcpl/internal/kit"
)

func fullName(first, last string) string { return strings.TrimSpace(first + " " + last) }

func channelOf(c models.Chat) kit.Channel {
	channel := kit.Channel{ID: strconv.FormatInt(c.ID, 10), Label: c.Title, Kind: kit.Group}
	if c.Type == models.ChatTypePrivate {
		channel.Label, channel.Kind = fullName(c.FirstName, c.LastName), kit.Direct
	}
	return channel
}

func authorOf(m *models.Message) kit.Author {
	switch {
	case m.SenderChat != nil: // From is then one account that stands for all who write as a group or a channel
		return kit.Author{ID: strconv.FormatInt(m.SenderChat.ID, 10), Name: m.SenderChat.Title}
	case m.From != nil:
		return kit.Author{ID: strconv.FormatInt(m.From.ID, 10), Name: fullName(m.From.FirstName, m.From.LastName), Bot: m.From.IsBot}
	}
	return kit.Author{}
}

// read returns the message in an update, unless that has nothing for a reader.
func (a *account) read(u *models.Update) (m kit.Message, said bool) {
	raw := cmp.Or(u.Message, u.ChannelPost, u.EditedMessage, u.EditedChannelPost)
	if raw == nil {
		return m, false
	}
	m = kit.Message{
		Channel: channelOf(raw.Chat), ID: strconv.Itoa(raw.ID), Author: authorOf(raw), Files: a.files(raw),
		Time: time.Unix(int64(max(raw.Date, raw.EditDate)), 0),
	}
	if u.EditedMessage != nil || u.EditedChannelPost != nil {
		m.Change, m.Version = kit.Edited, strconv.FormatInt(u.ID, 10)
	}
	if raw.IsTopicMessage { // elsewhere the id only marks a chain of replies, and cannot be posted to
		m.Thread = strconv.Itoa(raw.MessageThreadID)
	}
	if quoted := raw.ReplyToMessage; quoted != nil && quoted.ForumTopicCreated == nil {
		m.ReplyTo, m.RepliesToBot = strconv.Itoa(quoted.ID), quoted.From != nil && quoted.From.ID == a.me.ID
	}
	m.Text, m.MentionsBot = a.words(raw.Text+raw.Caption, slices.Concat(raw.Entities, raw.CaptionEntities))
	if m.Text = cmp.Or(m.Text, describe(raw)); raw.ForwardOrigin != nil {
		m.Text = strings.TrimSpace("[forwarded] " + m.Text) // so that nobody's words pass for the forwarder's command
	}
	return m, m.Text != "" || len(m.Files) > 0
}

// words returns a text with the addresses of its links, and whether it names the bot.
func (a *account) words(text string, entities []models.MessageEntity) (_ string, mentioned bool) {
	units := utf16.Encode([]rune(text))
	for _, e := range entities {
		if e.Offset < 0 || e.Length < 0 || e.Offset+e.Length > len(units) {
			continue
		}
		covered := string(utf16.Decode(units[e.Offset : e.Offset+e.Length]))
		switch _, name, _ := strings.Cut(covered, "@"); e.Type {
		case models.MessageEntityTypeMention, models.MessageEntityTypeBotCommand:
			mentioned = mentioned || strings.EqualFold(name, a.me.Username)
		case models.MessageEntityTypeTextMention:
			mentioned = mentioned || e.User != nil && e.User.ID == a.me.ID
		case models.MessageEntityTypeTextLink:
			text += fmt.Sprintf("\n[%s]: %s", covered, e.URL)
		}
	}
	return text, mentioned
}

// describe puts into words a message that has neither text nor a file.
func describe(m *models.Message) string {
	switch {
	case m.Sticker != nil:
		return "[sticker " + m.Sticker.Emoji + "]"
	case m.Location != nil:
		return fmt.Sprintf("[location %.5f, %.5f]", m.Location.Latitude, m.Location.Longitude)
	case m.Contact != nil:
		return fmt.Sprintf("[contact %s, %s]", fullName(m.Contact.FirstName, m.Contact.LastName), m.Contact.PhoneNumber)
	case m.Poll != nil:
		return "[poll: " + m.Poll.Question + "]"
	case m.Dice != nil, m.Story != nil, m.Game != nil, m.Checklist != nil, m.RichMessage != nil, m.PaidMedia != nil:
		return "[a kind of message that the bot cannot read]"
	}
	return ""
}

func (a *account) files(m *models.Message) (files []kit.File) {
	add := func(id, name, mediaType string, size int64) {
		files = append(files, kit.File{Name: name, Type: mediaType, Size: size, Open: func(ctx context.Context) (io.ReadCloser, error) {
			file, err := a.api.GetFile(ctx, &bot.GetFileParams{FileID: id})
			if err != nil {
				return nil, explain(err)
			}
			return kit.Get(ctx, a.api.FileDownloadLink(file), "")
		}})
	}
	switch {
	case len(m.Photo) > 0:
		largest := slices.MaxFunc(m.Photo, func(a, b models.PhotoSize) int { return a.Width - b.Width })
		add(largest.FileID, "photo.jpg", "", int64(largest.FileSize))
	case m.Document != nil:
		add(m.Document.FileID, m.Document.FileName, m.Document.MimeType, m.Document.FileSize)
	case m.Voice != nil:
		add(m.Voice.FileID, "voice.ogg", m.Voice.MimeType, m.Voice.FileSize)
	case m.Audio != nil:
		add(m.Audio.FileID, m.Audio.FileName, m.Audio.MimeType, m.Audio.FileSize)
	case m.Video != nil:
		add(m.Video.FileID, m.Video.FileName, m.Video.MimeType, m.Video.FileSize)
	case m.VideoNote != nil:
		add(m.VideoNote.FileID, "video.mp4", "", int64(m.VideoNote.FileSize))
	}
	return files
}
