package runtime_test

import (
	"context"
	"fmt"
	"testing"

	"github.com/ganglion-rt/ganglion/runtime"
	"github.com/ganglion-rt/ganglion/runtime/record"
	"github.com/ganglion-rt/ganglion/runtime/trace"
)

// interrupted begins a turn that will call destroy, and sends messages while its model thinks.
func interrupted(t *testing.T, configure func(*rig), messages ...runtime.Message) (r *rig, destroyed *tape[bool], first *runtime.Sent) {
	r, destroyed = newRig(t), new(tape[bool])
	r.tool("destroy", func(context.Context) (string, error) { destroyed.add(true); return "gone", nil })
	l := newLatch(t)
	r.script(after(l, onWord("@go", "destroy", "{}")))
	configure(r)
	first = r.start().send("#ops", "@go")
	receive(t, l.reached)
	for _, m := range messages {
		r.post(m)
	}
	r.await(1+len(messages), trace.Routed)
	l.open()
	return r, destroyed, first
}

func TestAuthorsCorrectionJoinsTheTurnAndKeepsItsCallsFromStarting(t *testing.T) {
	for _, approval := range [][]string{nil, {"destroy"}} {
		for _, text := range []string{"@wrong one", "wrong one"} {
			t.Run(fmt.Sprint(approval, text), func(t *testing.T) {
				r, destroyed, first := interrupted(t, func(r *rig) { r.agent.ApproveTools = approval }, message("#ops", text))
				holds(t, r.wait(first, record.OutcomeReplied).Reply, "not run", text)
				must(t, r.Quiesce(background))
				equal(t, fmt.Sprint(len(destroyed.all()), len(r.waiting()), r.count(trace.TurnStarted)), "0 0 1")
				holds(t, r.seen(), "!overheard=")
				r.checkRequests()
			})
		}
	}
}

func TestOnlyTheAuthorsWordsInTheTurnsPlaceSteerIt(t *testing.T) {
	other, thread, reaction := message("#ops", "@from another"), message("#ops", "@in a thread"), message("#ops", "a reaction")
	other.AuthorID, thread.Thread, reaction.Tags = "u2", "t", []string{"chat:reaction"}
	r, destroyed, first := interrupted(t, func(*rig) {}, other, thread, reaction)
	equal(t, r.wait(first, record.OutcomeReplied).Reply, "re: gone")
	r.replyWith("from another")
	r.replyWith("in a thread")
	equal(t, len(destroyed.all()), 1)
}

func TestSteeringCanBeTurnedOff(t *testing.T) {
	r, _, first := interrupted(t, func(r *rig) { r.agent.NoSteer = true }, message("#ops", "@wrong one"))
	equal(t, r.wait(first, record.OutcomeReplied).Reply, "re: gone")
	equal(t, r.replies.nth(t, 2).Text, "re: @wrong one")
}

func TestStoryOfAMessageThatSteeredEndsInItsTurnsReply(t *testing.T) {
	r, thinking := newRig(t), newLatch(t)
	r.tool("look", func(context.Context) (string, error) { return "found", nil })
	r.script(after(thinking, onWord("go", "look", "{}")))
	m := message("#general", "go")
	m.Mention = true
	first := r.start().post(m)
	receive(t, thinking.reached)
	correction := r.send("#general", "no, wait")
	r.await(2, trace.Routed)
	thinking.open()
	r.wait(first, record.OutcomeReplied)
	story := r.story(correction.ID)
	equal(t, story.Outcome, record.OutcomeReplied)
	equal(t, story.Deliveries[0].Steered, true)
}
