package turn

import (
	"cmp"
	"context"
	"encoding/json"
	"math"
	"slices"

	"github.com/ganglion-rt/ganglion/runtime/internal/cause"
	"github.com/ganglion-rt/ganglion/runtime/internal/conversation"
	"github.com/ganglion-rt/ganglion/runtime/internal/prompt"
	"github.com/ganglion-rt/ganglion/runtime/model"
	"github.com/ganglion-rt/ganglion/runtime/record"
)

// formTries is how many answers a model may give before one has to fit.
const formTries = 3

// A Form is the JSON that a one-shot run must answer with.
type Form struct {
	Schema  json.RawMessage // for the model to read
	Outline json.RawMessage // for its provider to enforce
	Named   bool            // the schema names the answer's members
	Check   func(answer string) error
}

// isFilledBy reports whether a text is surely the answer, though it may look like a tool call. The form may be nil.
func (f *Form) isFilledBy(text string) bool {
	return f != nil && f.Named && f.Check(conversation.Spoken(text)) == nil
}

// An UnfitError says what is wrong with the last answer to a [Form].
type UnfitError struct{ Err error }

func (e UnfitError) Error() string { return e.Err.Error() }

// fillIn runs until an answer fits the run's form. With an [UnfitError] it returns the last answer too.
func (o *OneShots) fillIn(ctx context.Context, t *run, notes *scratch) (answer string, err error) {
	for try := 1; ; try++ {
		if err := o.finish(ctx, t); err != nil {
			return "", err
		}
		end := t.end
		answer = cmp.Or(end.Answer, answer)
		var wrong error = end.Flaw
		switch {
		case end.Outcome != record.TurnSilent:
			return answerOf(end)
		case end.Flaw.IsZero():
			if wrong = t.form.Check(end.Answer); wrong == nil {
				return answer, nil
			}
		case end.Flaw.Code != cause.OutOfRounds: // the turn has asked again for these already
			return answer, UnfitError{wrong}
		}
		if try == formTries {
			return answer, UnfitError{wrong}
		}

		turn, rounds := &t.state.Turn, 0
		if t.hasCalled() || try == formTries-1 {
			rounds = math.MaxInt32 // a turn that has used its rounds runs no call, even if its model makes one
		}
		turn.Outcome, turn.Calls, turn.Progress, t.end = record.TurnRunning, nil, conversation.Progress{Rounds: rounds}, conversation.End{}
		notes.lastID++
		t.state.History = t.state.History.Add(conversation.Entry{ID: notes.lastID, Kind: record.EntryNotice, Message: prompt.Unfit(wrong)})
	}
}

// hasCalled reports whether the model may have called a tool. A summary can stand in for calls.
func (t *run) hasCalled() bool {
	return slices.ContainsFunc(t.state.History, func(e conversation.Entry) bool { return len(e.Message.Calls) > 0 || e.Kind == record.EntrySummary })
}

// shape asks for the run's form. Some servers enforce one only where no tool can be called, so tools of no use are left out.
func (t *run) shape(req *model.Request) {
	req.Schema = t.form.Outline
	notes, _ := t.ledger.(*scratch)
	posts := len(t.agent.Reach) > 0 || t.agent.Home.ID != ""
	if !t.hasCalled() && !posts && t.gear.box.OnlyBuiltin() && !notes.hasTexts() {
		req.Tools, req.ForbidTools = nil, false
	}
}
