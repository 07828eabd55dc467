package providertest

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/ganglion-rt/ganglion/mcpl/content"
	"github.com/ganglion-rt/ganglion/runtime/model"
)

// Key is the API key that a [Suite] expects its models to have.
const Key = "sk-the-secret-key"

// A Suite tests what every provider must do.
type Suite struct {
	New    func(url string, timeout time.Duration) model.Model
	Hello  []string // the events of a whole answer, up to the one that completes it
	PDF    string   // what marks a PDF in a request
	Format string   // how a request for structured output begins
}

// Run runs each test as a subtest.
func (s Suite) Run(t *testing.T) {
	t.Run("failures are sorted by what can mend them", s.failures)
	t.Run("a failure is not retried, and carries Retry-After", s.retryAfter)
	t.Run("a cut stream is never an answer", s.cutStream)
	t.Run("an attempt ends at its timeout or with its context", s.timeout)
	t.Run("a redirect is not followed with the key", s.redirect)
	t.Run("content that cannot be sent becomes a stub", s.stubs)
	t.Run("a code counts before words, and words that quote the request do not", s.codesAndQuotes)
	t.Run("a schema is sent, unless the server refuses it or it could keep a tool from being called", s.schemas)
	t.Run("tools can be forbidden", s.forbiddenTools)
	t.Run("a history from elsewhere is made acceptable", s.foreignHistory)
	t.Run("a PDF is a document, or a stub that says why not", s.pdfs)
	t.Run("a refused PDF is the request's fault", s.refusedPDF)
	t.Run("a user's words are parted from results for a server that insists", s.strictRoles)
}

func (s Suite) fail(t *testing.T, e *Endpoint, timeout time.Duration) *model.Error {
	t.Helper()
	_, err := s.New(e.URL, timeout).Generate(t.Context(), Ask(content.Text("hi")))
	failure, ok := errors.AsType[*model.Error](err)
	if !ok {
		t.Fatalf("got %v, want a model.Error", err)
	}
	return failure
}

// sent returns the body that a request is sent as.
func (s Suite) sent(t *testing.T, req model.Request) string {
	t.Helper()
	e := Serve(t, Stream(s.Hello...))
	if _, err := s.New(e.URL, 0).Generate(t.Context(), req); err != nil {
		t.Fatal(err)
	}
	return e.Requests()[0].Body
}

func (s Suite) failures(t *testing.T) {
	for _, c := range []struct {
		status  int
		message string
		want    model.Failure
	}{
		{400, "messages.0.content: this text cannot be processed", model.Refused},
		{422, "unprocessable", model.Refused},
		{403, "your input was flagged", model.Refused},
		{400, "prompt is too long: 210000 tokens > 200000 maximum", model.TooLong},
		{400, "This model's maximum context length is 8192 tokens", model.TooLong},
		{413, "", model.TooLong},
		{400, "Your credit balance is too low", model.Unavailable},
		{400, "x/y is not a valid model ID", model.Unavailable},
		{400, "max_tokens: 99999 > 8192", model.Unavailable},
		{400, "tools.3.custom.input_schema: invalid", model.Refused},
		{400, "Invalid schema for function 'a': api_key is not valid", model.Refused},
		{400, "Invalid 'tools': array too long. Expected an array with maximum length 128", model.Refused},
		{400, "Invalid 'tools[3].function.description': string_above_max_length", model.Refused},
		{400, "tools: extra inputs are not permitted", model.Unavailable},
		{401, "Incorrect key provided: " + Key, model.Unavailable},
		{402, "pay", model.Unavailable},
		{403, "forbidden", model.Unavailable},
		{404, "model: nonesuch", model.Unavailable},
		{429, "insufficient_quota", model.Unavailable},
		{429, "too many tokens this minute", model.Transient},
		{429, "Request too large for m on tokens per min (TPM): Limit 6000, Requested 7000", model.TooLong},
		{404, "No endpoints found that support image input", model.Refused},
		{500, "image input is not supported", model.Refused},
		{408, "timeout", model.Transient},
		{500, "oops", model.Transient},
		{529, "Overloaded", model.Transient},
	} {
		failure := s.fail(t, Serve(t, Status(c.status, fmt.Sprintf(`{"error":{"message":%q}}`, c.message))), 0)
		words := strings.ReplaceAll(c.message, Key, "[redacted]")
		if failure.Kind != c.want || failure.Status != c.status || !strings.Contains(failure.Error(), words) || strings.Contains(failure.Error(), Key) {
			t.Errorf("%d %q: got kind %d, %q; want kind %d", c.status, c.message, failure.Kind, failure, c.want)
		}
	}
}

