package store

import (
	"context"
	"errors"
	"sync"
)

const readers = 4

// A pool lends the connections that read a SQLite file. The one that was last used goes out first: its cache may still
// be good, and those that are never needed are never opened.
type pool struct {
	tickets chan struct{} // one for each connection that is not lent
	closed  chan struct{}

	mu   sync.Mutex
	idle []*conn
}

func newPool() *pool {
	p := &pool{tickets: make(chan struct{}, readers), closed: make(chan struct{})}
	for range readers {
		p.put(new(conn))
	}
	return p
}

func (p *pool) take(ctx context.Context) (*conn, error) {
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

func (p *pool) put(c *conn) {
	p.mu.Lock()
	p.idle = append(p.idle, c)
	p.mu.Unlock()
	p.tickets <- struct{}{}
}

// close waits for the connections that are lent.
func (p *pool) close() error {
	close(p.closed)
	for range readers {
		<-p.tickets
	}
	var errs []error
	for _, c := range p.idle {
		errs = append(errs, c.close())
	}
	return errors.Join(errs...)
}
