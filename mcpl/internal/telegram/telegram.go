// Package telegram is the built-in server for Telegram's Bot API.
package telegram

import (
	"cmp"
	"context"
	"errors"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/go-telegram/bot"
	"github.com/go-telegram/bot/models"

	"github.com/ganglion-rt/ganglion/mcpl/internal/kit"
)

// Definition describes the platform.
var Definition = kit.Definition{
	Name:      "telegram",
	Variables: []kit.Variable{{Name: "TELEGRAM_BOT_TOKEN", About: "the token that @BotFather gives", Secret: true}},
	Guide: `1. In Telegram, send /newbot to @BotFather, and answer its two questions. It gives you the bot's token.
2. For groups, send it /setprivacy and choose Disable. Otherwise the bot sees only commands and replies to itself.`,
	Login:     login,
	PostLimit: 4096,
	PostGap:   time.Second,
}

type account struct {
	api     *bot.Bot
	me      *models.User
	methods string // what the address of each method begins with
}

func login(ctx context.Context, getenv func(string) string) (kit.Bot, error) {
	token, base := getenv("TELEGRAM_BOT_TOKEN"), strings.TrimRight(cmp.Or(getenv("TELEGRAM_API_URL"), "https://api.telegram.org"), "/")
	if url.PathEscape(token) != token { // an error would show it escaped, and so not redacted
		return nil, kit.Refusal("TELEGRAM_BOT_TOKEN has quotes, spaces or other characters that no token has; give it just as @BotFather did")
	}
	api, err := bot.New(token, bot.WithServerURL(base), bot.WithSkipGetMe())
	if err != nil {
		return nil, err
	}
	me, err := api.GetMe(ctx)
	return &account{api: api, me: me, methods: base + "/bot" + token + "/"}, explain(err)
}

// explain sorts an error of the API, and says what to do about it.
func explain(err error) error {
	limit, limited := errors.AsType[*bot.TooManyRequestsError](err)
	switch {
	case limited:
		return kit.Limited(time.Duration(limit.RetryAfter) * time.Second)
	case errors.Is(err, bot.ErrorUnauthorized), errors.Is(err, bot.ErrorNotFound):
		return kit.Refusal("Telegram does not know TELEGRAM_BOT_TOKEN; send /token to @BotFather for the bot's present one")
	case errors.Is(err, bot.ErrorForbidden), errors.Is(err, bot.ErrorBadRequest) && strings.Contains(err.Error(), "rights"):
		return kit.Refusef("Telegram says %q; the bot must be in the chat, not blocked, and allowed to send messages there", err)
	case errors.Is(err, bot.ErrorBadRequest):
		return kit.Refusef("Telegram says %q", err)
	}
	return err
}

func (a *account) Self() kit.Author {
	return kit.Author{ID: strconv.FormatInt(a.me.ID, 10), Name: "@" + a.me.Username, Bot: true}
}

// number reads the id of a message or a topic. That of no topic is empty.
func number(id string) (int, error) {
	n, err := strconv.Atoi(cmp.Or(id, "0"))
	if err != nil {
		return 0, kit.Refusef("%q is not an id of Telegram's, which are numbers", id)
	}
	return n, nil
}

// blamesMarkup matches the refusal of a link or another entity, or of a text that its conversion made too long.
var blamesMarkup = regexp.MustCompile(`(?i)entit|url|too long`)

func (a *account) Post(ctx context.Context, p kit.Post) (string, error) {
	topic, err := number(p.Thread)
	if err != nil {
		return "", err
	}
	// A preview would have Telegram fetch whatever address a model was led to write.
	params := &bot.SendMessageParams{ChatID: p.Channel, MessageThreadID: topic, LinkPreviewOptions: &models.LinkPreviewOptions{IsDisabled: bot.True()}}
	params.Text, params.Entities = format(p.Markdown)
	sent, err := a.api.SendMessage(ctx, params)
	if moved, ok := errors.AsType[*bot.MigrateError](err); ok { // the group has become a supergroup
		params.ChatID = moved.MigrateToChatID
		sent, err = a.api.SendMessage(ctx, params)
	}
	if errors.Is(err, bot.ErrorBadRequest) && (len(params.Entities) > 0 || params.Text != p.Markdown) && blamesMarkup.MatchString(err.Error()) {
		params.Text, params.Entities = p.Markdown, nil
		sent, err = a.api.SendMessage(ctx, params)
	}
	if err != nil {
		return "", explain(err)
	}
	return strconv.Itoa(sent.ID), nil
}

func (a *account) Typing(ctx context.Context, channel, thread string) error {
	topic, err := number(thread)
	if err == nil {
		_, err = a.api.SendChatAction(ctx, &bot.SendChatActionParams{ChatID: channel, MessageThreadID: topic, Action: models.ChatActionTyping})
	}
	return explain(err)
}

// allowedEmoji turns emoji into the forms that Telegram takes as reactions.
var allowedEmoji = strings.NewReplacer("💤", "😴", "\ufe0f", "")

// React sets the one reaction that a bot may have on a message.
func (a *account) React(ctx context.Context, r kit.Reaction) error {
	message, err := number(r.Message)
	if err != nil {
		return err
	}
	params := &bot.SetMessageReactionParams{ChatID: r.Channel, MessageID: message}
	if !r.Remove {
		params.Reaction = []models.ReactionType{{
			Type: models.ReactionTypeTypeEmoji, ReactionTypeEmoji: &models.ReactionTypeEmoji{Emoji: allowedEmoji.Replace(r.Emoji)},
		}}
	}
	if _, err = a.api.SetMessageReaction(ctx, params); r.Remove && err != nil && strings.Contains(err.Error(), "REACTION_EMPTY") {
		return nil
	}
	return explain(err)
}
