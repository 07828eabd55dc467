// Package matrix is the built-in server for Matrix. It has no end-to-end encryption, and says so in a room that has.
package matrix

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"time"

	"go.mau.fi/util/retryafter"
	"maunium.net/go/mautrix"
	"maunium.net/go/mautrix/event"
	"maunium.net/go/mautrix/id"

	"github.com/ganglion-rt/ganglion/mcpl/internal/kit"
)

// Definition describes the platform.
var Definition = kit.Definition{
	Name: "matrix",
	Variables: []kit.Variable{
		{Name: "MATRIX_URL", About: "the address of the bot's homeserver, such as https://matrix.example.org"},
		{Name: "MATRIX_TOKEN", About: "an access token of the bot's account", Secret: true},
	},
	Guide: `1. Register an account for the bot on your homeserver.
2. Log in as the bot. The answer has its access_token:
   curl https://matrix.example.org/_matrix/client/v3/login \
     -d '{"type": "m.login.password", "identifier": {"type": "m.id.user", "user": "BOT"}, "password": "PASSWORD"}'
3. Make a room with encryption turned off, and invite the bot. It joins when it runs.`,
	Login:     login,
	PostLimit: 10_000,
	SendsOnce: true,
}

const (
	typingTime       = 8 * time.Second
	maxReactionPages = 20
)

type account struct {
	api         *mautrix.Client
	legacyMedia bool // the homeserver is older than authenticated downloads
}

func login(ctx context.Context, getenv func(string) string) (kit.Bot, error) {
	api, err := mautrix.NewClient(getenv("MATRIX_URL"), "", getenv("MATRIX_TOKEN"))
	if err != nil {
		return nil, kit.Refusef("MATRIX_URL is not an address: %v", err)
	}
	versions, err := api.Versions(ctx)
	if err = explain(err); isRefusal(err) && !errors.Is(err, errBadToken) || err == nil && len(versions.Versions) == 0 {
		return nil, kit.Refusal("no homeserver answers at MATRIX_URL; it is the address of the client API, which may not be the one in an account's name")
	} else if err != nil {
		return nil, err
	}
	me, err := api.Whoami(ctx)
	if err != nil {
		return nil, explain(err)
	}
	api.UserID = me.UserID
	return &account{api: api, legacyMedia: !versions.ContainsGreaterOrEqual(mautrix.SpecV111)}, nil
}

const errBadToken = kit.Refusal("the homeserver does not take MATRIX_TOKEN; log in as the bot for a new one, and do not log out")

// explain sorts an error of the API, and says what to do about it.
func explain(err error) error {
	failure, ok := errors.AsType[mautrix.HTTPError](err)
	if !ok || failure.Response == nil {
		return err
	}
	switch status := failure.Response.StatusCode; {
	case status == http.StatusTooManyRequests:
		wait := time.Second
		if failure.RespError != nil {
			if ms, stated := failure.RespError.ExtraData["retry_after_ms"].(float64); stated {
				wait = time.Duration(ms) * time.Millisecond
			}
		}
		return kit.Limited(retryafter.Parse(failure.Response.Header.Get("Retry-After"), wait))
	case status == http.StatusUnauthorized:
		return errBadToken
	case status == http.StatusForbidden:
		return kit.Refusef("the homeserver says %.300q; the bot must be in the room, with a power level that lets it send", err)
	case status/100 == 4 && status != http.StatusRequestTimeout:
		return kit.Refusef("the homeserver says %.300q", err)
	}
	return err
}

func isRefusal(err error) bool {
	_, is := errors.AsType[kit.Refusal](err)
	return is
}

func (a *account) Self() kit.Author {
	return kit.Author{ID: a.api.UserID.String(), Name: a.api.UserID.String(), Bot: true}
}

func (a *account) Post(ctx context.Context, p kit.Post) (string, error) {
	content := format(p.Markdown)
	if head := id.EventID(p.Thread); head != "" {
		content.RelatesTo = new(event.RelatesTo).SetThread(head, head)
	}
	sent, err := a.api.SendMessageEvent(ctx, id.RoomID(p.Channel), event.EventMessage, content, mautrix.ReqSendEvent{TransactionID: p.Key})
	if err != nil {
		return "", explain(err)
	}
	_, _ = a.api.UserTyping(ctx, id.RoomID(p.Channel), false, 0) // it ends by itself otherwise
	return sent.EventID.String(), nil
}

func (a *account) Typing(ctx context.Context, channel, _ string) error {
	_, err := a.api.UserTyping(ctx, id.RoomID(channel), true, typingTime)
	return explain(err)
}

func (a *account) React(ctx context.Context, r kit.Reaction) error {
	room, message := id.RoomID(r.Channel), id.EventID(r.Message)
	own, err := a.findReaction(ctx, room, message, r.Emoji)
	switch {
	case err == nil && own == "" && !r.Remove:
		_, err = a.api.SendReaction(ctx, room, message, r.Emoji)
	case err == nil && own != "" && r.Remove:
		_, err = a.api.RedactEvent(ctx, room, own)
	}
	return explain(err)
}

// findReaction returns the event of the bot's own reaction, if it has one.
func (a *account) findReaction(ctx context.Context, room id.RoomID, message id.EventID, emoji string) (id.EventID, error) {
	req := &mautrix.ReqGetRelations{RelationType: event.RelAnnotation, Limit: 100}
	for range maxReactionPages {
		page, err := a.api.GetRelations(ctx, room, message, req)
		if err != nil {
			return "", err
		}
		for _, e := range page.Chunk {
			if e.Sender == a.api.UserID && contentOf(e).RelatesTo.GetAnnotationKey() == emoji {
				return e.ID, nil
			}
		}
		if req.From = page.NextBatch; req.From == "" {
			break
		}
	}
	return "", nil
}

// mediaURL returns where the homeserver gives out a file, whichever server it came from.
func (a *account) mediaURL(uri id.ContentURI) string {
	if a.legacyMedia {
		return a.api.BuildURL(mautrix.MediaURLPath{"v3", "download", uri.Homeserver, uri.FileID})
	}
	return a.api.BuildClientURL("v1", "media", "download", uri.Homeserver, uri.FileID)
}

// pill is what a link to an account has in it, in both spellings.
func pill(user id.UserID) []string {
	return []string{"matrix.to/#/" + user.String() + `"`, "matrix.to/#/" + url.QueryEscape(user.String()) + `"`}
}