func (s Suite) retryAfter(t *testing.T) {
	for _, c := range []struct {
		header, value string
		least, most   time.Duration
	}{
		{"Retry-After", "7", 7 * time.Second, 7 * time.Second},
		{"Retry-After-Ms", "1500", 1500 * time.Millisecond, 1500 * time.Millisecond},
		{"Retry-After", time.Now().Add(time.Hour).UTC().Format(http.TimeFormat), 50 * time.Minute, time.Hour},
		{"Retry-After", "1e99", time.Hour, 24 * time.Hour},
		{"Retry-After", "-3", 0, 0},
		{"Retry-After", "NaN", 0, 0},
	} {
		e := Serve(t, Status(429, "<html>slow down</html>", c.header, c.value))
		if got := s.fail(t, e, 0).RetryAfter; got < c.least || got > c.most || len(e.Requests()) != 1 {
			t.Errorf("%s: %s: got %s after %d requests", c.header, c.value, got, len(e.Requests()))
		}
	}
}

func (s Suite) cutStream(t *testing.T) {
	for n := range s.Hello {
		if failure := s.fail(t, Serve(t, Stream(s.Hello[:n]...)), 0); failure.Kind != model.Transient {
			t.Errorf("cut after %d events: %v", n, failure)
		}
	}
}

func (s Suite) timeout(t *testing.T) {
	stall := func(w http.ResponseWriter, r *http.Request) {
		Stream(s.Hello[:len(s.Hello)-1]...)(w, r)
		_ = http.NewResponseController(w).Flush()
		<-r.Context().Done()
	}
	failure := s.fail(t, Serve(t, stall), 30*time.Millisecond)
	if failure.Kind != model.Transient || !strings.Contains(failure.Error(), "timeout of 30ms") {
		t.Errorf("got %v", failure)
	}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	req := Ask(content.Text("hi"))
	req.OnText = func(string) { cancel() }
	if _, err := s.New(Serve(t, stall).URL, 0).Generate(ctx, req); !errors.Is(err, context.Canceled) {
		t.Errorf("cancelled: got %v", err)
	}
}

func (s Suite) redirect(t *testing.T) {
	elsewhere := Serve(t, Stream(s.Hello...))
	failure := s.fail(t, Serve(t, Status(307, "", "Location", elsewhere.URL)), 0)
	if failure.Kind != model.Unavailable || len(elsewhere.Requests()) > 0 {
		t.Errorf("got %v, and %d requests elsewhere", failure, len(elsewhere.Requests()))
	}
}

