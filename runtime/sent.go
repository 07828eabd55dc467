package runtime

import (
	"context"
	"slices"
	"sync/atomic"

	"github.com/ganglion-rt/ganglion/runtime/internal/bus"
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
}

// Wait returns the message's outcome once it has one, which it does even when the policy or the gate declines it. It
// goes on waiting while the runtime is quiesced, or the model's provider is down.
func (s *Sent) Wait(ctx context.Context) (Outcome, error) {
	return get(ctx, s.rt, "Wait", func(ctx context.Context, c *core) (Outcome, error) {
		if s.rt.callbacks.Within(ctx) {
			return Outcome{}, ErrReentrant
		}
		f := s.follow()
		defer f.cues.Close()
		for {
			story, err := f.story(ctx, c)
			if err != nil {
				return Outcome{}, err
			}
			if story.Outcome != record.OutcomePending {
				return outcomeOf(story), nil
			}
			select {
			case <-f.cues.Events():
			case <-ctx.Done():
				return Outcome{}, context.Cause(ctx)
			}
		}
	})
}

// A follower reads a message's story as it unfolds. An event is only a cue to read the store again, so one that does not
// fit is no loss.
type follower struct {
	sent      *Sent
	cues      *bus.Subscriber
	elsewhere atomic.Bool // a reply to it goes to another channel
}

func (s *Sent) follow() *follower {
	f := &follower{sent: s}
	f.cues = s.rt.bus.Subscribe(1, func(e *trace.Event) bool {
		return e.Kind == trace.Forgotten ||
			slices.Contains(settling, e.Kind) && (f.elsewhere.Load() || e.Server == s.channel.Server && e.Channel == s.channel.ID)
	})
	return f
}

func (f *follower) story(ctx context.Context, c *core) (record.Story, error) {
	story, err := c.store.Story(ctx, f.sent.event)
	away := slices.ContainsFunc(story.Replies, func(r record.Reply) bool {
		return Channel{Server: r.Channel.Server, ID: r.Channel.ID} != f.sent.channel
	})
	if err == nil && away && !f.elsewhere.Swap(true) { // its cue may have been passed over
		return c.store.Story(ctx, f.sent.event)
	}
	return story, err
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
