// Package discord is the built-in server for Discord. It keeps a session with the gateway (gateway.go), turns its events into
// messages (events.go, message.go), and reads what a lost session missed from the channels' histories (history.go,
// gaps.go).
package discord

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/disgoorg/disgo/discord"
	"github.com/disgoorg/disgo/rest"
	"github.com/disgoorg/snowflake/v2"

	"github.com/ganglion-rt/ganglion/mcpl/internal/kit"
)

// Definition describes Discord.
var Definition = kit.Definition{
	Name:      "discord",
	Variables: []kit.Variable{{Name: "DISCORD_TOKEN", About: "the token on the Bot page of your Discord application", Secret: true}},
	Guide:     guide,
	Login:     login,
	PostLimit: maxContent - 100, // a table's fences need room
	PostGap:   time.Second,
	SendsOnce: true,
}

const guide = `1. At https://discord.com/developers/applications choose New Application.
2. On its Bot page, turn on Message Content Intent, and turn off Public Bot. Reset Token there gives DISCORD_TOKEN.
3. Invite the bot to your server by opening this address, with the Application ID from General Information:

   https://discord.com/oauth2/authorize?scope=bot&permissions=274877975616&client_id=APPLICATION_ID

   It asks for View Channels, Send Messages, Send Messages in Threads, Read Message History and Add Reactions.`

const (
	badToken = kit.Refusal("Discord refused DISCORD_TOKEN; get a new one with Reset Token on the application's Bot page")
	noIntent = kit.Refusal("the bot lacks the Message Content Intent; turn it on under Privileged Gateway Intents on the application's Bot page")

	maxPings = 10 // the people whom one post can notify
)

type bot struct {
	api   *api
	base  *url.URL
	token string
	user  user
}

func login(ctx context.Context, getenv func(string) string) (kit.Bot, error) {
	const official = "https://discord.com/api/v10"
	base, err := url.Parse(strings.TrimRight(cmp.Or(getenv("DISCORD_API_URL"), official), "/"))
	if err != nil || base.Host == "" || base.Scheme != "http" && base.Scheme != "https" {
		return nil, kit.Refusef("DISCORD_API_URL must be a URL such as %s", official)
	}
	b := &bot{base: base, token: strings.TrimPrefix(getenv("DISCORD_TOKEN"), "Bot ")}
	b.api = newAPI(base.String(), b.token)
	if err := b.api.do(ctx, rest.GetCurrentUser.Compile(nil), nil, &b.user); err != nil {
		return nil, err
	}
	// The gateway would tell of a missing intent too, but each time at the cost of an identify.
	var app struct {
		Flags discord.ApplicationFlags `json:"flags"`
	}
	if err := b.api.do(ctx, rest.GetCurrentApplication.Compile(nil), nil, &app); err != nil {
		return nil, err
	} else if app.Flags&(discord.ApplicationFlagGatewayMessageContent|discord.ApplicationFlagGatewayMessageContentLimited) == 0 {
		return nil, noIntent
	}
	return b, nil
}

func (b *bot) Self() kit.Author { return b.user.author() }

// parseID keeps anything but an id out of a request's path.
func parseID(s string) (snowflake.ID, error) {
	id, err := snowflake.Parse(s)
	if err != nil || id == 0 {
		return 0, kit.Refusef("%q is not a Discord id, which is a number", s)
	}
	return id, nil
}

// needs names the permissions that a request was refused for lack of.
func needs(permissions string, err error) error {
	if r, ok := errors.AsType[refusal](err); ok && (r.code == missingAccess || r.code == missingPermissions) {
		return kit.Refusef("the bot needs View Channel and %s in that Discord channel; allow them in its permissions", permissions)
	}
	return err
}

func (b *bot) Post(ctx context.Context, p kit.Post) (string, error) {
	channel, err := parseID(p.Channel)
	if err != nil {
		return "", err
	} else if p.Thread != "" {
		return "", kit.Refusal("a Discord thread is a channel of its own; post to its id, with no thread")
	}
	create := discord.MessageCreate{
		Content: convert(p.Markdown), Nonce: p.Key, EnforceNonce: true,
		Flags: discord.MessageFlagSuppressEmbeds, // Discord would fetch any URL that a model writes
		AllowedMentions: &discord.AllowedMentions{
			Parse: []discord.AllowedMentionType{}, Roles: []snowflake.ID{}, Users: pinged(p.Markdown),
		},
	}
	var posted message
	err = b.api.do(ctx, rest.CreateMessage.Compile(nil, channel), create, &posted)
	if err != nil {
		return "", needs("Send Messages (in a thread, Send Messages in Threads)", err)
	}
	return posted.ID.String(), nil
}

func (b *bot) Typing(ctx context.Context, id, _ string) error {
	channel, err := parseID(id)
	if err != nil {
		return err
	}
	return b.api.do(ctx, rest.SendTyping.Compile(nil, channel), nil, nil)
}

func (b *bot) React(ctx context.Context, r kit.Reaction) error {
	channel, err := parseID(r.Channel)
	message, err2 := parseID(r.Message)
	if err = cmp.Or(err, err2); err != nil {
		return err
	}
	emoji, endpoint := r.Emoji, rest.AddReaction
	if parts := discord.MentionTypeEmoji.FindStringSubmatch(emoji); parts != nil {
		emoji = fmt.Sprintf("%s:%s", parts[1], parts[2])
	} else if !strings.ContainsFunc(emoji, func(r rune) bool { return r > '~' }) {
		return kit.Refusef("%q is not an emoji; give the emoji itself, or a custom one as <:name:id>", emoji)
	}
	if r.Remove {
		endpoint = rest.RemoveOwnReaction
	}
	err = b.api.do(ctx, endpoint.Compile(nil, channel, message, url.PathEscape(emoji)), nil, nil)
	return needs("Add Reactions and Read Message History", err)
}
