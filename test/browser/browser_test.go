//go:build browser && unix

// Package browser tests the console in headless Chromium. "make test-browser" runs it.
package browser

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/ganglion-rt/ganglion/test/internal/harness"
)

var screenshots = flag.String("screenshots", "", "save pictures of the console in this folder")

const token = "the-console's-töken"

func newHost(t *testing.T) *harness.Host {
	t.Parallel()
	h := harness.New(t)
	h.Set("console", harness.Object{"listen": ":0", "token": token})
	return h
}

// signIn opens an address of a running host's console.
func signIn(t *testing.T, h *harness.Host, address string) page {
	t.Helper()
	return open(t, h.URL("console")+address).signIn()
}

func (p page) signIn() page {
	p.t.Helper()
	p.enter("#token", token)
	p.await("#state", "running")
	return p
}

// A page is one tab, on a host's console.
type page struct {
	t   *testing.T
	ctx context.Context
}

// open starts the Chromium that CHROMIUM names, or else the one on PATH. An exception on the page fails the test.
func open(t *testing.T, url string) page {
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.DisableGPU, chromedp.Flag("disable-quic", true),
		chromedp.Flag("disable-component-update", true), chromedp.WSURLReadTimeout(harness.Patience))
	if path := os.Getenv("CHROMIUM"); path != "" {
		options = append(options, chromedp.ExecPath(path))
	}
	ctx, cancel := context.WithTimeout(context.Background(), 5*harness.Patience)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewExecAllocator(ctx, options...)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewContext(ctx)
	t.Cleanup(cancel)
	p := page{t, ctx}
	p.do(chromedp.EmulateViewport(1360, 860), chromedp.Navigate(url))
	p.eval(`window.faults = []; for (const kind of ["error", "unhandledrejection", "securitypolicyviolation"])
		addEventListener(kind, e => faults.push(kind + ": " + (e.message ?? e.reason ?? e.violatedDirective)))`)
	t.Cleanup(func() {
		if faults := p.eval(`(window.faults ?? []).join("\n")`); faults != "" {
			t.Errorf("the page reported:\n%s", faults)
		}
		if t.Failed() {
			t.Logf("the page says:\n%s", p.text("body"))
		}
	})
	return p
}

func (p page) do(steps ...chromedp.Action[chromedp.Void]) {
	p.t.Helper()
	harness.Must(p.t, chromedp.Do(p.ctx, steps...))
}

func (p page) eval(script string) string {
	p.t.Helper()
	value, err := chromedp.Run(p.ctx, chromedp.Evaluate[any](script+" ?? ''"))
	harness.Must(p.t, err)
	return fmt.Sprint(value)
}

// text returns what a person can see in an element.
func (p page) text(selector string) string {
	p.t.Helper()
	return p.eval(fmt.Sprintf(`[...document.querySelectorAll(%q)].find(e => e.checkVisibility())?.innerText`, selector))
}

func (p page) await(selector, text string) {
	p.t.Helper()
	harness.Await(p.t, fmt.Sprintf("%s to show %q", selector, text), func() bool { return strings.Contains(p.text(selector), text) })
}

func (p page) awaitGone(selector, text string) {
	p.t.Helper()
	harness.Await(p.t, fmt.Sprintf("%s not to show %q", selector, text), func() bool { return !strings.Contains(p.text(selector), text) })
}

// until waits for an expression to be true.
func (p page) until(script string) {
	p.t.Helper()
	harness.Await(p.t, script, func() bool { return p.eval("("+script+")") == "true" })
}

func (p page) expect(script, want string) {
	p.t.Helper()
	if got := p.eval("(" + script + ")"); got != want {
		p.t.Errorf("%s is %q, and not %q", script, got, want)
	}
}

// find is an expression for the first visible element that matches a selector and holds text.
func find(selector, text string) string {
	return fmt.Sprintf(`[...document.querySelectorAll(%q)].find(e => e.checkVisibility() && e.innerText.includes(%q))`, selector, text)
}

// locate scrolls to the first button, link or summary in an element that shows text, and returns its middle.
func (p page) locate(selector, text string) (x, y float64) {
	p.t.Helper()
	harness.Await(p.t, fmt.Sprintf("%q in %s to be within reach", text, selector), func() bool {
		n, _ := fmt.Sscan(p.eval(`(e => {
			if (!e) return
			e.scrollIntoView({block: "nearest"})
			const r = e.getBoundingClientRect(), x = r.x + r.width / 2, y = r.y + r.height / 2
			if (e.contains(document.elementFromPoint(x, y))) return x + " " + y
		})(`+find(selector+" :is(button, a, summary)", text)+`)`), &x, &y)
		return n == 2
	})
	return x, y
}

// click first moves the mouse to its target, as a person does.
func (p page) click(selector, text string) {
	p.t.Helper()
	x, y := p.locate(selector, text)
	p.do(chromedp.MouseEvent(chromedp.MouseMoved, x, y), chromedp.MouseClickXY(p.locate(selector, text)))
}

func (p page) tap(selector, text string) {
	p.t.Helper()
	p.do(chromedp.TapXY(p.locate(selector, text)))
}

// fill types over what a field holds.
func (p page) fill(selector, text string) {
	p.t.Helper()
	p.until(fmt.Sprintf(`document.querySelector(%q) !== null`, selector))
	p.eval(fmt.Sprintf(`(e => { e.focus(); e.select() })(document.querySelector(%q))`, selector))
	p.do(chromedp.KeyEvent("\b" + text))
}

// tabTo presses Tab until the focus is on text.
func (p page) tabTo(text string) {
	p.t.Helper()
	for range 60 {
		if p.do(chromedp.KeyEvent("\t")); strings.Contains(p.eval(`document.activeElement.closest("a, button, summary")?.innerText`), text) {
			return
		}
	}
	p.t.Fatalf("Tab does not reach %q", text)
}

func (p page) visit(address string) { p.eval(fmt.Sprintf(`(location.hash = %q)`, address)) }

// awaitUpdate waits until the page has asked for a route twice more, and so has drawn an answer that is newer than this call.
func (p page) awaitUpdate(route string) {
	p.t.Helper()
	p.eval(`performance.clearResourceTimings(), (window.since = performance.now())`)
	p.until(fmt.Sprintf(`performance.getEntriesByType("resource").filter(r => r.startTime > since && r.name.includes(%q)).length >= 2`, "api/"+route))
}

func (p page) enter(selector, text string) {
	p.t.Helper()
	p.fill(selector, text+"\r")
}

// screenshot saves a picture, if -screenshots asks for them.
func (p page) screenshot(name string) {
	p.t.Helper()
	if *screenshots != "" {
		image, err := chromedp.Run(p.ctx, chromedp.CaptureScreenshot())
		harness.Must(p.t, cmp.Or(err, os.WriteFile(filepath.Join(*screenshots, name+".png"), image, 0o644)))
	}
}
