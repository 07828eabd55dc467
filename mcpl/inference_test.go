package mcpl

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/ganglion-rt/ganglion/mcpl/content"
)

var turnOnChat = Inference{
	ID: "i1", Conversation: "c1", Turn: 3, UserText: "a secret", Model: ModelInfo{ID: "big"},
	Server: "chat", Channel: "general", Thread: "t1",
}

const everyPosition = `{"featureSet":"chat","contextInjections":[
	{"namespace":"n","position":"system","content":"system"},
	{"namespace":"n","position":"beforeUser","content":[{"type":"text","text":"before"}]},
	{"namespace":"n","position":"sideways","content":"unknown"},
	{"namespace":"n","position":"afterUser","content":7},
	{"namespace":"n","position":"afterUser","content":"after"}]}`

func (r *rig) hooked(id string) *fake {
	f := r.fake(id)
	f.manifest = fullManifest
	f.on("context/beforeInference", result(everyPosition))
	return f
}

func injected(a *ActiveInference) (texts []string) {
	for _, in := range a.Injections() {
		texts = append(texts, in.Server+":"+content.JoinText(in.Content))
	}
	return texts
}

func TestEachInjectionIsAuthorisedByItsPosition(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		trusted, blind := r.hooked("chat"), r.hooked("blind")
		trusted.Allow = []string{"contextHooks.beforeInference.inject.system"}
		blind.Allow, blind.Deny = []string{"contextHooks.*"}, []string{"contextHooks.beforeInference.observe"}
		trusted.connect()
		blind.connect()
		plain := r.fake("plain").connect()

		a := r.BeginInference(r.ctx, turnOnChat)
		defer a.End(PhaseCompleted, "")
		list(t, injected(a), "blind:before", "blind:after", "chat:system", "chat:before", "chat:after")
		has(t, trusted.last("context/beforeInference"), "params.userMessage", `"a secret"`, "params.turnIndex", "3",
			"params.model.id", `"big"`, "params.channels.incoming.channelId", `"general"`)
		has(t, blind.last("context/beforeInference"), "params.userMessage", "null", "params.channels", "")
		same(t, len(plain.got("context/beforeInference")), 0)
	})
}

func TestHooksRunInParallelAndOnlyTheLateAreLeftOut(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		r.hooked("a-silent").connect().ignore("context/beforeInference")
		r.hooked("b-broken").connect().on("context/beforeInference", failure(-32603))
		for _, id := range []string{"c", "d"} {
			r.hooked(id).connect().handle("context/beforeInference", func(gjson.Result) string {
				time.Sleep(4 * time.Second)
				return result(everyPosition)
			})
		}
		began := time.Now()
		a := r.BeginInference(r.ctx, turnOnChat)
		defer a.End(PhaseCompleted, "")
		same(t, time.Since(began), hookTime)
		list(t, injected(a), "c:before", "c:after", "d:before", "d:after")
	})
}

func TestHookThatKeepsBeingLateIsRested(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		f := r.hooked("chat").connect()
		f.ignore("context/beforeInference")
		infer := func() []string {
			a := r.BeginInference(r.ctx, turnOnChat)
			defer a.End(PhaseCompleted, "")
			return injected(a)
		}
		began := time.Now()
		for range 10 {
			infer()
		}
		same(t, time.Since(began), hookStrikes*hookTime)
		f.on("context/beforeInference", result(everyPosition))
		pass(hookRest)
		for range 2 {
			list(t, infer(), "chat:before", "chat:after")
		}
	})
}

func TestInjectionMeetsTheGrantAsItIsOnReceipt(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		f := r.hooked("chat").connect()
		f.ignore("context/beforeInference")
		var a *ActiveInference
		begun := meanwhile(func() error { a = r.BeginInference(r.ctx, turnOnChat); return nil })
		f.Deny = []string{"contextHooks.beforeInference.inject.beforeUser"}
		f.update()
		f.reply("context/beforeInference", result(everyPosition))
		must(t, <-begun)
		defer a.End(PhaseCompleted, "")
		list(t, injected(a), "chat:after")
	})
}

func TestLifecycleHasOneTerminalPhaseAndNoContent(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		f, without := r.hooked("chat"), r.fake("without").connect()
		f.Deny = []string{"modelInfo"}
		f.connect()
		a := r.BeginInference(r.ctx, turnOnChat)
		late := r.hooked("late").connect()
		a.End(PhaseAborted, "a secret")
		a.End(PhaseCompleted, "")
		list(t, f.each("inference/lifecycle", "params.phase"), "started", "aborted")
		has(t, f.last("inference/lifecycle"), "id", "", "params", `{"inferenceId":"i1","conversationId":"c1","turnIndex":3,"phase":"aborted"}`)
		same(t, len(without.got("inference/lifecycle"))+len(late.got("inference/lifecycle")), 0)
	})
}

func TestReplyIsStreamedOnlyToItsOwnServer(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		f, other := r.hooked("chat"), r.hooked("other")
		f.Stream, other.Stream = true, true
		f.connect()
		other.connect()
		a := r.BeginInference(r.ctx, turnOnChat)
		a.Text("Hel")
		a.Text("lo")
		a.End(PhaseCompleted, "Hello")
		a.Text("too late")
		list(t, f.each("channels/outgoing/chunk", "params.[index,delta,channelId]"), `[0,"Hel","general"]`, `[1,"lo","general"]`)
		list(t, f.each("channels/outgoing/complete", "params.content.0.text"), "Hello")
		same(t, len(other.got("channels/outgoing/chunk")), 0)
	})
}

