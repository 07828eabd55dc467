package runtime_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/ganglion-rt/ganglion/mcpl"
	"github.com/ganglion-rt/ganglion/runtime"
	"github.com/ganglion-rt/ganglion/runtime/record"
	"github.com/ganglion-rt/ganglion/runtime/trace"
)

func TestRepeatedMessageHasNoSecondEffectAcrossARestart(t *testing.T) {
	r := newRig(t).start()
	m := message("dm", "once")
	m.ID = "m1"
	r.wait(r.post(m), record.OutcomeReplied)
	r.restart()
	equal(t, r.wait(r.post(m), record.OutcomeReplied).Reply, "re: once")
	m.Channel = "other" // ids repeat across channels
	r.wait(r.post(m), record.OutcomeReplied)
	equal(t, len(r.model.Requests()), 2)
}

func TestTurnCutOffByAStopResumes(t *testing.T) {
	r, l := newRig(t), newLatch(t)
	r.script(after(l, acknowledge))
	r.start().send("dm", "hello")
	receive(t, l.reached)
	r.restart()
	l.open()
	equal(t, r.replies.nth(t, 1).Text, "re: hello")
}

func TestAdmissionWaitsPastTheBacklog(t *testing.T) {
	r := newRig(t)
	r.config.Limits.Backlog = 2
	chat := r.server("chat")
	must(t, r.start().Quiesce(background))
	chat.say("dm1", "one")
	chat.say("dm1", "two")
	third := async(func() error {
		_, err := chat.link().call("channels/incoming", object{"messages": []object{incoming("dm1", "three")}})
		return err
	})
	r.send("dm", "another server has room")
	equal(t, r.status().Backlog, 3)
	equal(t, len(third), 0)
	must(t, errors.Join(r.Resume(background), receive(t, third)))
	chat.reply("three")
}

func TestWakesFromTwoThreadsGetATurnEachOldestFirst(t *testing.T) {
	r, l := newRig(t), newLatch(t)
	r.script(after(l, acknowledge))
	r.start().send("dm", "busy")
	receive(t, l.reached)
	for i, thread := range []string{"a", "b", "a"} {
		m := message("dm", fmt.Sprint(thread, i))
		m.Thread = thread
		r.post(m)
	}
	r.await(4, trace.Routed)
	l.open()
	a, b := r.replies.nth(t, 2), r.replies.nth(t, 3)
	same(t, []string{a.Thread, a.Text, b.Thread, b.Text}, "a", "re: a0 a2", "b", "re: b1")
}

func TestRepliesWaitInOrderForAServerThatIsDown(t *testing.T) {
	r, l := newRig(t), newLatch(t)
	chat := r.server("chat")
	r.script(after(l, acknowledge))
	r.start()
	chat.say("dm1", "one")
	receive(t, l.reached)
	chat.say("dm1", "two")
	chat.setDown(true)
	chat.link().hangUp()
	r.await(1, trace.ServerDropped)
	l.open()
	r.await(2, trace.TurnEnded)
	r.restart()
	equal(t, r.status().Unsent, 2)
	chat.setDown(false)
	equal(t, chat.await(1, "channels/publish").Get("content.0.text").Str, "re: one")
	equal(t, chat.await(2, "channels/publish").Get("content.0.text").Str, "re: two")
	r.await(2, trace.ReplyDelivered)
	equal(t, r.story("one").Replies[0].Resent, false)
}

func TestUnconfirmedReplyIsSentAgainAndRecordedSo(t *testing.T) {
	r := newRig(t)
	chat := r.server("chat")
	chat.handle("channels/publish", func(gjson.Result) (object, bool) { return nil, false })
	r.start()
	chat.say("dm1", "hello")
	chat.await(1, "channels/publish")
	chat.link().hangUp()
	r.await(1, trace.ServerDropped)
	chat.answer("channels/publish", object{"delivered": true})
	chat.links.nth(t, 2).hangUp()
	equal(t, r.await(1, trace.ReplyDelivered).Outcome, "resent")
	equal(t, r.story("hello").Replies[0].Resent, true)
}

func TestRefusedReplyIsParkedAndTheAgentIsTold(t *testing.T) {
	r := newRig(t)
	chat := r.server("chat")
	chat.answer("channels/publish", object{"delivered": false, "reason": "muted"})
	r.start()
	chat.say("dm1", "one")
	r.await(1, trace.Parked)
	chat.answer("channels/publish", object{"delivered": true})
	chat.say("dm1", "two")
	holds(t, chat.reply("two"), "could not be delivered", "muted")

	parked, err := r.records().Parked(background, record.Page{})
	must(t, err)
	equal(t, parked[0].Kind, record.ParkedReply)
	wantErr(t, r.Discard(background, parked[0].ID, 99), record.ErrNotFound)
	must(t, r.Discard(background, parked[0].ID))
	holds(t, r.story("one").Why, "discarded")
}

