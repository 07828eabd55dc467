package discord

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ganglion-rt/ganglion/internal/tag"
	"github.com/ganglion-rt/ganglion/mcpl/internal/kit/kittest"
)

func TestSuite(t *testing.T) {
	t.Parallel()
	kittest.Run(t, Definition, kittest.Lacks{}, func(t *testing.T) kittest.World { return newFake(t) })
}

// listening starts a server, and waits until it has registered the one channel that the bot can see.
func listening(t *testing.T, f *fake) *kittest.Host {
	t.Parallel()
	h := kittest.Start(t, Definition, f.Env())
	h.Until("the channel", func() bool { return h.Call("channels/list", `{}`).Get("channels.#.label").Raw == `["#general"]` })
	return h
}

func texts(h *kittest.Host) (all []string) {
	for _, m := range h.All() {
		all = append(all, m.Text)
	}
	return all
}

func TestALostSessionIsCaughtUpOnButOldHistoryIsNot(t *testing.T) {
	f := newFake(t)
	f.ahead = -time.Hour
	old := f.raw(object{"content": "an hour ago"})
	f.ahead = 0
	h := listening(t, f)
	typo := f.Say(kittest.Said{Direct: true, Text: "tpyo"})
	h.Await("tpyo")
	h.Stop()
	f.forget()
	f.Edit(typo, "typo")
	want, head := []string{"tpyo", "in private", "typo"}, ""
	f.Say(kittest.Said{Direct: true, Text: "in private"})
	for n := range 230 {
		want = append(want, fmt.Sprint(n))
		head = f.Say(kittest.Said{Text: fmt.Sprint(n)})
	}
	f.Thread(old)
	f.Thread(head)
	f.Say(kittest.Said{Thread: old, Text: "since archived"})
	f.Say(kittest.Said{Thread: head, Text: "in a thread"})
	f.locked(func() {
		f.ahead, f.channels[old]["archived"] = 2*time.Hour, true
		f.channels["301"] = object{"id": "301", "type": 1}
	})
	f.raw(object{"channel_id": "301", "content": "a stranger"})
	h.Start()
	h.Await("in a thread")
	f.raw(object{"channel_id": "301", "content": "anyone there?"})
	h.Await("anyone there?")
	if want = append(want, "since archived", "in a thread", "a stranger", "anyone there?"); !slices.Equal(texts(h), want) {
		t.Errorf("heard %q", texts(h))
	}
}

func TestARestartResumesAndKnowsTheBotsRole(t *testing.T) {
	f := newFake(t)
	h := listening(t, f)
	id := f.Say(kittest.Said{Text: "regretted"})
	h.Await("regretted")
	h.Stop()
	f.Delete(id)
	f.raw(object{"content": "<@&101> !stop", "mention_roles": []string{botRole}})
	h.Start()
	h.Await("[message deleted]")
	if m := h.Await("@The_Bot !stop"); !tag.Any(m.Tags, tag.Mention) {
		t.Errorf("its tags are %v", m.Tags)
	}
	if identifies, resumes := f.logins(); len(identifies) != 1 || resumes != 1 {
		t.Errorf("%d identifies and %d resumes", len(identifies), resumes)
	}
}

func TestADeadConnectionIsResumed(t *testing.T) {
	f := newFake(t)
	f.heartbeat = 500
	h := listening(t, f)
	f.locked(func() { f.deaf, f.socket = true, nil })
	f.Say(kittest.Said{Text: "into the void"})
	h.Await("into the void")
	if identifies, _ := f.logins(); len(identifies) != 1 {
		t.Errorf("%d identifies", len(identifies))
	}
}

func TestIdentifiesAreSpacedAcrossRestartsAndNeverUsedUp(t *testing.T) {
	t.Parallel()
	f := newFake(t)
	f.invalid = true
	h := kittest.Start(t, Definition, f.Env())
	tried := func(n int) func() bool { return func() bool { all, _ := f.logins(); return len(all) >= n } }
	h.Until("an identify", tried(1))
	h.Stop()
	h.Start()
	h.Until("another", tried(2))
	f.locked(func() { f.remaining = spareIdentifies })
	h.Until("a long wait", func() bool { return strings.Contains(h.Log(), "listening again in 1h0m0s") })
	if all, _ := f.logins(); len(all) != 2 || all[1].Sub(all[0]) < identifyGap/2 {
		t.Errorf("it identified at %v", all)
	}
}

func TestAMissingIntentIsNamed(t *testing.T) {
	f := newFake(t)
	f.flags = 0
	_, err := Definition.Connect(t.Context(), func(name string) string { return f.Env()[name] })
	if err == nil || !strings.Contains(err.Error(), "Message Content Intent") {
		t.Errorf("the error is %v", err)
	}
}

func TestAPostWhoseAnswerWasLostShowsOnce(t *testing.T) {
	f := newFake(t)
	f.loseAnswer = true
	h := listening(t, f)
	if _, err := h.Try("channels/publish", `{"channelId": "200", "content": "once", "_meta": {"ganglion/postId": "p"}}`); err == nil {
		t.Error("the first try did not fail")
	}
	if r := h.Publish("p", group, "", "once"); !r.Delivered || len(f.Posts()) != 1 {
		t.Errorf("the receipt is %+v, and the posts %+v", r, f.Posts())
	}
}

