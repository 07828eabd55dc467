package openai_test

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ganglion-rt/ganglion/mcpl/content"
	"github.com/ganglion-rt/ganglion/runtime/model"
	pt "github.com/ganglion-rt/ganglion/runtime/model/internal/providertest"
	"github.com/ganglion-rt/ganglion/runtime/model/openai"
)

func event(kind, members string) string {
	return fmt.Sprintf("event: response.%s\ndata: {\"type\":\"response.%[1]s\",%s}", kind, members)
}

func itemDone(item string) []string { return []string{event("output_item.done", `"item":`+item)} }

func messageItem(phase, text string) string {
	return fmt.Sprintf(`{"type":"message","role":"assistant","phase":%q,"content":[{"type":"output_text","text":%q}]}`, phase, text)
}

func says(index int, phase, text string) []string {
	return append([]string{
		event("output_item.added", fmt.Sprintf(`"output_index":%d,"item":{"type":"message","phase":%q}`, index, phase)),
		event("output_text.delta", fmt.Sprintf(`"output_index":%d,"delta":%q`, index, text)),
	}, itemDone(messageItem(phase, text))...)
}

var completed = []string{event("completed", `"response":{"status":"completed","error":null,"usage":{"input_tokens":100,"output_tokens":5,`+
	`"input_tokens_details":{"cached_tokens":60,"cache_write_tokens":30}}}`)}

const reasoningItem = `{"type":"reasoning","id":"rs_1","summary":[],"encrypted_content":"SEALED"}`

func responsesWith(e *pt.Endpoint, id string) model.Model {
	return openai.New(pt.Key, id, openai.WithBaseURL(e.URL), openai.WithAPI(openai.Responses), openai.WithEffort("high"))
}

func TestResponsesDoWhatEveryProviderMust(t *testing.T) {
	pt.Suite{Hello: slices.Concat(says(0, "", "hello"), completed), PDF: `"type":"input_file"`, Format: `"text":{"format":{"type":"json_schema","name":"answer"`,
		New: func(url string, timeout time.Duration) model.Model {
			return openai.New(pt.Key, "m", openai.WithBaseURL(url), openai.WithTimeout(timeout), openai.WithAPI(openai.Responses))
		}}.Run(t)
}

// A recorder is a transport that notes a request's path, and sends nothing.
type recorder struct{ path string }

func (r *recorder) RoundTrip(req *http.Request) (*http.Response, error) {
	r.path = req.URL.Path
	return nil, errors.New("not sent")
}

func TestResponsesAreTheDefaultOnlyForOpenAIItself(t *testing.T) {
	for base, want := range map[string]string{
		"": "/v1/responses", "https://eu.api.openai.com/v1/": "/v1/responses", "https://gateway.test/v1": "/v1/chat/completions",
	} {
		var r recorder
		_, _ = openai.New("", "m", openai.WithBaseURL(base), openai.WithHTTPClient(&http.Client{Transport: &r})).Generate(t.Context(), hi)
		if r.path != want {
			t.Errorf("%q: asked at %s", base, r.path)
		}
	}
}

