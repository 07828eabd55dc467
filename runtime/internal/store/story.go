package store

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/ganglion-rt/ganglion/runtime/record"
	"github.com/ganglion-rt/ganglion/wasmabi"
)

const maxStories = 1000

// Explain implements [record.Reader].
func (r *Reader) Explain(ctx context.Context, id string) ([]record.Story, error) {
	stories := []record.Story{}
	err := r.read(ctx, func(c *conn) {
		events := column[int64](c, `SELECT id FROM journal WHERE message_id = ?1
			UNION SELECT id FROM journal WHERE event_id = ?1 ORDER BY id DESC LIMIT ?2`, id, maxStories)
		for _, event := range slices.Backward(events) {
			stories = append(stories, c.story(event))
		}
	})
	return stories, err
}

// Story tells what has become of an event so far.
func (r *Reader) Story(ctx context.Context, event int64) (story record.Story, err error) {
	err = r.read(ctx, func(c *conn) { story = c.story(event) })
	return story, err
}

// storyFacts are what decides a story's outcome, besides what the story shows.
type storyFacts struct {
	queued             bool
	unroutable, parked string
}

func (c *conn) story(event int64) record.Story {
	s := record.Story{Decisions: c.decisionsOf(event), Deliveries: c.deliveriesOf(event)}
	var facts storyFacts
	var kind wasmabi.ChannelKind
	var acceptedMS int64
	var tags string
	c.row(`SELECT j.message_id, j.event_id, c.server, c.name, d.kind, d.label, j.thread, j.author_id, j.author_name,
			substr(j.text, 1, 65536), j.tags, j.accepted_ms, j.erased, j.unroutable,
			(SELECT outcome FROM versions WHERE event = j.id),
			EXISTS (SELECT 1 FROM queue WHERE channel = j.channel AND event = j.id),
			coalesce((SELECT cause FROM parked WHERE kind = 'event' AND item = j.id), (SELECT cause FROM parked
				WHERE kind = 'input' AND item IN (SELECT id FROM deliveries WHERE event = j.id)))
		FROM journal j JOIN channels c ON c.id = j.channel JOIN descriptions d ON d.id = j.description WHERE j.id = ?`, event)(
		orEmpty(&s.MessageID), orEmpty(&s.EventID), &s.Channel.Server, &s.Channel.ID, &kind, &s.Channel.Label,
		orEmpty(&s.Thread), orEmpty(&s.AuthorID), orEmpty(&s.AuthorName), orEmpty(&s.Text), orEmpty(&tags), &acceptedMS,
		&s.Erased, orEmpty(&facts.unroutable), orEmpty(&s.Coalesced), &facts.queued, orEmpty(&facts.parked))
	s.Channel.Kind, s.Admitted, s.Tags = kind.String(), timeOf(acceptedMS), append([]string{}, splitTags(tags)...)

	s.Replies = c.replies([]record.Reply{}, `o.event = ? AND o.event <> 0`, event)
	for _, d := range s.Deliveries {
		if d.Woke && d.Turn != nil {
			s.Replies = c.replies(s.Replies, `o.turn = ? AND o.turn <> 0`, d.Turn.ID)
		}
	}
	s.Outcome, s.Why = conclude(&s, facts)
	return s
}

func (c *conn) decisionsOf(event int64) []record.Decision {
	decisions := []record.Decision{}
	for row := range c.rows(`SELECT seq, at_ms, epoch, decision, fault FROM decisions WHERE event = ? ORDER BY seq`, event) {
		d := record.Decision{Actions: []string{}}
		var atMS, epoch int64
		var encoded []byte
		row(&d.Seq, &atMS, &epoch, &encoded, orEmpty(&d.Fault))
		decided := c.decision(encoded)
		for _, a := range decided.Actions {
			text := a.String()
			if a.Kind == wasmabi.ActionSetTimer && a.AtMS != 0 {
				text = fmt.Sprintf("%s %q at=%s", a.Kind, a.Name, timeOf(a.AtMS).UTC().Format(time.RFC3339))
			}
			d.Actions = append(d.Actions, text)
		}
		d.Time, d.Reason, d.Policy = timeOf(atMS), decided.Reason, c.policy(epoch)
		decisions = append(decisions, d)
	}
	return decisions
}

func (c *conn) decision(encoded []byte) *wasmabi.Decision {
	d := new(wasmabi.Decision)
	if err := d.Unmarshal(encoded); err != nil {
		c.fail(fmt.Errorf("%w: %w", errDamaged, err))
	}
	return d
}

