//go:build unix

package bench

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	goruntime "runtime"
	"sync/atomic"
	"testing"

	"github.com/ganglion-rt/ganglion/runtime"
	"github.com/ganglion-rt/ganglion/runtime/model"
	"github.com/ganglion-rt/ganglion/runtime/model/anthropic"
	"github.com/ganglion-rt/ganglion/runtime/model/openai"
)

// An adapter is a model's constructor, and the events in which its provider calls the tool and replies.
type adapter struct {
	name        string
	model       func(url string) model.Model
	call, reply []string
}

func adapters() []adapter {
	const room = 1_000_000
	input := fmt.Sprintf(`{"for":%q}`, sentence)
	withOpenAI := func(api openai.API) func(string) model.Model {
		return func(url string) model.Model {
			return openai.New("a-key-for-loopback", "m", openai.WithBaseURL(url), openai.WithAPI(api), openai.WithContextTokens(room))
		}
	}
	event := func(kind, members string) string {
		return fmt.Sprintf("event: %s\ndata: {\"type\":%[1]q,%s}", kind, members)
	}
	message := func(stop, block, delta string) []string {
		return []string{
			event("message_start", `"message":{"role":"assistant","content":[]}`),
			event("content_block_start", `"index":0,"content_block":`+block), event("content_block_delta", `"index":0,"delta":`+delta),
			event("content_block_stop", `"index":0`),
			event("message_delta", `"delta":{"stop_reason":"`+stop+`"},"usage":{"output_tokens":80}`), event("message_stop", `"index":0`),
		}
	}
	chunk := func(stop, delta string) []string {
		return []string{`data: {"choices":[{"index":0,"delta":` + delta + `,"finish_reason":"` + stop + `"}]}`, "data: [DONE]"}
	}
	item := func(item string) []string {
		return []string{event("response.output_item.done", `"item":`+item), event("response.completed", `"response":{"status":"completed"}`)}
	}
	return []adapter{
		{name: "none", model: func(string) model.Model { return looker{} }},
		{
			name: "anthropic",
			model: func(url string) model.Model {
				return anthropic.New("a-key-for-loopback", "m", anthropic.WithBaseURL(url), anthropic.WithContextTokens(room))
			},
			call:  message("tool_use", `{"type":"tool_use","id":"call","name":"look","input":{}}`, fmt.Sprintf(`{"type":"input_json_delta","partial_json":%q}`, input)),
			reply: message("end_turn", `{"type":"text","text":""}`, fmt.Sprintf(`{"type":"text_delta","text":%q}`, sentence)),
		},
		{
			name: "chat", model: withOpenAI(openai.Chat),
			call:  chunk("tool_calls", fmt.Sprintf(`{"tool_calls":[{"index":0,"id":"call","function":{"name":"look","arguments":%q}}]}`, input)),
			reply: chunk("stop", fmt.Sprintf(`{"content":%q}`, sentence)),
		},
		{
			name: "responses", model: withOpenAI(openai.Responses),
			call:  item(fmt.Sprintf(`{"type":"function_call","call_id":"call","name":"look","arguments":%q}`, input)),
			reply: item(fmt.Sprintf(`{"type":"message","role":"assistant","content":[{"type":"output_text","text":%q}]}`, sentence)),
		},
	}
}

// BenchmarkTurnThroughAdapters takes turns in a conversation of 400 KB of text, which is about 100,000 tokens. The
// provider is in this process, and only counts the bytes of a request, of which a turn has two.
func BenchmarkTurnThroughAdapters(b *testing.B) {
	const grown, turns = 280, 20
	for _, a := range adapters() {
		b.Run(a.name, func(b *testing.B) {
			var requests, bytes atomic.Int64
			provider := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
				n, _ := io.Copy(io.Discard, req.Body)
				bytes.Add(n)
				w.Header().Set("Content-Type", "text/event-stream")
				for _, event := range [][]string{a.reply, a.call}[requests.Add(1)%2] {
					_, _ = io.WriteString(w, event+"\n\n")
				}
			}))
			defer provider.Close()
			r := newRig(b).withLooker().start()
			r.converse("dm", grown)
			r.config.Agents = []runtime.Agent{r.config.Agents[0]}
			r.config.Agents[0].Model = a.model(provider.URL)
			_, err := r.Reload(ctx, r.config)
			must(b, err)
			r.converse("dm", 1)

			var before, after goruntime.MemStats
			goruntime.ReadMemStats(&before)
			start := cpuTime(b)
			r.converse("dm", turns)
			b.ReportMetric(ms(cpuTime(b)-start)/turns, "cpu-ms")
			goruntime.ReadMemStats(&after)
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(float64(after.Mallocs-before.Mallocs)/turns, "allocations")
			b.ReportMetric(float64(after.TotalAlloc-before.TotalAlloc)/turns/1e6, "allocated-MB")
			if n := requests.Load(); a.call != nil && (n != 2*(turns+1) || bytes.Load() < n*400_000) {
				b.Fatalf("%d requests had %d bytes", n, bytes.Load())
			}
		})
	}
}
