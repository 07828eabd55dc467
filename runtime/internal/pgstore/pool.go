package pgstore

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
)

const (
	readersOfShard = 4
	// readersOfProcess bounds the connections on which all of a process's shards read one server, busy or idle.
	readersOfProcess = 32
)

// maxIdle is how long a reader's connection outlives its last read.
var maxIdle = 10 * time.Second

// A pool holds the readers' connections to one server. Each belongs to one shard, whose plans it has.
type pool struct {
	busy chan struct{} // holds a token for each read in progress

	mu   sync.Mutex
	idle []*connection // the least recently used first
}

var pools sync.Map // by the server's address

func poolFor(config *pgx.ConnConfig) *pool {
	p, _ := pools.LoadOrStore(fmt.Sprint(config.Host, " ", config.Port), &pool{busy: make(chan struct{}, readersOfProcess)})
	return p.(*pool)
}

// take waits until a shard may read. It returns a connection, or nil if the caller is to make one.
func (p *pool) take(ctx context.Context, shard *Shard) (*connection, error) {
	select {
	case shard.reading <- struct{}{}:
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	select {
	case p.busy <- struct{}{}:
	case <-ctx.Done():
		<-shard.reading
		return nil, context.Cause(ctx)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	for i, c := range slices.Backward(p.idle) {
		if c.shard == shard {
			c.expiry.Stop()
			p.idle = slices.Delete(p.idle, i, i+1)
			return c, nil
		}
	}
	if len(p.idle)+len(p.busy) > readersOfProcess {
		p.idle[0].close()
		p.idle = slices.Delete(p.idle, 0, 1)
	}
	return nil, nil
}

// giveBack ends a read. c is nil if its connection is of no more use.
func (p *pool) giveBack(shard *Shard, c *connection) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if c != nil {
		c.expiry = time.AfterFunc(maxIdle, func() { p.closeIdle(func(idle *connection) bool { return idle == c }) })
		p.idle = append(p.idle, c)
	}
	<-p.busy
	<-shard.reading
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
