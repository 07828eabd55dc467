package runtime_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/ganglion-rt/ganglion/runtime"
	"github.com/ganglion-rt/ganglion/runtime/model"
	"github.com/ganglion-rt/ganglion/runtime/model/scripted"
	"github.com/ganglion-rt/ganglion/runtime/record"
	"github.com/ganglion-rt/ganglion/runtime/trace"
)

// onWord makes calls for a message that holds a word, and acknowledges any other.
func onWord(word string, namesAndInputs ...string) scripted.Step {
	return func(ctx context.Context, req model.Request) (model.Response, error) {
		if !strings.Contains(req.Messages[len(req.Messages)-1].Text(), "\n"+word) {
			return acknowledge(ctx, req)
		}
		req.Messages = []model.Message{{}}
		return calling(namesAndInputs...)(ctx, req)
	}
}

type payment struct {
	Amount int    `json:"amount"`
	Memo   string `json:"memo,omitempty"`
}

// paying returns a rig whose agent answers "pay" with a call that needs approval, and the calls that have run.
func paying(t *testing.T) (*rig, *tape[string]) {
	r, paid := newRig(t), new(tape[string])
	r.config.People.Admins = []string{"*/boss"}
	r.agent.ApproveTools = []string{"*"}
	r.agent.Tools = []runtime.Tool{runtime.Func("pay", "", func(ctx context.Context, p payment) (string, error) {
		paid.add(fmt.Sprint(p.Amount, " for ", runtime.TurnFrom(ctx).Message.AuthorID))
		return "receipt", nil
	})}
	r.script(onWord("pay", "pay", `{"amount":1,"amount":"47"}`))
	return r, paid
}

func (r *rig) waiting() []runtime.Approval {
	r.t.Helper()
	approvals, err := r.Approvals(background)
	must(r.t, err)
	return approvals
}

// ask has a call wait, and returns its id and the message.
func (r *rig) ask(m runtime.Message) (string, *runtime.Sent) {
	r.t.Helper()
	sent := r.post(m)
	equal(r.t, r.wait(sent, record.OutcomeAwaiting).Reply, "")
	return r.story(sent.ID).Approvals[0].ID, sent
}

func (r *rig) replyWith(text string) runtime.Reply {
	r.t.Helper()
	return r.replies.await(r.t, 1, func(reply runtime.Reply) bool { return strings.Contains(reply.Text, text) })
}

func TestApprovedCallRunsOnceAsShownAfterARestartAndWakesItsPlace(t *testing.T) {
	r, paid := paying(t)
	m := message("dm", "pay")
	m.Thread = "t"
	id, sent := r.start().ask(m)
	holds(t, r.replyWith("approval").Text, "!"+id, "!47")
	again, _ := r.ask(m)
	equal(t, fmt.Sprint(again, len(r.waiting()), r.status().Approvals, r.status().Turns), fmt.Sprint(id, 1, 1, 0))
	equal(t, string(r.waiting()[0].Input), `{"amount":47}`)
	holds(t, r.say("dm", "meanwhile"), "Not run yet", "meanwhile")

	must(t, r.Quiesce(background))
	must(t, r.Approve(background, strings.ToLower(id)))
	wantErr(t, r.Approve(background, id), record.ErrSettled, "approved by the program")
	r.restart()
	same(t, paid.all())
	must(t, r.Resume(background))
	equal(t, r.replyWith("receipt").Thread, "t")
	same(t, paid.all(), "47 for u1")
	holds(t, r.seen(), `<message module="pay"`, "was approved", "receipt")
	r.await(1, trace.ReplyDelivered)
	told := r.story(id).Approvals[0]
	equal(t, fmt.Sprint(r.story(id).MessageID, told.State, told.By, told.Outcome), sent.ID+"donethe programok")
	r.checkRequests()
}

func TestHistoryShowsAnApprovedCallsResultAsTheToolsAndNotTheAskers(t *testing.T) {
	r, _ := paying(t)
	id, _ := r.start().ask(message("dm", "pay"))
	must(t, r.Approve(background, id))
	r.replyWith("receipt")
	entries, err := r.records().History(background, 1, record.Page{})
	must(t, err)
	var authors []string
	for _, e := range entries {
		if e.Kind == record.EntryMessage {
			authors = append(authors, e.Author)
		}
	}
	same(t, authors, "u1", "pay")
}

