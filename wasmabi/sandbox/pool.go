package sandbox

import (
	"context"
	"slices"
	"sync"
	"time"
)

const (
	// patience is how long a call waits for a busy instance before it starts another. Most calls take microseconds,
	// while starting an instance takes milliseconds and megabytes.
	patience = 2 * time.Millisecond
	// spareLife is how long the instances beyond the first are kept.
	spareLife = 30 * time.Second
)

// A pool lends a bounded number of instances. It starts one at a time, and only when those it has stay busy or
// cannot be used. An instance is lent for one scope only, since its memory keeps what it has seen.
type pool struct {
	most   int
	budget int // see claim
	start  func(context.Context) (*instance, error)

	mu       sync.Mutex
	idle     []*instance // the longest idle first
	live     int         // idle, lent, starting or closing
	memory   int         // that all but the leader have claimed
	leader   *instance   // the one that is outside the budget
	starting bool
	closed   bool
	changed  chan struct{} // closed at the next change; nil while nobody waits
	trimmer  *time.Timer
}

func newPool(limits Limits, start func(context.Context) (*instance, error)) *pool {
	return &pool{most: limits.Instances, budget: memoryBudget(limits), start: start}
}

func (p *pool) get(ctx context.Context, scope string) (*instance, error) {
	var waiting <-chan time.Time
	for waited := false; ; {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		p.mu.Lock()
		usable := p.usable(scope)
		mayGrow := !p.starting && p.live < p.most && p.live > 0 && p.hasRoom()
		switch {
		case p.closed:
			p.mu.Unlock()
			return nil, ErrClosed
		case usable >= 0:
			in := p.idle[usable]
			p.idle = slices.Delete(p.idle, usable, usable+1)
			p.mu.Unlock()
			return in, nil
		case p.live == 0 || mayGrow && (waited || len(p.idle) > 0):
			p.live, p.starting = p.live+1, true
			p.mu.Unlock()
			return p.grow(ctx)
		case len(p.idle) > 0 && !p.starting:
			oldest := p.idle[0]
			p.idle, p.starting = slices.Delete(p.idle, 0, 1), true
			p.mu.Unlock()
			p.free(oldest)
			return p.grow(ctx)
		}
		changed := p.nextChange()
		p.mu.Unlock()
		if waiting == nil {
			waiting = time.After(patience)
		}
		select {
		case <-changed:
		case <-waiting:
			waited = true
		case <-ctx.Done():
		}
	}
}

// usable returns the place in idle of the latest instance that has served scope or nothing yet, or -1.
func (p *pool) usable(scope string) int {
	for i, in := range slices.Backward(p.idle) {
		if !in.served || in.scope == scope {
			return i
		}
	}
	return -1
}

func (p *pool) grow(ctx context.Context) (*instance, error) {
	in, err := p.start(ctx)
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.starting = false; err != nil {
		p.live--
	}
	p.armTrimmer()
	p.notify()
	return in, err
}

// put takes an instance back, to lend it again or to drop it.
func (p *pool) put(in *instance, reuse bool) {
	p.mu.Lock()
	if !reuse || in == p.leader {
		p.mu.Unlock()
		p.drop(in)
		return
	}
	p.idle = append(p.idle, in)
	p.notify()
	p.mu.Unlock()
}

func (p *pool) drop(in *instance) {
	p.free(in)
	p.mu.Lock()
	defer p.mu.Unlock()
	p.live--
	p.notify()
}

// trim drops the idle instances beyond keep.
func (p *pool) trim(keep int) {
	p.mu.Lock()
	n := max(0, len(p.idle)-keep)
	spare := slices.Clone(p.idle[:n])
	p.idle = slices.Delete(p.idle, 0, n)
	p.mu.Unlock()
	for _, in := range spare {
		p.drop(in)
	}
}

func (p *pool) armTrimmer() {
	if p.trimmer != nil || p.live <= 1 || p.closed {
		return
	}
	p.trimmer = time.AfterFunc(spareLife, func() {
		p.trim(1)
		p.mu.Lock()
		defer p.mu.Unlock()
		p.trimmer = nil
		p.armTrimmer()
	})
}

// close returns once every instance has come back and is dropped.
func (p *pool) close() {
	p.mu.Lock()
	p.closed = true
	if p.trimmer != nil {
		p.trimmer.Stop()
	}
	p.notify()
	for p.live > 0 {
		changed := p.nextChange()
		p.mu.Unlock()
		p.trim(0)
		<-changed
		p.mu.Lock()
	}
	p.mu.Unlock()
}

func (p *pool) nextChange() <-chan struct{} {
	if p.changed == nil {
		p.changed = make(chan struct{})
	}
	return p.changed
}

func (p *pool) notify() {
	if p.changed != nil {
		close(p.changed)
		p.changed = nil
	}
}
