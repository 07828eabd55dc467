// Package conversation is the state machine of a turn. It is pure: it reads no clock, no store and no model.
//
// [Next] says what a turn must do now. Package turn does that, [Apply] makes a [Step] of the result, the store commits
// the step, and [State.After] gives the state that follows. Next looks only at what has been committed and at [Facts]
// that are gathered afresh, so a turn that a crash cut off takes the same path as one that merely goes on.
//
// To follow a turn, read next.go and then apply.go. calls.go, answer.go, failure.go and search.go hold the rules for
// tool calls, for what may be posted, for failed requests, and for finding what a provider refuses.
package conversation

import (
	"time"

	"github.com/ganglion-rt/ganglion/runtime/internal/cause"
	"github.com/ganglion-rt/ganglion/runtime/model"
	"github.com/ganglion-rt/ganglion/runtime/record"
	"github.com/ganglion-rt/ganglion/runtime/trace"
)

// A Conversation is what a turn needs to know of one.
type Conversation struct {
	ID    int64
	Agent string
	Trunk bool
	Turns int // begun so far
	Gauge Gauge
	Mark  Mark
}

// A Mark identifies a conversation's history as it stands: two reads with equal marks give the same entries.
type Mark struct {
	Head     int64 // the last entry
	Revision int64 // grows when something other than a turn changes a history
}

// A Turn is one answer of an agent, as it is stored.
type Turn struct {
	ID           int64
	Version      int64 // grows with each step; a step commits only against the version that it was made from
	Conversation Conversation
	Wake         Arrival // the last that woke it
	Started      time.Time
	Outcome      record.TurnOutcome
	Wait         Wait
	Calls        []Call // of its last answer
	Progress     Progress
}

// A Wait is why a turn has given up its worker. The zero Wait is none.
type Wait struct {
	For   cause.Cause
	Until time.Time // the turn is looked at again then, or sooner when what it waits for changes
}

// Progress is what a turn remembers besides its entries and calls. It is stored as JSON, so the names never change.
type Progress struct {
	Rounds   int      `json:"rounds,omitempty"`   // answers that called tools
	Answered bool     `json:"answered,omitempty"` // the model has answered it, so it may finish past the budget
	Texts    []string `json:"texts,omitempty"`    // what the model wrote beside its calls
	Posted   []uint64 `json:"posted,omitempty"`   // hashes of what tools have posted in the turn's place

	Awaits    bool `json:"awaits,omitempty"`     // one of its calls awaits approval
	Joins     int  `json:"joins,omitempty"`      // how often its author's messages have joined it
	LeftWakes bool `json:"left_wakes,omitempty"` // it left some wakes of its place to the next turn

	Correction  Correction `json:"correction,omitempty"` // what was wrong with the last answer
	Corrections int        `json:"corrections,omitempty"`
	CutText     string     `json:"cut_text,omitempty"` // an answer that was cut off, in case no better one comes

	SealedFor    int  `json:"sealed_for,omitempty"`    // the room into which its messages were sealed
	Halvings     int  `json:"halvings,omitempty"`      // of the size of its requests
	BadSummaries int  `json:"bad_summaries,omitempty"` // in a row
	NoExtras     bool `json:"no_extras,omitempty"`     // the provider refuses what servers and modules add

	Failures int    `json:"failures,omitempty"` // of the provider, in a row
	Search   Search `json:"search,omitzero"`

	Active   time.Time  `json:"active,omitzero"`    // when it last had an answer or a result
	ToolsBy  time.Time  `json:"tools_by,omitzero"`  // this round waits no longer than this for tool lists
	Reported cause.Code `json:"reported,omitempty"` // the wait that has been reported since the last request
	Told     bool       `json:"told,omitempty"`     // a notice of trouble has been posted

	Handover *Handover `json:"handover,omitempty"` // that a call has asked for
}

// Spent is the cost of one answer of a model.
type Spent struct {
	Agent string
	Model string
	Took  time.Duration
	Cost  *float64 // nil if the model has no price
	model.Usage
}

// About returns a trace of the turn.
func (t *Turn) About(kind trace.Kind) trace.Event {
	e := t.Wake.About(kind, t.Conversation)
	e.Turn = t.ID
	return e
}

// PostsElsewhere reports whether a post of the turn is news to the conversation that people will answer it in.
func (t *Turn) PostsElsewhere(post Post) bool {
	return !post.Notice && (post.Place != t.Wake.Place() || t.Wake.Kind == ArrivalClosing)
}
