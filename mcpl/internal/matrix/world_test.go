package matrix

import (
	"context"
	"fmt"
	"html"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"maunium.net/go/mautrix"
	"maunium.net/go/mautrix/event"
	"maunium.net/go/mautrix/id"

	"github.com/ganglion-rt/ganglion/internal/homeserver"
	"github.com/ganglion-rt/ganglion/mcpl/internal/kit/kittest"
)

type object = map[string]any

var ctx = context.Background()

// world is two accounts on a real homeserver. The bot reaches it through a proxy, which can play a rate limit.
type world struct {
	t           *testing.T
	person, bot *mautrix.Client
	rooms       map[bool]id.RoomID
	proxy       string
	limit       atomic.Int64
	broken      atomic.Pointer[string] // a request whose path has this gets a 500
	roomOf      sync.Map
}

func newWorld(t *testing.T, address string) *world {
	w := &world{t: t, person: homeserver.Register(t, address, "person"), bot: homeserver.Register(t, address, "bot")}
	w.rooms = map[bool]id.RoomID{true: homeserver.Invite(t, w.person, w.bot.UserID, ""), false: homeserver.Invite(t, w.person, w.bot.UserID, "Team")}
	target, _ := url.Parse(address)
	forward := httputil.NewSingleHostReverseProxy(target)
	forward.ErrorHandler = func(rw http.ResponseWriter, _ *http.Request, _ error) { rw.WriteHeader(http.StatusBadGateway) }
	proxy := httptest.NewServer(http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) {
		if part := w.broken.Load(); part != nil && strings.Contains(r.URL.Path, *part) {
			http.Error(rw, `{"errcode": "M_UNKNOWN"}`, http.StatusInternalServerError)
			return
		}
		if strings.Contains(r.URL.Path, "/send/") {
			if wait := time.Duration(w.limit.Swap(0)); wait > 0 {
				rw.Header().Set("Retry-After", fmt.Sprint(wait.Seconds()))
				http.Error(rw, `{"errcode": "M_LIMIT_EXCEEDED"}`, http.StatusTooManyRequests)
				return
			}
		}
		forward.ServeHTTP(rw, r)
	}))
	t.Cleanup(proxy.Close)
	w.proxy = proxy.URL
	return w
}

func (w *world) must(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

func (w *world) Env() map[string]string {
	return map[string]string{"MATRIX_URL": w.proxy, "MATRIX_TOKEN": w.bot.AccessToken}
}

func (w *world) Person() string                              { return w.person.UserID.String() }
func (w *world) Channel(direct bool) string                  { return w.rooms[direct].String() }
func (w *world) Thread(head string) (channel, thread string) { return w.Channel(false), head }
func (w *world) Limit(wait time.Duration)                    { w.limit.Store(int64(wait)) }

func (w *world) send(from *mautrix.Client, room id.RoomID, content object) string {
	w.t.Helper()
	sent, err := from.SendMessageEvent(ctx, room, event.EventMessage, content)
	w.must(err)
	w.roomOf.Store(sent.EventID.String(), room)
	return sent.EventID.String()
}

func (w *world) room(message string) id.RoomID {
	room, _ := w.roomOf.Load(message)
	return room.(id.RoomID)
}

func (w *world) Say(s kittest.Said) string {
	content := object{"msgtype": "m.text", "body": s.Text, "m.mentions": object{}}
	if s.Mention {
		content["body"], content["m.mentions"] = w.bot.UserID.Localpart()+": "+s.Text, object{"user_ids": []id.UserID{w.bot.UserID}}
	}
	if s.Thread != "" {
		content["m.relates_to"] = object{"rel_type": "m.thread", "event_id": s.Thread, "is_falling_back": true, "m.in_reply_to": object{"event_id": s.Thread}}
	}
	if s.ReplyTo != "" {
		content["m.relates_to"] = object{"m.in_reply_to": object{"event_id": s.ReplyTo}}
	}
	if s.File != nil {
		upload, err := w.person.UploadBytes(ctx, s.File.Data, s.File.Type)
		w.must(err)
		content["msgtype"], content["filename"], content["url"] = "m.file", s.File.Name, upload.ContentURI.String()
		content["info"] = object{"mimetype": s.File.Type}
	}
	return w.send(w.person, w.rooms[s.Direct], content)
}

func edit(message, text string) object {
	return object{
		"msgtype": "m.text", "body": "* changed", "m.new_content": object{"msgtype": "m.text", "body": text},
		"m.relates_to": object{"rel_type": "m.replace", "event_id": message},
	}
}

func (w *world) Edit(message, text string) { w.send(w.person, w.room(message), edit(message, text)) }

func (w *world) Delete(message string) {
	_, err := w.person.RedactEvent(ctx, w.room(message), id.EventID(message))
	w.must(err)
}

// fromBot returns the bot's events in a room, once the server's timeline has all that was sent to it.
func (w *world) fromBot(room id.RoomID) (events []*event.Event) {
	fence, err := w.person.SendMessageEvent(ctx, room, event.Type{Type: "org.example.fence"}, object{})
	w.must(err)
	for range 1000 {
		page, err := w.person.Messages(ctx, room, "", "", mautrix.DirectionBackward, nil, 500)
		w.must(err)
		if slices.ContainsFunc(page.Chunk, func(e *event.Event) bool { return e.ID == fence.EventID }) {
			slices.Reverse(page.Chunk)
			return slices.DeleteFunc(page.Chunk, func(e *event.Event) bool { return e.Sender != w.bot.UserID })
		}
		time.Sleep(20 * time.Millisecond)
	}
	w.t.Fatal("an event never reached the timeline")
	return nil
}

func inside(element, markup string) (texts []string) {
	for _, found := range regexp.MustCompile(`(?s)<`+element+`[^>]*>(.*?)</`+element+`>`).FindAllStringSubmatch(markup, -1) {
		texts = append(texts, html.UnescapeString(found[1]))
	}
	return texts
}

func (w *world) Posts() (posts []kittest.Seen) {
	for _, e := range w.fromBot(w.rooms[false]) {
		if c := contentOf(e); e.Type.Type == "m.room.message" {
			posts = append(posts, kittest.Seen{
				Channel: w.Channel(false), Thread: c.RelatesTo.GetThreadParent().String(), At: time.UnixMilli(e.Timestamp + 1),
				Text: html.UnescapeString(regexp.MustCompile(`<[^>]*>`).ReplaceAllString(c.FormattedBody, "")),
				Bold: inside("strong", c.FormattedBody), Code: inside("code", c.FormattedBody),
				PingsAll: c.Mentions == nil || c.Mentions.Room || strings.Contains(c.Body, "@room"),
			})
		}
	}
	return posts
}

func (w *world) Reactions(message string) (emoji []string) {
	for _, e := range w.fromBot(w.room(message)) {
		if relation := contentOf(e).RelatesTo; relation.GetAnnotationID().String() == message {
			emoji = append(emoji, relation.Key)
		}
	}
	return emoji
}

func (w *world) Typed(channel string) bool {
	batch, err := w.person.FullSyncRequest(ctx, mautrix.ReqSync{})
	w.must(err)
	return slices.ContainsFunc(batch.Rooms.Join[id.RoomID(channel)].Ephemeral.Events, func(e *event.Event) bool {
		return e.Type.Type == "m.typing" && strings.Contains(string(e.Content.VeryRaw), w.bot.UserID.String())
	})
}

func (w *world) Forbid() {
	_, err := w.person.SendStateEvent(ctx, w.rooms[false], event.StatePowerLevels, "", object{"events_default": 50, "users": object{w.Person(): 100}})
	w.must(err)
}
