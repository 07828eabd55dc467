package conversation

import (
	"github.com/ganglion-rt/ganglion/runtime/internal/cause"
	"github.com/ganglion-rt/ganglion/runtime/record"
)

// HandoverTool is the name of the tool that asks for a handover.
const HandoverTool = "handover"

// MaxHandovers is how many handovers may be asked for in a row, with no message between them.
const MaxHandovers = 3

// A Handover is a turn's request that another agent take its conversation over. It is stored as JSON.
type Handover struct {
	Agent string `json:"agent"`
	Note  string `json:"note"`
}

// Handed describes an arrival that answers a request for a handover. It is zero for any other.
type Handed struct {
	From, To string
	Depth    int  // counts the requests in a row, with this one
	Declined bool // it has come back to the conversation that asked
}

// HandingOver ends a turn that has asked for a handover, once all its calls have their results.
type HandingOver struct{}

func (HandingOver) apply(s *State, step *Step) {
	h := s.Turn.Progress.Handover
	step.End = End{Outcome: record.TurnSilent, Why: cause.HandedOver.With(h.Agent), Handover: h}
}
