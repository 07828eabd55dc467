//go:build browser && unix

package browser

import (
	"fmt"
	"hash/crc32"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/ganglion-rt/ganglion/test/internal/harness"
)

// chatter delivers n messages on a channel, whose texts are the words and a number.
func chatter(t *testing.T, h *harness.Host, channel, words string, n int) {
	t.Helper()
	var messages []harness.Object
	for i := range n {
		text := fmt.Sprintf("%s %d.", words, i)
		messages = append(messages, harness.Message(channel, text, text))
	}
	harness.Must(t, h.Chat.Deliver(messages...))
}

func sayAs(t *testing.T, h *harness.Host, author, channel, text string) {
	t.Helper()
	m := harness.Message(channel, fmt.Sprint("m-", crc32.ChecksumIEEE([]byte(text))), text)
	m["author"] = harness.Object{"id": fmt.Sprintf("u%.2x", author), "name": author}
	harness.Must(t, h.Chat.Deliver(m))
}

// label gives channels their labels, as pairs of an id and a label.
func label(t *testing.T, h *harness.Host, pairs ...string) {
	t.Helper()
	var channels []harness.Object
	for i := 0; i < len(pairs); i += 2 {
		channels = append(channels, harness.Object{
			"id": pairs[i], "label": pairs[i+1], "type": "test", "direction": "bidirectional",
			"metadata": harness.Object{"is_im": strings.HasPrefix(pairs[i], "dm")},
		})
	}
	_, err := h.Chat.Call("channels/register", harness.Object{"channels": channels})
	harness.Must(t, err)
}

const feedRows = `document.querySelectorAll("#feed li").length`

func TestAPastMessageIsFoundByTextChannelAuthorAndOutcomeAndLeadsToItsStory(t *testing.T) {
	h := newHost(t)
	h.Start()
	label(t, h, "C1", "#ops", "C2", "#general", "dm1", "Bo")
	sayAs(t, h, "Priya", "C1", "Is the deploy 100% done?")
	sayAs(t, h, "Bo", "dm1", "Deploy it")
	chatter(t, h, "C2", "noise", 150)
	h.Chat.Reply("dm1", "Deploy it")
	p := signIn(t, h, "")
	p.await("#feed", "noise 149.")
	p.click("#feed", "Older messages")
	p.await("#feed", "100% done")

	for _, c := range [][3]string{
		{"text", "DEPLOY", "2"}, {"text", "%", "1"}, {"text", "d.*y", "0"}, {"channel", "#ops", "1"}, {"author", "pri", "1"},
	} {
		p.visit("#/messages")
		p.until(feedRows + " === 100")
		p.fill("[name="+c[0]+"]", c[1])
		p.until(feedRows + " === " + c[2])
		p.await("#feed", "Looked at every message back to")
	}
	p.click("#feed", "100% done")
	p.await("#story", "not addressed")
	p.await("#story", "chat/C1")
	shared := p.eval("location.href")
	p.do(chromedp.KeyEvent("\x1b"))
	p.until(`location.hash === "#/messages?author=pri"`)
	p.expect(`document.activeElement.innerText.includes("100% done")`, "true")

	p.fill("[name=author]", "")
	p.eval(`document.querySelector("[name=outcome]").focus()`)
	p.do(chromedp.KeyEvent("r"))
	p.until(feedRows + ` === 1 && document.querySelector("#feed li").innerText.includes("Deploy it")`)
	h.Do("forget", "chat/dm1")
	p.await("#feed", "No message matches")

	other := open(t, shared).signIn()
	other.await("#story", "100% done")
	other.expect(`document.querySelector("[name=author]").value`, "pri")
}

func TestASearchGoesOnStepByStepAndKeepsEachMatchOnceAsMoreCome(t *testing.T) {
	h := newHost(t)
	h.Start()
	chatter(t, h, "general", "first", 30)
	target, err := url.Parse(h.URL("console"))
	harness.Must(t, err)
	// This proxy has each step end early, as in a large store. It also gives the page a path of its own.
	proxy := httptest.NewServer(http.StripPrefix("/bot", &httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		r.SetURL(target)
		query := r.Out.URL.Query()
		query.Set("limit", "7")
		r.Out.Host, r.Out.URL.RawQuery = r.In.Host, query.Encode()
	}}))
	t.Cleanup(proxy.Close)
	p := open(t, proxy.URL+"/bot/").signIn()
	const texts = `[...document.querySelectorAll("#feed .words")].map(e => e.innerText).join("")`
	newestFirst := func(words string, from, to int) (s string) {
		for i := from; i >= to; i-- {
			s += fmt.Sprintf("%s %d.", words, i)
		}
		return s
	}
	p.until(fmt.Sprintf("%s === %q", texts, newestFirst("first", 29, 0)))
	chatter(t, h, "general", "then", 80)
	p.until(fmt.Sprintf("%s === %q", texts, newestFirst("then", 79, 0)+newestFirst("first", 29, 10)))
	p.click("#feed", "Older messages")
	p.until(fmt.Sprintf("%s === %q", texts, newestFirst("first", 9, 0)))
}

