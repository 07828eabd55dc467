package host

import (
	"container/list"
	"net"
	"sync"
	"time"
)

const (
	maxCrowd = 256
	// crowdGrace is how long a connection is safe from being closed to make room.
	crowdGrace = 500 * time.Millisecond
)

// A crowd is a listener with a bounded number of connections. When it is full, the oldest makes room for the newest, so
// that slow senders cannot keep the others out.
type crowd struct {
	net.Listener
	mu   sync.Mutex
	open list.List // of *member, the oldest first
}

type member struct {
	net.Conn
	since time.Time
	leave func()
}

func (c *crowd) Accept() (net.Conn, error) {
	conn, err := c.Listener.Accept()
	if err != nil {
		return nil, err
	}
	for oldest := c.oldestIfFull(); oldest != nil; oldest = c.oldestIfFull() {
		if time.Since(oldest.since) >= crowdGrace {
			_ = oldest.Close()
		} else {
			time.Sleep(5 * time.Millisecond) // most end by themselves in that time
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	m := &member{Conn: conn, since: time.Now()}
	at := c.open.PushBack(m)
	m.leave = sync.OnceFunc(func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.open.Remove(at)
	})
	return m, nil
}

func (c *crowd) oldestIfFull() *member {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.open.Len() < maxCrowd {
		return nil
	}
	return c.open.Front().Value.(*member)
}

func (m *member) Close() error {
	m.leave()
	return m.Conn.Close()
}

// CloseWrite lets net/http end a refused request so that its sender still reads the answer.
func (m *member) CloseWrite() error { return m.Conn.(*net.TCPConn).CloseWrite() }
