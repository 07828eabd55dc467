package store_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/ganglion-rt/ganglion/runtime/internal/conversation"
	"github.com/ganglion-rt/ganglion/runtime/internal/store"
	"github.com/ganglion-rt/ganglion/runtime/model"
	"github.com/ganglion-rt/ganglion/runtime/record"
)

var operator = store.Order{By: "chat/admin"}

// exchange has a conversation answer each text, in capitals.
func (r *rig) exchange(id int64, channel string, texts ...string) {
	r.t.Helper()
	for _, text := range texts {
		r.route(event(channel, text))
		r.answer(id, said(record.EntryAssistant, strings.ToUpper(text)))
	}
}

// summarise has a conversation answer a text, after a summary of all before it.
func (r *rig) summarise(id int64, channel, text string) {
	r.t.Helper()
	upto := r.inbox(id).Conversation.Mark.Head
	r.route(event(channel, text))
	r.answer(id, summary("summary", upto), said(record.EntryAssistant, strings.ToUpper(text)))
}

func (r *rig) undo(id int64, turns int) record.Move {
	return got(r.Moves.Undo(ctx, id, turns, operator))
}

func (r *rig) transcript(id int64, page record.Page) (texts []string) {
	for _, e := range got(r.History(ctx, id, page)) {
		texts = append(texts, e.Text)
	}
	return texts
}

func (r *rig) movesOf(id string) (moves []string) {
	for _, m := range got(r.Explain(ctx, id))[0].Moves {
		moves = append(moves, fmt.Sprint(m.Kind, " ", m.By, " ", m.Returned))
	}
	return moves
}

func refuses[T any](t *testing.T, words string) func(T, error) {
	return func(_ T, err error) {
		t.Helper()
		if err == nil || !strings.Contains(err.Error(), words) {
			t.Fatalf("got %v, want a refusal with %q", err, words)
		}
	}
}

func TestUndoRedoAndCheckoutGoBetweenBranchesAcrossARestart(t *testing.T) {
	r := open(t)
	r.exchange(1, "a", "one", "two", "three")
	r.undo(1, 1)
	shows(t, r.undo(1, 1).Messages, "[{chat a two false}]")
	r = r.restart()
	shows(t, r.context(1), "one, ONE")
	got(r.Moves.Redo(ctx, 1, operator))
	shows(t, got(r.Moves.Redo(ctx, 1, operator)).Branch, "1")
	shows(t, r.context(1), "one, ONE, two, TWO, three, THREE")
	refuses[record.Move](t, "nothing to redo")(r.Moves.Redo(ctx, 1, operator))

	shows(t, r.undo(1, 1).Branch, "2") // the branch of the first undo serves again
	r.exchange(1, "a", "four")
	refuses[record.Move](t, "has had a turn")(r.Moves.Redo(ctx, 1, operator))
	shows(t, r.transcript(1, record.Page{}), "[one ONE two TWO four FOUR]")
	shows(t, r.transcript(1, record.Page{Before: got(r.History(ctx, 1, record.Page{Limit: 2}))[0].ID, Limit: 3}), "[ONE two TWO]")
	move := got(r.Moves.Checkout(ctx, 1, 1, operator))
	shows(t, fmt.Sprint(move.Turns, move.Returned, " ", r.context(1)), "1 1 one, ONE, two, TWO, three, THREE")
	var branches []string
	for _, b := range got(r.Branches(ctx, 1)) {
		branches = append(branches, fmt.Sprint(b.Number, b.Present, b.From, " ", b.Last))
	}
	shows(t, branches, "[1 true 0 THREE 2 false 1 FOUR 3 false 2 ONE]")
	shows(t, r.movesOf("two"), "[undo chat/admin false redo chat/admin true]")
	shows(t, r.movesOf("one"), "[]")
}

func TestMoveThatIsRefusedChangesNothing(t *testing.T) {
	r := open(t)
	r.exchange(1, "", "inherited")
	r.exchange(2, "a", "one")
	refuses[record.Move](t, "past the start")(r.Moves.Undo(ctx, 2, 2, operator))
	refuses[record.Move](t, "from 1 to 1000")(r.Moves.Undo(ctx, 2, 0, operator))
	refuses[record.Move](t, "not found")(r.Moves.Undo(ctx, 9, 1, operator))
	refuses[record.Move](t, "none, addressed or all")(r.Moves.Undo(ctx, 2, 1, store.Order{Marks: "some"}))
	refuses[record.Move](t, "another server's")(r.Moves.Undo(ctx, 2, 1, store.Order{Server: "other"}))
	refuses[record.Move](t, "one must remain")(r.Moves.UndoMessages(ctx, 2, 2, operator))
	refuses[record.Move](t, "not found")(r.Moves.Checkout(ctx, 2, 2, operator))
	shows(t, got(r.Moves.Undo(ctx, 2, 1, store.Order{Preview: true, Marks: record.MarkAll})).Marks, "1")
	r.route(event("a", "two"))
	r.begin(r.inbox(2))
	_, undoErr := r.Moves.Undo(ctx, 2, 1, operator)
	_, hideErr := r.Moves.Hide(ctx, store.Span{From: "inherited"}, operator)
	shows(t, errors.Is(undoErr, record.ErrBusy) && errors.Is(hideErr, record.ErrBusy), "true")
	shows(t, r.context(2), "inherited, INHERITED, one, ONE, two")
	shows(t, fmt.Sprint(len(got(r.Branches(ctx, 2))), got(r.MarkRequests(ctx)), r.movesOf("one")), "1 [] []")
}

