//go:build browser

package browser

import (
	"errors"
	"flag"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/ganglion-rt/ganglion/test/internal/harness"
)

var screenshot = flag.String("screenshot", "", "save a picture of the console to this file")

const token = "the-console's-töken"

func start(t *testing.T, h *harness.Host) page {
	h.Set("console", harness.Object{"listen": ":0", "token": token})
	h.Start()
	return open(t, h.URL("console"))
}

func (p page) logIn() page {
	p.t.Helper()
	p.enter("#token", token)
	p.await("#live", "live")
	return p
}

func TestThePageShowsNothingWithoutItsTokenAndLetsGoOfAReplacedOne(t *testing.T) {
	h := harness.New(t)
	p := start(t, h)
	p.enter("#token", "a-wrong-token")
	p.await("#notice", "does not take this token")
	if text := p.text("main"); text != "" {
		t.Errorf("without a token it shows %q", text)
	}
	p.logIn().await("#servers", "chat")

	h.Set("console.token", "another-long-token")
	h.Save()
	h.Do("reload")
	p.await("#login", "Open the console")
}

func TestAnOperatorSeesDecisionsTranscriptsAndServersAndRetriesWhatIsParked(t *testing.T) {
	h := harness.New(t)
	h.Chat.SetChannels("dm-204", "incidents", "general", "releases")
	h.Chat.Tool("deploys", func(gjson.Result) string { return "api 4.18.2, rolled out at 09:12" })
	h.Chat.Handle("channels/publish", func(p gjson.Result) (harness.Object, error) {
		if p.Get("channelId").Str == "releases" {
			return nil, errors.New("the bot may not post here")
		}
		return harness.Object{"delivered": true}, nil
	})
	h.Set("servers.tickets", harness.Object{
		"command": "sh", "args": []string{"-c", "echo 401: the API token has expired >&2; exit 1"}, "reconnect_min": "1m",
	})
	h.Model.Script(func(r harness.Request) harness.Answer {
		switch heard := strings.Join(r.Heard(), ""); {
		case r.Results() != nil:
			return harness.Answer{Text: "Yes: api 4.18.2 went out at 09:12, three minutes before the first alert."}
		case strings.Contains(heard, "deployed"):
			return harness.Answer{Tool: "chat--deploys", Input: harness.Object{"service": "api"}}
		}
		return harness.Answer{Text: "Here are this week's changes."}
	})
	p := start(t, h).logIn()

	h.Chat.Say("dm-204", "What changed this week?")
	h.Chat.Reply("dm-204", "changes")
	h.Chat.Say("general", "Lunch, anyone?")
	parked := h.Chat.Say("releases", "@assistant post the changelog")
	p.await("#parked", "the bot may not post here")
	h.Chat.Say("incidents", "@assistant checkout is slow. Was anything deployed?")
	h.Chat.Reply("incidents", "09:12")
	h.Chat.Say("incidents", "Rolling it back now.")

	reason := h.JSON("explain", parked).Get("0.decisions.0.reason").Str
	p.await("#feed", reason)
	p.await("#feed", "unrouted")
	p.await("#feed", "kept as context")
	p.click("#conversations", "chat/incidents")
	p.await("#transcript", "three minutes before")
	p.await("#transcript", `chat--deploys {"service":"api"}`)
	p.await("#servers", "retrying")
	if *screenshot != "" {
		p.screenshot(*screenshot)
	}
	p.click("#servers", "tickets")
	p.await("#servers pre", "the API token has expired")

	p.enter("#explain-id", parked)
	p.await("#story", reason)
	p.await("#story", "the bot may not post here")
	p.click("#story", "Close")

	h.Chat.Handle("channels/publish", harness.Always(harness.Object{"delivered": true}))
	p.click("#side", "Retry all")
	harness.Await(t, "the retry", func() bool { return h.JSON("explain", parked).Get("0.outcome").Str == "replied" })
	harness.Await(t, "the list to empty", func() bool { return p.text("#parked") == "" })

	h.Stop()
	p.await("#notice", "does not answer")
}

func TestTextFromAChannelStaysTextAndSecretsStayOut(t *testing.T) {
	const markup, secret = `<img src=x onerror="faults.push('ran')"><b>bold</b>`, "sk-not-for-the-page"
	h := harness.New(t)
	h.Set("models.main.api_key", secret)
	h.Chat.SetChannels("dm" + markup)
	p := start(t, h).logIn()
	h.Chat.Say("dm"+markup, markup+" "+secret)
	p.await("#transcript", "re: "+markup+" [redacted]")
	p.click("#feed", markup)
	p.await("#story", markup+" [redacted]")
	if n := p.eval(`document.querySelectorAll("img, b").length`); n != "0" || strings.Contains(p.text("body"), secret) {
		t.Errorf("the page has %s elements of a channel's making, or a secret", n)
	}
}
