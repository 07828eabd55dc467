//go:build browser && unix

package browser

import (
	"fmt"
	"testing"
	"time"

	"github.com/ganglion-rt/ganglion/test/internal/harness"
)

func TestOneConversationAmongManyIsFoundByItsLabelAndTheLatestIsFirst(t *testing.T) {
	h := newHost(t)
	h.Start()
	var labels []string
	var messages []harness.Object
	for i := range 300 {
		labels = append(labels, fmt.Sprint("dm", i), fmt.Sprintf("Customer %03d", i))
		messages = append(messages, harness.Message(fmt.Sprint("dm", i), fmt.Sprint("m", i), fmt.Sprint("order ", i)))
	}
	label(t, h, labels...)
	harness.Must(t, h.Chat.Deliver(messages...))
	h.Chat.Reply("dm299", "order")
	h.Chat.Say("dm7", "again")
	p := signIn(t, h, "#/conversations")
	p.await("#directory li", "Customer 007")
	p.click("#directory", "Show more")
	p.until(`document.querySelectorAll("#directory li").length >= 300`)

	p.fill("#directory [name=text]", "CUSTOMER 042")
	p.until(`document.querySelectorAll("#directory li").length === 1`)
	p.click("#directory", "Customer 042")
	p.await("#transcript", "re: order 42")
	open(t, p.eval("location.href")).signIn().await("#transcript", "re: order 42")
	h.Do("forget", "chat/dm42")
	p.await("#chosen", "no such conversation")
}

func TestATranscriptStaysWhereItWasScrolledAndSaysThatThereIsMore(t *testing.T) {
	h := newHost(t)
	h.Start()
	grow := func(words string) {
		for turn := range 3 {
			chatter(t, h, "general", fmt.Sprint(words, turn), 40)
			h.Chat.Say("general", fmt.Sprint("@assistant ", words, turn))
			h.Chat.Reply("general", fmt.Sprint("@assistant ", words, turn))
		}
	}
	h.Chat.Say("general", "@assistant the very first")
	h.Chat.Reply("general", "first")
	grow("old")
	p := signIn(t, h, "#/conversations")
	p.click("#directory", "general")
	const atEnd = `(e => e.scrollHeight - e.scrollTop - e.clientHeight < 2)(document.querySelector("#transcript"))`
	p.await("#transcript", "@assistant old2")
	p.until(atEnd)

	p.eval(`document.querySelector("#transcript").scrollTo(0, 0)`)
	p.await("#chosen", "More below")
	p.eval(`(window.row = document.querySelector("#transcript li"))`)
	const top = `row.isConnected && Math.round(row.getBoundingClientRect().top)`
	was := p.eval("(" + top + ")")
	grow("new")
	p.await("#transcript", "@assistant new2")
	p.await("#chosen", " more below")
	p.expect(top, was)
	p.click("#transcript", "Show older")
	p.await("#transcript", "the very first")
	p.expect(top, was)

	p.click("#chosen", "more below")
	h.Chat.Say("general", "the last word")
	p.await("#transcript", "the last word")
	p.until(atEnd)
}

func TestAMessageThatNoTurnHasReadShowsAsUnreadWithTheTimeThatItCame(t *testing.T) {
	h := newHost(t)
	h.Start()
	h.Chat.Say("general", "@assistant hello")
	h.Chat.Reply("general", "hello")
	id := h.Chat.Say("general", "overheard words")
	came := h.JSON("explain", id).Get("0.admitted").Time()
	p := signIn(t, h, "#/conversations")
	p.click("#directory", "1 unread")
	p.await("#transcript .unread", "overheard words")
	p.await("#transcript .unread", came.Local().Format(time.TimeOnly))
	p.eval(`(window.row = document.querySelector("#transcript .unread"))`)

	p.awaitUpdate("transcript") // which takes more than a second
	h.Chat.Say("general", "@assistant and now?")
	p.await("#transcript", "re: overheard words")
	p.expect(`row.isConnected && row.className + row.querySelector("time").innerText`, "message"+came.Local().Format(time.TimeOnly))
}
