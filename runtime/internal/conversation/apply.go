package conversation

import (
	"cmp"
	"time"

	"github.com/ganglion-rt/ganglion/mcpl/content"
	"github.com/ganglion-rt/ganglion/runtime/internal/cause"
	"github.com/ganglion-rt/ganglion/runtime/model"
	"github.com/ganglion-rt/ganglion/runtime/record"
)

// Patience is how long a person waits for a provider before being told of the trouble.
const Patience = 30 * time.Second

// A Result is what came of an [Action], or something that befell the turn.
type Result interface {
	// apply adds to a step that so far changes nothing.
	apply(*State, *Step)
}

type (
	// Answered is the model's answer to [Ask].
	Answered struct {
		Response model.Response
		Spent    *Spent
		Sent     Measure
		Fits     bool // its text is the JSON that was asked for, and so is no call
	}
	// Summarised is the model's answer to [Summarise].
	Summarised struct {
		Answered
		Entries     int
		Transcribes bool  // it is more transcript, and no summary
		Summary     Entry // its text as the model will be shown it, and the size of that
	}
	// Tried says that the provider took a trial request.
	Tried struct{ Spent *Spent }
	// Failed says that a request failed, or that the provider's classifier stopped its answer.
	Failed struct {
		Error *model.Error
		Spent *Spent // nil unless it was charged for
		Sent  Measure
	}

	// Starting says that a call has passed its checks. It leaves once this step is committed.
	Starting struct{ Call int }
	// Called says what came of a call.
	Called struct {
		Call     int
		Outcome  CallOutcome
		Result   content.Result
		Post     *Post     // the call asks for this to be posted
		Posted   []string  // the call may have posted one of these in the turn's place by itself
		Handover *Handover // the call asks for this
	}
	// Lost says that calls were running when their worker went.
	Lost struct{ Calls []int }

	// Waiting gives up the turn's worker.
	Waiting struct{ Wait Wait }
	// Overdue says that the provider has sent nothing of its answer by [State.TellAt].
	Overdue struct{}
	// Skipping ends a turn whose agent chose not to reply.
	Skipping struct{}
	// Resealing ends a turn, and leaves its messages to the next.
	Resealing struct{}
	// Parking ends a turn, and parks the messages that woke it.
	Parking struct{ Why cause.Cause }
	// Aborting ends a turn with no reply, and leaves the agent a note. It needs only the state's Turn.
	Aborting struct{ Note model.Message }
)

// Apply returns the step that a result makes a turn take.
func Apply(s State, result Result) Step {
	step := Step{Progress: s.Turn.Progress, Gauge: s.Turn.Conversation.Gauge}
	result.apply(&s, &step)
	if step.End.Outcome != "" {
		step.Progress = Progress{} // it holds text, and is of no more use
		if step.End.Why.Code != cause.Resealed {
			step.Gauge.Ceiling = 0
		}
	}
	return step
}

func (w Waiting) apply(s *State, step *Step) {
	p, code := &step.Progress, w.Wait.For.Code
	step.Wait = w.Wait
	step.Delayed, p.Reported = p.Reported != code && (code == cause.Provider || code == cause.Budget), code

	switch tellAt := s.TellAt(); {
	case code == cause.ToolList:
		p.ToolsBy = cmp.Or(p.ToolsBy, w.Wait.Until)
		step.Wait.Until = earlier(p.ToolsBy, w.Wait.Until)
	case code == cause.Budget, code == cause.Provider && !s.Now.Before(tellAt):
		s.tellOfTrouble(step)
	case code == cause.Provider:
		step.Wait.Until = earlier(tellAt, w.Wait.Until)
	}
}

func (Overdue) apply(s *State, step *Step) { s.tellOfTrouble(step) }

// TellAt returns when a person who is kept waiting by the provider is to be told, or the zero time if no one is.
func (s *State) TellAt() time.Time {
	if !s.mayTell() {
		return time.Time{}
	}
	return cmp.Or(s.Turn.Progress.Active, s.Turn.Started).Add(Patience)
}

func (Skipping) apply(_ *State, step *Step) {
	step.End = End{Outcome: record.TurnSilent, Why: cause.Cause{Code: cause.Skipped}}
}

func (Resealing) apply(s *State, step *Step) {
	for _, e := range s.own() {
		if e.Delivery != 0 {
			step.Hide, step.Unread = append(step.Hide, e.ID), append(step.Unread, e.Delivery)
		}
	}
	step.End = End{Outcome: record.TurnAborted, Why: cause.Cause{Code: cause.Resealed}}
}

func (p Parking) apply(s *State, step *Step) {
	s.closeCalls(step)
	for _, e := range s.own() {
		if e.Woke {
			s.park(step, e, p.Why)
		}
	}
	step.End = End{Outcome: record.TurnParked, Why: p.Why}
}

func (a Aborting) apply(s *State, step *Step) {
	s.closeCalls(step)
	step.Entries = append(step.Entries, Entry{Kind: record.EntryNotice, Message: a.Note})
	step.End = End{Outcome: record.TurnAborted, Why: cause.Cause{Code: cause.Aborted}}
}

// park takes a message out of the turn, and keeps it for the operator to retry.
func (s *State) park(step *Step, e Entry, why cause.Cause) {
	step.Hide, step.Park, step.ParkedBy = append(step.Hide, e.ID), append(step.Park, e.Delivery), why
	switch {
	case !e.Woke:
	case why.Code == cause.Refused && s.RefusalNotice != "":
		s.tell(step, s.RefusalNotice)
	default:
		s.tellOfTrouble(step)
	}
}

func (s *State) mayTell() bool {
	return s.TroubleNotice != "" && !s.Turn.Progress.Told && s.Turn.Wake.FromPerson() && s.To == s.Turn.Wake.Place()
}

// LeavesUntold reports whether a person waits behind the turn, in a place that the turn's own notice does not reach.
func (t *Turn) LeavesUntold(a *Arrival) bool {
	return !t.Conversation.Trunk && a.FromPerson() && (a.Place() != t.Wake.Place() || !t.Wake.FromPerson())
}

func (s *State) tellOfTrouble(step *Step) {
	if s.mayTell() {
		s.tell(step, s.TroubleNotice)
	}
}

// tell posts a notice in the turn's place, unless the turn has posted one.
func (s *State) tell(step *Step, notice string) {
	if !step.Progress.Told && s.To.Channel.ID != "" {
		step.Progress.Told, step.Posts = true, append(step.Posts, Post{Place: s.To, Text: notice, Notice: true})
	}
}

func earlier(a, b time.Time) time.Time {
	if a.Before(b) {
		return a
	}
	return b
}
