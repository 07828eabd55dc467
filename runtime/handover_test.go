package runtime_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/ganglion-rt/ganglion/guests"
	"github.com/ganglion-rt/ganglion/runtime"
	"github.com/ganglion-rt/ganglion/runtime/model"
	"github.com/ganglion-rt/ganglion/runtime/model/scripted"
	"github.com/ganglion-rt/ganglion/runtime/record"
	"github.com/ganglion-rt/ganglion/runtime/trace"
)

const toBilling = `{"agent":"billing","note":"about invoice 7"}`

// withBilling adds a specialist that the rig's agent may hand over to.
func (r *rig) withBilling(step scripted.Step) *scripted.Model {
	m := scripted.Always(step)
	r.config.Agents = append(r.config.Agents, runtime.Agent{Name: "billing", Model: m})
	r.agent, r.config.DefaultAgent = &r.config.Agents[0], "helper"
	r.agent.Handover = []string{"billing"}
	return m
}

func lastOf(m *scripted.Model) string { return flat(m.Requests()[len(m.Requests())-1]) }

// handingOver asks for a handover until it is told that it cannot have one.
func handingOver(input string) scripted.Step {
	return func(ctx context.Context, req model.Request) (model.Response, error) {
		if strings.Contains(textOf(req.Messages[len(req.Messages)-1]), "declined") || strings.Contains(flat(req), "in a row") {
			return acknowledge(ctx, req)
		}
		return scripted.Call("handover", input)(ctx, req)
	}
}

func TestOnlyTheSpecialistAnswersAndItHasEveryMessageAndResult(t *testing.T) {
	r := newRig(t)
	billing, slow := r.withBilling(acknowledge), newLatch(t)
	r.tool("look", func(ctx context.Context) (string, error) { return "found it", slow.pass(ctx) })
	r.script(calling("handover", toBilling, "look", ""))
	r.start()
	question := r.send("dm", "my question")
	receive(t, slow.reached)
	other := message("dm", "meanwhile")
	other.AuthorID = "u2"
	meanwhile := r.post(other)
	r.await(2, trace.Routed)
	slow.open()

	holds(t, r.wait(question, record.OutcomeReplied).Reply, "about invoice 7")
	r.wait(meanwhile, record.OutcomeReplied)
	holds(t, lastOf(billing), "my question", "found it", "meanwhile", `"helper" has handed`, "about invoice 7")
	equal(t, len(r.replies.all()), 1)
	h := r.story(question.ID).Deliveries[0].Handover
	equal(t, h.From+" "+h.To+" "+h.Outcome+": "+h.Decisions[0].Reason, "helper billing granted: handed over to billing")

	r.restart()
	equal(t, r.say("dm", "later"), "re: later")
	equal(t, len(r.model.Requests()), 1)
}

func TestMessagesThatRaceAHandoverAllReachTheSpecialist(t *testing.T) {
	r := newRig(t)
	billing := r.withBilling(scripted.Say("done"))
	r.script(calling("handover", toBilling))
	r.start()
	var sent []*runtime.Sent
	for n := range 60 {
		m := message("dm", fmt.Sprintf("word %d.", n))
		m.AuthorID = fmt.Sprint("u", n)
		sent = append(sent, r.post(m))
	}
	for _, s := range sent {
		equal(t, r.wait(s, record.OutcomeReplied).Reply, "done")
	}
	for n := range sent {
		equal(t, strings.Count(lastOf(billing), fmt.Sprintf("word %d.", n)), 1)
	}
	equal(t, len(r.model.Requests()), 1)
}

func TestAHandoverThatWasQueuedAtAStopHappensOnceAfterIt(t *testing.T) {
	r := newRig(t)
	billing, thinking := r.withBilling(acknowledge), newLatch(t)
	r.script(after(thinking, calling("handover", toBilling)))
	r.start().send("dm", "my question")
	receive(t, thinking.reached)
	quiet := async(func() error { return r.Quiesce(background) })
	for r.status().State != runtime.StateQuiesced && len(quiet) == 0 {
		time.Sleep(time.Millisecond)
	}
	thinking.open()
	must(t, receive(t, quiet))
	r.await(1, trace.TurnEnded)
	equal(t, len(billing.Requests()), 0)
	r.restart()
	must(t, r.Resume(background))
	holds(t, r.replies.nth(t, 1).Text, "about invoice 7")
	r.say("dm", "later")
	equal(t, len(r.model.Requests()), 1)
	equal(t, len(billing.Requests()), 2)
}

func TestAHandoverToAnAgentThatIsNotListedIsAnError(t *testing.T) {
	r := newRig(t)
	r.withBilling(acknowledge)
	r.script(calling("handover", `{"agent":"legal","note":""}`))
	holds(t, r.start().say("dm", "hello"), "legal", "billing")

	r.agent.Handover = []string{"legal"}
	_, err := r.Reload(background, r.snapshot())
	wantErr(t, err, nil, "agent helper", `"legal"`)
}

