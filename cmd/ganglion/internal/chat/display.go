package chat

import (
	"cmp"
	"fmt"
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

// A display prints replies and events, and remembers what it has shown. A channel that it is given is the one that the
// user is in.
type display struct {
	terminal  *Terminal
	agent     string // the one that spoke last, or will speak
	streaming bool   // no line is being edited, so a reply can be shown as it is written
	inAnswer  bool   // an answer is being streamed
	streamed  string // since the last reply
	turned    bool   // a turn has begun since the last outcome
}

func (d *display) showHelp() {
	d.terminal.Notes.Printf("\n")
	d.terminal.Notes.Table(nil, [][]any{
		{screen.Bold.Text("  hello"), "a direct message, with a conversation of its own"},
		{screen.Bold.Text("  /join #general"), "move to a channel, where the policy decides what wakes the agent"},
		{screen.Bold.Text("  @" + d.agent + " hi"), "mention the agent"},
		{screen.Bold.Text("  /stop, /new, /undo"), "end the running turn, start afresh, or take back the last turn"},
		{screen.Bold.Text("  /dm, /quit"), "go back to direct messages, or leave"},
	})
	d.terminal.Notes.Printf("\n")
}

func (d *display) prompt(channel string) string {
	return d.terminal.Replies.Sprintf("%s ", screen.Cyan.Text(channel+">"))
}

// note prints one quiet line.
func (d *display) note(format string, args ...any) {
	d.inAnswer = false
	d.terminal.Notes.Printf("%s\n", screen.Clip("  · "+fmt.Sprintf(format, args...), 400).In(screen.Dim))
}

func (d *display) showEvent(e trace.Event, channel string) {
	switch e.Kind { // these matter on any server
	case trace.Reloaded:
		d.note("reloaded: %s", e.Outcome)
	case trace.Parked:
		d.note("parked on %s/%s: %s", e.Server, e.Channel, cmp.Or(e.Error, e.Reason))
	case trace.TurnDelayed:
		d.note("the turn waits %s for %s", e.Duration.Round(100*time.Millisecond), e.Error)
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
		d.note("%s: %s", e.Channel, decision)
	case trace.WakeDelayed:
		d.note("its wake is delayed by %s", e.Reason)
	case trace.WakeRefused:
		d.note("its wake is refused by %s", e.Reason)
	case trace.TurnStarted:
		d.agent, d.turned = cmp.Or(e.Agent, d.agent), true
	case trace.ToolCalled:
		d.note("called %s %s", e.Tool, e.Error)
	case trace.TurnDelayed:
		d.streamed = ""
	case trace.TurnText:
		if d.streaming && e.Channel == channel {
			d.stream(e.Text)
		}
	}
}

func (d *display) stream(text string) {
	if !d.inAnswer {
		d.terminal.finishLine()
		d.terminal.Replies.Printf("%s ", screen.Green.Text(d.agent+":"))
		d.inAnswer = true
	}
	d.streamed += text
	d.terminal.Replies.Printf("%s", screen.Block(text, "  "))
}

// showReply prints a reply, unless its stream has shown all of it.
func (d *display) showReply(r runtime.Reply, channel string) {
	if !d.terminal.interactive() {
		d.terminal.Replies.Printf("%s\n", screen.Block(r.Text, ""))
		return
	}
	squeeze := func(text string) string { return strings.Join(strings.Fields(text), "") }
	seen := r.Channel == channel && strings.HasSuffix(squeeze(d.streamed), squeeze(r.Text))
	d.terminal.finishLine()
	d.streamed, d.inAnswer = "", false
	if seen {
		return
	}
	speaker := d.agent
	if r.Conversation == 0 {
		speaker = "policy"
	}
	if r.Channel != channel {
		speaker += " in " + r.Channel
	}
	d.terminal.Replies.Printf("%s %s\n", screen.Green.Text(speaker+":"), screen.Block(r.Text, "  "))
}

// showOutcome speaks only for a turn that said nothing: any other outcome has had its line.
func (d *display) showOutcome(o runtime.Outcome) {
	if o.Kind == record.OutcomeSkipped && d.turned {
		d.note("no reply: %s", o.Why)
	}
	d.turned = false
}
