package store

import (
	"context"
	"sync"

	"github.com/ganglion-rt/ganglion/runtime/internal/sqldb"
)

// A backlog counts each server's unrouted events. It is rebuilt from the queue at each start.
type backlog struct {
	mu     sync.Mutex
	counts map[string]int
	shrunk chan struct{} // closed when a count next falls
}

func (b *backlog) load(c *sqldb.Conn) {
	b.counts, b.shrunk = map[string]int{}, make(chan struct{})
	for row := range c.Rows(`SELECT c.server, count(*) FROM queue q CROSS JOIN channels c ON c.id = q.channel GROUP BY 1`) {
		var server string
		var count int
		row(&server, &count)
		b.counts[server] = count
	}
}

func (b *backlog) add(growth map[string]int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	shrunk := false
	for server, n := range growth {
		shrunk = shrunk || n < 0
		if b.counts[server] += n; b.counts[server] <= 0 {
			delete(b.counts, server)
		}
	}
	if shrunk {
		close(b.shrunk)
		b.shrunk = make(chan struct{})
	}
}

func (b *backlog) of(server string) (count int, shrunk <-chan struct{}) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.counts[server], b.shrunk
}

func (b *backlog) total() (n int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, count := range b.counts {
		n += count
	}
	return n
}

// Backlog counts a server's unrouted events.
func (j Journal) Backlog(server string) int {
	count, _ := j.s.backlog.of(server)
	return count
}

// AwaitRoom waits until a server has fewer than limit unrouted events.
func (j Journal) AwaitRoom(ctx context.Context, server string, limit int) error {
	for count, shrunk := j.s.backlog.of(server); count >= limit; count, shrunk = j.s.backlog.of(server) {
		select {
		case <-shrunk:
		case <-j.s.Lost():
			return j.s.Err()
		case <-j.s.writer.closing:
			return ErrClosed
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	return nil
}