func TestTwoAgentsCannotHandOverWithoutEnd(t *testing.T) {
	r := newRig(t)
	billing := r.withBilling(handingOver(`{"agent":"helper","note":"yours"}`))
	r.config.Agents[1].Handover = []string{"helper"}
	r.script(handingOver(toBilling))
	holds(t, r.start().say("dm", "hello"), "3 handovers in a row")
	equal(t, len(r.model.Requests())+len(billing.Requests()), 5)
}

func TestAPolicyThatKnowsNoHandoversLeavesTheAgentToldThatItStays(t *testing.T) {
	r := newRig(t)
	billing := r.withBilling(acknowledge)
	wasm, err := guests.Build(background, "../guests/examples/reset")
	must(t, err)
	r.config.Policy.Source.Wasm = wasm
	r.script(handingOver(toBilling))
	sent := r.start().send("dm", "hello")
	holds(t, r.wait(sent, record.OutcomeReplied).Reply, `handover to "billing" was declined`)
	equal(t, r.story(sent.ID).Deliveries[0].Handover.Decisions[0].Reason, "the policy does not handle handovers")
	equal(t, len(billing.Requests()), 0)
}

func TestASpecialistHasNoMoreOfTheTrunkThanItsSourceHad(t *testing.T) {
	r := newRig(t)
	billing := r.withBilling(acknowledge)
	r.agent.ShareTrunk = []string{"app/shared"}
	r.start().wait(r.send("", "spoken of"), record.OutcomeSkipped)
	r.script(calling("skip_reply", ""))
	r.wait(r.send("", "passed over"), record.OutcomeSkipped)
	r.script(calling("handover", toBilling))
	r.say("shared", "hello")
	holds(t, lastOf(billing), "spoken of", "hello", "!passed over")
	r.say("private", "hello")
	holds(t, lastOf(billing), "hello", "!spoken of")
}

func TestForgettingAQuestionTakesItsHandoverNoteToo(t *testing.T) {
	r := newRig(t)
	billing := r.withBilling(scripted.Say("done"))
	r.script(calling("handover", toBilling))
	sent := r.start().send("dm", "my question")
	r.wait(sent, record.OutcomeReplied)
	must(t, r.Forget(background, runtime.ForgetTarget{Message: sent.ID}))
	r.say("dm", "later")
	holds(t, lastOf(billing), "later", "!my question", "!invoice 7")
}

// noting answers a closing prompt with a note, once it has passed a latch.
func noting(l *latch) scripted.Step {
	return func(ctx context.Context, req model.Request) (model.Response, error) {
		if strings.Contains(textOf(req.Messages[len(req.Messages)-1]), "WRAP UP") {
			return after(l, scripted.Say("likes tea"))(ctx, req)
		}
		return acknowledge(ctx, req)
	}
}

// closing returns a rig whose first conversation, on dm, is in its closing turn. No other falls idle.
func closing(t *testing.T) (*rig, *latch, *runtime.Sent) {
	r, l := newRig(t), newLatch(t)
	const settings = `{"carry_over":true,"commands":"!","closing_prompt":"WRAP UP","idle_ttl":`
	r.policy(settings + `"1ms"}`)
	r.script(noting(l))
	first := r.start().send("dm", "old words")
	receive(t, l.reached)
	r.policy(settings + `"0s"}`)
	r.reload()
	return r, l, first
}

func TestAMessageDuringTheClosingTurnWaitsForItsNote(t *testing.T) {
	r, l, _ := closing(t)
	next := r.send("dm", "new words")
	r.say("other", "hello") // which is routed later, and does not wait
	holds(t, r.seen(), "!likes tea")
	l.open()
	r.wait(next, record.OutcomeReplied)
	holds(t, r.seen(), "likes tea", "new words", "!old words")
}

func TestNewCarriesNoNote(t *testing.T) {
	r, l, _ := closing(t)
	l.open()
	r.await(2, trace.TurnEnded)
	equal(t, r.say("dm", "!new"), "Starting afresh.")
	r.say("dm", "new words")
	holds(t, r.seen(), "!likes tea")
}

func TestForgettingAMessageTakesTheNoteThatWasMadeFromIt(t *testing.T) {
	for name, carried := range map[string]bool{"before it is carried": false, "afterwards": true} {
		t.Run(name, func(t *testing.T) {
			r, l, first := closing(t)
			l.open()
			if r.await(2, trace.TurnEnded); carried {
				r.script(scripted.Say("fine"))
				r.say("dm", "hello")
				holds(t, r.seen(), "likes tea")
			}
			must(t, r.Forget(background, runtime.ForgetTarget{Message: first.ID}))
			r.say("dm", "new words")
			holds(t, r.seen(), "!likes tea")
		})
	}
}

func TestAThreadKnowsItsFirstMessageAndTheAnswer(t *testing.T) {
	r := newRig(t)
	r.policy(`{"scope":"thread"}`)
	head := r.start().send("#general", "@first")
	r.wait(head, record.OutcomeReplied)
	m := message("#general", "@second")
	m.Thread = head.ID
	r.wait(r.post(m), record.OutcomeReplied)
	holds(t, r.seen(), "@first", "re: @first", "@second")
	equal(t, strings.Count(r.seen(), "\n@first"), 1)
	r.say("#general", "@third")
	holds(t, r.seen(), "!@second")
}
