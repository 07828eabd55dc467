// Package slack is the built-in server for Slack. It listens in Socket Mode (listen.go), reads what it missed from the
// channels' histories (history.go), and posts Markdown as rich text (richtext.go).
package slack

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/kyokomi/emoji/v2"
	"github.com/slack-go/slack"

	"github.com/ganglion-rt/ganglion/mcpl/internal/kit"
)

// Definition describes Slack.
var Definition = kit.Definition{
	Name: "slack",
	Variables: []kit.Variable{
		{Name: botToken, About: "the app's Bot User OAuth Token, which begins with xoxb-", Secret: true},
		{Name: appToken, About: "an App-Level Token with the scope connections:write, which begins with xapp-", Secret: true},
	},
	Guide:     guide,
	Login:     login,
	PostLimit: 4000,
	PostGap:   time.Second,
}

const (
	botToken = "SLACK_BOT_TOKEN"
	appToken = "SLACK_APP_TOKEN"
)

const guide = `1. At https://api.slack.com/apps choose Create New App, then From a manifest, and paste this YAML:

display_information:
  name: Ganglion
features:
  bot_user:
    display_name: ganglion
  app_home:
    messages_tab_enabled: true
    messages_tab_read_only_enabled: false
oauth_config:
  scopes:
    bot: [channels:history, channels:read, groups:history, groups:read, im:history, im:read, mpim:history, mpim:read,
      chat:write, users:read, files:read, reactions:write]
settings:
  socket_mode_enabled: true
  event_subscriptions:
    bot_events: [message.channels, message.groups, message.im, message.mpim, channel_left, group_left,
      channel_archive, group_archive, channel_deleted, group_deleted]

2. Under Basic Information, App-Level Tokens, generate a token with the scope connections:write. That is SLACK_APP_TOKEN.
3. Under Install App, install it in your workspace. Its Bot User OAuth Token is SLACK_BOT_TOKEN.
4. In each channel that the bot should hear, type /invite @ganglion.`

// neededScopes are those without which the bot cannot talk. The lack of another is named when it is used.
const neededScopes = "channels:history channels:read groups:history groups:read im:history im:read mpim:history mpim:read chat:write users:read"

type bot struct {
	api    *slack.Client
	reader *slack.Client // waits out rate limits by itself
	base   *url.URL
	token  string
	scopes []string // nil if Slack did not say
	self   kit.Author
	botID  string
	skew   time.Duration // Slack's clock less this machine's
}

func login(ctx context.Context, getenv func(string) string) (kit.Bot, error) {
	base, err := url.Parse(strings.TrimRight(cmp.Or(getenv("SLACK_API_URL"), slack.APIURL), "/") + "/")
	if err != nil || base.Host == "" || base.Scheme != "http" && base.Scheme != "https" {
		return nil, kit.Refusef("SLACK_API_URL must be a URL such as %s", slack.APIURL)
	}
	b := &bot{base: base, token: getenv(botToken)}
	options := []slack.Option{
		slack.OptionAPIURL(base.String()), slack.OptionAppLevelToken(getenv(appToken)),
		slack.OptionHTTPClient(&http.Client{Timeout: 30 * time.Second}),
	}
	b.api, b.reader = slack.New(b.token, options...), slack.New(b.token, append(options, slack.OptionRetry(5))...)
	who, err := b.api.AuthTestContext(ctx)
	if err != nil {
		return nil, explain(err, botToken)
	} else if who.BotID == "" {
		return nil, kit.Refusef("%s is not a bot's token; copy the Bot User OAuth Token from the app's OAuth & Permissions", botToken)
	}
	b.self, b.botID = kit.Author{ID: who.UserID, Name: who.User, Bot: true}, who.BotID
	if date, err := http.ParseTime(who.Header.Get("Date")); err == nil {
		b.skew = time.Until(date).Truncate(5 * time.Second)
	}
	if scopes := who.Header.Get("X-OAuth-Scopes"); scopes != "" {
		b.scopes = strings.Fields(strings.ReplaceAll(scopes, ",", " "))
	}
	if err := b.require(strings.Fields(neededScopes)...); err != nil {
		return nil, err
	}
	if _, _, err := b.api.StartSocketModeContext(ctx); err != nil {
		return nil, explain(err, appToken)
	}
	return b, nil
}

func (b *bot) require(scopes ...string) error {
	missing := slices.DeleteFunc(scopes, func(s string) bool { return b.scopes == nil || slices.Contains(b.scopes, s) })
	if len(missing) > 0 {
		return lacksScope(botToken, strings.Join(missing, ", "))
	}
	return nil
}