func TestReasoningAndPhasesGoBackInOrderAndCommentaryIsNotTheAnswer(t *testing.T) {
	e := pt.Serve(t, pt.Stream(slices.Concat(itemDone(reasoningItem), itemDone(`{"type":"reasoning","id":"rs_bare"}`),
		says(2, "commentary", "Looking."), says(3, "final_answer", "Hello"),
		itemDone(`{"type":"function_call","id":"fc_1","call_id":"a","name":"now","arguments":"{\"n\":1}"}`), completed)...))
	var streamed string
	req := hi
	req.System, req.Tools, req.OnText = "Be brief.", []content.Tool{{Name: "now"}}, func(s string) { streamed += s }
	got := pt.Generate(t, responsesWith(e, "m"), req)
	if pt.Outcome(got, nil) != "tools: Hello" || streamed != "Hello" || got.Usage != (model.Usage{Input: 10, Output: 5, CacheRead: 60, CacheWrite: 30}) {
		t.Errorf("got %+v, streamed %q", got, streamed)
	}
	pt.Holds(t, e.Last(), `"instructions":"Be brief."`, `"strict":false`, `"store":false`, `"reasoning":{"effort":"high"}`,
		`"include":["reasoning.encrypted_content"]`, `{"type":"function","name":"now"`)

	pt.Generate(t, responsesWith(e, "m"), pt.Extend(t, req, got.Message))
	pt.Holds(t, e.Last(), strings.Join([]string{reasoningItem, messageItem("commentary", "Looking."), messageItem("final_answer", "Hello"),
		`{"arguments":"{\"n\":1}","call_id":"a","id":"fc_1","name":"now","type":"function_call"}`,
		`{"type":"function_call_output","call_id":"a","output":"done"}`}, ","))

	got.Message.Content = []content.Block{content.Text("Edited")}
	pt.Generate(t, responsesWith(e, "m"), pt.Extend(t, req, got.Message))
	pt.Holds(t, e.Last(), "SEALED", `"content":"Edited","phase":"final_answer"`)
	pt.Lacks(t, e.Last(), "Hello")

	pt.Generate(t, responsesWith(e, "other"), pt.Extend(t, req, got.Message))
	pt.Lacks(t, e.Last(), "SEALED", "fc_1", "Looking")
}

func TestEachEndOfAResponseHasItsOutcome(t *testing.T) {
	for end, want := range map[string]string{
		event("incomplete", `"response":{"incomplete_details":{"reason":"max_output_tokens"}}`): "max_tokens: so",
		event("incomplete", `"response":{"incomplete_details":{"reason":"content_filter"}}`):    "refusal: so",
		event("incomplete", `"response":{}`):                                                    "max_tokens: so",
		event("completed", `"response":{"output":[`+messageItem("", "so it is")+`]}`):           "end: so it is",
		event("failed", `"response":{"error":{"code":"server_error"}}`):                         "transient",
		event("failed", `"response":{"error":{"code":"context_length_exceeded"}}`):              "too long",
		event("failed", `"response":{"error":{"code":"invalid_image"}}`):                        "refused",
		event("failed", `"response":{}`):                                                        "transient",
		`data: {"type":"error","code":"insufficient_quota"}`:                                    "unavailable",
		event("incomplete", `"response":{"incomplete_details":{"reason":"unknown"}}`):           "max_tokens: so",
		event("completed", `"response":{"output":[{"type":"message","status":"incomplete"}]}`):  "max_tokens: so",
		event("done", `"response":{"status":"completed"}`):                                      "end: so",
		event("done", `"response":{}`):                                                          "end: so",
		event("done", `"response":{"status":"incomplete"}`):                                     "max_tokens: so",
		event("done", `"response":{"status":"failed"}`):                                         "transient",
		done: "transient",
	} {
		e := pt.Serve(t, pt.Stream(append(says(0, "", "so")[:2], end)...))
		if got := pt.Outcome(responsesWith(e, "m").Generate(t.Context(), hi)); got != want {
			t.Errorf("%s: got %q, want %q", end, got, want)
		}
	}
}

func TestAModelThatDoesNotReasonIsNotAskedForItsReasoning(t *testing.T) {
	e := pt.Serve(t, pt.Status(400, `{"error":{"param":"include"}}`), pt.Status(200, `{"status":"completed","output":[`+messageItem("", "so")+`]}`))
	if got := pt.Generate(t, responsesWith(e, "m"), hi); got.Message.Text() != "so" || got.Message.Native != nil {
		t.Errorf("got %+v", got)
	}
	pt.Lacks(t, e.Last(), "include")
}

