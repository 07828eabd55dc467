package protocol

import (
	"errors"
	"maps"
	"net/http"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/ganglion-rt/ganglion/test/internal/harness"
)

// offerEverything has a server offer every capability.
func offerEverything(s *harness.Server) {
	answer := harness.Manifest()
	manifest := answer["capabilities"].(object)["experimental"].(object)["mcpl"].(object)
	maps.Copy(manifest, object{"channels": true, "contextHooks": true, "inferenceLifecycle": true, "inferenceRequest": true, "modelInfo": true})
	manifest["featureSets"].(object)["think"] = object{"uses": []string{"inferenceRequest"}}
	s.Handle("initialize", harness.Always(answer))
}

func injecting(name string) harness.Handler {
	var list []object
	for _, position := range []string{"afterUser", "system", "beforeUser"} {
		list = append(list, object{"namespace": name, "position": position, "content": name + "-" + position})
	}
	return harness.Always(object{"contextInjections": list})
}

func values(frames []gjson.Result, path string) (list []string) {
	for _, frame := range frames {
		list = append(list, frame.Get(path).String())
	}
	return list
}

func TestInjectionsSurroundOneTurnAndAreNotKept(t *testing.T) {
	h := newHost(t)
	memory, broken := h.AddServer("memory"), h.AddServer("broken")
	for _, s := range []*harness.Server{h.Chat, memory, broken} {
		offerEverything(s)
	}
	h.Handle("context/beforeInference", injecting("chat"))
	memory.Handle("context/beforeInference", injecting("memory"))
	broken.Handle("context/beforeInference", func(gjson.Result) (object, error) { return nil, errors.New("out of order") })
	h.Set("servers.memory.allow", []string{"contextHooks.beforeInference.inject.system", "contextHooks.beforeInference.observe"})
	h.Start()
	memory.Ready(1)
	broken.Ready(1)

	h.Say("dm1", "the-question")
	h.Reply("dm1", "the-question")
	request := h.Model.Saw("the-question")[0]
	once(t, request.Get("system").Raw, "Be brief.", "memory-system")
	once(t, request.Get("messages").Raw, "chat-beforeUser", "memory-beforeUser", "the-question", "chat-afterUser", "memory-afterUser")
	h.neverSeen("chat-system")
	once(t, h.flush("dm1"), "\\nthe-question", "memory-beforeUser", "@flush", "memory-afterUser")
	expect(t, values(memory.Received("context/beforeInference"), "[turnIndex,userMessage,channels]"), `[0,"the-question"]`, `[1,"@flush !!dm1"]`)
	expect(t, values(broken.Received("context/beforeInference"), "[userMessage]"), "[null]", "[null]")
}

func TestEveryInferenceThatStartsEndsOnce(t *testing.T) {
	h := newHost(t)
	offerEverything(h.Chat)
	h.Start()
	phases := func(n int) {
		harness.Await(t, "the lifecycle", func() bool { return len(h.Received("inference/lifecycle")) >= n })
	}
	h.flush("dm1")
	phases(2)
	h.Model.Script(func(r harness.Request) harness.Answer {
		if strings.Contains(r.Raw, "unbearable") {
			return harness.Answer{Status: http.StatusBadRequest, Text: "no"}
		}
		if strings.Contains(r.Raw, "@wait") {
			<-r.Done
		}
		return harness.Acknowledge(r)
	})
	h.Say("dm2", "unbearable")
	phases(4)
	h.occupy("general")
	h.Stop()
	phases(6)
	lifecycle := h.Received("inference/lifecycle")
	expect(t, values(lifecycle, "phase"), "started", "completed", "started", "failed", "started", "aborted")
	ids := values(lifecycle, "inferenceId")
	expect(t, ids, ids[0], ids[0], ids[2], ids[2], ids[4], ids[4])
}

func TestReplyIsTypedStreamedAndThenPublished(t *testing.T) {
	h := newHost(t)
	offerEverything(h.Chat)
	h.Set("servers.chat.stream", true)
	h.Start()
	id := h.Say("dm1", "hello")
	h.Reply("dm1", "re: hello")
	harness.Await(t, "the end of the stream", func() bool { return len(h.Received("channels/outgoing/complete")) > 0 })
	expect(t, values(h.Received("channels/acknowledge"), "messageId"), id)
	expect(t, values(h.Received("channels/typing"), "channelId")[:1], "dm1")
	expect(t, []string{strings.Join(values(h.Received("channels/outgoing/chunk"), "delta"), "")}, "re: hello")
	expect(t, values(h.Received("channels/outgoing/complete"), "content.0.text"), "re: hello")
}

func TestServersInferenceSeesNothingOfTheAgentAndHasABudget(t *testing.T) {
	h := newHost(t)
	offerEverything(h.Chat)
	h.Model.Script(func(harness.Request) harness.Answer { return harness.Answer{Text: strings.Repeat("long ", 100)} })
	h.Set("servers.chat.allow", []string{"inferenceRequest"})
	h.Set("servers.chat.inference_tokens_per_day", 100)
	h.Start()
	ask := func() gjson.Result {
		return h.call("inference/request", object{"featureSet": "think", "stream": true, "messages": []object{{"role": "user", "content": "summarise"}}})
	}
	expect(t, []string{h.call("model/info", object{}).Get("result.id").Str}, "scripted")

	h.Do("quiesce")
	expect(t, []string{ask().Get("error.data.retryable").Raw}, "true")
	h.Do("resume")
	answer := ask()
	expect(t, values(h.Received("inference/chunk"), "delta"), answer.Get("result.content").Str)
	expect(t, []string{answer.Get("result.[model,finishReason]").Raw}, `["scripted","end_turn"]`)
	if request := h.awaitModel("summarise"); request.Get("max_tokens").Int() > 100 || request.Get("tools.0").Exists() {
		t.Errorf("the request was %s", request.Raw)
	}
	h.neverSeen("Be brief.")

	h.Stop()
	h.Start()
	expect(t, []string{ask().Get("error.data.reason").Str}, "budget_exhausted")
}

func TestReferenceReachesTheModelOnlyAsAStub(t *testing.T) {
	h := newHost(t)
	reference := object{"type": "resource", "uri": h.Model.URL + "/signed-path", "name": "chord.wav", "disposition": "never"}
	h.Start()
	m := harness.Message("dm1", "m1", "")
	m["content"] = append(harness.Text("listen"), reference)
	harness.Must(t, h.Deliver(m))
	h.Reply("dm1", "chord.wav")
	h.neverSeen("signed-path")
	if requests := h.Model.Saw(""); len(requests) != 1 {
		t.Errorf("%d requests reached the place that the reference names", len(requests))
	}
}
