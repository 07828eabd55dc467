package runtime

import (
	"context"
	"slices"
	"sync/atomic"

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
		// An event is only a cue to read the store again, so one that does not fit is no loss.
		var elsewhere atomic.Bool // a reply to it goes to another channel
		cues := s.rt.bus.Subscribe(1, func(e *trace.Event) bool {
			return e.Kind == trace.Forgotten ||
				slices.Contains(settling, e.Kind) && (elsewhere.Load() || e.Server == s.channel.Server && e.Channel == s.channel.ID)
		})
		defer cues.Close()
		for {
			story, err := c.store.Story(ctx, s.event)
			if err != nil {
				return Outcome{}, err
			}
			if story.Outcome != record.OutcomePending {
				return outcomeOf(story), nil
			}
			away := slices.ContainsFunc(story.Replies, func(r record.Reply) bool {
				return Channel{Server: r.Channel.Server, ID: r.Channel.ID} != s.channel
			})
			if away && !elsewhere.Swap(true) {
				continue
			}
			select {
			case <-cues.Events():
			case <-ctx.Done():
				return Outcome{}, context.Cause(ctx)
			}
		}
	})
}

func outcomeOf(story record.Story) Outcome {
	outcome := Outcome{Kind: story.Outcome, Why: story.Why}
	for _, reply := range story.Replies {
		if reply.State == record.ReplyDelivered {
			outcome.Reply = reply.Text
		}
	}
	return outcome
}
