package test

import (
	"io"
	"net/http"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/ganglion-rt/ganglion/test/internal/harness"
)

func TestTheSupportExampleRunsARefundThatIsApprovedAfterAKill(t *testing.T) {
	h := newHost(t)
	binary := filepath.Join(h.Dir, "support")
	if out, err := harness.Go(".", "build", "-ldflags=-w", "-o", binary, module+"runtime/examples/support").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	h.Model.Script(func(r harness.Request) harness.Answer {
		switch {
		case strings.Contains(r.Get("system").Raw, "Globex"):
			return harness.Answer{Text: "We sell lamps."}
		case strings.Contains(r.Raw, "The refund is on its way."):
			return harness.Answer{Text: "Refunded."}
		}
		return harness.Answer{Tool: "refund", Input: harness.Object{"number": "7"}}
	})
	var url string
	start := func() *harness.Process {
		cmd := exec.Command(binary)
		cmd.Dir, cmd.Env = h.Dir, append(h.Env, "LISTEN=127.0.0.1:0", "MODEL_URL="+h.Model.URL, "MODEL=scripted", "ANTHROPIC_API_KEY=none",
			"ACME_TOKEN=a", "GLOBEX_TOKEN=g", "OPERATOR_TOKEN=o")
		p := harness.Spawn(t, cmd)
		harness.Await(t, "the service to listen", func() bool {
			url = strings.TrimSpace(regexp.MustCompile(`http://\S+\n`).FindString(p.Stderr.String()))
			return url != ""
		})
		return p
	}
	call := func(method, path, token string) string {
		t.Helper()
		req, err := http.NewRequest(method, url+path, strings.NewReader("Refund order 7."))
		harness.Must(t, err)
		req.Header.Set("Authorization", "Bearer "+token)
		req.Header.Set("Idempotency-Key", "m1")
		resp, err := (&http.Client{Timeout: harness.Patience}).Do(req)
		harness.Must(t, err)
		defer resp.Body.Close()
		body, err := io.ReadAll(resp.Body)
		harness.Must(t, err)
		return resp.Status + "\n" + string(body)
	}
	// said adds up a stream's text.
	said := func(events string) (text string) {
		for _, piece := range regexp.MustCompile(`event: text\ndata: (.*)`).FindAllStringSubmatch(events, -1) {
			text += gjson.Parse(piece[1]).Str
		}
		return text
	}

	first := start()
	holds(t, call("POST", "/chat/acme/c1", "g"), "401")
	holds(t, call("POST", "/chat/acme/c1", "a"), "event: tool\ndata: \"refund\"", "event: done\ndata: \"awaiting\"")
	equal(t, said(call("POST", "/chat/globex/c1", "g")), "We sell lamps.")
	harness.Must(t, first.Kill())
	first.Wait()
	lacks(t, first.Stderr.String(), "refunded")

	second := start()
	_, waiting, _ := strings.Cut(call("GET", "/approvals", "o"), "\n")
	approval := "/approvals/" + gjson.Get(waiting, "0.id").Str
	holds(t, call("POST", approval, "a"), "401")
	holds(t, call("POST", approval, "o"), "200")
	events := call("POST", "/chat/acme/c1", "a")
	equal(t, said(events), "Refunded.")
	holds(t, events, "event: done\ndata: \"replied\"")
	holds(t, call("POST", approval, "o"), "409")
	harness.Must(t, second.Signal(syscall.SIGTERM))
	equal(t, second.Wait(), 0)
	equal(t, strings.Count(second.Stderr.String(), `refunded order "7" of customer "c1" of acme, for message "m1"`), 1)
}