const question = `{"featureSet":"think","messages":[{"role":"user","content":"why?"}]}`

func (r *rig) thinker() *fake {
	f := r.hooked("chat")
	f.Allow = []string{"inferenceRequest"}
	return f
}

func TestInferenceRequestIsAnsweredAfterItsChunks(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		r.host.infer = func(_ context.Context, req InferenceRequest) (InferenceResult, error) {
			same(t, req.System, "be brief")
			same(t, req.MaxTokens, 50)
			same(t, req.Messages, []InferenceMessage{{Content: []content.Block{content.Text("why?")}}})
			req.OnText("be")
			req.OnText("cause")
			return InferenceResult{Text: "because", Model: "small", Truncated: true, InputTokens: 3, OutputTokens: 2}, nil
		}
		f := r.thinker().connect()
		f.write(`{"jsonrpc":"2.0","id":"q","method":"inference/request","params":{"featureSet":"think","stream":true,
			"preferences":{"maxTokens":50},"messages":[{"role":"system","content":"be brief"},{"role":"user","content":"why?"}]}}`)
		list(t, f.each("inference/chunk", "params"), `{"requestId":"q","index":0,"delta":"be"}`, `{"requestId":"q","index":1,"delta":"cause"}`)
		frames := f.link().frames()
		has(t, frames[len(frames)-1], "id", `"q"`, "result",
			`{"content":"because","model":"small","finishReason":"max_tokens","usage":{"inputTokens":3,"outputTokens":2}}`)
	})
}

func TestInferenceRequestIsCheckedBeforeItCostsAnything(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		r.host.infer = func(context.Context, InferenceRequest) (InferenceResult, error) {
			t.Error("the model was called")
			return InferenceResult{}, nil
		}
		has(t, r.hooked("unnamed").connect().call("inference/request", question), "error.code", "-32002")
		f := r.thinker()
		f.Deny = []string{"inferenceRequest.streaming"}
		f.connect()
		for params, code := range map[string]string{
			`{"featureSet":"think","stream":true,"messages":[{"role":"user","content":"a"}]}`: "-32002",
			`{"featureSet":"chat","messages":[{"role":"user","content":"a"}]}`:                "-32002",
			`{"featureSet":"none","messages":[{"role":"user","content":"a"}]}`:                "-32003",
			`{"featureSet":"think","messages":[{"role":"cat","content":"a"}]}`:                "-32602",
			`{"featureSet":"think","messages":"a"}`:                                           "-32602",
		} {
			has(t, f.call("inference/request", params), "error.code", code)
		}
		f.notify("inference/request", question)
	})
}

func TestInferenceBudgetOutlastsAReconnectAndReturnsTheNextDay(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		var limits []int
		r.host.infer = func(_ context.Context, req InferenceRequest) (InferenceResult, error) {
			limits = append(limits, req.MaxTokens)
			return InferenceResult{Text: "thought", InputTokens: 30, OutputTokens: 20}, nil
		}
		f := r.thinker()
		f.InferenceTokensPerDay = 100
		f.connect()
		for range 2 {
			has(t, f.call("inference/request", question), "result.content", `"thought"`)
		}
		must(t, r.Disconnect(r.ctx, "chat"))
		has(t, f.connect().call("inference/request", question), "error.data.reason", `"budget_exhausted"`)
		pass(24 * time.Hour)
		has(t, f.call("inference/request", question), "result.content", `"thought"`)
		same(t, limits, []int{98, 48, 98})
	})
}

func TestInferenceFailuresTellTheServerOnlyWhetherToRetry(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		errs := []error{ErrBusy, errors.New("bad key sk-123")}
		r.host.infer = func(context.Context, InferenceRequest) (_ InferenceResult, err error) {
			err, errs = errs[0], errs[1:]
			return
		}
		f := r.thinker().connect()
		retryable(t, f.call("inference/request", question))
		answer := f.call("inference/request", question)
		has(t, answer, "error.code", "-32603")
		lacks(t, answer.Raw, "sk-123")
	})
}

func TestSlowInferenceHoldsUpNoDataAndCanBeCancelled(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		r.host.infer = func(ctx context.Context, _ InferenceRequest) (InferenceResult, error) {
			<-ctx.Done()
			return InferenceResult{}, ctx.Err()
		}
		f := r.thinker().connect()
		first := f.ask("inference/request", question)
		for range maxInferences {
			f.ask("inference/request", question)
		}
		retryable(t, f.call("inference/request", question))
		accepted(t, f.call("push/event", push("hello")))
		has(t, f.answer(first), "id", "")
		f.notify("notifications/cancelled", `{"requestId":`+first+`}`)
		has(t, f.answer(first), "error.code", "-32603")
	})
}

func TestNoInferenceMayBeRequestedDuringAHookOrARender(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		f := r.thinker().connect()
		for method, call := range map[string]func() error{
			"context/beforeInference": func() error { r.BeginInference(r.ctx, turnOnChat).End(PhaseCompleted, ""); return nil },
			"push/render":             func() error { _, err := r.Render(r.ctx, "chat", RenderRequest{FeatureSet: "chat"}); return err },
		} {
			f.ignore(method)
			done := meanwhile(call)
			retryable(t, f.call("inference/request", question))
			f.reply(method, result(`{"content":[]}`))
			must(t, <-done)
			has(t, f.call("inference/request", question), "result.content", `"thought"`)
		}
	})
}
