package conversation

import (
	"errors"

	"github.com/ganglion-rt/ganglion/wasmabi"
)

const (
	// maxJoins is how often messages may join one turn, so that it comes to an end.
	maxJoins = 20
	// minJoinRoom is the least room in which a message is worth joining a turn.
	minJoinRoom = 1024
)

// ErrSteered keeps a call from starting. It is what the model is told.
var ErrSteered = errors.New("not run: the person you are answering has written again, so read that first")

// Joined is the result of [Steer]: the messages, framed.
type Joined struct{ Sealed []Sealed }

// Steerable reports whether the turn takes in what its author writes meanwhile. One that has left earlier messages to
// the next turn does not, since the later would overtake them.
func (s *State) Steerable() bool {
	wake, p := &s.Turn.Wake, &s.Turn.Progress
	hasAuthor := wake.AuthorID != "" || wake.Channel.Kind == wasmabi.KindDM && wake.Module == ""
	return s.Steering && wake.Kind == ArrivalMessage && wake.Channel.ID != "" && hasAuthor && !wake.Bot &&
		!p.LeftWakes && p.Joins < maxJoins && s.JoinRoom() >= minJoinRoom
}

// JoinRoom is the room for which joining messages are framed. They take half of it at most, which keeps those that the
// turn answers, and so cannot summarise, within five eighths of its own.
func (s *State) JoinRoom() int {
	left := s.Room * 5 / 8
	for i := len(s.History) - 1; i >= 0 && s.History[i].Turn == s.Turn.ID; i-- {
		if s.History[i].Woke {
			left -= s.History[i].Size.Tokens
		}
	}
	return min(2*left, s.Room)
}

func (r Joined) apply(_ *State, step *Step) {
	step.Joined = r.Sealed
	for _, sealed := range r.Sealed {
		step.Entries = append(step.Entries, sealed.Entry)
	}
	p := &step.Progress
	p.Joins, p.Search, p.Correction, p.Corrections, p.CutText = p.Joins+1, Search{}, NoCorrection, 0, ""
}
