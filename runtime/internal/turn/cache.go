package turn

import (
	"container/list"
	"sync"
	"time"

	"github.com/ganglion-rt/ganglion/mcpl"
	"github.com/ganglion-rt/ganglion/mcpl/content"
	"github.com/ganglion-rt/ganglion/runtime/internal/conversation"
	"github.com/ganglion-rt/ganglion/runtime/internal/prompt"
)

const (
	maxCacheBytes = 32 << 20
	// cacheLife is how long after its last step a conversation counts as idle, and is only a row again.
	cacheLife = 2 * time.Minute
	// The memory that text takes is estimated from its tokens.
	bytesPerEntry = 400
	bytesPerToken = 3
)

// A cache keeps the histories of conversations between their workers, so that a turn need not read and decode its
// history again. It is only a copy: one is used if the store still has the mark that it was kept with. The zero value
// is ready, and safe for concurrent use.
type cache struct {
	mu    sync.Mutex
	byID  map[int64]*list.Element
	order list.List // of *resting, the longest unused first
	bytes int
}

// resting is what is kept of a conversation that has no worker.
type resting struct {
	mark    conversation.Mark
	history conversation.History
	session *session // of a turn that waits, or nil

	id     int64
	bytes  int
	expiry *time.Timer
}

// take removes what is kept of a conversation and returns it, or nil. The caller must resume or drop it.
func (c *cache) take(id int64) *resting {
	c.mu.Lock()
	defer c.mu.Unlock()
	if at := c.byID[id]; at != nil {
		return c.remove(at)
	}
	return nil
}

func (c *cache) put(id int64, r *resting) {
	r.id, r.bytes = id, r.size()
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.byID == nil {
		c.byID = map[int64]*list.Element{}
	}
	at := c.order.PushBack(r)
	c.byID[id], c.bytes = at, c.bytes+r.bytes
	r.expiry = time.AfterFunc(cacheLife, func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		if c.byID[id] == at {
			c.remove(at).drop()
		}
	})
	if r.bytes > maxCacheBytes {
		c.remove(at).drop()
	}
	for c.bytes > maxCacheBytes {
		c.remove(c.order.Front()).drop()
	}
}

func (c *cache) clear() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for c.order.Len() > 0 {
		c.remove(c.order.Front()).drop()
	}
}

func (c *cache) remove(at *list.Element) *resting {
	r := c.order.Remove(at).(*resting)
	r.expiry.Stop()
	delete(c.byID, r.id)
	c.bytes -= r.bytes
	return r
}

func (r *resting) size() int {
	prompt.Measure(r.history) // a turn has yet to measure its last entries
	n := bytesPerEntry*(1+cap(r.history)) + bytesPerToken*r.history.Tokens()
	count := func(blocks []content.Block) {
		for _, b := range blocks {
			n += len(b.Data) + len(b.Text)
		}
	}
	for i := range r.history {
		if e := &r.history[i]; e.Size.Opaque || e.Withheld != conversation.WithheldNothing {
			count(e.Message.Content)
			for _, result := range e.Message.Results {
				count(result.Content)
			}
		}
	}
	if r.session != nil {
		for _, in := range r.session.injections {
			count(in.Content)
		}
	}
	return n
}

// resume returns the session that a turn goes on with.
func (r *resting) resume(turn int64) *session {
	if r != nil && r.session != nil && r.session.turn == turn {
		return r.session
	}
	r.drop()
	return new(session)
}

func (r *resting) drop() {
	if r != nil {
		r.session.end(mcpl.PhaseAborted, "")
	}
}
