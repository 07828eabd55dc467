package store_test

import (
	"testing"

	"github.com/ganglion-rt/ganglion/modules"
	"github.com/ganglion-rt/ganglion/runtime/internal/conversation"
	"github.com/ganglion-rt/ganglion/runtime/internal/store"
	"github.com/ganglion-rt/ganglion/runtime/record"
	"github.com/ganglion-rt/ganglion/wasmabi"
)

// summariseAllButTheWake has a turn whose summary stands in for all that came before it, but for the turn's own wake.
func (r *rig) summariseAllButTheWake(id int64, text string) {
	r.t.Helper()
	r.begin(r.inbox(id))
	r.step(id, adding(said(record.EntryAssistant, "working"), said(record.EntryResult, "bulky")))
	h := r.history(id)
	e := summary(text, h[len(h)-1].ID)
	e.Since = h[len(h)-3].ID
	r.step(id, adding(e))
	r.step(id, conversation.Step{Entries: []conversation.Entry{said(record.EntryAssistant, "done")}, End: ended})
}

func TestSummarySparesItsTurnsMessagesThroughRetentionAndInAFork(t *testing.T) {
	r := open(t)
	r.route(event("", "old"))
	r.answer(1)
	r.route(event("", "chatter"), event("", "question"))
	r.summariseAllButTheWake(1, "summary")
	r.route(event("a", "own"))
	r.answer(2)
	for range 2 {
		shows(t, r.context(1), "summary, question, done")
		shows(t, r.context(2), "summary, question, done, own")
		r.expireAll()
	}
	shows(t, got(r.History(ctx, 1, record.Page{}))[0].Text, "question")

	r.route(event("", "later"))
	r.summariseAllButTheWake(1, "second summary")
	r.expireAll()
	shows(t, r.context(2), "summary, question, done, own")
	r.route(event("a", "own question"))
	r.summariseAllButTheWake(2, "own summary")
	for range 2 {
		shows(t, r.context(1), "second summary, later, done")
		shows(t, r.context(2), "own summary, own question, done")
		r.expireAll()
	}
	shows(t, got(r.History(ctx, 1, record.Page{}))[0].Text, "later")
}

// share has all channels use one conversation.
func (r *rig) share() {
	r.policy.Guest = policy(func(route *wasmabi.Route) wasmabi.Decision {
		d := byText(route)
		d.Actions[0].Scope = wasmabi.ScopeShared
		return d
	})
}

func (r *rig) forget(channel string) {
	r.t.Helper()
	got(r.Eraser.Forget(ctx, store.Target{Channel: modules.Channel{Server: "chat", ID: channel}}))
}

func TestForgettingAChannelKeepsTheRestOfASharedHistory(t *testing.T) {
	r := open(t)
	r.share()
	for _, say := range [][2]string{{"a", "first"}, {"b", "secret"}, {"a", "third"}} {
		r.route(event(say[0], say[1]))
		r.answer(1, said(record.EntryAssistant, "re: "+say[1]))
	}
	r.route(event("a", "fourth"))
	r.answer(1, summary("summary of the secret", r.history(1)[3].ID))
	r.route(event("b", "last secret"))
	r.begin(r.inbox(1))
	before := r.inbox(1).Conversation.Mark

	r.forget("b")
	shows(t, r.context(1), "first, re: first, third, re: third, fourth")
	shows(t, r.entries(1), "5")
	shows(t, r.inbox(1).Conversation.Mark != before, "true")
	r.route(event("a", "fifth"))
	r.answer(1)
	shows(t, r.context(1), "first, re: first, third, re: third, fourth, fifth")
}
