package sandbox

import (
	"context"
	"math"
)

// usualMemory is about what an instance of a Go guest settles at.
const usualMemory = 8 << 20

// memoryBudget is what a guest's instances share. It lets all of them run at a usual size, but only a few at the limit.
func memoryBudget(l Limits) int {
	each := max(l.MemoryBytes/8, min(l.MemoryBytes, usualMemory))
	return max(l.MemoryBytes, int(min(int64(each)*int64(l.Instances), math.MaxInt/2)))
}

// claim waits until an instance may use its memory, which has grown to size. It never refuses, or one call's outcome
// would depend on another's. So that the waiting ends, one instance at a time leads: it goes on outside the budget, and
// is dropped after its call.
func (p *pool) claim(ctx context.Context, in *instance, size int) error {
	for {
		p.mu.Lock()
		fits := in == p.leader || p.memory-in.claimed+size <= p.budget
		if !fits && p.leader == nil && len(p.idle) == 0 {
			p.leader, p.memory, fits = in, p.memory-in.claimed, true
			p.notify()
		}
		if fits {
			if in != p.leader {
				p.memory += size - in.claimed
			}
			in.claimed = size
			p.mu.Unlock()
			return nil
		}
		changed, idle := p.nextChange(), len(p.idle)
		p.mu.Unlock()
		if idle > 0 {
			p.trim(idle - 1)
			continue
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// hasRoom reports whether one more instance would fit, if it grew like the others.
func (p *pool) hasRoom() bool { return p.memory+p.memory/p.live <= p.budget }

// free closes an instance, and gives back what it claimed.
func (p *pool) free(in *instance) {
	if in.wasm != nil {
		in.wasm.Close()
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if in == p.leader {
		p.leader = nil
	} else {
		p.memory -= in.claimed
	}
	p.notify()
}
