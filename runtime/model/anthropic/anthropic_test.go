package anthropic_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ganglion-rt/ganglion/mcpl/content"
	"github.com/ganglion-rt/ganglion/runtime/model"
	"github.com/ganglion-rt/ganglion/runtime/model/anthropic"
	pt "github.com/ganglion-rt/ganglion/runtime/model/internal/providertest"
)

func event(kind, members string) string {
	return fmt.Sprintf("event: %s\ndata: {\"type\":%q%s}", kind, kind, members)
}

// answer streams blocks, each given as its start and then its deltas.
func answer(stop string, blocks ...[]string) []string {
	events := []string{event("message_start", `,"message":{"role":"assistant","content":[],
data: "usage":{"input_tokens":10,"output_tokens":1,"cache_read_input_tokens":300,"cache_creation_input_tokens":20}}`)}
	for i, b := range blocks {
		events = append(events, event("content_block_start", fmt.Sprintf(`,"index":%d,"content_block":%s`, i, b[0])))
		for _, delta := range b[1:] {
			events = append(events, event("content_block_delta", fmt.Sprintf(`,"index":%d,"delta":%s`, i, delta)))
		}
		events = append(events, event("content_block_stop", fmt.Sprintf(`,"index":%d`, i)))
	}
	delta := event("message_delta", fmt.Sprintf(`,"delta":{"stop_reason":%q},"usage":{"output_tokens":5}`, stop))
	return append(events, event("ping", ""), delta, event("message_stop", ""))
}

func block(start, deltaType, member string, pieces ...string) []string {
	b := []string{start}
	for _, piece := range pieces {
		b = append(b, fmt.Sprintf(`{"type":%q,%q:%q}`, deltaType, member, piece))
	}
	return b
}

func text(pieces ...string) []string {
	return block(`{"type":"text","text":""}`, "text_delta", "text", pieces...)
}

func toolUse(id string, pieces ...string) []string {
	return block(`{"type":"tool_use","name":"look","input":{},"id":"`+id+`"}`, "input_json_delta", "partial_json", pieces...)
}

var hello = answer("end_turn", text("hel", "lo"))

func generate(t *testing.T, e *pt.Endpoint, req model.Request, opts ...anthropic.Option) model.Response {
	t.Helper()
	got, err := anthropic.New(pt.Key, "m", append(opts, anthropic.WithBaseURL(e.URL))...).Generate(t.Context(), req)
	if err != nil {
		t.Fatal(err)
	}
	return got
}

func TestItDoesWhatEveryProviderMust(t *testing.T) {
	pt.Suite{Hello: hello, Format: `"output_config":{"format":{"type":"json_schema"`, PDF: `"type":"document"`, New: func(url string, timeout time.Duration) model.Model {
		return anthropic.New(pt.Key, "m", anthropic.WithBaseURL(url), anthropic.WithTimeout(timeout))
	}}.Run(t)
}

func TestTextCallsAndUsageAreStreamed(t *testing.T) {
	t.Setenv("ANTHROPIC_AUTH_TOKEN", "from-the-environment")
	e := pt.Serve(t, pt.Stream(answer("tool_use", text("Let ", "me"), text("see"), toolUse("a", `{"q":`, `1}`), toolUse("b"))...))
	var pieces []string
	req := pt.Ask(content.Text("hi"))
	req.OnText = func(s string) { pieces = append(pieces, s) }
	got := generate(t, e, req)

	if len(pieces) != 3 || strings.Join(pieces, "") != got.Message.Text() || got.Message.Native != nil {
		t.Errorf("streamed %q for %+v", pieces, got.Message)
	}
	calls, _ := json.Marshal(got.Message.Calls)
	if want := `[{"id":"a","name":"look","input":{"q":1}},{"id":"b","name":"look","input":{}}]`; string(calls) != want {
		t.Errorf("calls = %s", calls)
	}
	if want := (model.Usage{Input: 10, Output: 5, CacheRead: 300, CacheWrite: 20}); got.Usage != want || got.Stop != model.StopTools {
		t.Errorf("usage %+v, stop %s", got.Usage, got.Stop)
	}
	sent := e.Requests()[0]
	if sent.Path != "/v1/messages" || sent.Header.Get("X-Api-Key") != pt.Key || sent.Header.Get("Authorization") != "" ||
		sent.Header.Get("Anthropic-Version") == "" {
		t.Errorf("sent %s with %v", sent.Path, sent.Header)
	}
}

func TestACallCutByTheTokenLimitIsNotTakenForOneWithNoArguments(t *testing.T) {
	for _, pieces := range [][]string{{`{"path":"/ho`}, nil} {
		got := generate(t, pt.Serve(t, pt.Stream(answer("max_tokens", toolUse("a", pieces...))...)), pt.Ask(content.Text("hi")))
		if input := got.Message.Calls[0].Input; got.Stop != model.StopMaxTokens || input[0] != '"' {
			t.Errorf("stop %s, input %s", got.Stop, input)
		}
	}
}

