package runtime_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"image"
	"image/png"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ganglion-rt/ganglion/mcpl/content"
	"github.com/ganglion-rt/ganglion/modules"
	"github.com/ganglion-rt/ganglion/runtime"
	"github.com/ganglion-rt/ganglion/runtime/model"
	"github.com/ganglion-rt/ganglion/runtime/model/scripted"
	"github.com/ganglion-rt/ganglion/runtime/record"
	"github.com/ganglion-rt/ganglion/runtime/trace"
)

// A reading is what a stream has yielded.
type reading struct {
	tape[runtime.Update]
	ended <-chan error
}

func readStream(sent *runtime.Sent) *reading {
	r := new(reading)
	r.ended = async(func() error {
		for update, err := range sent.Stream(background) {
			if err != nil {
				return err
			}
			r.add(update)
		}
		return nil
	})
	return r
}

// end checks that the text adds up to the reply, and returns that, all the text that was ever shown, and the tools.
func (r *reading) end(t *testing.T) (reply, ever string, tools []string) {
	t.Helper()
	must(t, receive(t, r.ended))
	all := r.all()
	for _, u := range all {
		switch reply, ever = reply+u.Text, ever+u.Text; u.Kind {
		case "reset":
			reply = ""
		case "tool":
			tools = append(tools, u.Tool)
		}
	}
	equal(t, all[len(all)-1].Kind, "done")
	equal(t, reply, all[len(all)-1].Outcome.Reply)
	return reply, ever, tools
}

func (r *reading) sees(t *testing.T, text string) {
	t.Helper()
	r.await(t, 1, func(u runtime.Update) bool { return strings.Contains(u.Text, text) })
}

// writing streams a text, waits at the latch, and streams the rest.
func writing(first string, l *latch, rest string) scripted.Step {
	return func(ctx context.Context, req model.Request) (model.Response, error) {
		req.OnText(first)
		if err := l.pass(ctx); err != nil {
			return model.Response{}, err
		}
		for _, r := range rest {
			req.OnText(string(r))
		}
		req.OnText = nil
		resp, err := scripted.Say(first+rest)(ctx, req)
		resp.Usage = model.Usage{Input: 1000, Output: 7}
		return resp, err
	}
}

func inTurn(steps ...scripted.Step) scripted.Step {
	var n atomic.Int64
	return func(ctx context.Context, req model.Request) (model.Response, error) {
		return steps[min(int(n.Add(1)), len(steps))-1](ctx, req)
	}
}

func forTenant(tenant, id string) runtime.Message {
	m := message("c", "hello")
	m.ID, m.Metadata = id, map[string]string{"tenant": tenant}
	return m
}

func whose(ctx context.Context) string {
	m := runtime.TurnFrom(ctx).Message
	return m.ID + "/" + m.Metadata["tenant"]
}

func TestAStreamShowsTextAsItIsWrittenAndLosesNothingForASlowOrLateReader(t *testing.T) {
	r, l, slow := newRig(t), newLatch(t), newLatch(t)
	rest := strings.Repeat(" wörd", 5000)
	r.tool("look", func(context.Context) (string, error) { return "found", nil })
	r.script(inTurn(func(ctx context.Context, req model.Request) (model.Response, error) {
		req.OnText("One moment.")
		return scripted.Call("look", "")(ctx, req)
	}, writing("First.", l, rest)))
	sent := r.start().post(forTenant("acme", "m1"))
	prompt := readStream(sent)
	prompt.sees(t, "First.")

	stuck := new(reading)
	stuck.ended = async(func() error {
		for update, err := range sent.Stream(background) {
			if stuck.add(update); errors.Join(err, slow.pass(background)) != nil {
				return err
			}
		}
		return nil
	})
	receive(t, slow.reached)
	for _, err := range sent.Stream(background) {
		must(t, err)
		break
	}
	l.open()
	equal(t, r.wait(sent, record.OutcomeReplied).Usage, model.Usage{Input: 1000, Output: 7})
	slow.open()
	check := func(reader *reading) {
		reply, _, tools := reader.end(t)
		equal(t, reply, "First."+rest)
		same(t, tools, "look")
	}
	check(prompt)
	check(stuck)
	r.restart()
	check(readStream(r.post(forTenant("acme", "m1"))))
}

