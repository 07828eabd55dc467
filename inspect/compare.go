package inspect

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/ganglion-rt/ganglion/internal/routestore"
	"github.com/ganglion-rt/ganglion/router"
	"github.com/ganglion-rt/ganglion/wasmabi"
)

const maxExamples = 5

var kinds = []DifferenceKind{KindFault, KindMended, KindNowhere, KindSomewhere, KindElsewhere, KindWake, KindConversations, KindText}

// compare counts an event. message is nil for a timer, which may have fired under only one of the policies.
func (r *Report) compare(message *wasmabi.Message, recorded, candidate router.Outcome) {
	r.Recorded.add(message, recorded)
	r.Candidate.add(message, candidate)
	kind := classify(message, recorded, candidate)
	if kind == "" {
		return
	}
	r.Changed++
	at, found := slices.BinarySearchFunc(r.Differences, kind, func(d Difference, kind DifferenceKind) int {
		return slices.Index(kinds, d.Kind) - slices.Index(kinds, kind)
	})
	if !found {
		r.Differences = slices.Insert(r.Differences, at, Difference{Kind: kind})
	}
	d := &r.Differences[at]
	if d.Count++; len(d.Examples) == maxExamples {
		return
	}

	event := recorded
	if event.NowMS == 0 {
		event = candidate
	}
	e := Example{
		Time: time.UnixMilli(event.NowMS).UTC(), Server: event.Channel.Server, Channel: event.Channel.ID,
		Recorded: verdict(recorded), Candidate: verdict(candidate),
	}
	if message != nil {
		e.MessageID, e.Module, e.Text = message.ID, message.Module, fmt.Sprintf("%.200s", message.Text)
	} else {
		e.Timer = event.Timer.Name
	}
	d.Examples = append(d.Examples, e)
}

func (t *Totals) add(message *wasmabi.Message, o router.Outcome) {
	if message != nil && routed(o) {
		t.Routed++
	}
	if o.Fault != nil {
		t.Faults++
	}
	for _, d := range o.Deliveries {
		if d.Wake {
			t.Wakes++
		}
	}
	t.Conversations, t.Stops, t.Replies = t.Conversations+len(o.Spawned), t.Stops+len(o.Stopped), t.Replies+len(o.Replies)
}

func routed(o router.Outcome) bool { return len(o.Deliveries)+len(o.Replies)+len(o.Controls) > 0 }

func classify(message *wasmabi.Message, recorded, candidate router.Outcome) DifferenceKind {
	differ := func(aspect func(router.Delivery) string) bool {
		return !slices.Equal(words(recorded.Deliveries, aspect), words(candidate.Deliveries, aspect))
	}
	switch {
	case recorded.Fault == nil && candidate.Fault != nil:
		return KindFault
	case recorded.Fault != nil && candidate.Fault == nil:
		return KindMended
	case message != nil && routed(recorded) && !routed(candidate):
		return KindNowhere
	case message != nil && !routed(recorded) && routed(candidate):
		return KindSomewhere
	case message != nil && differ(func(d router.Delivery) string { return name(d.Conversation) }):
		return KindElsewhere
	case differ(describeDelivery):
		return KindWake
	case !slices.Equal(lifecycle(recorded), lifecycle(candidate)):
		return KindConversations
	case differ(func(d router.Delivery) string { return d.Text }) || !slices.Equal(recorded.Replies, candidate.Replies):
		return KindText
	}
	return ""
}

func verdict(o router.Outcome) Verdict {
	if o.Fault != nil {
		return Verdict{Outcome: "parked", Reason: o.Fault.Error()}
	}
	replies := words(o.Replies, func(text string) string { return fmt.Sprintf("reply %.80q", text) })
	parts := slices.Concat(lifecycle(o), words(o.Deliveries, describeDelivery), replies)
	if len(parts) == 0 {
		parts = []string{"nothing"}
	}
	return Verdict{Outcome: strings.Join(parts, ", "), Reason: o.Reason}
}

func lifecycle(o router.Outcome) []string {
	return slices.Concat(
		words(o.Controls, describeControl),
		words(o.Stopped, func(s router.Stopped) string { return "stop " + name(s.Conversation) }),
		words(o.Spawned, func(c routestore.Conversation) string { return "spawn " + name(c) + describeStart(o.Starts[c.ID]) }))
}

func describeControl(c router.Control) string {
	s := c.Action.Kind.String() + " " + cmp.Or(name(c.Conversation), "nothing")
	if c.Action.Turns > 1 {
		s += fmt.Sprintf(" by %d turns", c.Action.Turns)
	}
	return s
}

func describeStart(start routestore.Start) (s string) {
	if start.From.ID != 0 {
		s = " from " + name(start.From)
	}
	if start.NoteFrom.ID != 0 {
		s += " with the note of " + name(start.NoteFrom)
	}
	return s
}

func describeDelivery(d router.Delivery) string {
	if d.Wake {
		return "wake " + name(d.Conversation)
	}
	return "deliver to " + name(d.Conversation)
}

// name leaves out the generation, so that one extra stop is one difference and not one for each later message.
func name(c routestore.Conversation) string {
	s := c.Agent
	if c.Key != "" {
		s += fmt.Sprintf(" %q", c.Key)
	}
	if c.Scope != wasmabi.ScopeChannel {
		s += " (" + c.Scope.String() + ")"
	}
	return s
}

// words describes each item, sorted.
func words[T any](items []T, describe func(T) string) []string {
	described := make([]string, len(items))
	for i, item := range items {
		described[i] = describe(item)
	}
	slices.Sort(described)
	return described
}
