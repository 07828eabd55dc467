package store

import (
	"time"

	"github.com/ganglion-rt/ganglion/internal/routestore"
	"github.com/ganglion-rt/ganglion/runtime/internal/sqldb"
	"github.com/ganglion-rt/ganglion/runtime/trace"
)

// A tx is the writer's transaction, with what it is to announce if it commits. Its methods are the writes that many
// sorts of change share. Those of one sort belong to a type that embeds it, such as [turnTx].
type tx struct {
	*sqldb.Conn
	store         *Store
	nowMS         int64
	queueMS       int64 // the time given to events, which goes back only if the clock does by more than a little
	notedMS       int64 // meta.clock_ms
	setBackFromMS int64
	lastID        int64 // of the journal, and of positions in the queue
	channels      channelCache
	events        []trace.Event
	deliveredTo   []int64 // conversations
	effects       []func(Listener)
	fileBytes     int // written since the log was last emptied
	lastQueued    routestore.Queue
	backlog       map[string]int // by server, how its queues have grown
}

func (t *tx) begin() {
	t.events, t.effects, t.deliveredTo = t.events[:0], t.effects[:0], t.deliveredTo[:0]
	t.backlog, t.lastQueued = map[string]int{}, 0
	t.Begin(true)
}

// signalIf is signal for when a result says so. An engine's result is read after the commit, which spares a trip.
func (t *tx) signalIf(holds func() bool, effect func(Listener)) {
	if t.IsRemote() {
		t.signal(func(l Listener) {
			if holds() {
				effect(l)
			}
		})
	} else if holds() {
		t.signal(effect)
	}
}

// abandon rolls back, and returns why that was needed.
func (t *tx) abandon() error {
	t.channels = channelCache{} // it may hold rows that are now undone
	t.queueMS, t.setBackFromMS = t.store.latestMS.Load(), t.store.setBackFromMS.Load()
	t.notedMS = min(t.notedMS, t.queueMS)
	return t.Rollback()
}

// emit reports an event if the transaction commits.
func (t *tx) emit(e trace.Event) { t.events = append(t.events, e) }

// signal tells the listener of new work if the transaction commits.
func (t *tx) signal(effect func(Listener)) { t.effects = append(t.effects, effect) }

// interrupt has a conversation's worker read the store afresh.
func (t *tx) interrupt(conversation int64) {
	t.signal(func(l Listener) { l.Forgot(conversation) })
}

func (t *tx) announce() {
	publishClock(t)
	t.store.backlog.add(t.backlog)
	if l := t.store.listener; l != nil {
		for _, id := range t.deliveredTo {
			l.Delivered(id)
		}
		now := time.Now()
		for i := range t.events {
			t.events[i].Time = now
			l.Emit(&t.events[i])
		}
		for _, effect := range t.effects {
			effect(l)
		}
	}
	clear(t.events) // they may refer to long texts
}
