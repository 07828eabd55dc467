package store_test

import (
	"fmt"
	"testing"

	"github.com/ganglion-rt/ganglion/internal/tag"
	"github.com/ganglion-rt/ganglion/mcpl"
	"github.com/ganglion-rt/ganglion/runtime/internal/store"
	"github.com/ganglion-rt/ganglion/runtime/record"
)

func (r *rig) hide(from, to string) record.Move {
	return got(r.Moves.Hide(ctx, store.Span{From: from, To: to}, operator))
}

func editOf(id, text string) mcpl.Event {
	e := by("u1", "a", id, text)
	e.Variant, e.Tags = text, []string{tag.Edited}
	return e
}

func TestHiddenRangeLeavesEveryBranchWithItsAnswersAndItsUnreadMessages(t *testing.T) {
	r := open(t)
	r.exchange(1, "a", "one", "two", "three")
	r.exchange(2, "b", "elsewhere")
	r.undo(1, 1)
	r.route(event("a", "unread"))
	r.route(event("a", "chatter after"))
	shows(t, r.hide("unread", "two").Messages, "[{chat a two false} {chat a three false} {chat a unread false}]")
	shows(t, r.inbox(1).Waking, "[]")
	shows(t, got(r.Explain(ctx, "unread"))[0].Why, "it was hidden before the agent read it")
	got(r.Moves.Redo(ctx, 1, operator))
	r.exchange(1, "a", "four")
	shows(t, r.context(1), "one, ONE, chatter after, four, FOUR")
	shows(t, r.context(2), "elsewhere, ELSEWHERE")
	shows(t, fmt.Sprint(r.movesOf("two"), " ", got(r.Explain(ctx, "two"))[0].Text), "[hide chat/admin false] two")
	r.undo(1, 2) // a hidden turn does not count
	shows(t, r.context(1), "")
}

func TestHideRefusesWhatItCannotTellApart(t *testing.T) {
	r := open(t)
	r.exchange(1, "a", "one", "same")
	r.exchange(2, "b", "same", "two")
	r.route(event("a", "ignore"))
	for words, span := range map[string]store.Span{
		"cannot cross conversations": {From: "one", To: "two"},
		"chat/a, chat/b":             {From: "same"},
		"\"none\": not found":        {From: "one", To: "none"},
		"in no conversation":         {From: "ignore"},
		"\"one\": not found":         {From: "one", On: chat("b")},
	} {
		refuses[record.Move](t, words)(r.Moves.Hide(ctx, span, operator))
	}
	got(r.Moves.Hide(ctx, store.Span{From: "same", On: chat("b")}, operator))
	shows(t, r.context(1)+"; "+r.context(2), "one, ONE, same, SAME; two, TWO")
	refuses[record.Move](t, "hidden already")(r.Moves.Hide(ctx, store.Span{From: "same", On: chat("b")}, operator))
}

func TestNoEditOrQuoteBringsAHiddenMessageBack(t *testing.T) {
	r := open(t)
	r.exchange(1, "a", "one")
	r.route(editOf("one", "chatter edited"))
	r.exchange(1, "a", "two")
	shows(t, r.context(1), "one, ONE, chatter edited, two, TWO")
	r.route(replyTo("one"))
	shows(t, r.inbox(1).Waking[0].Quoted != nil, "true")
	shows(t, len(r.hide("one", "").Messages), "1")
	r.route(editOf("one", "chatter edited again"))
	shows(t, fmt.Sprint(r.inbox(1).Waking[0].Quoted, r.inbox(1).Chatter, " ", r.context(1)), "<nil> [] two")
}

func TestHideTakesOutTheSummariesOfATrunkAndOfItsForks(t *testing.T) {
	r := open(t)
	r.exchange(1, "", "one", "two")
	r.summarise(1, "", "three")
	r.exchange(2, "a", "plain")
	r.exchange(3, "b", "own")
	r.summarise(3, "b", "more")
	shows(t, r.context(2), "summary, three, THREE, plain, PLAIN")
	before := r.inbox(2).Conversation.Mark
	r.hide("two", "")
	shows(t, r.context(1), "one, ONE, three, THREE")
	shows(t, r.context(2), "one, ONE, three, THREE, plain, PLAIN")
	shows(t, r.context(3), "one, ONE, three, THREE, own, OWN, more, MORE")
	shows(t, r.inbox(2).Conversation.Mark != before, "true") // so no copy in memory is used
}

func TestHideReachesASummaryOfAMessageThatHasExpired(t *testing.T) {
	r := open(t)
	r.exchange(1, "a", "one")
	r.summarise(1, "a", "two")
	r.expireAll()
	r.hide("one", "")
	shows(t, r.context(1), "two, TWO")
}
