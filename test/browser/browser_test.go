//go:build browser

// Package browser tests the console in headless Chromium. "make test-browser" runs it.
package browser

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/ganglion-rt/ganglion/test/internal/harness"
)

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

// click presses the first button or summary in an element that shows text.
func (p page) click(selector, text string) {
	p.t.Helper()
	p.await(selector, text)
	p.eval(fmt.Sprintf(`[...document.querySelectorAll(%q)].find(e => e.innerText.includes(%q)).click()`,
		selector+" :is(button, summary)", text))
}

func (p page) enter(selector, text string) {
	p.t.Helper()
	p.do(chromedp.SendKeys(chromedp.CSS(selector), text+"\r"))
}

func (p page) screenshot(path string) {
	p.t.Helper()
	image, err := chromedp.Run(p.ctx, chromedp.CaptureScreenshot())
	harness.Must(p.t, cmp.Or(err, os.WriteFile(path, image, 0o644)))
}
