package cause

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/ganglion-rt/ganglion/internal/tag"
	"github.com/ganglion-rt/ganglion/runtime/internal/people"
	"github.com/ganglion-rt/ganglion/runtime/record"
	"github.com/ganglion-rt/ganglion/wasmabi"
)

// Facts are what decides a story's outcome, besides what the story shows.
type Facts struct {
	Queued     bool
	Held       bool // it is a stranger's
	Unroutable string
	Parked     Cause
}

// A finding is an outcome that one part of a story suggests.
type finding struct {
	outcome record.Outcome
	why     string
}

// precedence orders outcomes for a message that went several ways: the earlier one stands.
var precedence = []record.Outcome{
	record.OutcomePending, record.OutcomeAwaiting, record.OutcomeParked, record.OutcomeReplied, record.OutcomeSkipped, record.OutcomeUnrouted,
}

// Conclude says what has become of a message, and why.
func Conclude(s *record.Story, facts Facts) (record.Outcome, string) {
	switch {
	case facts.Queued:
		return record.OutcomePending, "it waits to be routed: the host is down, quiesced or held, or its channel is busy"
	case !facts.Parked.IsZero():
		return record.OutcomeParked, facts.Parked.String()
	case facts.Unroutable != "":
		return record.OutcomeUnrouted, facts.Unroutable
	case s.Erased || s.Admitted.IsZero():
		return record.OutcomeSkipped, "it has been forgotten, or has expired"
	case facts.Held && time.Since(s.Admitted) > people.Patience:
		return record.OutcomeUnrouted, "its author was not let in while it waited, and it has now waited too long to be routed"
	case facts.Held:
		return record.OutcomeUnrouted, Held(s.Channel.Server, s.AuthorID)
	}
	var findings []finding
	for _, r := range s.Replies {
		findings = append(findings, aboutReply(r))
	}
	for i := range s.Approvals {
		findings = append(findings, aboutApproval(&s.Approvals[i])...)
	}
	for _, d := range slices.Backward(s.Deliveries) { // the last turn of several has the last word
		if d.Handover == nil || len(s.Deliveries) == 1 { // or else a later delivery says more
			findings = append(findings, aboutDelivery(d, s.Tags))
		}
	}
	findings = append(findings, aboutDecisions(s.Decisions))
	f := slices.MinFunc(findings, func(a, b finding) int {
		return slices.Index(precedence, a.outcome) - slices.Index(precedence, b.outcome)
	})
	return f.outcome, f.why
}

// Held says why a stranger's message went nowhere.
func Held(server, author string) string {
	if author == "" {
		return "it names no author who could be paired, and neither people.channels nor people.allow admits its channel or its server"
	}
	return "its author is not paired, nor admitted by [people]; \"ganglion pair " + server + "/" + author + "\" lets them in"
}

func aboutDecisions(decisions []record.Decision) finding {
	why := "the policy gave it to no agent"
	if n := len(decisions); n > 0 && decisions[n-1].Fault != "" {
		why = "it was parked, and then discarded: " + decisions[n-1].Fault
	} else if n > 0 && decisions[n-1].Reason != "" {
		why += ": " + decisions[n-1].Reason
	}
	return finding{record.OutcomeUnrouted, why}
}

func aboutDelivery(d record.Delivery, tags []string) finding {
	skipped := func(why string) finding { return finding{record.OutcomeSkipped, why} }
	switch {
	case d.State == record.DeliverySuperseded:
		return skipped("it was replaced or retracted before the agent read it")
	case d.State == record.DeliveryHidden:
		return skipped("it was hidden before the agent read it")
	case d.State == record.DeliveryWithheld:
		return finding{record.OutcomeUnrouted, "it replaces a version that this conversation was never given"}
	case !d.Asked && slices.Contains(tags, tag.ContextOnly):
		return skipped("it is only context: an edit, a deletion, a reaction, a notice, or an event with no admitted author")
	case !d.Asked && !d.Steered:
		return skipped("the policy delivered it without waking the agent")
	case !d.Woke && !d.Steered:
		return skipped("its wake was refused by " + d.Gate)
	case d.State == record.DeliveryUnread && d.Due.After(time.Now()):
		return finding{record.OutcomePending, "its wake is delayed by " + d.Gate}
	case d.State == record.DeliveryUnread:
		return finding{record.OutcomePending, "it waits for a turn"}
	case d.State == record.DeliveryLeftOut || d.Turn == nil:
		return skipped("it was parked, and then discarded")
	case d.Turn.Outcome == record.TurnRunning && d.Turn.Detail != "":
		return finding{record.OutcomePending, "its turn waits for " + d.Turn.Detail}
	case d.Turn.Outcome == record.TurnRunning:
		return finding{record.OutcomePending, "its turn is running"}
	}
	return skipped(cmp.Or(d.Turn.Detail, "its turn posted nothing"))
}

func aboutApproval(a *record.Approval) []finding {
	why := "its call " + a.ID + " of " + a.Tool + ": " + Approval(a)
	switch a.State {
	case record.ApprovalWaiting:
		return []finding{{record.OutcomeAwaiting, why}}
	case record.ApprovalApproved, record.ApprovalRunning:
		return []finding{{record.OutcomePending, why}}
	case record.ApprovalCancelled:
		return []finding{{record.OutcomeSkipped, why}}
	}
	return nil // the turn that was told of it has the outcome
}

// Approval says how far a call that needs approval has got.
func Approval(a *record.Approval) string {
	switch a.State {
	case record.ApprovalWaiting:
		return "it waits for approval"
	case record.ApprovalDenied:
		return "it was denied by " + a.By
	case record.ApprovalCancelled:
		return "it was cancelled, since " + a.Why
	case record.ApprovalExpired:
		if a.By != "" {
			return "it was approved by " + a.By + ", but was not run, since its tool was unavailable"
		}
		return "it expired, and was not run"
	case record.ApprovalDone:
		return "it was approved by " + a.By + ", and has run"
	}
	return "it was approved by " + a.By + ", and has yet to end"
}

func aboutReply(r record.Reply) finding {
	switch r.State {
	case record.ReplyDelivered:
		return finding{record.OutcomeReplied, "the reply was delivered"}
	case record.ReplyParked:
		return finding{record.OutcomeParked, "the reply is parked: " + r.Error}
	case record.ReplyDiscarded:
		return finding{record.OutcomeSkipped, "the reply was discarded: " + r.Error}
	}
	return finding{record.OutcomePending, "the reply waits for its server: " + cmp.Or(r.Error, "not yet confirmed")}
}

const deliverAndWake = "deliver and wake"

// Wakes reports whether what [Decided] has listed asks for a turn.
func Wakes(decided string) bool { return strings.Contains(decided, deliverAndWake) }

// Decided lists in a few words what a decision does to conversations and the channel.
func Decided(d *wasmabi.Decision) string {
	words := make([]string, 0, 4)
	for i := range d.Actions {
		a := &d.Actions[i]
		word := a.Kind.String()
		if a.Kind == wasmabi.ActionDeliver && a.Wake {
			word = deliverAndWake
		}
		if a.Kind != wasmabi.ActionSetTimer && !slices.Contains(words, word) {
			words = append(words, word)
		}
	}
	return strings.Join(words, ", ")
}
