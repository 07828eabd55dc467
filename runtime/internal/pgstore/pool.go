package pgstore

import (
	"context"
	"slices"
	"sync"
	"time"
)

const maxReaders = 4

// maxIdle is how long a reader's connection outlives its last read.
var maxIdle = 10 * time.Second

// A pool holds a shard's connections for reading. Shards do not share one: a connection has the plans of one schema, and
// making them again costs far more than a read.
type pool struct {
	busy chan struct{} // holds a token for each read in progress

	mu   sync.Mutex
	idle []*connection // the least recently used first
}

// take waits for room. It returns a connection, or nil if the caller is to make one.
func (p *pool) take(ctx context.Context) (*connection, error) {
	select {
	case p.busy <- struct{}{}:
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.idle) == 0 {
		return nil, nil
	}
	c := p.idle[len(p.idle)-1]
	c.expiry.Stop()
	p.idle = p.idle[:len(p.idle)-1]
	return c, nil
}

// giveBack ends a read. c is nil if its connection is of no more use.
func (p *pool) giveBack(c *connection) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if c != nil {
		c.expiry = time.AfterFunc(maxIdle, func() { p.closeIdle(func(idle *connection) bool { return idle == c }) })
		p.idle = append(p.idle, c)
	}
	<-p.busy
}

func (p *pool) closeIdle(which func(*connection) bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, c := range p.idle {
		if which(c) {
			c.close()
		}
	}
	p.idle = slices.DeleteFunc(p.idle, which)
}
