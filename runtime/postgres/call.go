package postgres

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/ganglion-rt/ganglion/internal/wakeup"
	"github.com/ganglion-rt/ganglion/runtime/internal/cluster"
)

const (
	maxCalls   = 1024 // that a node has under way, and that a leader runs at once
	maxRequest = 64 << 20
)

// A caller sends a member's requests to the leader, and waits for their answers.
type caller struct {
	shard   *shard
	pool    *pgxpool.Pool
	channel string
	life    context.Context // the member's
	slots   chan struct{}

	mu      sync.Mutex
	waiting map[string]wakeup.Signal // by id
}

func newCaller(life context.Context, s *shard, pool *pgxpool.Pool, channel string) *caller {
	return &caller{shard: s, pool: pool, channel: channel, life: life, slots: make(chan struct{}, maxCalls), waiting: map[string]wakeup.Signal{}}
}

func (c *caller) add(id string) (news wakeup.Signal, remove func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.waiting[id] = wakeup.New()
	return c.waiting[id], func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		delete(c.waiting, id)
	}
}

func (c *caller) wake(id string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.waiting[id].Raise()
}

func (c *caller) wakeAll() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, news := range c.waiting {
		news.Raise()
	}
}

func (c *caller) call(ctx context.Context, request []byte) ([]byte, error) {
	if len(request) > maxRequest {
		return nil, fmt.Errorf("the call has %d bytes, and a follower passes on at most %d", len(request), maxRequest)
	}
	select {
	case c.slots <- struct{}{}:
		defer func() { <-c.slots }()
	case <-time.After(c.shard.patience()):
		return nil, fmt.Errorf("this node already has %d calls waiting for the leader", maxCalls)
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	id := rand.Text()
	news, remove := c.add(id)
	defer remove()

	var answer []byte
	err := c.post(ctx, id, request)
	if err == nil {
		answer, err = c.await(ctx, id, news)
	}
	if err != nil && ctx.Err() != nil {
		c.withdraw(id)
		return nil, context.Cause(ctx)
	}
	return answer, err
}

func (c *caller) post(ctx context.Context, id string, request []byte) error {
	ctx, cancel := context.WithTimeout(ctx, c.shard.patience())
	defer cancel()
	conn, err := c.pool.Acquire(ctx)
	if err != nil {
		return away(err)
	}
	defer conn.Release()
	_, err = conn.Exec(ctx, `WITH posted AS (INSERT INTO requests (id, body, expires) VALUES ($1, $2, now() + $3::interval))
		SELECT pg_notify($4, $5)`, id, request, c.shard.patience(), c.channel, noticeRequest)
	if err != nil {
		return fmt.Errorf("%w: %w", cluster.ErrLeaderLost, err)
	}
	return nil
}

// await looks at a request whenever there is news, and twice in each lease in case a notification was lost.
func (c *caller) await(ctx context.Context, id string, news wakeup.Signal) ([]byte, error) {
	for heard := time.Now(); ; {
		select {
		case <-news:
		case <-time.After(c.shard.Lease / 2):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
		switch r, err := c.collect(ctx, id); {
		case errors.Is(err, pgx.ErrNoRows): // a restart of the database empties the table
			return nil, cluster.ErrLeaderLost
		case err != nil && time.Since(heard) > c.shard.patience():
			return nil, fmt.Errorf("%w: %w", cluster.ErrLeaderLost, err)
		case err != nil:
		case !r.over:
			heard = time.Now()
		case r.answer != nil:
			return r.answer, nil
		case r.taken:
			return nil, cluster.ErrLeaderLost
		default:
			return nil, fmt.Errorf("no node took the call within %v, so nothing was done; the status says whether one leads", c.shard.patience())
		}
	}
}

// A receipt is the state of a request.
type receipt struct {
	over, taken bool
	answer      []byte
}

// collect removes a request that is over: answered, taken by a leader that is gone, or not taken in time.
func (c *caller) collect(ctx context.Context, id string) (r receipt, err error) {
	ctx, cancel := context.WithTimeout(ctx, c.shard.Lease)
	defer cancel()
	err = c.pool.QueryRow(ctx, `WITH ended AS (
			DELETE FROM requests r USING lease WHERE id = $1 AND (answer IS NOT NULL OR r.epoch IS NULL AND r.expires <= now()
				OR r.epoch < lease.epoch OR r.epoch = lease.epoch AND lease.expires <= now())
			RETURNING id, r.epoch, answer
		)
		SELECT ended.id IS NOT NULL, ended.epoch IS NOT NULL, ended.answer FROM requests LEFT JOIN ended USING (id) WHERE id = $1`, id,
	).Scan(&r.over, &r.taken, &r.answer)
	return r, err
}

// withdraw removes a request whose caller has given up, and has the leader cancel it.
func (c *caller) withdraw(id string) {
	ctx, cancel := context.WithTimeout(c.life, partingTimeout)
	defer cancel()
	_, _ = c.pool.Exec(ctx, `WITH removed AS (DELETE FROM requests WHERE id = $1) SELECT pg_notify($2, $3)`,
		id, c.channel, noticeCancel+" "+id) // or else the leader sweeps it up
}