func TestMessageThatMeetsAnUndoLandsOnTheNewBranch(t *testing.T) {
	r := open(t)
	r.exchange(1, "a", "one", "two")
	r.route(event("a", "three"))
	before := r.inbox(1)
	r.undo(1, 1)
	opening := conversation.Opening{Sealed: []conversation.Sealed{{Arrival: &before.Waking[0], Entry: conversation.Entry{Delivery: before.Waking[0].ID}}}}
	_, _, err := r.Turns.Begin(ctx, before.Conversation, opening)
	shows(t, errors.Is(err, store.ErrGone), "true")
	r.answer(1)
	shows(t, r.context(1), "one, ONE, three")
}

func TestForkThatBeginsAfterAnUndoOfItsTrunkLacksThatTurn(t *testing.T) {
	r := open(t)
	r.exchange(1, "", "one", "two")
	r.undo(1, 1)
	r.exchange(2, "a", "own")
	shows(t, r.context(2), "one, ONE, own, OWN")
}

func TestUndoGoesBackOverASummary(t *testing.T) {
	for _, expired := range []bool{false, true} {
		r := open(t)
		r.exchange(1, "a", "one")
		r.summarise(1, "a", "two")
		if expired {
			r.expireAll()
			refuses[record.Move](t, "past the start")(r.Moves.Undo(ctx, 1, 2, operator))
		}
		r.undo(1, 1)
		r.expireAll()
		shows(t, r.context(1), map[bool]string{false: "one, ONE", true: "summary"}[expired])
		got(r.Moves.Redo(ctx, 1, operator))
		shows(t, r.context(1), "summary, two, TWO")
	}
}

func TestUndoNamesTheToolsThatRanAndKeepsCallsWithTheirResults(t *testing.T) {
	r := open(t)
	r.exchange(1, "a", "one")
	r.route(event("a", "two"))
	r.begin(r.inbox(1))
	step := proposing("ran", "denied", "skip_reply")
	for i, outcome := range []conversation.CallOutcome{conversation.CallOK, "denied", conversation.CallOK} {
		step.Calls[i].State, step.Calls[i].Outcome = conversation.CallDone, outcome
	}
	r.step(1, step)
	r.step(1, conversation.Step{End: ended, Entries: []conversation.Entry{
		{Kind: record.EntryResult, Message: model.Message{Results: []model.ToolResult{{CallID: "ran"}}}}, said(record.EntryAssistant, "TWO"),
	}})
	shows(t, got(r.Moves.UndoMessages(ctx, 1, 1, operator)).Tools, "[ran]")
	shows(t, r.context(1), "one, ONE, two")
}

func TestForgettingReachesEveryBranchAndTheLedger(t *testing.T) {
	dir := t.TempDir()
	r := start(t, inDir(dir))
	r.exchange(1, "a", "one", "private-words")
	got(r.Moves.Undo(ctx, 1, 1, store.Order{By: "chat/asker-id", ByName: "Asker Name", Marks: record.MarkAll}))
	got(r.Eraser.Forget(ctx, store.Target{Message: "private-words"}))
	got(r.Eraser.Forget(ctx, store.Target{Author: "chat/asker-id"}))
	got(r.Moves.Redo(ctx, 1, operator))
	shows(t, r.context(1), "one, ONE")
	shows(t, fmt.Sprint(got(r.MarkRequests(ctx)), r.sendMarks(store.MarkConfirmed)), "[] []")
	shows(t, inFiles(dir, "PRIVATE-WORDS", "asker-id", "Asker Name"), "[]")

	got(r.Moves.Undo(ctx, 1, 1, store.Order{Marks: record.MarkAll}))
	r.forget("a")
	shows(t, selectText(t, dir, `SELECT (SELECT count(*) FROM marks) + (SELECT count(*) FROM moves) + (SELECT count(*) FROM branches)`), "0")
}

func TestUndoTakesAsManyStepsInALongHistoryAsInAShortOne(t *testing.T) {
	cost := func(n int) int {
		r := start(t, inDir(t.TempDir()))
		r.route(crowd(n, 1)...)
		r.answer(1)
		r.exchange(1, "c0", "last")
		store.Steps(r.Store)
		r.undo(1, 1)
		got(r.Moves.Redo(ctx, 1, operator))
		return store.Steps(r.Store)
	}
	shows(t, cost(1000), fmt.Sprint(cost(10)))
}

func TestBranchesAndMarksCanBeReadBeforeAMigration(t *testing.T) {
	reader := got(store.OpenReader(released(t)))
	defer reader.Close()
	id := got(reader.Conversations(ctx, record.ConversationFilter{}))[0].ID
	shows(t, fmt.Sprint(len(got(reader.Branches(ctx, id))), got(reader.MarkRequests(ctx))), "1 []")
}
