package runtime

import (
	"slices"

	"github.com/ganglion-rt/ganglion/runtime/internal/bus"
	"github.com/ganglion-rt/ganglion/runtime/trace"
)

// subscriptionBuffer is how many events wait for a subscriber.
const subscriptionBuffer = 1024

// A Subscription is a stream of trace events. It holds nothing up: a reader that falls far behind misses some.
type Subscription struct{ s *bus.Subscriber }

// Subscribe returns the events of some kinds from now on. With no kinds it returns all but [trace.TurnText]. It may be
// called before Start.
func (rt *Runtime) Subscribe(kinds ...trace.Kind) *Subscription {
	kinds = slices.Clone(kinds)
	return &Subscription{rt.bus.Subscribe(subscriptionBuffer, func(e *trace.Event) bool {
		return slices.Contains(kinds, e.Kind) || len(kinds) == 0 && e.Kind != trace.TurnText
	})}
}

// Events is closed when the subscription is, or the runtime has stopped.
func (s *Subscription) Events() <-chan trace.Event { return s.s.Events() }

// Dropped counts the events that the reader has missed.
func (s *Subscription) Dropped() uint64 { return s.s.Dropped() }

// Close ends the subscription. It may be called more than once.
func (s *Subscription) Close() { s.s.Close() }
