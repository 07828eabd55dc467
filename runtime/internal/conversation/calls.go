package conversation

import (
	"fmt"
	"slices"
	"time"

	"github.com/ganglion-rt/ganglion/mcpl/content"
	"github.com/ganglion-rt/ganglion/runtime/internal/cause"
	"github.com/ganglion-rt/ganglion/runtime/model"
	"github.com/ganglion-rt/ganglion/runtime/record"
)

const (
	// SkipTool is the tool by which an agent chooses not to reply.
	SkipTool = "skip_reply"
	// OutcomeUnknown is what a model is told of a call that may have had its effect.
	OutcomeUnknown = "The outcome of this call is unknown: it was cut off, and may or may not have taken effect. " +
		"Check before you repeat it."

	callsAtOnce = 16
	// busyWait is how long a turn waits for a busy server if nothing wakes it sooner.
	busyWait = 30 * time.Second
)

// A Call is one tool call of an answer.
type Call struct {
	model.ToolCall
	Index   int // among the answer's calls
	State   CallState
	Outcome CallOutcome // set when it is done
	Awaited bool        // it has needed approval
}

// CallState says how far a call has got. It is stored.
type CallState string

// The states of a call, in order.
const (
	CallProposed CallState = "proposed" // it has not left, and so can still be started after a crash
	CallAwaiting CallState = "awaiting" // it waits for approval, and its turn has done with it
	CallRunning  CallState = "running"  // committed before it leaves, so that it never leaves twice
	CallDone     CallState = "done"
)

// CallOutcome says how a call ended. It is stored.
type CallOutcome string

// The outcomes of a call.
const (
	CallOK        CallOutcome = "ok"
	CallFailed    CallOutcome = "failed"
	CallDenied    CallOutcome = "denied"    // it was vetoed, and never left
	CallCancelled CallOutcome = "cancelled" // it never left, as when its turn ended first
	CallUnknown   CallOutcome = "unknown"   // it left, and no answer came
)

// A Lane says which other calls of its answer a call must keep its order with, and whether it can start.
type Lane struct {
	Name     string // calls of one lane keep their order; empty for a tool that has no lane
	ReadOnly bool
	Busy     string // the call's server, if other turns hold all the workers that it may have
	UnderWay bool   // this worker has set the call going
}

// HasOpenCalls reports whether the turn has calls to start or to wait for.
func (t *Turn) HasOpenCalls() bool {
	return slices.ContainsFunc(t.Calls, func(c Call) bool { return c.State == CallProposed || c.State == CallRunning })
}

func (t *Turn) skipped() bool {
	return slices.ContainsFunc(t.Calls, func(c Call) bool { return c.Name == SkipTool && c.Outcome == CallOK })
}

func (s *State) nextForCalls() Action {
	var lost, dropped, ready []int
	var underWay int
	var busy string
	// A call that changes things waits for all earlier calls of its lane, and one that only reads for those that change.
	open, changing, awaits := map[string]bool{}, map[string]bool{}, map[string]bool{}
	for i, call := range s.Turn.Calls {
		lane := s.Lanes[i]
		switch held := lane.Name != "" && (changing[lane.Name] || open[lane.Name] && !lane.ReadOnly); {
		case call.Awaited:
			awaits[lane.Name] = lane.Name != ""
			continue
		case call.State == CallDone:
			continue
		case lane.UnderWay:
			underWay++
		case call.State == CallRunning:
			lost = append(lost, i)
		case awaits[lane.Name]:
			dropped = append(dropped, i)
		case held:
		case lane.Busy != "":
			busy = lane.Busy
		default:
			ready = append(ready, i)
		}
		open[lane.Name], changing[lane.Name] = true, changing[lane.Name] || !lane.ReadOnly
	}

	switch {
	case len(lost) > 0:
		return Record{Lost{lost}}
	case len(dropped) > 0:
		return Record{Dropped{dropped}}
	case underWay == 0 && s.awaitsToolList():
		return Record{Waiting{s.ToolList}}
	case len(ready) > 0 && underWay < callsAtOnce:
		return RunCalls{ready[:min(len(ready), callsAtOnce-underWay)]}
	case underWay > 0:
		return AwaitCalls{}
	}
	return Record{Waiting{Wait{For: cause.ServerBusy.With(busy), Until: s.Now.Add(busyWait)}}}
}

// propose returns an answer's calls. A result finds its call by id, so an id that is repeated is replaced.
func propose(answer *model.Message) []Call {
	answer.Calls = slices.Clone(answer.Calls)
	calls, seen := make([]Call, len(answer.Calls)), map[string]bool{"": true}
	for i := range answer.Calls {
		call := &answer.Calls[i]
		for seen[call.ID] {
			call.ID = fmt.Sprint(call.ID, "_", i)
		}
		seen[call.ID], calls[i] = true, Call{ToolCall: *call, Index: i, State: CallProposed}
	}
	return calls
}

func (r Starting) apply(s *State, step *Step) {
	call := s.Turn.Calls[r.Call]
	call.State = CallRunning
	step.Calls = []Call{call}
}

func (r Called) apply(s *State, step *Step) {
	step.finish(s.Turn.Calls[r.Call], r.Outcome, r.Result)
	step.Progress.Active = s.Now
	step.Progress.ToolsBy = time.Time{} // the call may have changed its server's tools
	if r.Handover != nil {
		step.Progress.Handover = r.Handover
	}
	posted := r.Posted
	if r.Post != nil {
		step.Posts = []Post{*r.Post}
		if r.Post.Place == s.To {
			posted = []string{r.Post.Text}
		}
	}
	step.Progress.notePosted(posted)
}

func (r Lost) apply(s *State, step *Step) {
	for _, i := range r.Calls {
		step.finish(s.Turn.Calls[i], CallUnknown, content.ErrorResult(OutcomeUnknown))
	}
}

// closeCalls gives each open call of a turn that is ending its result.
func (s *State) closeCalls(step *Step) {
	for _, call := range s.Turn.Calls {
		switch call.State {
		case CallRunning:
			step.finish(call, CallUnknown, content.ErrorResult(OutcomeUnknown))
		case CallProposed:
			step.finish(call, CallCancelled, content.ErrorResult("Not run: the turn ended first."))
		}
	}
}

func (step *Step) finish(call Call, outcome CallOutcome, result content.Result) {
	call.State, call.Outcome = CallDone, outcome
	step.Calls = append(step.Calls, call)
	step.Entries = append(step.Entries, Entry{Kind: record.EntryResult, Message: model.Message{
		Role: model.User, Results: []model.ToolResult{{CallID: call.ID, Result: result}},
	}})
}