func TestAStreamGoesOnAfterARestartInMidAnswer(t *testing.T) {
	r, never := newRig(t), newLatch(t)
	r.script(writing("Lost.", never, ""))
	before := readStream(r.start().post(forTenant("acme", "m1")))
	before.sees(t, "Lost.")
	must(t, r.Stop(background))
	wantErr(t, receive(t, before.ended), nil, "stop")

	l := newLatch(t)
	r.script(writing("Again.", l, " Done."))
	again := readStream(r.start().post(forTenant("acme", "m1")))
	again.sees(t, "Again.")
	l.open()
	_, ever, _ := again.end(t)
	equal(t, ever, "Again. Done.")
}

func TestAStreamFollowsATurnThatItsMessageSteers(t *testing.T) {
	r, tool, l := newRig(t), newLatch(t), newLatch(t)
	r.tool("look", func(ctx context.Context) (string, error) { return "found", tool.pass(ctx) })
	r.script(inTurn(scripted.Call("look", ""), writing("Both.", l, " Done.")))
	first := readStream(r.start().post(forTenant("acme", "m1")))
	first.await(t, 1, func(u runtime.Update) bool { return u.Tool == "look" })
	second := readStream(r.post(forTenant("acme", "m2")))
	r.await(2, trace.Routed)
	tool.open()
	second.sees(t, "Both.")
	l.open()
	for _, reader := range []*reading{first, second} {
		reply, _, _ := reader.end(t)
		equal(t, reply, "Both. Done.")
	}
	equal(t, r.count(trace.TurnStarted), 1)
}

func TestAStreamFollowsATurnThatAnswersSeveralMessagesAndResetsAfterAFailure(t *testing.T) {
	r, failing, l := newRig(t), newLatch(t), newLatch(t)
	r.script(inTurn(func(ctx context.Context, req model.Request) (model.Response, error) {
		_, err := writing("Half", failing, "")(ctx, req)
		return model.Response{}, errors.Join(err, errors.New("the connection broke"))
	}, writing("Both.", l, " Done.")))
	must(t, r.start().Quiesce(background))
	readers := []*reading{readStream(r.post(forTenant("acme", "m1"))), readStream(r.post(forTenant("acme", "m2")))}
	must(t, r.Resume(background))
	readers[0].sees(t, "Half")
	r.await(2, trace.Routed)
	failing.open()
	readers[1].sees(t, "Both.")
	l.open()
	for _, reader := range readers {
		reply, _, _ := reader.end(t)
		equal(t, reply, "Both. Done.")
	}
	equal(t, r.count(trace.TurnStarted), 1)
}

func TestAStreamAndTheMetadataFollowAHandover(t *testing.T) {
	r := newRig(t)
	r.agent.Handover, r.config.DefaultAgent = []string{"expert"}, "helper"
	r.config.Agents = append(r.config.Agents, runtime.Agent{Name: "expert", Model: scripted.Always(
		func(ctx context.Context, req model.Request) (model.Response, error) {
			return scripted.Say(whose(ctx))(ctx, req)
		})})
	r.script(scripted.Call("handover", `{"agent": "expert", "note": "Yours."}`))
	reply, _, _ := readStream(r.start().post(forTenant("acme", "m1"))).end(t)
	equal(t, reply, "m1/acme")
}

func TestAStreamNeverShowsWhatIsWithheld(t *testing.T) {
	for _, written := range []string{
		"<think>HIDDEN</think>Fine.", "Fine. <think>HIDDEN</think>", "The key is HIDDEN-SECRET-1.",
		"Fine.\n{\"name\": \"look\", \"arguments\": {\"q\": \"HIDDEN\"}}", "Fine.\nlook(q=\"HIDDEN\")",
		"Fine.\n```json\n{\n  \"name\": \"look\", \"arguments\": {\"q\": \"HIDDEN\"}}\n```", "Fine.\nskip_reply",
		"Fine `.\n<think>HIDDEN</think>",
	} {
		t.Run(written, func(t *testing.T) {
			r, start, end := newRig(t), newLatch(t), newLatch(t)
			r.config.Secrets = []string{"HIDDEN-SECRET-1"}
			r.tool("look", func(context.Context) (string, error) { return "", nil })
			r.script(inTurn(func(ctx context.Context, req model.Request) (model.Response, error) {
				resp, err := writing("", start, written)(ctx, req)
				return resp, errors.Join(err, end.pass(ctx))
			}, scripted.Say("Fine.")))
			sent := r.start().send("c", "hello")
			start.open()
			receive(t, end.reached)
			reader := readStream(sent)
			reader.nth(t, 1) // which is the whole draft
			end.open()
			_, ever, _ := reader.end(t)
			holds(t, ever, "!HIDDEN", "!skip", "!look")
		})
	}
}