func TestUpdatesLeaveClicksSelectionAndFocusAlone(t *testing.T) {
	h := newHost(t)
	h.Start()
	chatter(t, h, "general", "early", 5)
	p := signIn(t, h, "#/messages")

	x, y := p.locate("#feed", "early 3.")
	p.do(chromedp.MouseEvent(chromedp.MouseMoved, x, y), chromedp.MouseEvent(chromedp.MousePressed, x, y, chromedp.ButtonLeft, chromedp.ClickCount(1)))
	chatter(t, h, "general", "during a click", 3)
	p.await("#feed", "3 new")
	p.do(chromedp.MouseEvent(chromedp.MouseReleased, x, y, chromedp.ButtonLeft, chromedp.ClickCount(1)))
	p.await("#story", "early 3.")
	p.click("#story", "Close")
	p.await("#feed", "during a click 2.") // once the pointer has rested

	var left, top float64
	_, err := fmt.Sscan(p.eval(`(r => r.x + " " + (r.y + r.height / 2))(`+find("#feed .words", "early 1.")+`.getBoundingClientRect())`), &left, &top)
	harness.Must(t, err)
	p.do(chromedp.MouseEvent(chromedp.MousePressed, left+1, top, chromedp.ButtonLeft, chromedp.ClickCount(1)),
		chromedp.MouseEvent(chromedp.MouseMoved, left+30, top, chromedp.ButtonLeft), chromedp.MouseEvent(chromedp.MouseMoved, left+200, top, chromedp.ButtonLeft),
		chromedp.MouseEvent(chromedp.MouseReleased, left+200, top, chromedp.ButtonLeft, chromedp.ClickCount(1)))
	chatter(t, h, "general", "a flood", 120)
	p.await("#feed", "100+ new")
	p.expect(`getSelection() + location.hash`, "early 1.#/messages")

	p.click("#feed", "100+ new")
	p.tabTo("a flood 117.")
	chatter(t, h, "general", "another flood", 120)
	p.await("#feed", "100+ new")
	p.expect(`document.activeElement.querySelector(".words").innerText`, "a flood 117.")
	p.do(chromedp.KeyEvent("\t"))
	p.expect(`document.activeElement.querySelector(".words").innerText`, "a flood 116.")
}

func TestEachTextHasItsOwnDirectionAndTurnsNothingAroundIt(t *testing.T) {
	const hebrew, turning = "שלום, מה נשמע?", "\u2069\u202eevil"
	h := newHost(t)
	h.Start()
	label(t, h, "dm1", "غرفة"+turning)
	sayAs(t, h, "דנה"+turning, "dm1", hebrew)
	h.Chat.Reply("dm1", hebrew)
	p := signIn(t, h, "")
	direction := func(selector, text string) string { return `getComputedStyle(` + find(selector, text) + `).direction` }
	p.await("#feed", hebrew)
	p.expect(direction("#feed .words", hebrew), "rtl")
	p.click("#feed", hebrew)
	p.await("#story", "re: ")
	p.expect(direction("#story .words", hebrew)+" + "+direction("#story .words", "re: "), "rtlltr")
	// The id stands after the label, and its letters in their order.
	p.expect(`(id => {
		const at = i => { const r = new Range(); r.setStart(id.firstChild, i); r.setEnd(id.firstChild, i + 1); return r.getBoundingClientRect().x }
		return id.previousElementSibling.getBoundingClientRect().right <= at(0) && at(0) < at(1)
	})(`+find("#story bdi", "chat/dm1")+`)`, "true")
	p.click("#story", "of assistant")
	p.await("#transcript", hebrew)
	p.expect(direction("#transcript .words", hebrew), "rtl")
	p.expect(`/[\u202e\u2069]/.test(document.body.innerText)`, "false")
}

func TestTextFromAChannelStaysTextAndSecretsStayOut(t *testing.T) {
	const markup, secret = `<img src=x onerror="faults.push('ran')"><b>bold</b>`, "sk-not-for-the-page"
	h := newHost(t)
	h.Set("models.main.api_key", secret)
	h.Chat.SetChannels("dm" + markup)
	h.Start()
	p := signIn(t, h, "")
	id := h.Chat.Say("dm"+markup, markup+" "+secret)
	p.await("#feed", markup+" [redacted]")
	p.enter("#explain-id", id)
	p.await("#story", "re: "+markup+" [redacted]")
	p.click("#story", "of assistant")
	p.await("#transcript", "re: "+markup+" [redacted]")
	if n := p.eval(`document.querySelectorAll("img, b").length`); n != "0" || strings.Contains(p.text("body"), secret) {
		t.Errorf("the page has %s elements of a channel's making, or a secret", n)
	}
	p.expect(`performance.getEntriesByType("resource").every(r => r.name.startsWith(location.origin + "/api/"))`, "true")
}