func TestDeniedOrExpiredCallIsReportedAsNotRun(t *testing.T) {
	r, paid := paying(t)
	id, sent := r.start().ask(message("dm", "pay"))
	wantErr(t, r.Deny(background, "NOSUCH99", ""), record.ErrNotFound)
	must(t, r.Deny(background, id, "wrong account"))
	holds(t, r.wait(sent, record.OutcomeReplied).Reply, "not run", "wrong account")
	wantErr(t, r.Approve(background, id), record.ErrSettled, "denied")

	r.agent.ApprovalTimeout = time.Millisecond
	r.reload()
	sent = r.send("dm", "pay")
	r.replyWith("no one approved it in time")
	wantErr(t, r.Approve(background, r.story(sent.ID).Approvals[0].ID), record.ErrSettled, "expired")
	same(t, paid.all())
}

func TestOnlyAnAdminsOwnWordsAreAVerdict(t *testing.T) {
	r, paid := paying(t)
	r.agent.ApprovalChannel = runtime.Channel{Server: "chat", ID: "general"}
	chat := r.server("chat")
	id, _ := r.start().ask(message("dm", "pay"))
	holds(t, chat.reply(id), "`pay`", "`app/u1`", `"amount": 47`, "approve "+id)
	boss := func(text string, tags ...string) object {
		return with(from("boss", "general", text), "messageId", text+fmt.Sprint(tags), "tags", tags)
	}
	chat.deliver(from("u1", "general", "approve "+id), boss("approve "+id, "chat:from-bot"), boss("approve "+id, "chat:from-self"),
		boss("approve "+id, "chat:reaction"), boss("do not approve "+id), boss("approve "+id+" if it is small"), boss("approve ZZZZ9999"))
	chat.reply("No call has the id ZZZZ9999")
	equal(t, len(r.waiting()), 1)

	chat.deliver(boss("<@B1> APPROVE "+strings.ToLower(id), "chat:mention"), boss("deny "+id))
	chat.reply("is approved")
	chat.reply("no longer waits")
	r.replyWith("receipt")
	same(t, paid.all(), "47 for u1")
	equal(t, r.story(id).Approvals[0].By, "chat/boss")
	holds(t, strings.ToUpper(r.everSeen()), "!"+id)
}

func TestAdminIsShownTheRequestInPlace(t *testing.T) {
	r, paid := paying(t)
	m := runtime.Message{Channel: "dm", AuthorID: "boss", Text: "pay"}
	id, sent := r.start().ask(m)
	holds(t, r.replies.nth(t, 1).Text, `"amount": 47`, id)
	m.Text = "approve " + id
	holds(t, r.wait(r.post(m), record.OutcomeUnrouted).Why, "verdict")
	holds(t, r.wait(sent, record.OutcomeReplied).Reply, "receipt")
	same(t, paid.all(), "47 for boss")
}

func TestCallThatBreaksItsSchemaOrCannotWaitIsPutToNoOne(t *testing.T) {
	r, paid := paying(t)
	answer, err := r.start().Ask(background, "", "pay")
	must(t, err)
	holds(t, answer, "needs a person's approval")
	r.script(onWord("pay", "pay", `{"memo":"no amount"}`))
	holds(t, r.say("dm", "pay"), "the arguments", "amount")
	equal(t, len(r.waiting())+len(paid.all()), 0)
}

func TestCallbackCanHaveACallWaitOrVetoOneThatWould(t *testing.T) {
	r, paid := paying(t)
	r.agent.ApproveTools = nil
	r.config.ApproveTool = func(_ context.Context, call runtime.ToolCall) error {
		if call.Turn.Message.Place.Channel.ID == "vetoed" {
			return errors.New("never")
		}
		return fmt.Errorf("large: %w", runtime.ErrAwaitApproval)
	}
	id, _ := r.start().ask(message("dm", "pay"))
	holds(t, r.say("vetoed", "pay"), "never")
	must(t, r.Approve(background, id))
	equal(t, paid.nth(t, 1), "47 for u1")
}

