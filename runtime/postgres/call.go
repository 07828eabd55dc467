package postgres

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/ganglion-rt/ganglion/runtime/internal/cluster"
)

const (
	maxCalls   = 1024 // that a node has under way, and that a leader runs at once
	maxRequest = 64 << 20
)

// calls are a member's requests that wait for their answers.
type calls struct {
	slots chan struct{}

	mu      sync.Mutex
	waiting map[string]cue // by id
}

func newCalls() calls { return calls{slots: make(chan struct{}, maxCalls), waiting: map[string]cue{}} }

func (c *calls) add(id string) (news cue, remove func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.waiting[id] = newCue()
	return c.waiting[id], func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		delete(c.waiting, id)
	}
}

func (c *calls) cue(id string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.waiting[id].raise()
}

func (c *calls) cueAll() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, news := range c.waiting {
		news.raise()
	}
}

// patience is how long a call waits for a leader or the database. It outlasts a failover.
func (m *member) patience() time.Duration { return 2*m.shard.Lease + 4*time.Second }

func (m *member) Call(ctx context.Context, request []byte) ([]byte, error) {
	if len(request) > maxRequest {
		return nil, fmt.Errorf("the call has %d bytes, and a follower passes on at most %d", len(request), maxRequest)
	}
	select {
	case m.calls.slots <- struct{}{}:
		defer func() { <-m.calls.slots }()
	case <-time.After(m.patience()):
		return nil, fmt.Errorf("this node already has %d calls waiting for the leader", maxCalls)
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	id := rand.Text()
	news, remove := m.calls.add(id)
	defer remove()

	var answer []byte
	err := m.post(ctx, id, request)
	if err == nil {
		answer, err = m.await(ctx, id, news)
	}
	if err != nil && ctx.Err() != nil {
		m.withdraw(id)
		return nil, context.Cause(ctx)
	}
	return answer, err
}

func (m *member) post(ctx context.Context, id string, request []byte) error {
	ctx, cancel := context.WithTimeout(ctx, m.patience())
	defer cancel()
	conn, err := m.pool.Acquire(ctx)
	if err != nil {
		return away(err)
	}
	defer conn.Release()
	_, err = conn.Exec(ctx, `WITH posted AS (INSERT INTO requests (id, body, expires) VALUES ($1, $2, now() + $3::interval))
		SELECT pg_notify($4, $5)`, id, request, m.patience(), m.channel, noticeRequest)
	if err != nil {
		return fmt.Errorf("%w: %w", cluster.ErrLeaderLost, err)
	}
	return nil
}

// await looks at a request whenever there is news, and twice in each lease in case a notification was lost.
func (m *member) await(ctx context.Context, id string, news cue) ([]byte, error) {
	for heard := time.Now(); ; {
		select {
		case <-news:
		case <-time.After(m.shard.Lease / 2):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
		switch r, err := m.collect(ctx, id); {
		case errors.Is(err, pgx.ErrNoRows): // a restart of the database empties the table
			return nil, cluster.ErrLeaderLost
		case err != nil && time.Since(heard) > m.patience():
			return nil, fmt.Errorf("%w: %w", cluster.ErrLeaderLost, err)
		case err != nil:
		case !r.over:
			heard = time.Now()
		case r.answer != nil:
			return r.answer, nil
		case r.taken:
			return nil, cluster.ErrLeaderLost
		default:
			return nil, fmt.Errorf("no node took the call within %v, so nothing was done; the status says whether one leads", m.patience())
		}
	}
}

// A receipt is the state of a request.
type receipt struct {
	over, taken bool
	answer      []byte
}

// collect removes a request that is over: answered, taken by a leader that is gone, or not taken in time.
func (m *member) collect(ctx context.Context, id string) (r receipt, err error) {
	ctx, cancel := context.WithTimeout(ctx, m.shard.Lease)
	defer cancel()
	err = m.pool.QueryRow(ctx, `WITH ended AS (
			DELETE FROM requests r USING lease WHERE id = $1 AND (answer IS NOT NULL OR r.epoch IS NULL AND r.expires <= now()
				OR r.epoch < lease.epoch OR r.epoch = lease.epoch AND lease.expires <= now())
			RETURNING id, r.epoch, answer
		)
		SELECT ended.id IS NOT NULL, ended.epoch IS NOT NULL, ended.answer FROM requests LEFT JOIN ended USING (id) WHERE id = $1`, id,
	).Scan(&r.over, &r.taken, &r.answer)
	return r, err
}

// withdraw removes a request whose caller has given up, and has the leader cancel it.
func (m *member) withdraw(id string) {
	ctx, cancel := context.WithTimeout(m.life, partingTimeout)
	defer cancel()
	_, _ = m.pool.Exec(ctx, `WITH removed AS (DELETE FROM requests WHERE id = $1) SELECT pg_notify($2, $3)`,
		id, m.channel, noticeCancel+" "+id) // or else the leader sweeps it up
}