func (s Suite) stubs(t *testing.T) {
	body := s.sent(t, Ask(
		content.Block{Type: content.TypeImage, MIMEType: "image/jpeg", Data: PNG},
		content.Block{Type: content.TypeImage, MIMEType: "image/tiff", Data: []byte("II*")},
		content.Block{Type: content.TypeImage, MIMEType: "image/png", Data: append(PNG[:8:8], make([]byte, 4<<20)...)},
		content.Block{Type: content.TypeAudio, MIMEType: "audio/ogg", Data: []byte("OggS")},
		content.Block{Type: content.TypeResource, URI: "file:///a.txt", Text: "embedded words"},
		content.Block{Type: content.TypeResource, URI: "file:///b.csv", MIMEType: "text/csv", Data: []byte("x,y")},
		content.Block{Type: content.TypeResource, URI: "file:///linked"},
	))
	Holds(t, body, "image/png", base64.StdEncoding.EncodeToString(PNG), "image/tiff", "it is too large", "audio/ogg",
		"embedded words", "x,y", "file:///linked")
	if strings.Contains(body, "image/jpeg") || len(body) > 4000 {
		t.Errorf("a mislabelled or oversized image was sent: %.1000s", body)
	}
}

func (s Suite) codesAndQuotes(t *testing.T) {
	for _, c := range []struct {
		said, body string
		want       model.Failure
	}{
		{"a question about\nbilling", `{"message":"Invalid content: 'a question about\\nbilling'"}`, model.Refused},
		{"my Context-Length is odd", `{"message":"Invalid content: 'my context length is odd'"}`, model.Refused},
		{"the model\nwas not found", `{"message":"Invalid content: 'the model\\nwas not found'"}`, model.Refused},
		{"about billing", `{"message":"prompt is too long: 'about billing'"}`, model.TooLong},
		{"context length", `{"error":{"code":"context_length_exceeded","message":"over the context length"}}`, model.TooLong},
		{"hi", `{"error":{"code":"content_filter","message":"see billing, and the context length"}}`, model.Refused},
	} {
		_, err := s.New(Serve(t, Status(400, c.body)).URL, 0).Generate(t.Context(), Ask(content.Text(c.said)))
		if failure, ok := errors.AsType[*model.Error](err); !ok || failure.Kind != c.want {
			t.Errorf("%s: got %#v, want kind %d", c.body, err, c.want)
		}
	}
}

func (s Suite) forbiddenTools(t *testing.T) {
	req := Ask(content.Text("hi"))
	req.Tools = []content.Tool{{Name: "look"}}
	if body := s.sent(t, req); strings.Contains(body, "tool_choice") {
		t.Errorf("a choice was sent unasked: %s", body)
	}
	req.ForbidTools = true
	Holds(t, s.sent(t, req), `"look"`, `"tool_choice"`, `"none"`)
}

func (s Suite) schemas(t *testing.T) {
	const schema = `{"type":"object","properties":{"why":{"type":"string"},"answer":{"type":"boolean"}},` +
		`"required":["why","answer"],"additionalProperties":false}`
	req := Ask(content.Text("hi"))
	Lacks(t, s.sent(t, req), "json_schema", `format"`)
	req.Schema = []byte(schema)
	Holds(t, s.sent(t, req), s.Format, `"schema":`+schema)

	e := Serve(t, Status(http.StatusBadRequest, `{"error":{"message":"This is unavailable now"}}`), Stream(s.Hello...))
	Generate(t, s.New(e.URL, 0), req)
	Holds(t, e.Requests()[0].Body, "json_schema")
	Lacks(t, e.Last(), "json_schema")

	req.Tools = []content.Tool{{Name: "look", InputSchema: []byte(`{"type":"object"}`)}}
	Lacks(t, s.sent(t, req), "json_schema")
	req.ForbidTools = true
	Holds(t, s.sent(t, req), s.Format)
}

func (s Suite) foreignHistory(t *testing.T) {
	call := func(input string) model.Message {
		return model.Message{Role: model.Assistant, Native: &model.Native{Provider: "other", Data: []byte(`"private"`)},
			Calls: []model.ToolCall{{ID: "functions.look:0", Name: "made.up", Input: []byte(input)}}}
	}
	result := model.Message{Role: model.User, Results: []model.ToolResult{{CallID: "functions.look:0"}}}
	body := s.sent(t, model.Request{Messages: []model.Message{
		{Role: model.User, Content: []content.Block{content.Text(" \n"), content.Text("bad \xff byte")}},
		{Role: model.Assistant}, {Role: model.User},
		call(`"{broken"`), result, call(`{"half":"\ud83d"}`), result,
	}})
	for _, refused := range []string{"functions.look", "made.up", "private", "broken", "ud83d", "\xff", `" \n`} {
		if strings.Contains(body, refused) {
			t.Errorf("%q was sent: %s", refused, body)
		}
	}
	Holds(t, body, "[no output]", "[nothing said]")
}

