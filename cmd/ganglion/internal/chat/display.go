package chat

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/ganglion-rt/ganglion/cmd/ganglion/internal/screen"
	"github.com/ganglion-rt/ganglion/runtime"
	"github.com/ganglion-rt/ganglion/runtime/record"
	"github.com/ganglion-rt/ganglion/runtime/trace"
)

var shownKinds = []trace.Kind{
	trace.Routed, trace.Unrouted, trace.WakeDelayed, trace.WakeRefused, trace.TurnStarted, trace.TurnText, trace.ToolCalled,
	trace.ModelAnswered, trace.TurnDelayed, trace.Parked, trace.Reloaded,
}

// Said holds the messages of the log that a session says in its own words.
var Said = []string{"parked", "turn delayed", "a model is paused", "approval requested"}

// display is what a session remembers of what it has shown.
type display struct {
	agent     string // the one that spoke last, or will speak
	streaming bool   // no line is being edited, so a reply can be shown as it is written
	inAnswer  bool   // an answer is being streamed
	streamed  string // since the last reply
	turned    bool   // a turn has begun since the last outcome
}

func (s *Session) greet(ctx context.Context) error {
	status, err := s.rt.Status(ctx)
	if err != nil {
		return err
	}
	if status.State == runtime.StateQuiesced {
		return errors.New(`this data directory is quiesced, so nothing would answer; run it, and then "ganglion resume"`)
	}
	if status.State == runtime.StateFollowing { // replies go to the leader's servers, and the terminal is not among them
		return errors.New(`another node leads this shard, and a chat has to lead it; use "ganglion send --wait" on a running node, or stop them all first`)
	}
	config := s.config()
	agent := config.Agents[max(0, slices.IndexFunc(config.Agents, func(a runtime.Agent) bool { return a.Name == config.DefaultAgent }))]
	s.agent = agent.Name
	if info := agent.Model.Info(); info.Provider == "echo" {
		s.terminal.Notes.Printf("%s has the echo model, which only repeats you.\nFor a real one, set ANTHROPIC_API_KEY or see \"ganglion init\".\n", s.agent)
	} else {
		s.terminal.Notes.Printf("%s has the model %s, through the %s provider.\n", s.agent, info.ID, info.Provider)
	}
	if s.terminal.interactive() {
		s.showHelp()
	}
	return nil
}

func (s *Session) showHelp() {
	s.terminal.Notes.Printf("\n")
	s.terminal.Notes.Table(nil, [][]any{
		{screen.Bold.Text("  hello"), "a direct message, with a conversation of its own"},
		{screen.Bold.Text("  /join #general"), "move to a channel, where the policy decides what wakes the agent"},
		{screen.Bold.Text("  @" + s.agent + " hi"), "mention the agent"},
		{screen.Bold.Text("  /stop, /new, /undo"), "end the running turn, start afresh, or take back the last turn"},
		{screen.Bold.Text("  /dm, /quit"), "go back to direct messages, or leave"},
	})
	s.terminal.Notes.Printf("\n")
}

func (s *Session) prompt() string {
	return s.terminal.Replies.Sprintf("%s ", screen.Cyan.Text(s.channel+">"))
}

// note prints one quiet line.
func (s *Session) note(format string, args ...any) {
	s.inAnswer = false
	s.terminal.Notes.Printf("%s\n", screen.Clip("  · "+fmt.Sprintf(format, args...), 400).In(screen.Dim))
}

func (s *Session) showEvent(e trace.Event) {
	switch e.Kind { // these matter on any server
	case trace.Reloaded:
		s.note("reloaded: %s", e.Outcome)
	case trace.Parked:
		s.note("parked on %s/%s: %s", e.Server, e.Channel, cmp.Or(e.Error, e.Reason))
	case trace.TurnDelayed:
		s.note("the turn waits %s for %s", e.Duration.Round(100*time.Millisecond), e.Error)
	}
	if e.Server != ServerID {
		return
	}
	switch e.Kind {
	case trace.Routed, trace.Unrouted:
		decision := cmp.Or(e.Outcome, string(e.Kind))
		if e.Reason != "" {
			decision += " (" + e.Reason + ")"
		}
		s.note("%s: %s", e.Channel, decision)
	case trace.WakeDelayed:
		s.note("its wake is delayed by %s", e.Reason)
	case trace.WakeRefused:
		s.note("its wake is refused by %s", e.Reason)
	case trace.TurnStarted:
		s.agent, s.turned = cmp.Or(e.Agent, s.agent), true
	case trace.ToolCalled:
		s.note("called %s %s", e.Tool, e.Error)
	case trace.TurnDelayed:
		s.streamed = ""
	case trace.TurnText:
		if s.streaming && e.Channel == s.channel {
			s.stream(e.Text)
		}
	}
}

func (s *Session) stream(text string) {
	if !s.inAnswer {
		s.terminal.finishLine()
		s.terminal.Replies.Printf("%s ", screen.Green.Text(s.agent+":"))
		s.inAnswer = true
	}
	s.streamed += text
	s.terminal.Replies.Printf("%s", screen.Block(text, "  "))
}

// showReply prints a reply, unless its stream has shown all of it.
func (s *Session) showReply(r runtime.Reply) {
	if !s.terminal.interactive() {
		s.terminal.Replies.Printf("%s\n", screen.Block(r.Text, ""))
		return
	}
	squeeze := func(text string) string { return strings.Join(strings.Fields(text), "") }
	seen := r.Channel == s.channel && strings.HasSuffix(squeeze(s.streamed), squeeze(r.Text))
	s.terminal.finishLine()
	s.streamed, s.inAnswer = "", false
	if seen {
		return
	}
	speaker := s.agent
	if r.Conversation == 0 {
		speaker = "policy"
	}
	if r.Channel != s.channel {
		speaker += " in " + r.Channel
	}
	s.terminal.Replies.Printf("%s %s\n", screen.Green.Text(speaker+":"), screen.Block(r.Text, "  "))
}

// showOutcome speaks only for a turn that said nothing: any other outcome has had its line.
func (s *Session) showOutcome(o runtime.Outcome) {
	if o.Kind == record.OutcomeSkipped && s.turned {
		s.note("no reply: %s", o.Why)
	}
	s.turned = false
}
