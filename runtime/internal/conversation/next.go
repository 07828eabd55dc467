package conversation

import (
	"github.com/ganglion-rt/ganglion/runtime/internal/cause"
	"github.com/ganglion-rt/ganglion/runtime/record"
)

const (
	// maxBadSummaries is how often a summary is asked for before the turn goes on without one.
	maxBadSummaries = 3
	// maxOvergrowth bounds a history that cannot be summarised, in multiples of the room.
	maxOvergrowth = 8
)

// An Action is what a turn must do next.
type Action interface{ action() }

type (
	// Done says that the turn has ended, or waits. Its worker is free.
	Done struct{}
	// Record needs nothing from outside: its result is applied as it is.
	Record struct{ Result Result }
	// AwaitModel finds out when the paused model is worth another look. Its result is [Waiting].
	AwaitModel struct{}
	// Gather asks servers and modules what they add to the turn's requests. It has no result.
	Gather struct{}
	// Steer frames what the turn's author has written meanwhile. Its result is [Joined].
	Steer struct{}
	// RunCalls sets calls going, by their indexes. Each reports [Starting] and then [Called], or only Called or [Awaiting].
	RunCalls struct{ Calls []int }
	// AwaitCalls waits for the next report of a call that is under way.
	AwaitCalls struct{}
	// Ask asks the model for the turn's next answer. Its result is [Answered] or [Failed].
	Ask struct {
		Last bool // it may call no more tools
		// Plainer counts how often the request has failed while a trial passed. It then leaves out what trials lack:
		// first the choice of tool, and then the closing notes.
		Plainer    int
		Correction Correction
	}
	// Summarise asks for a summary of so many of the oldest entries. Its result is [Summarised] or [Failed].
	Summarise struct{ Entries int }
	// Try makes a request only to see whether it fails. Its result is [Tried] or [Failed].
	Try struct{ Trial Trial }
)

func (Done) action()       {}
func (Record) action()     {}
func (AwaitModel) action() {}
func (Gather) action()     {}
func (Steer) action()      {}
func (RunCalls) action()   {}
func (AwaitCalls) action() {}
func (Ask) action()        {}
func (Summarise) action()  {}
func (Try) action()        {}

// Next says what a turn must do now.
func Next(s State) Action {
	t, p := &s.Turn, &s.Turn.Progress
	switch {
	case t.Outcome != record.TurnRunning || t.Wait.Until.After(s.Now):
		return Done{}
	case t.HasOpenCalls():
		return s.nextForCalls()
	case p.Handover != nil:
		return Record{HandingOver{}}
	case p.Awaits:
		return Record{Yielding{}}
	case t.skipped():
		return Record{Skipping{}}

	// The turn needs the model.
	case s.Budget.For.Code == cause.Budget && !p.Answered:
		return Record{Waiting{s.Budget}}
	case s.Paused:
		return AwaitModel{}
	case s.awaitsToolList():
		return Record{Waiting{s.ToolList}}
	case !s.Gathered:
		return Gather{}
	case s.Steered && s.search().Stage == notSearching:
		return Steer{}
	case s.mustReseal():
		return Record{Resealing{}}
	}

	if trial, found := s.nextTrial(); found {
		return Try{trial}
	}
	switch {
	case s.summarises() > 0:
		return Summarise{s.summarises()}
	case p.BadSummaries >= maxBadSummaries && s.History.Tokens() > maxOvergrowth*s.KeptRoom:
		return Record{Parking{cause.Cause{Code: cause.Overgrown}}}
	}
	return Ask{Last: s.lastRound(), Plainer: s.search().Strikes, Correction: p.Correction}
}

func (s *State) lastRound() bool { return s.Turn.Progress.Rounds >= s.MaxRounds }

// summarises returns how many entries the turn's next request is to summarise, or 0 if it asks for an answer.
func (s *State) summarises() int {
	if s.Surplus == 0 || s.Turn.Progress.BadSummaries >= maxBadSummaries || s.History.Tokens()+s.Extras <= s.KeptRoom {
		return 0
	}
	return s.Surplus
}

func (s *State) awaitsToolList() bool {
	by := s.Turn.Progress.ToolsBy
	return s.ToolList.Until.After(s.Now) && (by.IsZero() || by.After(s.Now))
}

// mustReseal reports whether the room has shrunk so far since the turn began that its messages no longer fit. They may
// not be summarised, so a new turn takes fewer of them, and cuts long ones shorter.
func (s *State) mustReseal() bool {
	p := &s.Turn.Progress
	return !s.OneShot && p.Rounds == 0 && s.Room < p.SealedFor && s.History.Tokens()+s.Extras > s.Room &&
		s.own().Tokens() > s.Room*5/8
}
