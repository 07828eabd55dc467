package openai_test

import (
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ganglion-rt/ganglion/mcpl/content"
	"github.com/ganglion-rt/ganglion/runtime/model"
	pt "github.com/ganglion-rt/ganglion/runtime/model/internal/providertest"
	"github.com/ganglion-rt/ganglion/runtime/model/openai"
)

func delta(members string) string { return `data: {"choices":[{"index":0,"delta":{` + members + `}}]}` }

func finish(reason string) string {
	return `data: {"choices":[{"index":0,"delta":{},"finish_reason":"` + reason + `"}]}`
}

var hello = []string{delta(`"content":"hel"`), delta(`"content":"lo"`), finish("stop")}

func generate(t *testing.T, e *pt.Endpoint, req model.Request) model.Response {
	t.Helper()
	got, err := openai.New(pt.Key, "m", openai.WithBaseURL(e.URL+"/v1/")).Generate(t.Context(), req)
	if err != nil {
		t.Fatal(err)
	}
	return got
}

func TestItDoesWhatEveryProviderMust(t *testing.T) {
	pt.Suite{Hello: hello, Format: `"response_format":{"type":"json_schema","json_schema":{"name":"answer"`, PDF: `"type":"file"`, New: func(url string, timeout time.Duration) model.Model {
		return openai.New(pt.Key, "m", openai.WithBaseURL(url), openai.WithTimeout(timeout))
	}}.Run(t)
}

func TestTextAndUsageAreStreamedPastKeepAlives(t *testing.T) {
	usage := `data: {"choices":[],"usage":{"prompt_tokens":100,"completion_tokens":5,"prompt_tokens_details":{"cached_tokens":64}}}`
	e := pt.Serve(t, pt.Stream(slices.Concat(slices.Repeat([]string{": working"}, 400), hello, []string{usage, "data: [DONE]"})...))
	var pieces []string
	req := pt.Ask(content.Text("hi"))
	req.System, req.Tools = "Be brief.", []content.Tool{{Name: "now", InputSchema: []byte(`{"type":"object"}`)}}
	req.OnText = func(s string) { pieces = append(pieces, s) }
	got := generate(t, e, req)

	if got.Message.Text() != "hello" || len(pieces) != 2 || got.Usage != (model.Usage{Input: 36, Output: 5, CacheRead: 64}) {
		t.Errorf("got %+v, streamed %q", got, pieces)
	}
	sent := e.Requests()[0]
	if sent.Path != "/v1/chat/completions" || sent.Header.Get("Authorization") != "Bearer "+pt.Key {
		t.Errorf("sent %s with %v", sent.Path, sent.Header)
	}
	pt.Holds(t, sent.Body, `{"role":"system","content":"Be brief."},{"role":"user","content":"hi"}`, `"max_tokens":4096`,
		`"include_usage":true`, `"parameters":{"properties":{},"type":"object"}`)
}

func TestCallsArePutTogetherHoweverAServerSplitsThem(t *testing.T) {
	for name, pieces := range map[string][]string{
		"interleaved": {`{"index":0,"id":"a","function":{"name":"x","arguments":"{\"n\""}}`, `{"index":1,"id":"b","function":{"name":"y"}}`,
			`{"index":0,"function":{"arguments":":1}"}}`},
		"all at index 0": {`{"index":0,"id":"a","function":{"name":"x","arguments":"{\"n\":1}"}}`, `{"index":0,"id":"b","function":{"name":"y"}}`},
		"no index":       {`{"id":"a","function":{"name":"x"}}`, `{"function":{"arguments":"{\"n\":1}"}}`, `{"id":"b","function":{"name":"y"}}`},
	} {
		var events []string
		for _, piece := range pieces {
			events = append(events, delta(`"tool_calls":[`+piece+`]`))
		}
		got := generate(t, pt.Serve(t, pt.Stream(append(events, finish("stop"))...)), pt.Ask(content.Text("hi")))
		calls, _ := json.Marshal(got.Message.Calls)
		if string(calls) != `[{"id":"a","name":"x","input":{"n":1}},{"id":"b","name":"y","input":{}}]` || got.Stop != model.StopTools {
			t.Errorf("%s: %s, stop %s", name, calls, got.Stop)
		}
	}
}

func TestResultsFollowTheirCallWithItsReasoningAndThenTheirImages(t *testing.T) {
	e := pt.Serve(t, pt.Stream(delta(`"reasoning_content":"hmm"`), delta(`"tool_calls":[{"index":0,"function":{"name":"shot"}}]`),
		finish("tool_calls")), pt.Stream(hello...))
	req := pt.Ask(content.Text("hi"))
	said := generate(t, e, req).Message
	image := content.Result{Content: []content.Block{{Type: content.TypeImage, MIMEType: "image/png", Data: pt.PNG}}}
	req.Messages = append(req.Messages, said,
		model.Message{Role: model.User, Results: []model.ToolResult{{CallID: said.Calls[0].ID, Result: image}}})
	generate(t, e, req)
	pt.Holds(t, e.Requests()[1].Body, `"reasoning_content":"hmm"`, `"tool_call_id":"`+said.Calls[0].ID+`"}`,
		`"role":"assistant"},{"role":"user","content":[`,
		`"url":"data:image/png;base64,`)
}

func TestTheLimitIsRenamedForAServerThatAsks(t *testing.T) {
	e := pt.Serve(t, pt.Status(400, `Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.`), pt.Stream(hello...))
	generate(t, e, pt.Ask(content.Text("hi")))
	pt.Holds(t, e.Requests()[1].Body, `"max_completion_tokens":4096`)
}

func TestAnErrorInsideAStreamFailsTheAttempt(t *testing.T) {
	for event, want := range map[string]model.Failure{
		`data: {"error":{"message":"broke down","type":"server_error"}}`:                                model.Transient,
		`data: {"id":"1","error":{"code":402,"message":"broke"},"choices":[{"finish_reason":"error"}]}`: model.Unavailable,
	} {
		e := pt.Serve(t, pt.Stream(hello[0], event, "data: [DONE]"))
		_, err := openai.New("", "m", openai.WithBaseURL(e.URL)).Generate(t.Context(), pt.Ask(content.Text("hi")))
		if failure, ok := errors.AsType[*model.Error](err); !ok || failure.Kind != want || !strings.Contains(err.Error(), "broke") {
			t.Errorf("%s: got %v", event, err)
		}
	}
}