func TestChatterDoesNotCrowdOutTheNoticeOfAParkedReply(t *testing.T) {
	r := newRig(t)
	r.agent.MaxUnread = 2
	r.onReply = func(_ context.Context, reply runtime.Reply) error {
		if reply.Text == "re: @one" {
			return mcpl.ErrRefused
		}
		return nil
	}
	r.wait(r.start().send("#general", "@one"), record.OutcomeParked)
	for n := range 5 {
		r.send("#general", fmt.Sprint("chatter", n))
	}
	holds(t, r.say("#general", "@two"), "3 earlier messages", "could not be delivered", "!chatter2", "chatter3", "@two")
	holds(t, r.say("#general", "@three"), "!could not be delivered")
}

func TestReplyForARemovedServerIsParkedUntilItIsConnectedAgain(t *testing.T) {
	r, l := newRig(t), newLatch(t)
	chat := r.server("chat")
	r.script(after(l, acknowledge))
	r.start()
	chat.say("dm1", "hello")
	receive(t, l.reached)
	must(t, r.Disconnect(background, "chat"))
	l.open()
	holds(t, r.await(1, trace.Parked).Error, "removed")
	must(t, r.Connect(background, chat.Server))
	chat.reply("hello")
}

func TestAgentIsNotLeftThinkingThatARetriedReplyFailed(t *testing.T) {
	r := newRig(t)
	var refusing atomic.Bool
	r.onReply = func(context.Context, runtime.Reply) error {
		if refusing.Load() {
			return mcpl.ErrRefused
		}
		return nil
	}
	r.start()
	for channel, want := range map[string][]string{"unread": {"!could not be delivered", "!sent again"}, "read": {"sent again"}} {
		refusing.Store(true)
		sent := r.send(channel, "hello")
		r.wait(sent, record.OutcomeParked)
		refusing.Store(false)
		if channel == "read" {
			r.say(channel, "anything?")
			holds(t, r.seen(), "could not be delivered")
		}
		_, err := r.Retry(background)
		must(t, err)
		r.wait(sent, record.OutcomeReplied)
		r.say(channel, "thanks")
		holds(t, r.seen(), want...)
	}
}

func TestStuckChannelDelaysNoOther(t *testing.T) {
	r, l := newRig(t), newLatch(t)
	r.onReply = func(ctx context.Context, reply runtime.Reply) error {
		if reply.Channel == "stuck" {
			return l.pass(ctx)
		}
		return nil
	}
	r.start().send("stuck", "hello")
	receive(t, l.reached)
	r.say("other", "hello")
}

func TestReplyHandlerIsTriedAgainUnlessItRefuses(t *testing.T) {
	r := newRig(t)
	var tries atomic.Int32
	r.onReply = func(_ context.Context, reply runtime.Reply) error {
		if strings.Contains(reply.Text, "rude") {
			return fmt.Errorf("%w: too rude", mcpl.ErrRefused)
		} else if tries.Add(1) == 1 {
			panic("not yet")
		}
		return nil
	}
	r.start().say("dm", "hello")
	equal(t, tries.Load(), 2)
	holds(t, r.wait(r.send("dm", "rude"), record.OutcomeParked).Why, "too rude")
}

func TestChannelIsOpenedWhenAConversationBindsAndAfterARestart(t *testing.T) {
	r := newRig(t)
	chat := r.server("chat")
	r.start()
	chat.say("general", "@hello")
	equal(t, chat.await(1, "channels/open").Get("channelId").Str, "general")
	chat.reply("hello")
	r.restart()
	equal(t, chat.await(2, "channels/open").Get("channelId").Str, "general")
}

func TestSendNamesWhatIsWrong(t *testing.T) {
	r := newRig(t)
	r.server("chat")
	r.start()
	_, err := r.Send(background, "nobody", message("dm", "hi"))
	wantErr(t, err, mcpl.ErrUnknownServer)
	_, err = r.app.Send(background, message("dm", ""))
	wantErr(t, err, nil, "no text")
	for _, id := range []string{"app", "chat"} {
		_, err = r.Local(id, nil).Send(background, message("dm", "hi"))
		wantErr(t, err, mcpl.ErrExists, id)
	}
}
