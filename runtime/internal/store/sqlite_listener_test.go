package store_test

import (
	"sync/atomic"
	"testing"

	"github.com/ganglion-rt/ganglion/internal/routestore"
	"github.com/ganglion-rt/ganglion/runtime/internal/cause"
	"github.com/ganglion-rt/ganglion/runtime/internal/store"
	"github.com/ganglion-rt/ganglion/runtime/trace"
)

// A deliveryListener keeps the conversation that was last given a message.
type deliveryListener struct {
	store.Listener
	last atomic.Int64
}

func (l *deliveryListener) Delivered(conversation int64) { l.last.Store(conversation) }
func (*deliveryListener) Emit(*trace.Event)              {}
func (*deliveryListener) EventsQueued(routestore.Queue)  {}
func (*deliveryListener) TurnsDue()                      {}
func (*deliveryListener) SendsDue(string)                {}

// A turn looks for its author's messages only after it has been told of one.
func TestEachMessageThatCanSteerATurnIsAnnounced(t *testing.T) {
	heard, dir := new(deliveryListener), emptyStore(t)
	r := start(t, func() (*store.Store, error) { return store.Open(ctx, dir, heard) })
	r.route(event("a", "wake"))
	turn := r.begin(r.inbox(1))
	announces := func(steers string, change func()) {
		t.Helper()
		heard.last.Store(0)
		change()
		shows(t, heard.last.Load(), "1")
		shows(t, len(got(r.Turns.Steers(ctx, turn))), steers)
	}
	announces("1", func() { r.route(event("a", "chatter")) })
	announces("2", func() { r.route(event("a", "another wake")) })

	in := r.inbox(1)
	in.Waking = got(r.Turns.Steers(ctx, turn))
	must(t, r.Turns.ParkWakes(ctx, in, cause.Stated.With("no")))
	shows(t, len(got(r.Turns.Steers(ctx, turn))), "0")
	announces("2", func() { got(r.Retry(ctx)) })
}
