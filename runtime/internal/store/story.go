package store

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/ganglion-rt/ganglion/runtime/internal/cause"
	"github.com/ganglion-rt/ganglion/runtime/internal/sqldb"
	"github.com/ganglion-rt/ganglion/runtime/record"
	"github.com/ganglion-rt/ganglion/wasmabi"
)

// An operator is shown the first maxShown characters of a text, and shownText reads enough of an event j's for that.
const (
	maxShown  = 65536
	shownText = `iif(octet_length(j.text) <= 262144, j.text, substr(CAST(j.text AS BLOB), 1, 262144))`
)

const maxStories = 1000

// Explain implements [record.Reader].
func (r *Reader) Explain(ctx context.Context, id string) ([]record.Story, error) {
	stories := []record.Story{}
	err := r.read(ctx, func(c *sqldb.Conn) {
		events := column[int64](c, `SELECT id FROM journal WHERE message_id = ?1
			UNION SELECT id FROM journal WHERE event_id = ?1
			UNION SELECT event FROM approvals WHERE code = upper(?1) AND event <> 0 ORDER BY id DESC LIMIT ?2`, id, maxStories)
		for _, event := range slices.Backward(events) {
			stories = append(stories, readStory(c, event))
		}
	})
	return stories, err
}

// Story tells what has become of an event so far.
func (r *Reader) Story(ctx context.Context, event int64) (story record.Story, err error) {
	err = r.read(ctx, func(c *sqldb.Conn) { story = readStory(c, event) })
	return story, err
}

// A StartedCall is a tool call that has left, or has been put to a person.
type StartedCall struct {
	Entry, Position int64
	Tool            string
}

// StartedCalls lists a turn's, in the order written.
func (r *Reader) StartedCalls(ctx context.Context, turn int64) (calls []StartedCall, err error) {
	err = r.read(ctx, func(c *sqldb.Conn) {
		for row := range c.Rows(`SELECT k.entry, k.position, k.tool FROM history h JOIN calls k ON k.entry = h.id
			WHERE h.turn = ? AND h.kind = 'assistant' AND k.state <> 'proposed' AND (k.outcome NOT IN ('cancelled', 'denied') OR k.approval <> 0)
			ORDER BY k.entry, k.position`, turn) {
			var call StartedCall
			row(&call.Entry, &call.Position, &call.Tool)
			calls = append(calls, call)
		}
	})
	return calls, err
}

// Outline is Story with only what one who waits for the outcome needs. It has no moves, decisions only if they reached
// no conversation, and nothing but the outcome while the event is queued.
func (r *Reader) Outline(ctx context.Context, event int64) (story record.Story, err error) {
	err = r.read(ctx, func(c *sqldb.Conn) { story = readOutline(c, event) })
	return story, err
}

func readOutline(c *sqldb.Conn, event int64) (s record.Story) {
	c.Foresee(func() { readOutline(c, event) })
	if c.Number(`SELECT `+isQueued+` FROM journal j WHERE j.id = ?`, event) == 1 {
		return record.Story{Outcome: record.OutcomePending}
	}
	if s.Deliveries = deliveriesOf(c, event); len(s.Deliveries) == 0 {
		s.Decisions = decisionsOf(c, event)
	}
	return conclude(c, event, s)
}

func readStory(c *sqldb.Conn, event int64) record.Story {
	c.Foresee(func() { readStory(c, event) })
	return conclude(c, event, record.Story{Decisions: decisionsOf(c, event), Deliveries: deliveriesOf(c, event), Moves: movesOf(c, event)})
}

// conclude adds to a story its message, what came of its deliveries, and its outcome.
func conclude(c *sqldb.Conn, event int64, s record.Story) record.Story {
	var facts cause.Facts
	var kind wasmabi.ChannelKind
	var acceptedMS int64
	var tags string
	c.Row(`SELECT j.message_id, j.event_id, c.server, c.name, d.kind, d.label, j.thread, j.author_id, j.author_name,
			`+shownText+`, j.tags, j.accepted_ms, j.erased, j.unroutable, j.held,
			(SELECT outcome FROM versions WHERE event = j.id),
			`+isQueued+`
		FROM journal j JOIN channels c ON c.id = j.channel JOIN descriptions d ON d.id = j.description WHERE j.id = ?`, event)(
		orEmpty(&s.MessageID), orEmpty(&s.EventID), &s.Channel.Server, &s.Channel.ID, &kind, &s.Channel.Label,
		orEmpty(&s.Thread), orEmpty(&s.AuthorID), orEmpty(&s.AuthorName), clipped(&s.Text, maxShown), orEmpty(&tags), &acceptedMS,
		&s.Erased, orEmpty(&facts.Unroutable), &facts.Held, orEmpty(&s.Coalesced), &facts.Queued)
	c.Row(`SELECT code, detail FROM parked WHERE kind = 'event' AND item = ?1
		UNION ALL SELECT p.code, p.detail FROM deliveries d CROSS JOIN parked p ON p.kind = 'input' AND p.item = d.id WHERE d.event = ?1`, event)(
		&facts.Parked.Code, &facts.Parked.Detail)
	s.Channel.Kind, s.Admitted, s.Tags = record.ChannelKind(kind.String()), timeOf(acceptedMS), append([]string{}, splitTags(tags)...)

	s.Replies = appendReplies(c, []record.Reply{}, `o.event = ? AND o.event <> 0`, event)
	followed := map[int64]bool{}
	for i := 0; i < min(len(s.Deliveries), maxStories); i++ { // what comes of an approval or a handover is a delivery too
		if d := s.Deliveries[i]; (d.Woke || d.Steered) && d.Turn != nil && !followed[d.Turn.ID] {
			followed[d.Turn.ID] = true
			follow := func() {
				s.Replies = appendReplies(c, s.Replies, `o.turn = ? AND o.turn <> 0`, d.Turn.ID)
				addApprovals(c, &s, d.Turn.ID)
				facts.Queued = followHandover(c, &s, i) || facts.Queued
			}
			c.Foresee(follow)
			follow()
		}
	}
	s.Outcome, s.Why = cause.Conclude(&s, facts)
	return s
}