type rawModel struct{ model.Model }

func (m rawModel) Info() model.Info {
	info := m.Model.Info()
	info.RawText = true
	return info
}

func TestAStreamNeverShowsReasoningThatHasNoOpeningTag(t *testing.T) {
	for name, start := range map[string]string{"reasons": "HIDDEN.\n</think>\n\n", "does not": ""} {
		t.Run(name, func(t *testing.T) {
			r, first, second := newRig(t), newLatch(t), newLatch(t)
			r.agent.Model = rawModel{r.model}
			thought, rest, _ := strings.Cut(start+"\n", "\n")
			r.script(inTurn(writing(thought, first, rest+"One."), writing(start+"Two.", second, " Done.")))
			sent := r.start().send("c", "hello")
			receive(t, first.reached)
			brief, cancel := context.WithTimeout(background, 100*time.Millisecond)
			defer cancel()
			for update, err := range sent.Stream(brief) {
				equal(t, update.Text, "")
				equal(t, err == nil || errors.Is(err, context.DeadlineExceeded), true)
			}
			first.open()
			_, ever, _ := readStream(sent).end(t)
			equal(t, ever, "One.")

			reader := readStream(r.send("c", "again"))
			reader.sees(t, "Two.") // while it is being written
			second.open()
			_, ever, _ = reader.end(t)
			equal(t, ever, "Two. Done.")
		})
	}
}

func TestMetadataReachesEveryCallbackAcrossARestartAndAnApprovalButNoModel(t *testing.T) {
	r := newRig(t)
	var seen tape[string]
	note := func(ctx context.Context, where string) { seen.add(where + " " + whose(ctx)) }
	r.tool("refund", func(ctx context.Context) (string, error) { note(ctx, "tool"); return "paid", nil })
	r.config.ApproveTool = func(ctx context.Context, _ runtime.ToolCall) error {
		note(ctx, "approve")
		return runtime.ErrAwaitApproval
	}
	r.agent.SystemFunc = func(ctx context.Context) (string, error) { note(ctx, "system"); return "Be brief.", nil }
	r.module("m", hooked{modules.Hooks{
		Seed: func(ctx context.Context, _ modules.Spawn) ([]content.Block, error) {
			note(ctx, "seed")
			return nil, nil
		},
		BeforeTurn: func(ctx context.Context, _ modules.Turn) ([]content.Block, error) { note(ctx, "hook"); return nil, nil },
	}})
	steps := inTurn(scripted.Call("refund", ""), scripted.Say("Paid."))
	r.script(func(ctx context.Context, req model.Request) (model.Response, error) {
		note(ctx, "model")
		return steps(ctx, req)
	})
	m := forTenant("acme", "m1")
	m.Metadata["replyTo"] = "HIDDEN"
	r.wait(r.start().post(m), record.OutcomeAwaiting)
	r.restart()
	waiting, err := r.Approvals(background)
	must(t, err)
	must(t, r.Approve(background, waiting[0].ID))
	reply, _, _ := readStream(r.post(m)).end(t)
	equal(t, reply, "Paid.")
	holds(t, strings.Join(seen.all(), ","), "seed", "system", "hook", "model", "approve", "tool", "system", "hook", "model")
	same(t, seen.where(func(s string) bool { return !strings.HasSuffix(s, " m1/acme") }))
	requests, err := json.Marshal(r.lastRequest().Messages)
	must(t, err)
	holds(t, r.lastRequest().System+string(requests), "Be brief.", "!acme", "!HIDDEN")
}

type hooked struct{ hooks modules.Hooks }

func (h hooked) Start(context.Context, modules.Host) (modules.Hooks, error) { return h.hooks, nil }
func (hooked) Stop(context.Context, modules.StopReason) error               { return nil }

