//go:build browser && unix

package browser

import (
	"errors"
	"net/http"
	"net/url"
	"strings"
	"syscall"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/tidwall/gjson"

	"github.com/ganglion-rt/ganglion/test/internal/harness"
)

// keepAddress has a running host's console listen at the same address after a restart.
func keepAddress(t *testing.T, h *harness.Host) {
	address, err := url.Parse(h.URL("console"))
	harness.Must(t, err)
	h.Set("console.listen", address.Host)
}

func TestThePageSaysThatItHasLostAFrozenOrStoppedHostAndSinceWhen(t *testing.T) {
	h := newHost(t)
	h.Start()
	h.Chat.Say("general", "before the freeze")
	p := signIn(t, h, "")
	p.await("#feed", "before the freeze")

	harness.Must(t, h.Process.Signal(syscall.SIGSTOP))
	t.Cleanup(func() { _ = h.Process.Signal(syscall.SIGCONT) })
	p.await("#alerts", "lost the host")
	p.expect(`/is from \d\d:\d\d:\d\d/.test(document.querySelector("#alerts").innerText)`, "true")
	p.await("#state", "no answer")
	p.await("#feed", "before the freeze")
	p.screenshot("lost")
	harness.Must(t, h.Process.Signal(syscall.SIGCONT))
	p.await("#state", "running")
	p.awaitGone("#alerts", "lost")

	h.Stop()
	p.await("#alerts", "lost the host")
}

func TestARestartLeavesNoGapInTheMessages(t *testing.T) {
	h := newHost(t)
	h.Start()
	keepAddress(t, h)
	p := signIn(t, h, "")
	chatter(t, h, "general", "before", 10)
	p.await("#feed", "before 9.")
	chatter(t, h, "general", "unseen", 10)
	h.Kill()
	p.await("#alerts", "lost the host")
	h.Start()
	chatter(t, h, "general", "after", 10)
	p.until(feedRows + " === 30")
	p.await("#feed", "unseen 0.")
}

func TestAFailingModelShowsWithItsCauseAndTheTurnsThatWaitForIt(t *testing.T) {
	h := newHost(t)
	h.Model.Script(func(harness.Request) harness.Answer {
		return harness.Answer{Status: http.StatusUnauthorized, Text: "this key was revoked"}
	})
	h.Start()
	p := signIn(t, h, "")
	p.await("#models", "ok")
	h.Chat.Say("dm1", "hello")
	p.await("#models", "unavailable")
	p.await("#models", "this key was revoked")
	p.await("#models", "1 turn waiting:\ndm1")
	p.click("#alerts", "The model main is unavailable")
	p.await("#turns", "waits for the model's provider")
	p.screenshot("failing")

	h.Model.Script(harness.Acknowledge)
	p.click("#models", "Retry all")
	p.await("#turns", "No turn is under way")
	p.awaitGone("#alerts", "unavailable")
}

func TestThePageHoldsNoDataWithoutACheckedTokenAndSignsOut(t *testing.T) {
	h := newHost(t)
	h.Start()
	keepAddress(t, h)
	h.Chat.Say("general", "private words")
	p := open(t, h.URL("console"))
	empty := func() {
		t.Helper()
		p.await("#login", "Open the console")
		p.expect(`document.body.textContent.includes("private words") || sessionStorage.length + localStorage.length`, "0")
	}
	p.enter("#token", "a-wrong-token")
	p.await("#notice", "does not take this token")
	empty()
	p.signIn().await("#feed", "private words")
	p.do(chromedp.Reload())
	p.await("#feed", "private words")
	p.click("header", "Sign out")
	empty()

	h.Stop()
	p.enter("#token", "a-wrong-token")
	p.await("#notice", "cannot be checked")
	empty()

	h.Start()
	p.signIn().await("#feed", "private words")
	h.Set("console.token", "another-long-token")
	h.Save()
	h.Do("reload")
	empty()
}

// refusePosts has the server refuse what is posted on a channel.
func refusePosts(h *harness.Host, channel string) {
	h.Chat.Handle("channels/publish", func(p gjson.Result) (harness.Object, error) {
		if p.Get("channelId").Str == channel {
			return nil, errors.New("the bot may not post here")
		}
		return harness.Object{"delivered": true}, nil
	})
}

func TestAnOpenStoryAndTheFeedbackFollowARetry(t *testing.T) {
	h := newHost(t)
	refusePosts(h, "dm1")
	h.Start()
	h.Chat.Say("dm1", "hello")
	p := signIn(t, h, "")
	p.click("#parked", "the bot may not post here")
	p.click("#story", "Retry all")
	p.await("#story .feedback", "Retried 1 item. Parked now: 1.")
	p.await("#story .pill", "parked")
	p.screenshot("story")

	refusePosts(h, "none")
	p.click("#story", "Retry all")
	p.await("#story .pill", "replied")
	p.await("#story .feedback", "Parked now: nothing.")
	if story := p.text("#story"); strings.Contains(story, "Retry all") {
		t.Errorf("the story still offers a retry:\n%s", story)
	}
	p.click("#story", "Close")
	p.await("#parked", "Nothing is parked")
}