func lacksScope(variable, scope string) error {
	if variable == appToken {
		return kit.Refusef("%s lacks the scope connections:write; generate one with it under Basic Information, App-Level Tokens", appToken)
	}
	return kit.Refusef("%s lacks the scope %s; add that under the app's OAuth & Permissions, and reinstall the app", botToken, scope)
}

// code returns Slack's name for an error, or "".
func code(err error) string {
	answer, _ := errors.AsType[slack.SlackErrorResponse](err)
	return answer.Err
}

// explain sorts the error of a call that was made with the token in a variable.
func explain(err error, variable string) error {
	if limited, ok := errors.AsType[*slack.RateLimitedError](err); ok {
		return kit.Limited(limited.RetryAfter)
	}
	if status, _ := errors.AsType[slack.StatusCodeError](err); status.Code >= 500 && status.Code != http.StatusServiceUnavailable {
		return fmt.Errorf("%w: %w", kit.ErrUnconfirmed, err)
	}
	answer, ok := errors.AsType[slack.SlackErrorResponse](err)
	if !ok {
		return err
	}
	switch answer.Err {
	case "ratelimited", "rate_limited":
		return kit.Limited(5 * time.Second)
	case "internal_error", "fatal_error":
		return fmt.Errorf("%w: %w", kit.ErrUnconfirmed, err)
	case "service_unavailable", "request_timeout", "team_added_to_org", "org_login_required":
		return fmt.Errorf("the Slack API failed: %w", err)
	case "invalid_auth", "not_authed", "token_revoked", "token_expired", "account_inactive", "not_allowed_token_type":
		return kit.Refusef("Slack refused %s (%s); copy it again from the app's pages at https://api.slack.com/apps", variable, answer.Err)
	case "missing_scope":
		return lacksScope(variable, answer.Needed)
	case "not_in_channel", "channel_not_found":
		return kit.Refusef("the bot is not in that Slack channel (%s); add it there with /invite", answer.Err)
	case "restricted_action", "restricted_action_read_only_channel", "restricted_action_thread_only_channel":
		return kit.Refusef("the bot may not post there (%s); allow it in the channel's posting permissions", answer.Err)
	case "messages_tab_disabled":
		return kit.Refusal("the app takes no direct messages; turn on the Messages Tab under its App Home")
	}
	return kit.Refusef("Slack refused: %s", answer.Err)
}

func (b *bot) Self() kit.Author { return b.self }

func (b *bot) Post(ctx context.Context, p kit.Post) (string, error) {
	block, plain := richText(p.Markdown)
	// The text is for notifications and for other bots. Previews are off, since Slack would fetch any URL that a model writes.
	options := []slack.MsgOption{
		slack.MsgOptionBlocks(block), slack.MsgOptionText(plain, true), slack.MsgOptionDisableMarkdown(),
		slack.MsgOptionDisableLinkUnfurl(), slack.MsgOptionDisableMediaUnfurl(),
	}
	if p.Thread != "" {
		options = append(options, slack.MsgOptionTS(p.Thread))
	}
	_, ts, err := b.api.PostMessageContext(ctx, p.Channel, options...)
	return ts, explain(err, botToken)
}

// Typing does nothing: Slack shows no typing for a bot in Socket Mode.
func (*bot) Typing(context.Context, string, string) error { return nil }

func (b *bot) React(ctx context.Context, r kit.Reaction) error {
	change := b.api.AddReactionContext
	if r.Remove {
		change = b.api.RemoveReactionContext
	}
	result := kit.Refusef("Slack has no emoji %q", r.Emoji)
	for _, name := range emojiNames(r.Emoji) {
		switch err := change(ctx, name, slack.NewRefToMessage(r.Channel, r.Message)); code(err) {
		case "invalid_name":
		case "no_reaction": // it may be there under its next name
			result = nil
		case "already_reacted":
			return nil
		default:
			return explain(err, botToken)
		}
	}
	return result
}

// emojiNames returns the names that Slack may know an emoji by. A name, such as a custom emoji's, stands for itself.
func emojiNames(s string) (names []string) {
	if !strings.ContainsFunc(s, func(r rune) bool { return r > '~' }) {
		return []string{strings.Trim(s, ":")}
	}
	const lightest, darkest, asEmoji = 0x1F3FB, 0x1F3FF, "\ufe0f"
	var tone string
	s = strings.Map(func(r rune) rune {
		if r < lightest || r > darkest {
			return r
		}
		tone = fmt.Sprintf("::skin-tone-%d", r-lightest+2)
		return -1
	}, s)
	s = strings.TrimSuffix(s, asEmoji)
	for _, name := range slices.Concat(emoji.RevCodeMap()[s+asEmoji], emoji.RevCodeMap()[s]) {
		names = append(names, strings.Trim(name, ":")+tone)
	}
	return names
}
