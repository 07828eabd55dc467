package runtime

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"github.com/ganglion-rt/ganglion/runtime/internal/bus"
	"github.com/ganglion-rt/ganglion/runtime/internal/cause"
	"github.com/ganglion-rt/ganglion/runtime/internal/store"
	"github.com/ganglion-rt/ganglion/runtime/model"
	"github.com/ganglion-rt/ganglion/runtime/record"
	"github.com/ganglion-rt/ganglion/runtime/trace"
)

// Sent is a message that has been stored.
type Sent struct {
	ID string // as [record.Reader].Explain takes it

	rt      *Runtime
	event   int64
	channel Channel
}

// An Outcome is what became of a message.
type Outcome struct {
	Kind  record.Outcome // replied, skipped, unrouted, parked, or awaiting a call's approval
	Reply string         // the last that was delivered for it
	Why   string
	// Usage is the tokens of the turns that answered it. Messages that share a turn each report all of that turn's.
	Usage model.Usage
}

// settling has the kinds of event after which a message may have its outcome.
var settling = []trace.Kind{
	trace.Routed, trace.Unrouted, trace.Parked, trace.WakeRefused, trace.TurnEnded, trace.ReplyDelivered, trace.ApprovalSettled,
	trace.Forgotten, trace.StateChanged,
}

// leadsOn reports whether an event nearly always has another cue behind it: a turn after a wake, and a delivery after a
// reply. Wait reads the store for one only if no other has come within leadOnWait, which halves a busy runtime's reads.
func leadsOn(e *trace.Event) bool {
	return e.Kind == trace.Routed && cause.Wakes(e.Outcome) || e.Kind == trace.TurnEnded && e.Outcome == string(record.TurnReplied)
}

const leadOnWait = 200 * time.Millisecond

// Wait returns the message's outcome once it has one, which it does even when the policy or the gate declines it. It
// goes on waiting while the runtime is quiesced, or the model's provider or a cluster's database is down.
func (s *Sent) Wait(ctx context.Context) (outcome Outcome, err error) {
	err = s.rt.do(ctx, "Wait", func(ctx context.Context) error {
		if s.rt.callbacks.Within(ctx) {
			return ErrReentrant
		}
		var isSet atomic.Bool
		later := time.NewTimer(leadOnWait)
		later.Stop()
		r := s.readStory(func(e *trace.Event) bool {
			putOff := leadsOn(e)
			if putOff && !isSet.Swap(true) {
				later.Reset(leadOnWait)
			}
			return putOff
		})
		defer r.cues.Close()
		for {
			story, err := r.story(ctx)
			if err == nil && story.Outcome != record.OutcomePending {
				outcome = outcomeOf(story)
				return nil
			} else if r.isFinal(ctx, err) {
				return err
			}
			select {
			case <-r.cues.Events():
			case <-later.C:
				isSet.Store(false)
			case <-r.reminder():
			case <-ctx.Done():
				return context.Cause(ctx)
			}
		}
	})
	return outcome, err
}

// In a cluster the leader's events can be lost on the way, so a story is also read without a cue, within these bounds.
const minReread, maxReread = time.Second, 10 * time.Second

// A storyReader reads a message's story as it unfolds. An event is only a cue to read the store again, so one that does
// not fit is no loss.
type storyReader struct {
	sent  *Sent
	cues  *bus.Subscriber
	began time.Time
}

// readStory gives each cue to putOff first, which runs under the bus's lock, and reports whether it has taken it.
func (s *Sent) readStory(putOff func(*trace.Event) bool) *storyReader {
	cues := s.rt.bus.Watch(bus.Place{Server: s.channel.Server, Channel: s.channel.ID}, 1, func(e *trace.Event) bool {
		return slices.Contains(settling, e.Kind) && !putOff(e)
	})
	return &storyReader{sent: s, cues: cues, began: time.Now()}
}

func (r *storyReader) story(ctx context.Context) (record.Story, error) {
	records := r.sent.rt.records
	story, err := records.Outline(ctx, r.sent.event)
	away := slices.ContainsFunc(story.Replies, func(reply record.Reply) bool {
		return Channel{Server: reply.Channel.Server, ID: reply.Channel.ID} != r.sent.channel
	})
	if err == nil && away && r.cues.Widen() { // its cue may have been passed over
		return records.Outline(ctx, r.sent.event)
	}
	return story, err
}

// isFinal reports whether a read's error ends the wait. A cluster's database may come back.
func (r *storyReader) isFinal(ctx context.Context, err error) bool {
	return err != nil && (r.sent.rt.node == nil || ctx.Err() != nil || errors.Is(err, record.ErrNotFound) || errors.Is(err, store.ErrNewer))
}

// reminder fires only in a cluster, and less often as the wait grows long.
func (r *storyReader) reminder() <-chan time.Time {
	if r.sent.rt.node == nil {
		return nil
	}
	return time.After(max(minReread, min(time.Since(r.began)/4, maxReread)))
}

// turnsOf lists the turns that answer a message, each once.
func turnsOf(story record.Story) (turns []*record.Turn) {
	for _, d := range story.Deliveries {
		if (d.Woke || d.Steered) && d.Turn != nil && !slices.ContainsFunc(turns, func(t *record.Turn) bool { return t.ID == d.Turn.ID }) {
			turns = append(turns, d.Turn)
		}
	}
	return turns
}

func outcomeOf(story record.Story) Outcome {
	outcome := Outcome{Kind: story.Outcome, Why: story.Why}
	for _, reply := range story.Replies {
		if reply.State == record.ReplyDelivered {
			outcome.Reply = reply.Text
		}
	}
	for _, turn := range turnsOf(story) {
		outcome.Usage = outcome.Usage.Add(turn.Usage)
	}
	return outcome
}
