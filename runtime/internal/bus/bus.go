// Package bus hands trace events to subscribers without ever waiting for one.
package bus

import (
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/ganglion-rt/ganglion/runtime/model"
	"github.com/ganglion-rt/ganglion/runtime/trace"
)

// A Bus is safe for concurrent use.
type Bus struct {
	logger *zap.Logger

	mu          sync.Mutex
	subscribers map[Place]map[*Subscriber]bool // by the place that they watch
	closed      bool
	taps        []*func(*trace.Event)
	counts      map[trace.Kind]uint64
	usage       model.Usage
}

// A Place is a channel of a server. The zero Place stands for all of them.
type Place struct{ Server, Channel string }

// A Subscriber has a bounded buffer, and misses the events that do not fit.
type Subscriber struct {
	bus     *Bus
	place   Place // guarded by bus.mu
	wants   func(*trace.Event) bool
	events  chan trace.Event
	dropped atomic.Uint64
}

// New returns a bus that also logs its events.
func New(logger *zap.Logger) *Bus {
	return &Bus{logger: logger, subscribers: map[Place]map[*Subscriber]bool{}, counts: map[trace.Kind]uint64{}}
}

// Subscribe adds a subscriber to the events that wants picks. wants runs under the bus's lock, and must be quick.
func (b *Bus) Subscribe(buffer int, wants func(*trace.Event) bool) *Subscriber {
	return b.Watch(Place{}, buffer, wants)
}

// Watch is Subscribe for the events of one place, and for trace.Forgotten and trace.StateChanged, which may concern any.
// Other events cost a watcher nothing, so there can be very many.
func (b *Bus) Watch(place Place, buffer int, wants func(*trace.Event) bool) *Subscriber {
	s := &Subscriber{bus: b, wants: wants, events: make(chan trace.Event, buffer)}
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.closed {
		close(s.events)
	} else {
		b.add(s, place)
	}
	return s
}

func (b *Bus) add(s *Subscriber, place Place) {
	if b.subscribers[place] == nil {
		b.subscribers[place] = map[*Subscriber]bool{}
	}
	s.place, b.subscribers[place][s] = place, true
}

// remove reports whether a subscriber was there.
func (b *Bus) remove(s *Subscriber) bool {
	there := b.subscribers[s.place][s]
	if delete(b.subscribers[s.place], s); len(b.subscribers[s.place]) == 0 {
		delete(b.subscribers, s.place)
	}
	return there
}

// Emit reports an event, and stamps it unless it has a time.
func (b *Bus) Emit(e *trace.Event) {
	if e.Time.IsZero() {
		e.Time = time.Now()
	}
	b.log(e)
	b.mu.Lock()
	defer b.mu.Unlock()
	b.counts[e.Kind]++
	if e.Kind == trace.ModelAnswered {
		b.usage = b.usage.Add(e.Usage)
	}
	for _, tap := range b.taps {
		(*tap)(e)
	}
	b.offer(e)
}

// Relay reports an event of another node, which has logged and counted it.
func (b *Bus) Relay(e *trace.Event) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.offer(e)
}

// Tap has each event that is emitted, and none that is relayed, given to a function. That runs under the bus's lock.
func (b *Bus) Tap(tap func(*trace.Event)) (remove func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.taps = append(b.taps, &tap)
	return func() {
		b.mu.Lock()
		defer b.mu.Unlock()
		b.taps = slices.DeleteFunc(b.taps, func(t *func(*trace.Event)) bool { return t == &tap })
	}
}

func (b *Bus) offer(e *trace.Event) {
	if e.Kind == trace.Forgotten || e.Kind == trace.StateChanged {
		for _, watchers := range b.subscribers {
			offerTo(watchers, e)
		}
		return
	}
	offerTo(b.subscribers[Place{}], e)
	if place := (Place{e.Server, e.Channel}); place != (Place{}) {
		offerTo(b.subscribers[place], e)
	}
}

func offerTo(subscribers map[*Subscriber]bool, e *trace.Event) {
	for s := range subscribers {
		if !s.wants(e) {
			continue
		}
		select {
		case s.events <- *e:
		default:
			s.dropped.Add(1)
		}
	}
}

// Totals returns how many events of each kind there have been, and the tokens that they reported.
func (b *Bus) Totals() (map[trace.Kind]uint64, model.Usage) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return maps.Clone(b.counts), b.usage
}

// Count returns one of the [Bus.Totals].
func (b *Bus) Count(kind trace.Kind) uint64 {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.counts[kind]
}

// Close ends every subscription, now and later.
func (b *Bus) Close() {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, watchers := range b.subscribers {
		for s := range watchers {
			close(s.events)
		}
	}
	b.subscribers, b.closed = nil, true
}

// Events is closed when the subscriber or the bus is.
func (s *Subscriber) Events() <-chan trace.Event { return s.events }

// Dropped counts the events that did not fit.
func (s *Subscriber) Dropped() uint64 { return s.dropped.Load() }

// Widen has a watcher see the events of every place from now on. It reports whether it did not already.
func (s *Subscriber) Widen() bool {
	s.bus.mu.Lock()
	defer s.bus.mu.Unlock()
	narrow := s.place != Place{} && s.bus.remove(s)
	if narrow {
		s.bus.add(s, Place{})
	}
	return narrow
}

// Close ends the subscription. It may be called more than once.
func (s *Subscriber) Close() {
	s.bus.mu.Lock()
	defer s.bus.mu.Unlock()
	if s.bus.remove(s) {
		close(s.events)
	}
}
