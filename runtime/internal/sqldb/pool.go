package sqldb

import (
	"context"
	"errors"
	"sync"
)

// ErrClosed is returned by a pool that has been closed.
var ErrClosed = errors.New("the store is closed")

// A Pool lends the connections that read a SQLite file. The one that was last used goes out first: its cache may still
// be good, and those that are never needed are never opened.
type Pool struct {
	tickets chan struct{} // one for each connection that is not lent
	closed  chan struct{}

	mu   sync.Mutex
	idle []*Conn
}

// NewPool returns a pool of so many connections, none of which has connected yet.
func NewPool(size int) *Pool {
	p := &Pool{tickets: make(chan struct{}, size), closed: make(chan struct{})}
	for range size {
		p.Put(new(Conn))
	}
	return p
}

// Take waits for a connection.
func (p *Pool) Take(ctx context.Context) (*Conn, error) {
	select {
	case <-p.tickets:
	case <-p.closed:
		return nil, ErrClosed
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	c := p.idle[len(p.idle)-1]
	p.idle = p.idle[:len(p.idle)-1]
	return c, nil
}

// Put gives one back.
func (p *Pool) Put(c *Conn) {
	p.mu.Lock()
	p.idle = append(p.idle, c)
	p.mu.Unlock()
	p.tickets <- struct{}{}
}

// Close waits for the connections that are lent.
func (p *Pool) Close() error {
	close(p.closed)
	for range cap(p.tickets) {
		<-p.tickets
	}
	var errs []error
	for _, c := range p.idle {
		errs = append(errs, c.Close())
	}
	return errors.Join(errs...)
}
