package conversation

import (
	"slices"
	"time"

	"github.com/ganglion-rt/ganglion/modules"
	"github.com/ganglion-rt/ganglion/runtime/internal/cause"
	"github.com/ganglion-rt/ganglion/runtime/record"
)

// A State is all that a turn's next action depends on.
type State struct {
	Turn    Turn
	History History
	Facts
}

// Facts are what is true outside the store. They are gathered afresh for each action.
type Facts struct {
	Now time.Time

	// Of the agent.
	To            modules.Place // where the turn's final text goes; the zero place is nowhere
	OneShot       bool          // the final text goes to a caller instead
	MaxRounds     int
	RefusalNotice string
	TroubleNotice string
	Steering      bool

	// Of the model that would be asked.
	Model  string
	Paused bool     // neither it nor a fallback takes a request now
	Tools  []string // the names of those on offer
	Room   int      // tokens for messages
	// KeptRoom is what the history is summarised for. It is more than Room while a smaller fallback stands in.
	KeptRoom int
	Extras   int // tokens that servers and modules add
	Surplus  int // how many of the oldest entries to summarise next; 0 if none can be

	Gathered bool // servers and modules have been asked for their extras
	Steered  bool // the turn's author has written again
	Budget   Wait // set when the day's budget is spent
	ToolList Wait // set while a tool list is worth waiting for

	Lanes []Lane // for each of the turn's calls
}

// A Step is a turn's progress. It is stored whole or not at all.
type Step struct {
	Progress Progress // in place of the turn's
	Gauge    Gauge    // in place of the conversation's

	Entries  []Entry  // to add; the store gives them their ids
	Joined   []Sealed // what Entries show, if they are arrivals
	Calls    []Call   // all those of an answer among Entries, or else those that have changed
	Hide     []int64  // entries that leave the context
	Withhold Withhold
	Park     []int64 // deliveries
	ParkedBy cause.Cause
	Unread   []int64 // deliveries that the next turn is to read again
	Posts    []Post
	Spent    *Spent
	Approval *ApprovalRequest

	Wait    Wait
	Delayed bool        // the wait is news to the operator
	Warning cause.Cause // for the operator
	End     End

	// RefusedTools is not stored with the turn, since it holds for every conversation on the model.
	RefusedTools *RefusedTools
}

// Withhold names a part of an entry.
type Withhold struct {
	Entry int64
	Part  Withheld
}

// A Post is text for a place.
type Post struct {
	Place  modules.Place
	Text   string
	Notice bool // it tells of trouble, and answers nothing
}

// An End is how a turn ends. The zero End is none.
type End struct {
	Outcome record.TurnOutcome
	Why     cause.Cause // it posted no reply
	Answer  string      // its final text, wherever that goes
	Flaw    cause.Cause // why that is not a whole answer

	Handover *Handover // joins its channel's queue as the turn ends
}

// RefusedTools is what a provider has been proven to refuse: one tool, or more than so many.
type RefusedTools struct {
	Name  string
	Limit int // counts if there is no name
	Error string
}

// Answers reports whether the step adds an answer of the model, whose calls replace the turn's.
func (step *Step) Answers() bool {
	return slices.ContainsFunc(step.Entries, func(e Entry) bool { return e.Kind == record.EntryAssistant })
}

// After returns the state that follows a step whose entries have their ids. It takes s over.
func (s State) After(step Step) State {
	t := &s.Turn
	t.Version++
	t.Progress, t.Conversation.Gauge, t.Wait = step.Progress, step.Gauge, step.Wait
	if step.End.Outcome != "" {
		t.Outcome = step.End.Outcome
	}
	if step.Answers() {
		t.Calls = step.Calls
	} else if len(step.Calls) > 0 {
		t.Calls = slices.Clone(t.Calls)
		for _, call := range step.Calls {
			t.Calls[call.Index] = call
		}
	}

	if len(step.Hide) > 0 || step.Withhold.Entry != 0 {
		s.History = slices.DeleteFunc(slices.Clone(s.History), func(e Entry) bool { return slices.Contains(step.Hide, e.ID) })
		if i := slices.IndexFunc(s.History, func(e Entry) bool { return e.ID == step.Withhold.Entry }); i >= 0 {
			s.History[i].Withheld, s.History[i].Size = step.Withhold.Part, Size{}
		}
	}
	for _, e := range step.Entries {
		e.Turn, t.Conversation.Mark.Head = t.ID, e.ID
		s.History = s.History.Add(e)
	}
	return s
}

// own returns the entries that the turn has added.
func (s *State) own() History { return s.History[s.History.StartOf(s.Turn.ID):] }