func (c *conn) deliveriesOf(event int64) []record.Delivery {
	deliveries := []record.Delivery{}
	for row := range c.rows(`SELECT d.conversation, c.agent, d.state, d.asked, coalesce(d.due_ms, 0), d.gate, d.turn
		FROM deliveries d LEFT JOIN conversations c ON c.id = d.conversation WHERE d.event = ? ORDER BY d.id`, event) {
		var d record.Delivery
		var dueMS, startedMS, endedMS, retryMS int64
		var t record.Turn
		row(&d.Conversation, orEmpty(&d.Agent), &d.State, &d.Asked, &dueMS, orEmpty(&d.Gate), &t.ID)
		d.Woke, d.Due = dueMS != 0, timeOf(dueMS)
		if c.row(`SELECT outcome, detail, started_ms, ended_ms, retry_ms, input, output, cache_read, cache_write
			FROM turns WHERE id = ?`, t.ID)(&t.Outcome, &t.Detail, &startedMS, &endedMS, &retryMS,
			&t.Usage.Input, &t.Usage.Output, &t.Usage.CacheRead, &t.Usage.CacheWrite) {
			t.Started, t.Ended, t.Retry, d.Turn = timeOf(startedMS), timeOf(endedMS), timeOf(retryMS), &t
		}
		deliveries = append(deliveries, d)
	}
	return deliveries
}

func (c *conn) replies(to []record.Reply, condition string, id int64) []record.Reply {
	for row := range c.rows(`SELECT o.channel, o.thread, o.text, o.state, o.resent, o.error, o.delivered_ms
		FROM outbox o WHERE `+condition+` ORDER BY o.id`, id) {
		var r record.Reply
		var channel, deliveredMS int64
		row(&channel, &r.Thread, &r.Text, &r.State, &r.Resent, &r.Error, &deliveredMS)
		r.Channel, r.Delivered = describeChannel(c.channelByID(channel).Channel), timeOf(deliveredMS)
		to = append(to, r)
	}
	return to
}

// A finding is an outcome that one part of a story suggests.
type finding struct {
	outcome record.Outcome
	why     string
}

// precedence orders outcomes for a message that went several ways: the earlier one stands.
var precedence = []record.Outcome{
	record.OutcomePending, record.OutcomeParked, record.OutcomeReplied, record.OutcomeSkipped, record.OutcomeUnrouted,
}

func conclude(s *record.Story, facts storyFacts) (record.Outcome, string) {
	switch {
	case facts.queued:
		return record.OutcomePending, "it waits to be routed: the host is down, quiesced or held, or its channel is busy"
	case facts.parked != "":
		return record.OutcomeParked, facts.parked
	case facts.unroutable != "":
		return record.OutcomeUnrouted, facts.unroutable
	case s.Erased || s.Admitted.IsZero():
		return record.OutcomeSkipped, "it has been forgotten, or has expired"
	}
	var findings []finding
	for _, r := range s.Replies {
		findings = append(findings, aboutReply(r))
	}
	for _, d := range s.Deliveries {
		findings = append(findings, aboutDelivery(d))
	}
	findings = append(findings, aboutDecisions(s.Decisions))
	f := slices.MinFunc(findings, func(a, b finding) int {
		return slices.Index(precedence, a.outcome) - slices.Index(precedence, b.outcome)
	})
	return f.outcome, f.why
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

func aboutDelivery(d record.Delivery) finding {
	skipped := func(why string) finding { return finding{record.OutcomeSkipped, why} }
	switch {
	case d.State == "superseded":
		return skipped("it was replaced or retracted before the agent read it")
	case d.State == "withheld":
		return finding{record.OutcomeUnrouted, "it replaces a version that this conversation was never given"}
	case !d.Asked:
		return skipped("the policy delivered it without waking the agent")
	case !d.Woke:
		return skipped("its wake was refused by " + d.Gate)
	case d.State == "unread" && d.Due.After(time.Now()):
		return finding{record.OutcomePending, "its wake is delayed by " + d.Gate}
	case d.State == "unread":
		return finding{record.OutcomePending, "it waits for a turn"}
	case d.State == "left_out" || d.Turn == nil:
		return skipped("it was parked, and then discarded")
	case d.Turn.Outcome == "running" && d.Turn.Detail != "":
		return finding{record.OutcomePending, "its turn waits for the model's provider: " + d.Turn.Detail}
	case d.Turn.Outcome == "running":
		return finding{record.OutcomePending, "its turn is running"}
	}
	return skipped(cmp.Or(d.Turn.Detail, "its turn posted nothing"))
}

func aboutReply(r record.Reply) finding {
	switch r.State {
	case "delivered":
		return finding{record.OutcomeReplied, "the reply was delivered"}
	case "parked":
		return finding{record.OutcomeParked, "the reply is parked: " + r.Error}
	case "discarded":
		return finding{record.OutcomeSkipped, "the reply was discarded: " + r.Error}
	}
	return finding{record.OutcomePending, "the reply waits for its server: " + cmp.Or(r.Error, "not yet confirmed")}
}
