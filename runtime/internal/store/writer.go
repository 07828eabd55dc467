package store

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"time"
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

// write returns once a change is on disk. After the writer has taken it, ctx no longer counts: the caller always
// learns what became of it.
func (s *Store) write(ctx context.Context, apply func(*tx)) error {
	return s.submit(ctx, &change{apply: apply})
}

// writeEvents is write for a change about so many events.
func (s *Store) writeEvents(ctx context.Context, events int, apply func(*tx)) error {
	return s.submit(ctx, &change{apply: apply, bulk: events >= bulkEvents})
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

func (s *Store) submit(ctx context.Context, c *change) error {
	if err := s.Err(); err != nil {
		return err
	}
	c.done = make(chan error, 1)
	lane := s.changes
	if c.bulk {
		lane = s.bulk
	}
	select {
	case lane <- c:
		return s.describe(<-c.done)
	case <-s.Lost():
		return s.Err()
	case <-s.closing:
		return ErrClosed
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (s *Store) runWriter() {
	defer close(s.stopped)
	var group []*change
	for {
		if len(group) == 0 {
			c := s.next()
			if c == nil {
				return
			}
			group = append(group, c)
		}
		if c := group[0]; s.Err() != nil {
			c.done <- s.Err()
			group = group[1:]
		} else if c.alone {
			c.apply(&s.writer)
			c.done <- s.writer.rollback()
			group = group[1:]
		} else {
			group = s.commit(group)
		}
	}
}

// next waits for a change to begin a group with. It returns nil when the store is closing.
func (s *Store) next() *change {
	for {
		bulk, turn := s.bulk, (<-chan time.Time)(nil)
		if wait := min(courtesy-time.Since(s.writer.lastSmall), time.Until(s.writer.bulkTurn)); wait > 0 {
			bulk, turn = nil, time.After(wait)
		}
		select {
		case c := <-s.changes:
			return c
		case c := <-bulk:
			return c
		case <-turn:
		case <-s.writer.probe:
			s.probe()
		case <-s.closing:
			return nil
		}
	}
}

// commit runs a group, and whatever joins it meanwhile, as one transaction. It returns the changes that are left to do.
func (s *Store) commit(group []*change) []*change {
	t, start := &s.writer, time.Now()
	t.begin()
	var bulk chan *change // only a group that began in bulk takes on more of it
	if group[0].bulk {
		bulk = s.bulk
	}
	n := 0
	for ; n < len(group) && (n == 0 || !group[n].alone && !group[n].solo && !group[0].solo); n++ {
		if t.readClock(); t.err == nil {
			group[n].apply(t)
		}
		if t.isolates(group[:n+1]) {
			return group
		} else if t.err != nil {
			group[n].done <- t.abandon()
			return slices.Delete(group, n, n+1)
		}
		if n+1 == len(group) && !group[0].solo && time.Since(start) < groupTime {
			c := s.poll(bulk)
			if c == nil && t.crowded && !group[0].bulk {
				runtime.Gosched() // those whom the last commit woke may be about to write, and can then share this one
				c = s.poll(bulk)
			}
			if c != nil {
				if group = append(group, c); !c.bulk {
					bulk = nil
				}
			}
		}
	}

	var err error
	if t.end(); t.isolates(group[:n]) {
		return group
	} else if t.err != nil {
		err = t.abandon()
	} else {
		t.announce()
	}
	end := time.Now()
	for _, c := range group[:n] {
		if c.done <- err; c.bulk {
			t.bulkTurn = end.Add(min(end.Sub(start), bulkWait))
		} else {
			t.lastSmall = end
		}
	}
	t.crowded = n > 1
	t.trimLog()
	return slices.Delete(group, 0, n)
}

// poll returns a change that is waiting, or nil.
func (s *Store) poll(bulk chan *change) *change {
	select {
	case c := <-s.changes:
		return c
	case c := <-bulk:
		return c
	default:
		return nil
	}
}

// isolates rolls back a group in which an engine has refused a statement, and has each change run again by itself.
// Statements are sent together, so the error may be that of any of them.
func (t *tx) isolates(group []*change) bool {
	if _, ofEngine := errors.AsType[*EngineError](t.err); !ofEngine || len(group) == 1 || errors.Is(t.err, ErrLost) {
		return false
	}
	for _, c := range group {
		c.solo = true
	}
	_ = t.abandon() // its change will meet it again
	return true
}
