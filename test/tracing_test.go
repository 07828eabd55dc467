package test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	collector "go.opentelemetry.io/proto/slim/otlp/collector/trace/v1"
	"google.golang.org/protobuf/proto"
)

func TestTracingSendsOTLPAndFlushesAtTheStop(t *testing.T) {
	h := newHost(t)
	var mu sync.Mutex
	var names []string
	traces := map[string]bool{}
	receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		var req collector.ExportTraceServiceRequest
		if err := proto.Unmarshal(body, &req); err != nil || strings.Contains(string(body), "PRIVATE") {
			t.Errorf("%v: %q", err, body)
		}
		equal(t, []string{r.URL.Path, r.Header.Get("Content-Type"), r.Header.Get("X-Org")}, []string{"/v1/traces", "application/x-protobuf", "support"})
		mu.Lock()
		defer mu.Unlock()
		for _, resource := range req.GetResourceSpans() {
			holds(t, resource.GetResource().String(), "service.name", "ganglion")
			for _, span := range resource.GetScopeSpans()[0].GetSpans() {
				names, traces[string(span.GetTraceId())] = append(names, fmt.Sprint(span.GetName(), " ", span.GetKind())), true
			}
		}
	}))
	defer receiver.Close()
	h.Set("tracing.endpoint", receiver.URL)
	h.Set("tracing.headers.X-Org", "support")
	h.Start()
	h.Chat.Say("dm1", "PRIVATE")
	h.Chat.Reply("dm1", "PRIVATE")
	h.Stop()

	mu.Lock()
	defer mu.Unlock()
	slices.Sort(names)
	equal(t, slices.Compact(names), []string{
		"chat scripted SPAN_KIND_CLIENT", "deliver chat SPAN_KIND_PRODUCER", "invoke_agent assistant SPAN_KIND_INTERNAL",
		"receive chat SPAN_KIND_CONSUMER", "route SPAN_KIND_INTERNAL",
	})
	equal(t, len(traces), 1)
}

func TestTracingToACollectorThatHangsHoldsNothingUp(t *testing.T) {
	h := newHost(t)
	over := make(chan struct{})
	receiver := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { <-over }))
	defer receiver.Close()
	defer close(over)
	h.Set("tracing.endpoint", "127.0.0.1:4318")
	h.Save()
	holds(t, h.Refuse("check"), "tracing.endpoint", "http://")
	h.Set("tracing.endpoint", receiver.URL)
	h.Start()
	h.Chat.Say("dm1", "hello")
	h.Chat.Reply("dm1", "hello")
	h.Stop()
	holds(t, h.Process.Stderr.String(), "did not take the last spans in time")
}
