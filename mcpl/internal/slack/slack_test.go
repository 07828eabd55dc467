package slack

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ganglion-rt/ganglion/internal/tag"
	"github.com/ganglion-rt/ganglion/mcpl/internal/kit/kittest"
)

func TestSuite(t *testing.T) {
	t.Parallel()
	kittest.Run(t, Definition, kittest.Lacks{Typing: true}, func(t *testing.T) kittest.World { return newFake(t) })
}

// listening starts a server, and waits until it has registered the fake's channels.
func listening(t *testing.T, f *fake) *kittest.Host {
	t.Parallel()
	h := kittest.Start(t, Definition, f.Env())
	h.Until("the channels", func() bool { return len(h.Call("channels/list", `{}`).Get("channels").Array()) == 2 })
	// The server may be this far before the fake has noted its socket, and an event sent then would go nowhere.
	h.Until("the socket", func() (open bool) {
		f.locked(func() { open = f.socket != nil })
		return open
	})
	return h
}

func texts(h *kittest.Host) (all []string) {
	for _, m := range h.All() {
		all = append(all, m.Text)
	}
	return all
}

func TestDowntimeCoversThreadsEditsAndNewChannelsButNotOldHistory(t *testing.T) {
	f := newFake(t)
	ancient := f.raw(object{"text": "last year", "ts": formatTS(time.Now().AddDate(-1, 0, 0))})
	recent := f.raw(object{"text": "an hour ago", "ts": formatTS(time.Now().Add(-time.Hour))})
	f.raw(object{"text": "an old reply", "thread_ts": recent})
	h := listening(t, f)
	f.Say(kittest.Said{Thread: ancient, Mention: true, Text: "revived"})
	h.Await("revived")
	typo := f.Say(kittest.Said{Text: "tpyo"})
	h.Await("tpyo")
	h.Stop()
	f.locked(func() {
		f.channels["D0NEW"] = object{"id": "D0NEW", "is_im": true, "user": "U0NEW"}
		f.channels["G0FEW"] = object{"id": "G0FEW", "is_mpim": true, "name": "mpdm-a--b-1"}
		f.limits["conversations.replies"] = time.Second
	})
	f.Edit(typo, "typo")
	f.Say(kittest.Said{Thread: ancient, Text: "in the ancient thread"})
	f.Say(kittest.Said{Thread: recent, Text: "in the recent thread"})
	f.raw(object{"channel": "D0NEW", "user": "U0NEW", "text": "a stranger"})
	f.raw(object{"channel": "G0FEW", "text": "a few of us"})
	h.Start()
	h.Await("a few of us")
	want := []string{"@ganglion revived", "tpyo", "typo", "in the ancient thread", "in the recent thread", "a stranger", "a few of us"}
	if got := texts(h); !slices.Equal(got, want) {
		t.Errorf("heard %q, want %q", got, want)
	}
	if kind := h.Call("channels/list", `{}`).Get(`channels.#(id=="G0FEW").metadata.channelType`).Str; kind != "group_dm" {
		t.Errorf("an mpim is a %q", kind)
	}
}

func TestAChannelThatFailsHoldsTheCursorAndNotTheOthers(t *testing.T) {
	f := newFake(t)
	h := listening(t, f)
	h.Stop()
	f.Say(kittest.Said{Text: "missed"})
	f.locked(func() { f.failures["conversations.history "+group] = "internal_error" })
	h.Start()
	h.Until("a warning", func() bool { return strings.Contains(h.Log(), "could not catch up") })
	f.raw(object{"channel": direct, "text": "much later", "ts": formatTS(time.Now().Add(10 * time.Minute))})
	f.Say(kittest.Said{Direct: true, Text: "and then"})
	h.Await("and then")
	h.Stop()
	f.locked(func() { clear(f.failures) })
	h.Start()
	h.Await("missed")
}

func TestWhatIsSaidBetweenTwoSocketsIsCaughtUpOn(t *testing.T) {
	f := newFake(t)
	h := listening(t, f)
	f.locked(func() {
		f.send(object{"type": "disconnect", "reason": "refresh_requested"})
		f.socket = nil
		f.add(object{"channel": group, "user": person, "text": "in the gap"})
	})
	h.Await("in the gap")
}

func TestAnEnvelopeIsAcknowledgedOnlyOnceTheHostHasItsMessage(t *testing.T) {
	f := newFake(t)
	h := listening(t, f)
	unacked := func() (n int) { f.locked(func() { n = len(f.unacked) }); return n }
	h.SetBusy(true)
	f.Say(kittest.Said{Text: "wait"})
	h.Until("a second try", func() bool { return h.SetBusy(true) >= 2 })
	if unacked() != 1 {
		t.Error("it was acknowledged early")
	}
	h.SetBusy(false)
	f.locked(func() { f.emit(object{"type": "an_event_of_the_future"}) })
	h.Until("the acknowledgements", func() bool { return unacked() == 0 })
}