func TestMessagesWithDifferentMetadataShareNoTurnAndNoApproval(t *testing.T) {
	r, l := newRig(t), newLatch(t)
	var turns tape[string]
	r.tool("look", func(ctx context.Context) (string, error) { return "", l.pass(ctx) })
	r.tool("refund", func(context.Context) (string, error) { return "", nil })
	r.agent.ApproveTools = []string{"refund"}
	r.agent.SystemFunc = func(ctx context.Context) (string, error) { turns.add(whose(ctx)); return "", nil }
	r.script(inTurn(scripted.Call("look", ""), scripted.Call("refund", "")))
	r.start().post(forTenant("acme", "m1"))
	receive(t, l.reached)
	r.post(forTenant("globex", "m2"))
	r.post(forTenant("globex", "m3"))
	last := r.post(forTenant("initech", "m4"))
	r.await(4, trace.Routed)
	l.open()
	r.wait(last, record.OutcomeAwaiting)
	same(t, turns.all(), "m1/acme", "m3/globex", "m4/initech")
	waiting, err := r.Approvals(background)
	must(t, err)
	equal(t, len(waiting), 3)
}

func TestMetadataIsBoundedSeenByThePolicyAndForgotten(t *testing.T) {
	r := newRig(t).start()
	many, large := map[string]string{}, map[string]string{}
	for i := range 65 {
		many[strconv.Itoa(i)], large[strconv.Itoa(i%20)] = "", strings.Repeat("x", 1000)
	}
	for want, metadata := range map[string]map[string]string{
		"65 pairs": many, "limit is 16384": large, "1024 bytes": {"k": strings.Repeat("x", 1025)}, "UTF-8": {"k": "\xff"},
	} {
		_, err := r.app.Send(background, runtime.Message{Channel: "c", Text: "hi", Metadata: metadata})
		wantErr(t, err, nil, want)
	}
	r.wait(r.post(forTenant("tenant-to-forget", "m1")), record.OutcomeReplied)
	routed := func() string {
		routings, _, err := r.records().Routings(background)
		must(t, err)
		var all []byte
		for routing, err := range routings {
			must(t, err)
			encoded, _ := json.Marshal(routing)
			all = append(all, encoded...)
		}
		return string(all)
	}
	holds(t, routed(), "tenant-to-forget")
	must(t, r.Forget(background, runtime.ForgetTarget{Message: "m1"}))
	holds(t, routed(), "!tenant-to-forget")
}

func TestAMessageIsParkedWhenSystemFuncFailsAndAnsweredOnRetry(t *testing.T) {
	r := newRig(t)
	var calls atomic.Int64
	r.agent.SystemFunc = func(context.Context) (string, error) {
		switch calls.Add(1) {
		case 1:
			return "", errors.New("no database")
		case 2:
			panic("a bug")
		case 3:
			return strings.Repeat("word ", 1<<20), nil
		}
		return "Be brief.", nil
	}
	sent := r.start().send("c", "hello")
	for _, why := range []string{"no database", "a bug", "no room"} {
		holds(t, r.wait(sent, record.OutcomeParked).Why, "SystemFunc", why)
		equal(t, len(r.model.Requests()), 0)
		_, err := r.Retry(background)
		must(t, err)
	}
	r.wait(sent, record.OutcomeReplied)
	holds(t, r.lastRequest().System+r.seen(), "Be brief.", "hello")
}

func TestALongMessageIsAnsweredBesideALongPromptFromSystemFunc(t *testing.T) {
	r := newRig(t)
	r.model.ContextTokens, r.model.MaxTokens = 20000, 200
	info := r.model.Info()
	r.agent.SystemFunc = func(context.Context) (string, error) { return strings.Repeat("word ", info.ContextTokens*55/100), nil }
	r.script(scripted.Say("Read."))
	equal(t, r.start().say("c", strings.Repeat("long ", info.ContextTokens)), "Read.")
}

func TestAMessageCarriesPicturesAndFiles(t *testing.T) {
	r := newRig(t).start()
	var picture bytes.Buffer
	must(t, png.Encode(&picture, image.NewGray(image.Rect(0, 0, 8, 8))))
	r.wait(r.post(runtime.Message{Channel: "c", Content: []content.Block{
		{Type: content.TypeImage, MIMEType: "image/png", Data: picture.Bytes()},
		{Type: content.TypeResource, Name: "order.csv", MIMEType: "text/csv", Data: []byte("order,7")},
	}}), record.OutcomeReplied)
	holds(t, r.seen(), "order.csv", "order,7")
	equal(t, slices.ContainsFunc(r.lastRequest().Messages[0].Content, func(b content.Block) bool { return b.Type == content.TypeImage }), true)
}