func TestThinkingGoesBackIntactUnlessItIsRefused(t *testing.T) {
	thinking := append(block(`{"type":"thinking","thinking":"","signature":""}`, "thinking_delta", "thinking", "hm", "m "),
		`{"type":"signature_delta","signature":"SIG"}`)
	first := answer("tool_use", thinking, text("ok"), []string{`{"type":"redacted_thinking","data":"OPAQUE"}`}, toolUse("a"))
	e := pt.Serve(t, pt.Stream(first...), pt.Status(400, "Invalid `signature` in `thinking` block"), pt.Stream(hello...))
	req := pt.Ask(content.Text("hi"))
	stored, _ := json.Marshal(generate(t, e, req, anthropic.WithThinkingTokens(1024)).Message)
	var restored model.Message
	if err := json.Unmarshal(stored, &restored); err != nil {
		t.Fatal(err)
	}
	req.Messages = append(req.Messages, restored, model.Message{Role: model.User, Results: []model.ToolResult{{CallID: "a"}}})
	generate(t, e, req, anthropic.WithEffort("high"))

	sent := e.Requests()
	pt.Holds(t, sent[0].Body, `"thinking":{"budget_tokens":1024,"type":"enabled"}`)
	pt.Holds(t, sent[1].Body, `"thinking":{"type":"adaptive"}`, `"effort":"high"`,
		`[{"signature":"SIG","thinking":"hmm ","type":"thinking"},{"text":"ok","type":"text"},`+
			`{"data":"OPAQUE","type":"redacted_thinking"},{"id":"a","input":{},"name":"look","type":"tool_use"}]`)
	if strings.Contains(sent[2].Body, "SIG") || !strings.Contains(sent[2].Body, `"id":"a"`) {
		t.Errorf("after the refusal: %s", sent[2].Body)
	}
}

func TestEachRequestExtendsThePrefixThatTheLastOneCached(t *testing.T) {
	e := pt.Serve(t, pt.Stream(hello...))
	req := pt.Ask(content.Text("first"))
	req.System, req.Tools = "Be brief.", []content.Tool{{Name: "a"}, {Name: "b", InputSchema: []byte(`{"type":"object","x":1}`)}}
	for range 4 {
		said := generate(t, e, req).Message
		req.Messages = append(req.Messages, said, model.Message{Role: model.User, Content: []content.Block{content.Text("more")}})
	}
	const mark = `"cache_control":{"type":"ephemeral"},`
	var before struct{ System, Tools, Messages []json.RawMessage }
	for i, sent := range e.Requests() {
		pt.Holds(t, sent.Body, `"input_schema":{"type":"object","x":1}`)
		if got, want := strings.Count(sent.Body, "cache_control"), min(3+i, 4); got != want {
			t.Errorf("request %d has %d cache marks, want %d", i, got, want)
		}
		var now struct{ System, Tools, Messages []json.RawMessage }
		if err := json.Unmarshal([]byte(strings.ReplaceAll(sent.Body, mark, "")), &now); err != nil {
			t.Fatal(err)
		}
		prefix, whole := slices.Concat(before.Tools, before.System, before.Messages), slices.Concat(now.Tools, now.System, now.Messages)
		if fmt.Sprintf("%s", prefix) != fmt.Sprintf("%s", whole[:len(prefix)]) {
			t.Errorf("request %d changed the prefix:\n%s\n%s", i, prefix, whole)
		}
		before = now
	}
}

func TestAnErrorInsideAStreamFailsTheAttempt(t *testing.T) {
	overloaded := event("error", `,"error":{"type":"overloaded_error","message":"Overloaded"}`)
	e := pt.Serve(t, pt.Stream(append(slices.Clone(hello[:3]), overloaded)...))
	_, err := anthropic.New("", "m", anthropic.WithBaseURL(e.URL)).Generate(t.Context(), pt.Ask(content.Text("hi")))
	if failure, ok := errors.AsType[*model.Error](err); !ok || failure.Kind != model.Transient || !strings.Contains(err.Error(), "Overloaded") {
		t.Errorf("got %v", err)
	}
}

func TestABrokenStreamKeepsItsUsage(t *testing.T) {
	for name, end := range map[string]string{
		"closed":       ": nothing",
		"an error":     event("error", `,"error":{"type":"overloaded_error"}`),
		"malformed":    "event: content_block_delta\ndata: {",
		"out of order": event("content_block_delta", `,"index":7,"delta":{"type":"text_delta","text":"x"}`),
	} {
		e := pt.Serve(t, pt.Stream(hello[0], end))
		got, err := anthropic.New(pt.Key, "m", anthropic.WithBaseURL(e.URL)).Generate(t.Context(), pt.Ask(content.Text("hi")))
		if err == nil || got.Usage != (model.Usage{Input: 10, Output: 1, CacheRead: 300, CacheWrite: 20}) {
			t.Errorf("%s: got %+v, %v", name, got.Usage, err)
		}
	}
}
