package store

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"sync/atomic"
	"time"

	"github.com/ganglion-rt/ganglion/runtime/internal/sqldb"
)

const (
	// groupTime is how long a group takes on more changes, so that the first of them is not kept waiting.
	groupTime = 10 * time.Millisecond
	// A change of bulkEvents or more gives way to small ones, so that a flood does not delay each step of another
	// channel's message. It waits for a gap of courtesy between them, but only for as long as the last group of
	// such changes took, so that each sort has half of the writer's time, and no longer than bulkWait.
	bulkEvents = 16
	courtesy   = 2 * time.Millisecond
	bulkWait   = 10 * time.Millisecond
)

// A change is one state change. It fails by failing its tx. When another change of its group fails, it is run again,
// so it must start from its inputs each time.
type change struct {
	apply func(*tx)
	bulk  bool
	alone bool // it runs outside any transaction
	solo  bool // it shares its transaction with no other
	done  chan error
}

// A writer is the one goroutine that changes the store. It commits whatever has gathered as a group.
type writer struct {
	changes, bulk    chan *change
	closing, stopped chan struct{}
	failure          atomic.Pointer[error] // why writes fail

	// Only its own goroutine touches the rest.
	tx         tx
	lastSmall  time.Time        // when a small change was last committed
	bulkTurn   time.Time        // from when large ones no longer give way
	crowded    bool             // the last commit had several changes
	trimsTried int              // in vain, since the log was last emptied
	idle       *time.Timer      // fires when nothing has been committed for long
	nextProbe  <-chan time.Time // set while writes fail
}

func newWriter(s *Store) *writer {
	return &writer{
		changes: make(chan *change), bulk: make(chan *change), closing: make(chan struct{}), stopped: make(chan struct{}),
		tx: tx{Conn: new(sqldb.Conn), store: s}, idle: time.NewTimer(channelsKeptFor),
	}
}

// write returns once a change is on disk. After the writer has taken it, ctx no longer counts: the caller always
// learns what became of it.
func (s *Store) write(ctx context.Context, apply func(*tx)) error {
	return s.writer.submit(ctx, &change{apply: apply})
}

// writeEvents is write for a change about so many events.
func (s *Store) writeEvents(ctx context.Context, events int, apply func(*tx)) error {
	return s.writer.submit(ctx, &change{apply: apply, bulk: events >= bulkEvents})
}

// writeUntilStored is write for what the outside world has done already, and would do again if the store forgot it. It tries even
// after ctx has ended, and until then keeps trying a file that takes no writes, as on a full disk.
func (s *Store) writeUntilStored(ctx context.Context, apply func(*tx)) error {
	for {
		err := s.write(context.WithoutCancel(ctx), apply)
		if !mayPass(err) {
			return err
		}
		select {
		case <-time.After(time.Second):
		case <-s.Lost():
		case <-ctx.Done():
			return err
		}
	}
}

func (w *writer) submit(ctx context.Context, c *change) error {
	s := w.tx.store
	if err := s.Err(); err != nil {
		return err
	}
	c.done = make(chan error, 1)
	lane := w.changes
	if c.bulk {
		lane = w.bulk
	}
	select {
	case lane <- c:
		return s.describe(<-c.done)
	case <-s.Lost():
		return s.Err()
	case <-w.closing:
		return ErrClosed
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (w *writer) run() {
	defer close(w.stopped)
	s := w.tx.store
	var group []*change
	for {
		if len(group) == 0 {
			c := w.next()
			if c == nil {
				return
			}
			group = append(group, c)
		}
		if c := group[0]; s.Err() != nil {
			c.done <- s.Err()
			group = group[1:]
		} else if c.alone {
			c.apply(&w.tx)
			c.done <- w.tx.Rollback()
			group = group[1:]
		} else {
			group = w.commit(group)
		}
	}
}

// next waits for a change to begin a group with. It returns nil when the store is closing.
func (w *writer) next() *change {
	for {
		bulk, turn := w.bulk, (<-chan time.Time)(nil)
		if wait := min(courtesy-time.Since(w.lastSmall), time.Until(w.bulkTurn)); wait > 0 {
			bulk, turn = nil, time.After(wait)
		}
		select {
		case c := <-w.changes:
			return c
		case c := <-bulk:
			return c
		case <-turn:
		case <-w.nextProbe:
			w.probe()
		case <-w.idle.C:
			w.tx.channels = channelCache{}
		case <-w.closing:
			return nil
		}
	}
}

// commit runs a group, and whatever joins it meanwhile, as one transaction. It returns the changes that are left to do.
func (w *writer) commit(group []*change) []*change {
	t, start := &w.tx, time.Now()
	t.begin()
	var bulk chan *change // only a group that began in bulk takes on more of it
	if group[0].bulk {
		bulk = w.bulk
	}
	n := 0
	for ; n < len(group) && (n == 0 || !group[n].alone && !group[n].solo && !group[0].solo); n++ {
		if readClock(t); t.Err() == nil {
			group[n].apply(t)
		}
		if w.isolates(group[:n+1]) {
			return group
		} else if t.Err() != nil {
			group[n].done <- w.abandon()
			return slices.Delete(group, n, n+1)
		}
		if n+1 == len(group) && !group[0].solo && time.Since(start) < groupTime {
			c := w.poll(bulk)
			if c == nil && w.crowded && !group[0].bulk {
				runtime.Gosched() // those whom the last commit woke may be about to write, and can then share this one
				c = w.poll(bulk)
			}
			if c != nil {
				if group = append(group, c); !c.bulk {
					bulk = nil
				}
			}
		}
	}

	var err error
	if t.Commit(); w.isolates(group[:n]) {
		return group
	} else if t.Err() != nil {
		err = w.abandon()
	} else {
		t.announce()
	}
	end := time.Now()
	for _, c := range group[:n] {
		if c.done <- err; c.bulk {
			w.bulkTurn = end.Add(min(end.Sub(start), bulkWait))
		} else {
			w.lastSmall = end
		}
	}
	w.crowded = n > 1
	w.idle.Reset(channelsKeptFor)
	w.trimLog()
	return slices.Delete(group, 0, n)
}

// poll returns a change that is waiting, or nil.
func (w *writer) poll(bulk chan *change) *change {
	select {
	case c := <-w.changes:
		return c
	case c := <-bulk:
		return c
	default:
		return nil
	}
}

// isolates rolls back a group in which an engine has refused a statement, and has each change run again by itself.
// Statements are sent together, so the error may be that of any of them.
func (w *writer) isolates(group []*change) bool {
	t := &w.tx
	if _, ofEngine := errors.AsType[*EngineError](t.Err()); !ofEngine || len(group) == 1 || errors.Is(t.Err(), ErrLost) {
		return false
	}
	for _, c := range group {
		c.solo = true
	}
	_ = w.abandon() // its change will meet it again
	return true
}

// abandon rolls back the transaction, and returns its error.
func (w *writer) abandon() error {
	err := w.tx.abandon()
	w.noteFailure(err)
	return err
}