func pdf(size int) content.Block {
	return content.Block{Type: content.TypeResource, MIMEType: "application/pdf", URI: "https://files.test/a%20b.PDF?key=hidden",
		Data: append([]byte("%PDF-1.4\n"), make([]byte, size)...)}
}

// AfterCall is a request in which a call has had a result, after which the user may have said something.
func AfterCall(result content.Block, said ...content.Block) model.Request {
	req := Ask(content.Text("hi"))
	req.Messages = append(req.Messages,
		model.Message{Role: model.Assistant, Calls: []model.ToolCall{{ID: "toolu_from_elsewhere", Name: "look", Input: []byte(`{"q":1}`)}}},
		model.Message{Role: model.User, Content: said, Results: []model.ToolResult{
			{CallID: "toolu_from_elsewhere", Result: content.Result{Content: []content.Block{result}}},
		}})
	return req
}

func (s Suite) pdfs(t *testing.T) {
	for _, req := range []model.Request{Ask(pdf(3)), AfterCall(pdf(3))} {
		body := s.sent(t, req)
		Holds(t, body, base64.StdEncoding.EncodeToString(pdf(3).Data), "application/pdf", `"a b.pdf"`, s.PDF)
		Lacks(t, body, "hidden")
	}
	mislabelled := pdf(0)
	mislabelled.Data = []byte("<html>sign in</html>")
	body := s.sent(t, Ask(mislabelled, pdf(40<<20)))
	Holds(t, body, "it is not a PDF", "it is too large")
	Lacks(t, body, s.PDF)
}

func (s Suite) refusedPDF(t *testing.T) {
	for body, status := range map[string]int{
		`{"error":{"code":"unsupported_parameter","message":"Unsupported value: 'file'"}}`: 400,
		`{"error":{"message":"for this model, that content type is not supported"}}`:       400,
		`{"error":{"message":"A maximum of 100 PDF pages may be provided."}}`:              400,
		`{"error":{"message":"No endpoints found that support file input"}}`:               404,
		`{"error":{"message":"cannot parse the document"}}`:                                500,
	} {
		_, err := s.New(Serve(t, Status(status, body)).URL, 0).Generate(t.Context(), AfterCall(pdf(3)))
		if failure, ok := errors.AsType[*model.Error](err); !ok || failure.Kind != model.Refused {
			t.Errorf("%s: got %#v", body, err)
		}
	}
}

func (s Suite) strictRoles(t *testing.T) {
	e := Serve(t, Status(500, "Jinja Exception: roles must alternate"), Stream(s.Hello...))
	if _, err := s.New(e.URL, 0).Generate(t.Context(), AfterCall(content.Text("RESULT"), content.Text("WORDS"))); err != nil {
		t.Fatal(err)
	}
	_, after, _ := strings.Cut(e.Requests()[1].Body, "RESULT")
	between, _, _ := strings.Cut(after, "WORDS")
	Holds(t, between, `"assistant"`)
}

// Lacks fails the test if body has any of unwanted.
func Lacks(t *testing.T, body string, unwanted ...string) {
	t.Helper()
	for _, text := range unwanted {
		if strings.Contains(body, text) {
			t.Errorf("%s is in %.3000s", text, body)
		}
	}
}

// Holds fails the test unless body has each of wants.
func Holds(t *testing.T, body string, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if !strings.Contains(body, want) {
			t.Errorf("no %s in %.3000s", want, body)
		}
	}
}
