package mcpl

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/ganglion-rt/ganglion/internal/wakeup"
	"github.com/ganglion-rt/ganglion/mcpl/internal/dialect"
	"github.com/ganglion-rt/ganglion/mcpl/internal/jsonrpc"
)

const (
	// inboxRoom is the weight, in bytes, past which an inbox takes nothing more.
	inboxRoom  = 16 << 20
	itemWeight = 512
	// requestPatience is how long reading pauses for a request when a full inbox does not move. It is then refused, and
	// can be sent again. For a notification, reading pauses until there is room.
	requestPatience = 2 * time.Second
)

// An item is a request that waits its turn. Data is decoded on arrival, while earlier data is being stored.
type item struct {
	req      *jsonrpc.Request
	lane     Lane // empty unless it is data for the handler to admit
	messages []dialect.Message
	flaw     *dialect.Flaw
	weight   int
}

// notified reports whether the server expects no answer, and so would never learn of a refusal.
func (it item) notified() bool { return it.req.ID == nil }

// An inbox keeps a connection's requests in order, for one goroutine to take. It begins on hold.
type inbox struct {
	released chan struct{} // the hold is over
	arrived  wakeup.Signal
	moved    wakeup.Signal

	mu      sync.Mutex
	items   []item
	weight  int
	stalled time.Time // since when it has been full without moving
	closed  bool
	// notifications counts those that wait, or that the reader is waiting to add. onNotification hears of the next.
	notifications  int
	onNotification func()
}

func newInbox() *inbox {
	return &inbox{released: make(chan struct{}), arrived: wakeup.New(), moved: wakeup.New()}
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

// put reports whether the item was taken, as a notification always is. A full inbox slows the server down by making the
// reader wait. It does not wait for a request during the hold, whose end is among the frames that are still to be read.
func (b *inbox) put(ctx context.Context, it item) bool {
	if it.notified() {
		b.countNotification()
		for taken, _ := b.offer(it); !taken; taken, _ = b.offer(it) {
			<-b.moved
		}
		return true
	}
	for {
		taken, stalled := b.offer(it)
		if taken || b.held() {
			return taken
		}
		wait, cancel := context.WithDeadline(ctx, stalled.Add(requestPatience))
		moved := b.moved.Wait(wait)
		cancel()
		if !moved {
			return false
		}
	}
}

func (b *inbox) countNotification() {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.notifications++; b.onNotification != nil {
		b.onNotification()
	}
}

// untilNotified returns a context that also ends as soon as a notification waits.
func (b *inbox) untilNotified(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.onNotification = cancel; b.notifications > 0 {
		cancel()
	}
	return ctx, cancel
}

func (b *inbox) offer(it item) (taken bool, stalled time.Time) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.weight >= inboxRoom {
		if b.stalled.IsZero() {
			b.stalled = time.Now()
		}
		return false, b.stalled
	}
	b.items = append(b.items, it)
	b.weight += it.weight
	b.arrived.Raise()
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
	b.items = b.items[n:]
	b.free(taken)
	return taken
}

// takeIf removes the items that pass a test.
func (b *inbox) takeIf(test func(item) bool) (taken []item) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.items = slices.DeleteFunc(b.items, func(it item) bool {
		passes := test(it)
		if passes {
			taken = append(taken, it)
		}
		return passes
	})
	b.free(taken)
	return taken
}

// free gives up the room of items that have been removed. The caller holds b.mu.
func (b *inbox) free(taken []item) {
	for _, it := range taken {
		b.weight, b.stalled = b.weight-it.weight, time.Time{}
		if it.notified() {
			b.notifications--
		}
	}
	b.moved.Raise()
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

func isRequest(it item) bool { return !it.notified() }

// close says that the reader has ended.
func (b *inbox) close() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.closed = true
	b.arrived.Raise()
}

func (b *inbox) isClosed() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.closed
}
