package matrix

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"maunium.net/go/mautrix/event"

	"github.com/ganglion-rt/ganglion/internal/homeserver"
	"github.com/ganglion-rt/ganglion/mcpl/internal/kit/kittest"
)

func TestSuite(t *testing.T) {
	address := homeserver.Start(t)
	kittest.Run(t, Definition, kittest.Lacks{}, func(t *testing.T) kittest.World { return newWorld(t, address) })
}

func TestWhatIsParticularToMatrix(t *testing.T) {
	address := homeserver.Start(t)
	for name, test := range map[string]func(*testing.T, *world, *kittest.Host){
		"nobody can edit another's message, and a notice or junk is not answered": func(t *testing.T, w *world, h *kittest.Host) {
			other := homeserver.Register(t, address, "other")
			room := homeserver.Invite(t, w.person, w.bot.UserID, "Three")
			_, err := w.person.SendStateEvent(ctx, room, event.StateMember, other.UserID.String(), object{"membership": "invite"})
			w.must(err)
			_, err = other.JoinRoomByID(ctx, room)
			w.must(err)
			first := w.send(w.person, room, object{"msgtype": "m.text", "body": "mine"})
			w.send(other, room, edit(first, "forged"))
			w.send(other, room, object{"msgtype": "m.text", "body": 7, "m.relates_to": "junk", "url": "mxc://../.."})
			w.send(other, room, object{"msgtype": "m.notice", "body": "automatic"})
			if notice := h.Await("automatic"); !slices.Contains(notice.Tags, "chat:system") {
				t.Errorf("a notice has the tags %v", notice.Tags)
			}
			if h.Await("mine"); slices.ContainsFunc(h.All(), func(m kittest.Heard) bool { return m.Text == "forged" }) {
				t.Error("the forged edit was delivered")
			}
		},
		"a room's past is not answered, but what follows the invitation is": func(t *testing.T, w *world, h *kittest.Host) {
			h.Stop()
			room := homeserver.Invite(t, w.person, homeserver.Register(t, address, "other").UserID, "Old")
			w.send(w.person, room, object{"msgtype": "m.text", "body": "long ago"})
			_, err := w.person.SendStateEvent(ctx, room, event.StateMember, w.bot.UserID.String(), object{"membership": "invite"})
			w.must(err)
			w.send(w.person, room, object{"msgtype": "m.text", "body": "welcome"})
			h.Start()
			if h.Await("welcome"); slices.ContainsFunc(h.All(), func(m kittest.Heard) bool { return m.Text == "long ago" }) {
				t.Error("the past was delivered")
			}
		},
		"a mention by a name with spaces leads as the bot's id": func(t *testing.T, w *world, h *kittest.Host) {
			_, err := w.bot.SendStateEvent(ctx, w.rooms[false], event.StateMember, w.bot.UserID.String(), object{"membership": "join", "displayname": "The Bot"})
			w.must(err)
			w.send(w.person, w.rooms[false], object{
				"msgtype": "m.text", "body": "The Bot: !stop", "format": "org.matrix.custom.html",
				"formatted_body": `<a href="https://matrix.to/#/` + w.bot.UserID + `">The Bot</a>: !stop`,
			})
			if m := h.Await("!stop"); m.Text != w.bot.UserID.String()+" !stop" || !slices.Contains(m.Tags, "chat:mention") {
				t.Errorf("it came as %q, with %v", m.Text, m.Tags)
			}
		},
		"a room that cannot be read holds up no other, and is read later": func(_ *testing.T, w *world, h *kittest.Host) {
			w.broken.Store(new(w.Channel(false) + "/"))
			_, err := w.person.SendStateEvent(ctx, w.rooms[false], event.StateRoomName, "", object{"name": "Renamed"})
			w.must(err)
			w.send(w.person, w.rooms[false], edit(h.Await("hello").ID, "missed"))
			h.Until("the failure", func() bool { return strings.Contains(h.Log(), "500") })
			w.Say(kittest.Said{Direct: true, Text: "elsewhere"})
			h.Await("elsewhere")
			h.Stop()
			w.broken.Store(nil)
			h.Start()
			h.Await("missed")
		},
		"a reply is heard though what it quotes cannot be read": func(_ *testing.T, w *world, h *kittest.Host) {
			w.broken.Store(new("/event/$bad"))
			w.send(w.person, w.rooms[false], edit("$bad", "an edit"))
			w.Say(kittest.Said{ReplyTo: "$bad", Text: "a reply"})
			h.Await("a reply")
		},
		"an encrypted room is told why not, once": func(t *testing.T, w *world, h *kittest.Host) {
			_, err := w.person.SendStateEvent(ctx, w.rooms[false], event.StateEncryption, "", object{"algorithm": "m.megolm.v1.aes-sha2"})
			w.must(err)
			h.Until("the notice", func() bool { return len(w.Posts()) > 0 })
			_, err = w.person.SendMessageEvent(ctx, w.rooms[false], event.EventEncrypted, object{"ciphertext": "x"})
			w.must(err)
			for _, text := range []string{"one sync", "and the next"} {
				w.Say(kittest.Said{Text: text})
				h.Await(text)
			}
			if len(w.Posts()) != 1 || !strings.Contains(h.Log(), "is encrypted") {
				t.Errorf("there are %d posts, and the log is %q", len(w.Posts()), h.Log())
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, address)
			h := kittest.Start(t, Definition, w.Env())
			w.Say(kittest.Said{Text: "hello"})
			h.Await("hello")
			test(t, w, h)
		})
	}
}

func TestAPostFitsInAnEventAndLoadsNoPicture(t *testing.T) {
	for _, text := range []string{"<", "語", `"`} {
		if encoded, _ := json.Marshal(format(strings.Repeat(text, Definition.PostLimit))); len(encoded) > 62_000 {
			t.Errorf("a post of %s has %d bytes", text, len(encoded))
		}
	}
	if got := format("![a *cat*](https://a.b/c) [x](javascript:alert(1))").FormattedBody; got != `<p><a href="https://a.b/c">a <em>cat</em></a> <a href="">x</a></p>` {
		t.Errorf("the HTML is %s", got)
	}
}
