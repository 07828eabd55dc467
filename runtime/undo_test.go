package runtime_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/ganglion-rt/ganglion/runtime"
	"github.com/ganglion-rt/ganglion/runtime/model"
	"github.com/ganglion-rt/ganglion/runtime/model/scripted"
	"github.com/ganglion-rt/ganglion/runtime/record"
	"github.com/ganglion-rt/ganglion/runtime/trace"
)

// commander configures a server that may give commands, and whose tools work.
func (r *rig) commander(id string) *fake {
	f := r.server(id)
	r.config.Servers[len(r.config.Servers)-1].HostCommands = true
	f.answer("tools/call", object{"content": textBlocks("done")})
	return f
}

func (f *fake) exchange(channel string, texts ...string) {
	f.t.Helper()
	for _, text := range texts {
		f.say(channel, text)
		f.reply(text)
	}
}

// command returns the named fields of a command's result.
func (f *fake) command(params object, fields string) string {
	f.t.Helper()
	params["requesterId"], params["requesterName"] = "u1", "user"
	return f.accepted("host/command", params).Get("[" + fields + "]").Raw
}

func TestNextTurnSeesEachMoveThoughItsHistoryWasInMemory(t *testing.T) {
	r := newRig(t).start()
	first := r.send("dm", "first")
	r.wait(first, record.OutcomeReplied)
	r.say("dm", "second")
	r.say("dm", "third")
	id := r.story(first.ID).Deliveries[0].Conversation
	_, err := r.Undo(background, id, 1, runtime.MoveOptions{})
	must(t, err)
	r.say("dm", "fourth")
	holds(t, r.seen(), "first", "second", "fourth", "!third")

	_, err = r.Hide(background, runtime.HideTarget{Message: first.ID}, runtime.MoveOptions{Marks: record.MarkAll})
	must(t, err)
	r.say("dm", "fifth")
	holds(t, r.seen(), "second", "fourth", "fifth", "!first")
	holds(t, r.await(1, trace.MarkFailed).Error, "in-process")

	_, err = r.Checkout(background, id, 1)
	must(t, err)
	r.say("dm", "sixth")
	holds(t, r.seen(), "second", "third", "sixth", "!first", "!fourth")
	equal(t, r.story(first.ID).Moves[0].By, "the program")
}

func (r *rig) hide(id string) record.Move {
	r.t.Helper()
	move, err := r.Hide(background, runtime.HideTarget{Message: id}, runtime.MoveOptions{})
	must(r.t, err)
	return move
}

func TestHideCancelsAWaitingCallAndTakesAnApprovedOnesResult(t *testing.T) {
	r, _ := paying(t)
	_, first := r.start().ask(message("dm", "pay"))
	same(t, r.hide(first.ID).Tools)
	equal(t, len(r.waiting()), 0)

	id, second := r.ask(message("dm", "pay"))
	must(t, r.Approve(background, id))
	r.replyWith("receipt")
	same(t, r.hide(second.ID).Tools, "pay")
	r.say("dm", "next")
	holds(t, r.seen(), "next", "!receipt", "!amount")
}

func TestHideFollowsAHandoverIntoTheSummaryThatWasHandedOver(t *testing.T) {
	r := newRig(t)
	billing := r.withBilling(acknowledge)
	r.agent.Model = smallModel{r.model}
	r.script(func(ctx context.Context, req model.Request) (model.Response, error) {
		switch {
		case strings.HasPrefix(req.System, "You write summaries"):
			return scripted.Say("They spoke of a secret.")(ctx, req)
		case strings.Contains(flat(req), "my question"):
			return scripted.Call("handover", toBilling)(ctx, req)
		}
		return scripted.Say("noted")(ctx, req)
	})
	secret := r.start().send("dm", "a secret")
	r.wait(secret, record.OutcomeReplied)
	r.say("dm", "kept")
	for i := 0; i < 100 && r.count(trace.Compacted) == 0; i++ {
		r.say("dm", strings.Repeat("filler ", 300))
	}
	question := r.send("dm", "my question")
	r.wait(question, record.OutcomeReplied)
	holds(t, lastOf(billing), "spoke of a secret", "my question", "invoice 7", "!kept")

	r.hide(secret.ID)
	r.hide(question.ID)
	r.say("dm", "later")
	holds(t, lastOf(billing), "kept", "later", "!secret", "!my question", "!invoice 7")
}