func TestABrokenResponseKeepsItsUsage(t *testing.T) {
	e := pt.Serve(t, pt.Stream(event("in_progress", `"response":{"usage":{"input_tokens":100,"total_tokens":130}}`)))
	if got, err := responsesWith(e, "m").Generate(t.Context(), hi); err == nil || got.Usage != (model.Usage{Input: 100, Output: 30}) {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestCommentaryIsTheAnswerOnlyWhenThereIsNothingElse(t *testing.T) {
	aside := says(0, "commentary", "Here")
	for name, c := range map[string]struct {
		events []string
		want   string
	}{
		"alone":                       {aside, "end: Here"},
		"twice":                       {slices.Concat(aside, says(1, "commentary", "it is")), "end: Here\nit is"},
		"never finished":              {aside[:2], "end: Here"},
		"before an empty answer":      {slices.Concat(aside, says(1, "final_answer", "")), "end: Here"},
		"before an unfinished answer": {slices.Concat(aside, says(1, "final_answer", "so")[:2]), "end: so"},
		"before a call":               {slices.Concat(aside, itemDone(`{"type":"function_call","call_id":"a","name":"now"}`)), "tools: "},
	} {
		e, req, streamed := pt.Serve(t, pt.Stream(slices.Concat(c.events, completed)...)), hi, ""
		req.OnText = func(s string) { streamed += s }
		got := pt.Generate(t, responsesWith(e, "m"), req)
		if pt.Outcome(got, nil) != c.want || streamed != got.Message.Text() {
			t.Errorf("%s: got %q, streamed %q", name, pt.Outcome(got, nil), streamed)
		}
		if pt.Generate(t, responsesWith(e, "m"), pt.Extend(t, hi, got.Message)); strings.Count(e.Last(), "Here") != 1 {
			t.Errorf("%s: the history is %s", name, e.Last())
		}
	}
}

func TestAnIncompleteItemCutsACompletedResponse(t *testing.T) {
	const thought = `{"type":"reasoning","status":"incomplete"}`
	for want, events := range map[string][]string{
		"max_tokens: half": itemDone(`{"type":"message","status":"incomplete","content":[{"type":"output_text","text":"half"}]}`),
		"max_tokens: so":   slices.Concat(says(0, "", "so"), itemDone(`{"type":"function_call","status":"incomplete","name":"now"}`)),
		"max_tokens: ":     itemDone(thought),
		"end: so":          slices.Concat(itemDone(thought), says(1, "", "so")),
	} {
		e := pt.Serve(t, pt.Stream(slices.Concat(events, completed)...))
		if got := pt.Outcome(responsesWith(e, "m").Generate(t.Context(), hi)); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestAServerThatAsksForResponsesGetsThemUnlessTheAPIIsSet(t *testing.T) {
	complain, answer := pt.Status(400, "Tools are not supported here. Use /v1/responses."), pt.Stream(slices.Concat(says(0, "", "so"), completed)...)
	for name, c := range map[string]struct {
		api             openai.API
		server          []http.HandlerFunc
		outcomes, paths string
	}{
		"unset": {"", []http.HandlerFunc{complain, answer}, "end: so;end: so;", "/chat/completions /responses /responses "},
		"set":   {openai.Chat, []http.HandlerFunc{complain}, "refused;refused;", "/chat/completions /chat/completions "},
		"no such API": {"", []http.HandlerFunc{complain, pt.Status(404, ""), pt.Stream(hello...)},
			"refused;end: hello;", "/chat/completions /responses /chat/completions "},
	} {
		e := pt.Serve(t, c.server...)
		m := openai.New("", "m", openai.WithBaseURL(e.URL), openai.WithAPI(c.api))
		var outcomes, paths string
		for range 2 {
			outcomes += pt.Outcome(m.Generate(t.Context(), hi)) + ";"
		}
		for _, r := range e.Requests() {
			paths += r.Path + " "
		}
		if outcomes != c.outcomes || paths != c.paths {
			t.Errorf("%s: got %s by %s", name, outcomes, paths)
		}
	}
}
