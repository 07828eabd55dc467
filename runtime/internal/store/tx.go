package store

import (
	"time"

	"github.com/ganglion-rt/ganglion/internal/routestore"
	"github.com/ganglion-rt/ganglion/runtime/trace"
)

// A tx is the writer's connection, with what only the writer's goroutine may touch.
type tx struct {
	conn
	store         *Store
	nowMS         int64
	queueMS       int64 // the time given to events, which goes back only if the clock does by more than a little
	notedMS       int64 // meta.clock_ms
	setBackFromMS int64
	probe         <-chan time.Time // set while writes fail
	lastID        int64            // of the journal, and of positions in the queue
	channels      map[channelKey]channelRow
	retired       map[channelKey][]int64 // the rows that a channel had before
	lastSmall     time.Time              // when a small change was last committed
	bulkTurn      time.Time              // from when large ones no longer give way
	crowded       bool                   // the last commit had several changes
	events        []trace.Event
	effects       []func(Listener)
	trimsTried    int // in vain, since the log was last emptied
	lastQueued    routestore.Queue
	backlog       map[string]int // by server, how its queues have grown
}

func (t *tx) begin() {
	if t.channels == nil || len(t.channels) > maxCachedChannels {
		t.channels = map[channelKey]channelRow{}
	}
	t.events, t.effects, t.backlog, t.lastQueued = t.events[:0], t.effects[:0], map[string]int{}, 0
	if t.remote != nil {
		t.remote.Begin()
	} else {
		t.exec("BEGIN IMMEDIATE")
	}
}

// end commits.
func (t *tx) end() {
	if t.remote == nil {
		t.exec("COMMIT")
	} else if t.insertWaiting(); t.err == nil {
		t.err = t.remote.Commit()
	}
}

// signalIf is signal for when a result says so. An engine's result is read after the commit, which spares a trip.
func (t *tx) signalIf(holds func() bool, effect func(Listener)) {
	if t.remote != nil {
		t.signal(func(l Listener) {
			if holds() {
				effect(l)
			}
		})
	} else if holds() {
		t.signal(effect)
	}
}

func (t *tx) abandon() error {
	t.channels, t.retired = nil, nil // they may hold rows that are now undone
	t.queueMS, t.setBackFromMS = t.store.latestMS.Load(), t.store.setBackFromMS.Load()
	t.notedMS = min(t.notedMS, t.queueMS)
	err := t.rollback()
	t.store.noteFailure(err)
	return err
}

// emit reports an event if the transaction commits.
func (t *tx) emit(e trace.Event) { t.events = append(t.events, e) }

// signal tells the listener of new work if the transaction commits.
func (t *tx) signal(effect func(Listener)) { t.effects = append(t.effects, effect) }

func (t *tx) announce() {
	t.publishClock()
	t.store.backlog.add(t.backlog)
	if l := t.store.listener; l != nil {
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