func TestDestructiveCallWaitsAndStopsTheLaterOnesToItsServer(t *testing.T) {
	r := newRig(t)
	r.agent.ApproveDestructive = true
	chat := r.server("chat")
	chat.answer("tools/list", object{"tools": []object{
		{"name": "read", "annotations": object{"readOnlyHint": true}}, {"name": "add", "annotations": object{"destructiveHint": false}},
		{"name": "bare"}, {"name": "drop", "annotations": object{"title": "Drop"}},
	}})
	chat.answer("tools/call", object{"content": textBlocks("dropped")})
	r.script(onWord("go", "chat--read", "{}", "chat--add", "{}", "chat--bare", "{}", "chat--drop", "{}", "chat--add", `{"later":1}`))
	r.start()
	chat.say("dm1", "go")
	chat.reply("approval")
	equal(t, chat.count("tools/call"), 3)
	holds(t, fmt.Sprint(r.status().Servers[0].Warnings), "no annotations", `["chat--bare"]`)

	chat.setDown(true)
	r.restart()
	must(t, r.Approve(background, r.waiting()[0].ID))
	chat.setDown(false)
	chat.reply("dropped")
	called := chat.frames.where(func(frame gjson.Result) bool { return frame.Get("method").Str == "tools/call" })
	equal(t, fmt.Sprint(len(called), called[3].Get("params.name")), "4 drop")
	holds(t, r.seen(), "an earlier call waits for approval")
}

func TestApprovedCallThatAStopCutsOffIsNotRunAgain(t *testing.T) {
	r, l := newRig(t), newLatch(t)
	r.agent.ApproveTools = []string{"slow"}
	r.tool("slow", func(ctx context.Context) (string, error) { return "", l.pass(ctx) })
	r.script(onWord("go", "slow", "{}"))
	id, _ := r.start().ask(message("dm", "go"))
	must(t, r.Approve(background, id))
	receive(t, l.reached)
	r.restart()
	r.replyWith("outcome of this call is unknown")
	equal(t, len(l.reached), 0)
}

func TestStoppingOrForgettingItsConversationEndsAWaitingCall(t *testing.T) {
	r, paid := paying(t)
	stopped, sent := r.start().ask(message("dm", "pay"))
	forgotten, _ := r.ask(message("other", "pay"))
	must(t, r.Forget(background, runtime.ForgetTarget{Channel: runtime.Channel{Server: "app", ID: "other"}}))
	r.agent.Name = "successor"
	r.reload()
	holds(t, r.wait(sent, record.OutcomeSkipped).Why, "cancelled", "stopped")
	wantErr(t, r.Approve(background, stopped), record.ErrSettled, "cancelled")
	wantErr(t, r.Approve(background, forgotten), record.ErrNotFound)
	same(t, paid.all())
}

func TestUndoCancelsTheCallsOfItsTurnsAlone(t *testing.T) {
	r, paid := paying(t)
	kept, _ := r.start().ask(message("dm", "pay"))
	r.script(onWord("pay", "pay", `{"amount":48}`))
	undone, sent := r.ask(message("dm", "pay"))
	move, err := r.Undo(background, r.waiting()[0].Conversation, 1, runtime.MoveOptions{})
	must(t, err)
	same(t, move.Tools)
	holds(t, r.wait(sent, record.OutcomeSkipped).Why, "undone")
	wantErr(t, r.Approve(background, undone), record.ErrSettled, "undone")
	must(t, r.Approve(background, kept))
	r.replyWith("receipt")
	same(t, paid.all(), "47 for u1")
}

func TestHandoverCanNeedApproval(t *testing.T) {
	r, _ := paying(t)
	r.agent.Handover, r.config.DefaultAgent = []string{"billing"}, "helper"
	r.config.Agents = append(r.config.Agents, runtime.Agent{Name: "billing", Model: scripted.Always(scripted.Say("billing here"))})
	r.script(onWord("go", "handover", `{"agent":"billing","note":"yours"}`))
	id, sent := r.start().ask(message("dm", "go"))
	must(t, r.Approve(background, id))
	equal(t, r.wait(sent, record.OutcomeReplied).Reply, "billing here")
}
