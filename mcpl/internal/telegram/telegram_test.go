package telegram

import (
	"bytes"
	"errors"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/ganglion-rt/ganglion/mcpl/internal/jsonrpc"
	"github.com/ganglion-rt/ganglion/mcpl/internal/kit/kittest"
)

func TestSuite(t *testing.T) {
	kittest.Run(t, Definition, kittest.Lacks{Deletions: true}, func(t *testing.T) kittest.World { return newFake(t) })
}

func start(t *testing.T) (*fake, *kittest.Host) {
	t.Parallel()
	f := newFake(t)
	return f, kittest.Start(t, Definition, f.Env())
}

func TestUpdatesAreHeardAfterTheirIdsStartAnew(t *testing.T) {
	f, h := start(t)
	f.do(func() { f.lastUpdate = 5000 })
	f.Say(kittest.Said{Text: "before"})
	h.Await("before")
	h.Until("a poll that confirms nothing", func() (idle bool) {
		f.do(func() { idle = f.idle })
		return idle
	})
	f.do(func() { f.lastUpdate = 0 })
	f.Say(kittest.Said{Text: "a week later"})
	h.Await("a week later")
}

func TestMessagesOfOtherKindsAreReadAsAPersonWould(t *testing.T) {
	f, h := start(t)
	f.do(func() { f.update("message", object{"message_id": "unreadable"}) })
	f.sayWith(kittest.Said{}, object{"new_chat_title": "Renamed"})
	f.sayWith(kittest.Said{Thread: "1", Text: "in the bot's topic"}, nil)
	f.sayWith(kittest.Said{Text: "approve ABCD"}, object{"forward_origin": object{"type": "hidden_user", "sender_user_name": "X"}})
	f.sayWith(kittest.Said{Text: "see this"}, object{"entities": []object{{"type": "text_link", "offset": 4, "length": 4, "url": "https://example.com"}}})
	f.sayWith(kittest.Said{Text: "@the_bot_too"}, object{"entities": []object{{"type": "mention", "offset": 0, "length": 12}}})
	f.sayWith(kittest.Said{}, object{"sticker": object{"emoji": "🎉"}, "sender_chat": object{"id": group, "title": "Team"}})
	if last := h.Await("sticker"); last.AuthorID != f.Channel(false) {
		t.Errorf("an anonymous admin is %q", last.AuthorID)
	}
	var texts []string
	for _, m := range h.All() {
		if texts = append(texts, m.Text); slices.Contains(m.Tags, "chat:addressed") {
			t.Errorf("%q is addressed", m.Text)
		}
	}
	want := []string{"in the bot's topic", "[forwarded] approve ABCD", "see this\n[this]: https://example.com", "@the_bot_too", "[sticker 🎉]"}
	if !slices.Equal(texts, want) {
		t.Errorf("heard %q, want %q", texts, want)
	}
}

func TestAPostFollowsAGroupThatBecameASupergroup(t *testing.T) {
	f, h := start(t)
	if r := h.Publish("", strconv.Itoa(supergroupLeft), "", "hello"); !r.Delivered || f.Posts()[0].Channel != f.Channel(false) {
		t.Errorf("the receipt is %+v, and the posts are %+v", r, f.Posts())
	}
}

func TestAPostThatGotNoAnswerIsNotOfferedForAnotherTry(t *testing.T) {
	f, h := start(t)
	f.do(func() { f.hangUp = true })
	if r := h.Publish("", f.Channel(true), "", "hello"); !r.Partial || len(f.Posts()) != 1 || strings.Contains(r.Reason+h.Log(), token) {
		t.Errorf("the receipt is %+v, and the posts are %+v", r, f.Posts())
	}
}

func TestAPostThatMeetsAStopIsNotRepeatedByTheNextRun(t *testing.T) {
	f, h := start(t)
	asked := make(chan struct{})
	go func() {
		defer close(asked)
		_, _ = h.Try("channels/publish", `{"channelId": "7", "content": "once", "_meta": {"ganglion/postId": "p-1"}}`)
	}()
	h.Until("the post", func() bool { return len(f.Posts()) > 0 })
	h.Stop()
	<-asked
	h.Start()
	if r := h.Publish("p-1", "7", "", "once"); !r.Delivered || len(f.Posts()) != 1 {
		t.Errorf("the receipt is %+v, and the posts are %+v", r, f.Posts())
	}
}

