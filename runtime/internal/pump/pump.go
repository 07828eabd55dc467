// Package pump runs work that the store says is due. The store is the only queue: a pump remembers nothing but what is
// in flight, so a restart loses nothing, and an idle pump has no goroutine.
package pump

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/ganglion-rt/ganglion/internal/backoff"
)

// failurePause is how long an item, or the search for items, rests after an error.
const failurePause = time.Second

// An Item is a piece of work and when it is due.
type Item struct {
	ID   int64
	AtMS int64
	// Of the items that are due, the next worker goes to the earliest of the lane that has the fewest in flight. One that
	// is marked Last gets a worker only when no other wants it.
	Lane string
	Last bool
}

// A Job is what a pump runs.
type Job struct {
	// Due lists the earliest items, up to limit of each lane, whether or not their time has come.
	Due func(ctx context.Context, limit int) ([]Item, error)
	// Work does an item, or makes it due later. It never runs twice at once for an ID, but may find nothing to do.
	Work func(ctx context.Context, id int64) error
	// Workers says how many items may be in flight.
	Workers func() int
	Failed  func(error)
}

// A Pump runs a [Job]. It is safe for concurrent use.
type Pump struct {
	job    Job
	ctx    context.Context
	cancel context.CancelFunc

	mu       sync.Mutex
	paused   bool
	scanning bool
	kicked   bool             // since the scan last read the store
	flying   map[int64]string // their lanes
	alarm    *time.Timer
	busy     int           // goroutines
	idle     chan struct{} // closed while there are none
}

// New returns a pump that is paused.
func New(job Job) *Pump {
	p := &Pump{job: job, paused: true, flying: map[int64]string{}, idle: make(chan struct{})}
	close(p.idle)
	p.ctx, p.cancel = context.WithCancel(context.Background())
	return p
}

// Kick says that something may have become due. It never blocks.
func (p *Pump) Kick() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.kick()
}

// SetPaused stops or resumes the starting of work. Work in flight goes on.
func (p *Pump) SetPaused(paused bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.paused = paused
	p.kick()
}

// Idle returns a channel that is closed once nothing is in flight.
func (p *Pump) Idle() <-chan struct{} {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.idle
}

// Cancel cancels the work in flight, and lets no more start.
func (p *Pump) Cancel() { p.cancel() }

// Close is Cancel, and waits for the work in flight.
func (p *Pump) Close() {
	p.cancel()
	p.mu.Lock()
	p.setAlarm(0)
	p.mu.Unlock()
	<-p.Idle()
}

func (p *Pump) halted() bool { return p.paused || p.ctx.Err() != nil }

func (p *Pump) kick() {
	p.kicked = true
	if !p.scanning && !p.halted() {
		p.scanning = true
		p.spawn(p.scan, func() {
			if p.scanning = false; p.kicked {
				p.kick()
			}
		})
	}
}

// spawn runs work on a goroutine, and then done with p.mu held.
func (p *Pump) spawn(work, done func()) {
	if p.busy++; p.busy == 1 {
		p.idle = make(chan struct{})
	}
	go func() {
		work()
		p.mu.Lock()
		defer p.mu.Unlock()
		done()
		if p.busy--; p.busy == 0 {
			close(p.idle)
		}
	}()
}

func (p *Pump) scan() {
	workers := p.job.Workers()
	p.mu.Lock()
	p.kicked = false
	full := len(p.flying) >= workers
	p.mu.Unlock()
	if full {
		return
	}
	items, err := p.job.Due(p.ctx, workers+1)
	if err != nil {
		p.fail(err)
		p.Kick()
		return
	}

	p.mu.Lock()
	defer p.mu.Unlock()
	p.setAlarm(0)
	inFlight := map[string]int{}
	for _, lane := range p.flying {
		inFlight[lane]++
	}
	for nowMS := time.Now().UnixMilli(); !p.halted() && len(p.flying) < workers; {
		items = slices.DeleteFunc(items, func(item Item) bool { _, flying := p.flying[item.ID]; return flying })
		if len(items) == 0 {
			return
		}
		rank := func(item Item) int {
			if item.Last {
				return workers
			}
			return inFlight[item.Lane]
		}
		next := slices.MinFunc(items, func(a, b Item) int {
			return cmp.Or(cmp.Compare(max(a.AtMS, nowMS), max(b.AtMS, nowMS)), rank(a)-rank(b), cmp.Compare(a.AtMS, b.AtMS))
		})
		if waitMS := next.AtMS - nowMS; waitMS > 0 {
			// Timers do not follow a wall clock that is set or a machine that sleeps, so look again within a minute.
			p.setAlarm(time.Duration(min(waitMS, 60_000)) * time.Millisecond)
			return
		}
		inFlight[next.Lane]++
		p.start(next)
	}
}

func (p *Pump) start(item Item) {
	p.flying[item.ID] = item.Lane
	p.spawn(func() {
		if err := p.job.Work(p.ctx, item.ID); err != nil {
			p.fail(err)
		}
	}, func() {
		delete(p.flying, item.ID)
		p.kick()
	})
}

func (p *Pump) setAlarm(after time.Duration) {
	if p.alarm != nil {
		p.alarm.Stop()
	}
	if after > 0 {
		p.alarm = time.AfterFunc(after, p.Kick)
	}
}

func (p *Pump) fail(err error) {
	if p.ctx.Err() != nil {
		return
	}
	p.job.Failed(err)
	_ = backoff.Sleep(p.ctx, failurePause)
}