type smallModel struct{ model.Model }

func (smallModel) Info() model.Info { return model.Info{ContextTokens: 8000, MaxTokens: 500} }

func TestHideTakesAClosingNoteThatWasCarriedOver(t *testing.T) {
	r, l, first := closing(t)
	l.open()
	r.say("dm", "new words")
	holds(t, r.seen(), "likes tea")
	r.hide(first.ID)
	r.say("dm", "later")
	equal(t, strings.Contains(textOf(r.lastRequest().Messages[0]), "likes tea"), false)
}

func TestMarksWaitForAServerThatIsDownAcrossARestart(t *testing.T) {
	r := newRig(t)
	f := r.commander("chat")
	r.start()
	f.exchange("dm1", "one")
	f.setDown(true)
	r.restart()
	move, err := r.Hide(background, runtime.HideTarget{Message: "one"}, runtime.MoveOptions{Marks: record.MarkAll})
	must(t, err)
	r.restart()
	f.setDown(false)
	equal(t, f.await(1, "tools/call").Get("[name,arguments]").Raw, `["add_reaction",{"channelId":"dm1","emoji":"💤","messageId":"one"}]`)
	_, err = r.RetractMarks(background, move.Batch)
	must(t, err)
	equal(t, f.await(2, "tools/call").Get("name").Str, "remove_reaction")
}

func TestHostCommandsNeedTheirKeyWhichAReloadApplies(t *testing.T) {
	r := newRig(t)
	f := r.server("chat")
	r.start()
	for _, allowed := range []bool{false, true, false} {
		r.config.Servers[0].HostCommands = allowed
		r.reload()
		answer, err := f.link().call("host/command", object{"command": "host-status"})
		must(t, err)
		equal(t, answer.Get("[error.code,result.state]").Raw, map[bool]string{false: "[-32002]", true: `["running"]`}[allowed])
	}
	equal(t, f.count("initialize"), 1)
}

func TestHostCommandsUndoHideAndMarkInTheRequestersConversation(t *testing.T) {
	r := newRig(t)
	f := r.commander("chat")
	r.start()
	f.exchange("dm2", "elsewhere")
	f.exchange("dm1", "one", "two", "three", "four", "five")
	equal(t, f.command(object{"command": "undo", "turns": 1}, "ok,undone,requested,lastVisible"),
		`[true,1,1,{"participant":"helper","role":"assistant","preview":"re: four"}]`)
	equal(t, f.command(object{"command": "undo"}, "messagesRemoved,lastVisible.role,markers.status"), `[1,"user","none"]`)
	marks := object{"scope": "all", "refs": []object{{"channelId": "dm1", "messageId": "four"}, {"channelId": "dm1", "messageId": "one"}}}
	equal(t, f.command(object{"command": "undo", "messages": 3, "marks": marks}, "messagesRemoved,markers"),
		`[3,{"scope":"all","status":"queued","queued":1,"unmarked":1,"notRemoved":1,"batchId":"1"}]`)
	equal(t, f.await(1, "tools/call").Get("arguments.messageId").Str, "four")
	equal(t, f.command(object{"command": "hide", "fromMessageId": "two"}, "hidden,hiddenRefs,lastVisible.preview"),
		`[1,[{"channelId":"dm1","messageId":"two"}],"re: one"]`)
	equal(t, f.command(object{"command": "marks", "action": "retract", "target": "all"}, "awareness.requestId,awareness.removalsQueued"), `["2",1]`)
	equal(t, f.command(object{"command": "marks", "action": "list"}, "awareness.#.kind,awareness.0.refs,awareness.1.target"), `[["batch","retract"],1,"all"]`)
	equal(t, f.command(object{"command": "marks", "action": "cancel", "target": "1"}, "awareness.kind,awareness.cancelled"), `["batch",0]`)
	equal(t, r.story("five").Moves[0].By, "chat/u1")

	equal(t, f.command(object{"command": "nudge"}, "agentStatus"), `["idle"]`)
	f.reply("no new message")
	holds(t, r.seen(), "one", "!two", "!three", "!elsewhere")
}

