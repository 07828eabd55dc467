package runtime_test

import (
	"context"
	"strings"
	"testing"

	"github.com/ganglion-rt/ganglion/runtime"
	"github.com/ganglion-rt/ganglion/runtime/record"
	"github.com/ganglion-rt/ganglion/runtime/trace"
)

const toldCancelled = "cancelled, and will not run: pay."

func TestStopCancelsAnEarlierTurnsCallAndTheNextTurnIsTold(t *testing.T) {
	r, paid := paying(t)
	r.policy(`{"commands":"!"}`)
	id, sent := r.start().ask(message("dm", "pay"))
	elsewhere, _ := r.ask(message("other", "pay"))
	holds(t, r.say("dm", "!stop"), "Stopped.", "pay")
	wantErr(t, r.Approve(background, id), record.ErrSettled, "asked to stop")
	holds(t, r.wait(sent, record.OutcomeSkipped).Why, "cancelled")
	equal(t, r.say("dm", "!stop"), "Nothing was running.")
	equal(t, r.count(trace.TurnStarted), 2)
	r.say("dm", "well?")
	holds(t, r.seen(), toldCancelled)

	of := r.waiting()[0].Conversation
	must(t, r.Abort(background, of))
	wantErr(t, r.Abort(background, of), record.ErrNotFound)
	wantErr(t, r.Approve(background, elsewhere), record.ErrSettled, "asked to stop")
	same(t, paid.all())
}

func TestRedoneTurnIsToldThatItsCallStaysCancelled(t *testing.T) {
	r, _ := paying(t)
	r.start().ask(message("dm", "pay"))
	of := r.waiting()[0].Conversation
	_, err := r.Undo(background, of, 1, runtime.MoveOptions{})
	must(t, err)
	_, err = r.Redo(background, of)
	must(t, err)
	r.say("dm", "well?")
	holds(t, r.seen(), "Not run yet", toldCancelled)
}

func TestSpecialistIsToldOfTheCallsThatItsHandoverCancelled(t *testing.T) {
	for _, scope := range []string{"channel", "agent"} {
		t.Run(scope, func(t *testing.T) {
			r, _ := paying(t)
			r.policy(`{"scope":"` + scope + `"}`)
			billing := r.withBilling(acknowledge)
			r.agent.ApproveTools = []string{"pay"}
			id, _ := r.start().ask(message("dm", "pay"))
			r.script(handingOver(toBilling))
			r.say("dm", "who else?")
			holds(t, lastOf(billing), "Not run yet", toldCancelled)
			wantErr(t, r.Approve(background, id), record.ErrSettled, "cancelled")
		})
	}
}

func TestResultOfACallThatOutlastsAHandoverGoesToTheSpecialist(t *testing.T) {
	r, l := newRig(t), newLatch(t)
	billing := r.withBilling(acknowledge)
	r.agent.ApproveTools = []string{"slow"}
	r.tool("slow", func(ctx context.Context) (string, error) { return "receipt", l.pass(ctx) })
	r.script(onWord("go", "slow", "{}"))
	r.policy(`{"commands":"!"}`)
	id, _ := r.start().ask(message("dm", "go"))
	must(t, r.Approve(background, id))
	receive(t, l.reached)
	holds(t, r.say("dm", "!stop"), "cannot be stopped: slow")
	r.script(onWord("who", "handover", toBilling))
	r.say("dm", "who else?")
	l.open()
	r.replyWith("receipt")
	holds(t, lastOf(billing), "receipt")
	holds(t, r.everSeen(), "!receipt")
}

func TestHandoverThatIsApprovedDuringATurnFollowsIt(t *testing.T) {
	r, l := newRig(t), newLatch(t)
	billing := r.withBilling(acknowledge)
	r.agent.ApproveTools = []string{"handover"}
	r.script(onWord("go", "handover", toBilling))
	id, _ := r.start().ask(message("dm", "go"))
	r.script(after(l, acknowledge))
	r.send("dm", "meanwhile")
	receive(t, l.reached)
	must(t, r.Approve(background, id))
	r.events.await(t, 1, func(e trace.Event) bool { return e.Kind == trace.ToolCalled && e.Tool == "handover" })
	l.open()
	r.replies.await(t, 1, func(reply runtime.Reply) bool { return strings.Contains(reply.Text, "has handed") })
	holds(t, lastOf(billing), "meanwhile", "re: ", "about invoice 7")
}

func TestThreadsHeadIsShownAgainOnceItsTurnIsUndone(t *testing.T) {
	r := newRig(t)
	chat := r.server("chat")
	r.start()
	chat.exchange("dm1", "first", "head")
	of := r.story("head").Deliveries[0].Conversation
	for _, text := range []string{"one", "two"} {
		_, err := r.Undo(background, of, 1, runtime.MoveOptions{})
		must(t, err)
		chat.deliver(with(incoming("dm1", text), "threadId", "head"))
		chat.reply(text)
		holds(t, r.seen(), "\nhead", "!re: head")
	}
}

func TestUnreadDenialOfAnUndoneCallDoesNotReachTheNewBranch(t *testing.T) {
	r, _ := paying(t)
	id, _ := r.start().ask(message("dm", "pay"))
	of := r.waiting()[0].Conversation
	must(t, r.Quiesce(background))
	must(t, r.Deny(background, id, "no"))
	_, err := r.Undo(background, of, 1, runtime.MoveOptions{})
	must(t, err)
	must(t, r.Resume(background))
	r.say("dm", "hello")
	holds(t, r.everSeen(), "!denied")

	_, err = r.Checkout(background, of, 1)
	must(t, err)
	r.say("dm", "well?")
	holds(t, r.seen(), "Not run yet", toldCancelled)
}

func TestApprovedCallOfAToolThatAReloadDisabledIsReportedAtOnce(t *testing.T) {
	r := newRig(t)
	r.agent.ApproveTools = []string{"*"}
	chat := r.server("chat")
	chat.answer("tools/list", object{"tools": []object{{"name": "drop"}}})
	r.script(onWord("go", "chat--drop", "{}"))
	r.start()
	chat.say("dm1", "go")
	chat.reply("approval")
	r.config.Servers[0].DisabledTools = []string{"drop"}
	r.reload()
	must(t, r.Approve(runtime.WithActor(background, "ops/7"), r.waiting()[0].ID))
	chat.reply("was approved, but was not run")
	equal(t, r.story("go").Approvals[0].By, "ops/7")
	equal(t, chat.count("tools/call"), 0)
}
