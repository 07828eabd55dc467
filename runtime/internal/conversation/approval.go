package conversation

import (
	"encoding/json"
	"time"

	"github.com/ganglion-rt/ganglion/mcpl/content"
	"github.com/ganglion-rt/ganglion/modules"
	"github.com/ganglion-rt/ganglion/runtime/internal/approval"
	"github.com/ganglion-rt/ganglion/runtime/internal/cause"
	"github.com/ganglion-rt/ganglion/runtime/record"
)

// A call that needs approval leaves its turn: it is stored by itself, its turn ends, and what comes of it wakes another.

// An ApprovalRequest is a call that has passed its checks, and is to wait for a person.
type ApprovalRequest struct {
	Call    int
	Tool    string          // by its full name
	Input   json.RawMessage // as it will be shown, and run
	Timeout time.Duration
	Show    modules.Place // where it is put to admins; the zero place is nowhere
	Tell    modules.Place // where the person who asked is told that it waits
}

type (
	// Awaiting says that a call needs approval. The request's places are left to the rules here.
	Awaiting struct {
		Request ApprovalRequest
		Channel modules.Channel // the agent's for approvals, if it has one
	}
	// Dropped says that calls are not run, since an earlier one of their lane awaits approval.
	Dropped struct{ Calls []int }
	// Yielding ends a turn that has a call awaiting approval.
	Yielding struct{}
)

func (r Awaiting) apply(s *State, step *Step) {
	ask := r.Request
	if ask.Show.Channel, ask.Tell = r.Channel, s.To; r.Channel.ID == "" && s.Turn.Wake.Admin && !s.Turn.Wake.Bot {
		ask.Show = s.To
	}
	step.finish(s.Turn.Calls[ask.Call], "", content.TextResult(approval.Pending))
	step.Calls[0].State, step.Calls[0].Awaited, step.Approval, step.Progress.Awaits = CallAwaiting, true, &ask, true
	if s.Turn.Progress.Awaits {
		ask.Tell = modules.Place{} // once is enough
	}
}

func (r Dropped) apply(s *State, step *Step) {
	for _, i := range r.Calls {
		step.finish(s.Turn.Calls[i], CallCancelled, content.ErrorResult("Not run: an earlier call waits for approval."))
	}
}

func (Yielding) apply(_ *State, step *Step) {
	step.End = End{Outcome: record.TurnSilent, Why: cause.Cause{Code: cause.Awaiting}}
}