func TestMessagesOfEveryShapeAreReadable(t *testing.T) {
	f := newFake(t)
	h := listening(t, f)
	id := f.raw(object{"content": "<@!1> ask <@2> in <#200>, <@&100>", "mentions": []object{botUser, person}})
	f.change(id, object{"embeds": []object{{"title": "a preview"}}})
	f.raw(object{"type": 6, "message_reference": object{"message_id": id}})
	f.raw(object{"webhook_id": "9", "components": []object{{"type": 17, "components": []object{{"type": 10, "content": "an alert"}}}}})
	f.raw(object{"message_snapshots": []object{{"message": object{"content": "forwarded"}}}})
	f.raw(object{"channel_id": direct, "attachments": []object{{"filename": "a", "url": "http://127.0.0.1:1/a"}}})
	h.Await("not fetched")
	want := []string{"@The_Bot ask @A Tester in #general, @everyone", "[pinned a message]", "an alert", "> forwarded"}
	if got := texts(h); !slices.Equal(got[:len(got)-1], want) || !strings.Contains(h.Log(), "not kept by Discord") {
		t.Errorf("heard %q, with the log %q", got, h.Log())
	}
	if pin, alert := h.Await("pinned"), h.Await("alert"); !tag.Any(pin.Tags, tag.System) || !tag.Any(alert.Tags, "chat:from-bot") {
		t.Errorf("the tags are %v and %v", pin.Tags, alert.Tags)
	}
}

func TestAReactionStaysInItsPath(t *testing.T) {
	f := newFake(t)
	h := listening(t, f)
	id := f.Say(kittest.Said{Text: "react"})
	for _, c := range [][3]string{{id, "#️⃣", "done"}, {id, "<:party:7>", "done"}, {id, "..", "not an emoji"}, {"../" + id, "👍", "not a Discord id"}} {
		args := kittest.Object("channelId", group, "messageId", c[0], "emoji", c[1])
		if r := h.Call("tools/call", `{"name": "add_reaction", "arguments": `+args+`}`); !strings.Contains(r.Raw, c[2]) {
			t.Errorf("%q gave %s", c, r)
		}
	}
	if got := f.Reactions(id); !slices.Equal(got, []string{"#️⃣", "party:7"}) {
		t.Errorf("the reactions are %q", got)
	}
}

func TestOnlyWhatDiscordLacksIsConverted(t *testing.T) {
	wide := "| " + strings.Repeat("x", 40) + " | y |\n|-|-|" + strings.Repeat("\n|a|b|", 200)
	for markdown, want := range map[string]string{
		"before\n| a | b |\n|-|-|\n| **long** | c |\n\nafter": "before\n```\na    | b\nlong | c\n```\n\nafter",
		"|| b |\n|-|-|\n| a | c |":                            "```\n  | b\na | c\n```",
		"##### deep\n\n![alt](https://example.com/a.png)":     "### deep\n\n[alt](https://example.com/a.png)",
		"```\n#### code\n| a |\n|-|\n```":                     "```\n#### code\n| a |\n|-|\n```",
		wide:                                                  "```\n" + wide + "\n```",
	} {
		if got := convert(markdown); got != want {
			t.Errorf("%.80q became %.80q, want %.80q", markdown, got, want)
		}
	}
}

func TestAChannelWhoseHistoryFailsHoldsUpNothingAndIsReadLater(t *testing.T) {
	f := newFake(t)
	h := listening(t, f)
	h.Stop()
	f.forget()
	f.Say(kittest.Said{Text: "missed"})
	f.locked(func() { f.broken, f.ahead = group, 2*time.Hour })
	h.Start()
	h.Until("a new session", func() bool { all, _ := f.logins(); return len(all) == 2 })
	f.Say(kittest.Said{Text: "later"})
	h.Await("later")
	h.Stop()
	f.locked(func() { f.broken = "" })
	h.Start()
	h.Await("missed")
}

func TestAGuildsChannelsGoWhenTheBotIsKicked(t *testing.T) {
	t.Parallel()
	for name, kick := range map[string]func(*fake, *kittest.Host){
		"while it listens": func(f *fake, _ *kittest.Host) { f.locked(func() { f.emit("GUILD_DELETE", object{"id": guildID}) }) },
		"while it is away": func(f *fake, h *kittest.Host) {
			h.Stop()
			f.forget()
			f.locked(func() { f.kicked = true })
			h.Start()
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFake(t)
			h := listening(t, f)
			thread, _ := f.Thread(f.Say(kittest.Said{Text: "a head"}))
			f.Say(kittest.Said{Thread: thread, Text: "in a thread"})
			f.locked(func() { f.emit("GUILD_DELETE", object{"id": guildID, "unavailable": true}) })
			f.Say(kittest.Said{Direct: true, Text: "in private"})
			h.Await("in private")
			if n := h.Call("channels/list", `{}`).Get("channels.#").Int(); n != 3 {
				t.Errorf("an outage of the guild left %d channels", n)
			}
			kick(f, h)
			h.Until("only the direct channel", func() bool { return h.Call("channels/list", `{}`).Get("channels.#.id").Raw == `["300"]` })
		})
	}
}