func TestHostCommandThatFailsIsAResultAndReachesNoOtherServer(t *testing.T) {
	r := newRig(t)
	f, other := r.commander("chat"), r.commander("other")
	r.start()
	f.exchange("dm1", "one")
	for want, params := range map[string]object{
		`"Unknown host command`:  {"command": "maintain"},
		`from 1 to 50","invalid`: {"command": "undo", "messages": 51},
		`from 1 to 20`:           {"command": "undo", "turns": 1.5},
		`not both`:               {"command": "undo", "turns": 1, "messages": 1},
		`past the start`:         {"command": "undo", "turns": 2},
		`one must remain`:        {"command": "undo", "messages": 2},
		`none, addressed or all`: {"command": "undo", "marks": true},
		`takes no marks`:         {"command": "hide", "fromMessageId": "one", "marks": "all"},
		`from 1 to 10`:           {"command": "unstick", "maxRewinds": 0},
		`must be a string`:       {"command": "nudge", "channelId": object{}},
		`"not-found"`:            {"command": "marks", "action": "retract", "target": "0"},
	} {
		holds(t, f.command(params, "ok,error,code"), "[false,", want)
	}
	for _, params := range []object{{"command": "undo"}, {"command": "nudge", "channelId": "dm1"}, {"command": "hide", "fromMessageId": "one"}} {
		equal(t, other.command(params, "ok,code"), `[false,"not-found"]`)
	}
	equal(t, r.count(trace.Moved), 0)
}

func TestQuiesceFromAServerHoldsUpNeitherItsMessagesNorItsOtherCommands(t *testing.T) {
	r := newRig(t)
	f, slow := r.commander("chat"), newLatch(t)
	r.script(after(slow, acknowledge))
	r.start()
	f.say("dm1", "one")
	receive(t, slow.reached)
	equal(t, f.command(object{"command": "undo"}, "ok,code"), `[false,"agent-busy"]`)
	answers := make(chan gjson.Result, 1)
	go func() {
		answer, _ := f.link().call("host/command", object{"command": "quiesce"})
		answers <- answer
	}()
	r.events.await(t, 1, func(e trace.Event) bool { return e.Outcome == string(runtime.StateQuiesced) })
	f.say("dm2", "two")
	equal(t, f.command(object{"command": "host-status"}, "quiesced,turns,backlog"), `[true,1,1]`)
	slow.open()
	equal(t, receive(t, answers).Get("result.ok").Bool(), true)
	equal(t, f.command(object{"command": "resume"}, "ok,state"), `[true,"running"]`)
	f.reply("two")
}

func TestUnstickDropsExchangesUntilTheModelAnswersOrItsCap(t *testing.T) {
	for most, report := range map[int]string{3: "Unstuck", 1: "still refuses"} {
		t.Run(report, func(t *testing.T) {
			r := newRig(t)
			f := r.commander("chat")
			r.start()
			f.exchange("dm1", "harmless", "poison", "after")
			r.script(func(ctx context.Context, req model.Request) (model.Response, error) {
				if strings.Contains(flat(req), "refusals: 1") {
					return model.Response{}, &model.Error{Kind: model.Refused, Err: errors.New("no")}
				}
				return acknowledge(ctx, req)
			})
			equal(t, f.command(object{"command": "unstick", "maxRewinds": most, "channelId": "dm1"}, "started,cap"), fmt.Sprintf("[true,%d]", most))
			call := f.await(1, "tools/call")
			holds(t, call.Get("[name,arguments]").Raw, "send_message", "dm1", report)
			if most > 1 {
				holds(t, r.seen(), "harmless", "refusals: 2", "!refusals: 1", "!poison", "!after")
			}
		})
	}
}

func TestUnstickGoesOnAfterARestart(t *testing.T) {
	r, l := newRig(t), newLatch(t)
	f := r.commander("chat")
	r.start()
	f.exchange("dm1", "harmless", "poison", "after")
	r.script(after(l, acknowledge))
	equal(t, f.command(object{"command": "unstick", "channelId": "dm1"}, "started"), "[true]")
	receive(t, l.reached)
	r.script(func(ctx context.Context, req model.Request) (model.Response, error) {
		if strings.Contains(flat(req), "refusals: 1") {
			return model.Response{}, &model.Error{Kind: model.Refused, Err: errors.New("no")}
		}
		return acknowledge(ctx, req)
	})
	f.setDown(true)
	r.restart()
	r.events.await(t, 1, func(e trace.Event) bool { return e.Kind == trace.TurnEnded && e.Outcome == string(record.TurnParked) })
	f.setDown(false)
	holds(t, f.await(1, "tools/call").Get("arguments").Raw, "dm1", "Unstuck", "dropped: 2")
}