func decisionsOf(c *sqldb.Conn, event int64) []record.Decision {
	decisions := []record.Decision{}
	for row := range c.Rows(`SELECT seq, at_ms, epoch, decision, fault FROM decisions WHERE event = ? ORDER BY seq`, event) {
		d := record.Decision{Actions: []string{}}
		var atMS, epoch int64
		var encoded []byte
		row(&d.Seq, &atMS, &epoch, &encoded, orEmpty(&d.Fault))
		decided := decodeDecision(c, encoded)
		for _, a := range decided.Actions {
			text := a.String()
			if a.Kind == wasmabi.ActionSetTimer && a.AtMS != 0 {
				text = fmt.Sprintf("%s %q at=%s", a.Kind, a.Name, timeOf(a.AtMS).UTC().Format(time.RFC3339))
			}
			d.Actions = append(d.Actions, text)
		}
		d.Time, d.Reason, d.Policy = timeOf(atMS), decided.Reason, readPolicy(c, epoch)
		decisions = append(decisions, d)
	}
	return decisions
}

func decodeDecision(c *sqldb.Conn, encoded []byte) *wasmabi.Decision {
	d := new(wasmabi.Decision)
	if err := d.Unmarshal(encoded); err != nil {
		c.Fail(fmt.Errorf("%w: %w", sqldb.ErrDamaged, err))
	}
	return d
}

func deliveriesOf(c *sqldb.Conn, event int64) []record.Delivery {
	deliveries := []record.Delivery{}
	for row := range c.Rows(`SELECT d.conversation, c.agent, d.state, d.asked, coalesce(`+dueWithBurst+`, 0), d.code, d.detail, d.turn
		FROM deliveries d LEFT JOIN conversations c ON c.id = d.conversation WHERE d.event = ? ORDER BY d.id`, event) {
		var d record.Delivery
		var dueMS, startedMS, endedMS, retryMS int64
		var t record.Turn
		var why cause.Cause
		row(&d.Conversation, orEmpty(&d.Agent), &d.State, &d.Asked, &dueMS, &why.Code, orEmpty(&why.Detail), &t.ID)
		if why.Code == cause.Steered {
			d.Steered, why = d.State == record.DeliveryRead, cause.Cause{}
		}
		d.Woke, d.Due, d.Gate = dueMS != 0, timeOf(dueMS), why.String()
		if c.Row(`SELECT outcome, code, detail, started_ms, ended_ms, retry_ms, input, output, cache_read, cache_write
			FROM turns WHERE id = ?`, t.ID)(&t.Outcome, &why.Code, &why.Detail, &startedMS, &endedMS, &retryMS,
			&t.Usage.Input, &t.Usage.Output, &t.Usage.CacheRead, &t.Usage.CacheWrite) {
			t.Detail = why.String()
			t.Started, t.Ended, t.Retry, d.Turn = timeOf(startedMS), timeOf(endedMS), timeOf(retryMS), &t
		}
		deliveries = append(deliveries, d)
	}
	return deliveries
}

func appendReplies(c *sqldb.Conn, to []record.Reply, condition string, id int64) []record.Reply {
	for row := range c.Rows(`SELECT o.channel, o.thread, o.text, o.state, o.resent, o.error, o.delivered_ms
		FROM outbox o WHERE `+condition+` ORDER BY o.id`, id) {
		var r record.Reply
		var channel, deliveredMS int64
		row(&channel, &r.Thread, &r.Text, &r.State, &r.Resent, &r.Error, &deliveredMS)
		r.Channel, r.Delivered = describeChannel(channelByID(c, channel).Channel), timeOf(deliveredMS)
		to = append(to, r)
	}
	return to
}