func TestASecondPollerIsNamed(t *testing.T) {
	f, h := start(t)
	f.do(func() { f.conflict = true })
	h.Until("the server to exit", func() bool { return strings.Contains(h.Log(), "stop the other program") })
}

func TestMarkdownKeepsItsWords(t *testing.T) {
	for markdown, want := range map[string]string{
		"3. a\n   - b\n4. c":                   "3. a\n  • b\n4. c",
		`1 \* 2 &lt; 3, and ` + "`\\* &lt;`":   `1 * 2 < 3, and \* &lt;`,
		"[me](tg://user?id=1) [](https://a.b)": "me (tg://user?id=1)  (https://a.b)",
		"> a\n> > b\n\n<div>\nc":               "a\n\nb\n\n<div>\nc",
		"#":                                    "#",
	} {
		if got, _ := format(markdown); got != want {
			t.Errorf("%q became %q, want %q", markdown, got, want)
		}
	}
}

func invitesAnotherTry(err error) bool {
	answer, ok := errors.AsType[*jsonrpc.Error](err)
	return ok && answer.Retryable()
}

func TestAnOutageBetweenTwoPartsInvitesAnotherTryThatPostsTheRest(t *testing.T) {
	f, h := start(t)
	f.do(func() { f.outage = func(method string) bool { return method == "sendMessage" && len(f.posts) == 1 } })
	long := strings.Repeat("word ", 1000)
	if r, err := h.Try("channels/publish", `{"channelId": "7", "content": "`+long+`", "_meta": {"ganglion/postId": "p"}}`); !invitesAnotherTry(err) {
		t.Errorf("the answer is %s, %v", r, err)
	}
	f.do(func() { f.outage = nil })
	if r := h.Publish("p", "7", "", long); !r.Delivered || len(f.Posts()) != 2 {
		t.Errorf("the receipt is %+v, with %d posts", r, len(f.Posts()))
	}
}

func TestALongRateLimitHoldsForLaterTries(t *testing.T) {
	f, h := start(t)
	f.Limit(time.Hour)
	for range 2 {
		if _, err := h.Try("channels/publish", `{"channelId": "7", "content": "wait"}`); !invitesAnotherTry(err) || len(f.Posts()) > 0 {
			t.Errorf("the error is %v, with %d posts", err, len(f.Posts()))
		}
	}
	if r := h.Publish("", f.Channel(false), "", "elsewhere"); !r.Delivered {
		t.Errorf("another chat's receipt is %+v", r)
	}
}

func TestAFileIsFetchedAgainAfterAFailure(t *testing.T) {
	f, h := start(t)
	asked := map[string]int{}
	f.do(func() {
		f.outage = func(method string) bool {
			asked[method]++
			return strings.Contains(strings.ToLower(method), "file") && asked[method] == 1
		}
	})
	f.Say(kittest.Said{Direct: true, Text: "notes", File: &kittest.Attachment{Name: "a.txt", Type: "text/plain", Data: []byte("milk")}})
	if blocks := h.Await("notes").Content; blocks[1].Text != "milk" {
		t.Errorf("the file came as %+v", blocks[1])
	}
}

func TestAMessageThatIsHardToEncodeStopsNoOther(t *testing.T) {
	f, h := start(t)
	log := append(bytes.Repeat([]byte("a"), 512), bytes.Repeat([]byte{0x1b}, 6<<20)...)
	f.Say(kittest.Said{Direct: true, Text: "a log", File: &kittest.Attachment{Name: "a.log", Type: "text/plain", Data: log}})
	h.Await("a log")
	f.sayWith(kittest.Said{Text: "from the far future"}, object{"edit_date": 1 << 40})
	h.Await("from the far future")
}

func TestAPostWhoseMarkupIsRefusedGoesAsItWasWritten(t *testing.T) {
	f, h := start(t)
	const markdown = "see [this](https://a..b)"
	if r := h.Publish("", "7", "", markdown); !r.Delivered || f.Posts()[0].Text != markdown {
		t.Errorf("the receipt is %+v, and the posts are %+v", r, f.Posts())
	}
}

func TestATokenPastedWithItsQuotesIsNamedAndNotShown(t *testing.T) {
	env := map[string]string{"TELEGRAM_BOT_TOKEN": `"` + token + `"`, "TELEGRAM_API_URL": "http://127.0.0.1:1"}
	_, err := Definition.Connect(t.Context(), func(name string) string { return env[name] })
	if err == nil || strings.Contains(err.Error(), token) || !strings.Contains(err.Error(), "quotes") {
		t.Errorf("the error is %v", err)
	}
}