func TestReferencesAreReadableAndOnlyRealChangesCome(t *testing.T) {
	f := newFake(t)
	h := listening(t, f)
	id := f.raw(object{"text": "<@U0BOT> ask <@U0PERSON> in <#C0GROUP|> <!here> <https://a.example/?x=1&amp;y|this> <http://b.example|b.example> &amp;lt;@U0BOT&gt;"})
	h.Await("@ganglion ask @A Tester in #general @here [this](https://a.example/?x=1&y) b.example &lt;@U0BOT>")
	f.change(id, object{"attachments": []object{{"text": "a preview"}}})
	f.raw(object{"subtype": "channel_topic", "text": "set the topic: <@U0BOT>"})
	f.change(id, object{"subtype": "tombstone", "user": "USLACKBOT", "text": "This message was deleted."})
	if gone := h.Await("[message deleted]"); gone.ID != id || len(h.All()) != 3 {
		t.Errorf("heard %q", texts(h))
	}
	if topic := h.Await("set the topic"); !tag.Any(topic.Tags, tag.System) || tag.Any(topic.Tags, tag.Mention) {
		t.Errorf("a notice has the tags %v", topic.Tags)
	}
}

func TestTheTokenGoesToNoOtherHost(t *testing.T) {
	other := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("another host was asked") }))
	t.Cleanup(other.Close)
	f := newFake(t)
	h := listening(t, f)
	f.raw(object{"channel": direct, "text": "look", "files": []object{{"name": "a.txt", "url_private": other.URL}}})
	h.Await("not fetched")
}

func TestEmojiFindTheirNames(t *testing.T) {
	f := newFake(t)
	h := listening(t, f)
	id := f.Say(kittest.Said{Text: "react"})
	for _, emoji := range []string{"🤔", "❤", "👍🏽", ":shipit:", "é"} {
		args := kittest.Object("channelId", group, "messageId", id, "emoji", emoji)
		if r := h.Call("tools/call", `{"name": "add_reaction", "arguments": `+args+`}`); r.Get("isError").Bool() != (emoji == "é") {
			t.Errorf("%s gave %s", emoji, r)
		}
	}
	if got := f.Reactions(id); !slices.Equal(got, []string{"thinking_face", "heart", "+1::skin-tone-4", "shipit"}) {
		t.Errorf("the reactions are %q", got)
	}
}

func TestAMissingScopeIsNamed(t *testing.T) {
	f := newFake(t)
	f.scopes = slices.DeleteFunc(f.scopes, func(s string) bool { return s == "im:history" })
	_, err := Definition.Connect(t.Context(), func(name string) string { return f.Env()[name] })
	if err == nil || !strings.Contains(err.Error(), "SLACK_BOT_TOKEN lacks the scope im:history") {
		t.Errorf("the error is %v", err)
	}
}

func TestMarkdownKeepsItsText(t *testing.T) {
	long := "| " + strings.Repeat("x", 40) + " | y |\n|-|-|" + strings.Repeat("\n|a|b|", 500)
	for markdown, want := range map[string]string{
		"3. a\n   - b\n4. c\n\nafter":      "3. a\n    • b\n4. c\n\nafter",
		`2 \* 3 &amp; [x](./y)`:            "2 * 3 & x (./y)",
		"| a | b |\n|-|-|\n| long | `c` |": "a    | b\nlong | c",
		"> quoted\n\n<!-- x\n-->":          "quoted\n<!-- x\n-->",
		"[a]: https://example.com":         "[a]: https://example.com",
		long:                               long,
	} {
		if _, got := richText(markdown); got != want {
			t.Errorf("%.80q became %.80q, want %.80q", markdown, got, want)
		}
	}
}

func TestAPostMayMentionOnePerson(t *testing.T) {
	f := newFake(t)
	listening(t, f).Publish("", group, "", fmt.Sprintf("<@%s>, not `<@%[1]s>`", person))
	if posts := f.Posts(); len(posts) != 1 || posts[0].Text != "(user U0PERSON), not <@U0PERSON>\n" {
		t.Errorf("the posts are %+v", posts)
	}
}

func TestAPostThatMayHaveGoneOutIsNotOfferedForAnotherTry(t *testing.T) {
	f := newFake(t)
	f.failures["chat.postMessage "+group] = "fatal_error"
	if r := listening(t, f).Publish("", group, "", "perhaps"); r.Delivered || !r.Partial {
		t.Errorf("the receipt is %+v", r)
	}
}

func TestARateLimitOnNamesDelaysNoMessageAndIsHonoured(t *testing.T) {
	f := newFake(t)
	f.limits["users.info"] = time.Minute
	h := listening(t, f)
	f.Say(kittest.Said{Text: "nameless"})
	if m := h.Await("nameless"); m.AuthorID != person || m.AuthorName == "A Tester" {
		t.Errorf("the author is %q, %q", m.AuthorID, m.AuthorName)
	}
}
