package mcpl

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/ganglion-rt/ganglion/mcpl/internal/dialect"
	"github.com/ganglion-rt/ganglion/mcpl/internal/jsonrpc"
)

const (
	// inboxRoom is the weight, in bytes, past which an inbox takes nothing more.
	inboxRoom  = 16 << 20
	itemWeight = 512
	// How long reading pauses for a full inbox that does not move. A request can then be refused and sent again; a
	// notification is lost, and so gets longer.
	requestPatience      = 2 * time.Second
	notificationPatience = 20 * time.Second
)

// An item is a request that waits its turn. Data is decoded on arrival, while earlier data is being stored.
type item struct {
	req      *jsonrpc.Request
	lane     Lane // empty unless it is data for the handler to admit
	messages []dialect.Message
	flaw     *dialect.Flaw
	weight   int
}

// An inbox keeps a connection's requests in order, for one goroutine to take. It begins on hold.
type inbox struct {
	released chan struct{} // the hold is over
	drained  chan struct{} // it is closed, and nothing more will be taken from it
	arrived  signal
	moved    signal

	mu      sync.Mutex
	items   []item
	weight  int
	stalled time.Time // since when it has been full without moving
	closed  bool
}

func newInbox() *inbox {
	return &inbox{released: make(chan struct{}), drained: make(chan struct{}), arrived: newSignal(), moved: newSignal()}
}

func (b *inbox) release() { close(b.released) }

func (b *inbox) held() bool {
	select {
	case <-b.released:
		return false
	default:
		return true
	}
}

// put reports whether the item was taken. A full inbox slows the server down by making the reader wait, but never
// during the hold, whose end is among the frames that are still to be read.
func (b *inbox) put(ctx context.Context, it item) bool {
	patience := requestPatience
	if it.req.ID == nil {
		patience = notificationPatience
	}
	for {
		taken, stalled := b.offer(it)
		if taken || stalled.IsZero() || b.held() {
			return taken
		}
		wait, cancel := context.WithDeadline(ctx, stalled.Add(patience))
		moved := b.moved.wait(wait)
		cancel()
		if !moved {
			return false
		}
	}
}

func (b *inbox) offer(it item) (taken bool, stalled time.Time) {
	b.mu.Lock()
	defer b.mu.Unlock()
	switch {
	case b.closed:
		return false, time.Time{}
	case b.weight >= inboxRoom:
		if b.stalled.IsZero() {
			b.stalled = time.Now()
		}
		return false, b.stalled
	}
	b.items = append(b.items, it)
	b.weight += it.weight
	b.arrived.raise()
	return true, time.Time{}
}

// take removes the first items, as many as count says.
func (b *inbox) take(count func([]item) int) []item {
	b.mu.Lock()
	defer b.mu.Unlock()
	n := count(b.items)
	if n == 0 {
		return nil
	}
	taken := slices.Clone(b.items[:n])
	clear(b.items[:n])
	b.items, b.stalled = b.items[n:], time.Time{}
	for _, it := range taken {
		b.weight -= it.weight
	}
	b.moved.raise()
	return taken
}

// peek returns the waiting requests that pass a test, and leaves them waiting.
func (b *inbox) peek(test func(*jsonrpc.Request) bool) (found []*jsonrpc.Request) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, it := range b.items {
		if test(it.req) {
			found = append(found, it.req)
		}
	}
	return found
}

func everything(items []item) int { return len(items) }

func (b *inbox) close() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.closed = true
	b.arrived.raise()
}

func (b *inbox) isClosed() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.closed
}
