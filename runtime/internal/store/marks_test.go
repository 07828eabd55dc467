package store_test

import (
	"fmt"
	"testing"

	"github.com/ganglion-rt/ganglion/internal/tag"
	"github.com/ganglion-rt/ganglion/runtime/internal/store"
	"github.com/ganglion-rt/ganglion/runtime/record"
)

// sendMarks gives each call that is due a result, and returns the calls.
func (r *rig) sendMarks(result store.MarkResult) (calls []string) {
	for mark := got(r.Marks.Begin(ctx, "chat")); mark != nil; mark = got(r.Marks.Begin(ctx, "chat")) {
		must(r.t, r.Marks.End(ctx, mark, result, "why"))
		calls = append(calls, map[bool]string{false: "+", true: "-"}[mark.Remove]+mark.Message)
	}
	return calls
}

func (r *rig) ledger() (lines []string) {
	for _, m := range got(r.MarkRequests(ctx)) {
		lines = append(lines, fmt.Sprint(m.Kind, " ", m.Status, " ", m.Reactions, m.MayStillLand))
	}
	return lines
}

// marked undoes a turn of two messages and chatter, with marks.
func marked(t *testing.T, o store.Order) *rig {
	r := open(t)
	one, two := event("a", "one"), event("a", "two")
	one.Tags, two.Tags = []string{tag.Addressed}, []string{tag.Addressed}
	r.route(event("a", "chatter"), one, two)
	r.answer(1)
	got(r.Moves.Undo(ctx, 1, 1, o))
	return r
}

func TestMarksAreThoseOfTheScopeAndNoLaterMoveChangesThem(t *testing.T) {
	for want, o := range map[string]store.Order{
		"[]": {}, "[+one +two]": {Marks: record.MarkAddressed}, "[+chatter +one +two]": {Marks: record.MarkAll},
		"[+two]": {Marks: record.MarkAddressed, Only: []string{"chatter", "two"}},
	} {
		r := marked(t, o)
		got(r.Moves.Redo(ctx, 1, operator))
		shows(t, r.restart().sendMarks(store.MarkConfirmed), want)
	}
}

func TestMarkEndsAfterThreeUnansweredAttemptsOrOneRefusal(t *testing.T) {
	r := marked(t, store.Order{Marks: record.MarkAddressed})
	for range 5 {
		must(t, r.Marks.End(ctx, got(r.Marks.Begin(ctx, "chat")), store.MarkNotSent, ""))
	}
	for range 3 {
		shows(t, got(r.Marks.Begin(ctx, "chat")).Message, "one")
		r = r.restart()
	}
	shows(t, r.sendMarks(store.MarkRefused), "[+two]")
	shows(t, r.ledger(), "[batch finished {0 0 0 0 1 1 0} 1]")
}

func TestCancelRemovesNothingAndTheLaterActWins(t *testing.T) {
	r := marked(t, store.Order{Marks: record.MarkAll})
	must(t, r.Marks.End(ctx, got(r.Marks.Begin(ctx, "chat")), store.MarkConfirmed, ""))
	sending := got(r.Marks.Begin(ctx, "chat"))
	refuses[record.Cancellation](t, "not found")(r.Marks.Cancel(ctx, 1, "other"))
	shows(t, got(r.Marks.Retract(ctx, 0, "other")).Removals, "0")
	shows(t, got(r.Marks.Cancel(ctx, 1, "chat")), "{batch 1 1 1}")
	must(t, r.Marks.End(ctx, sending, store.MarkUnanswered, ""))
	shows(t, fmt.Sprint(r.ledger(), got(r.Marks.Due(ctx))), "[batch cancelled {0 0 1 0 1 0 1} 1] map[]")

	retraction := got(r.Marks.Retract(ctx, 1, ""))
	shows(t, fmt.Sprint(retraction.Removals, retraction.Superseded, retraction.Unresolved), "3 0 1")
	refuses[record.Retraction](t, "only a batch")(r.Marks.Retract(ctx, retraction.Request, ""))
	got(r.Moves.Hide(ctx, store.Span{From: "two"}, store.Order{Marks: record.MarkAll}))
	r.expireAll()
	shows(t, r.sendMarks(store.MarkConfirmed), "[-chatter -one +two]")
}
