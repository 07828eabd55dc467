package postgres

import (
	"context"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/ganglion-rt/ganglion/internal/backoff"
	"github.com/ganglion-rt/ganglion/internal/wakeup"
	"github.com/ganglion-rt/ganglion/runtime/internal/callback"
)

const (
	claimAtOnce = 64
	sweepEvery  = 10 * time.Second
)

// An inbox has the requests that a leader is running, each until its answer is stored.
type inbox struct {
	due wakeup.Signal

	mu      sync.Mutex
	running map[string]context.CancelFunc // by id
}

func newInbox() inbox { return inbox{due: wakeup.New(), running: map[string]context.CancelFunc{}} }

func (in *inbox) add(ctx context.Context, id string) (_ context.Context, remove func()) {
	ctx, cancel := context.WithCancel(ctx)
	in.mu.Lock()
	defer in.mu.Unlock()
	in.running[id] = cancel
	return ctx, func() {
		cancel()
		in.mu.Lock()
		defer in.mu.Unlock()
		if len(in.running) == maxCalls {
			in.due.Raise()
		}
		delete(in.running, id)
	}
}

func (in *inbox) cancel(id string) {
	in.mu.Lock()
	defer in.mu.Unlock()
	if cancel := in.running[id]; cancel != nil {
		cancel()
	}
}

func (in *inbox) ids() []string {
	in.mu.Lock()
	defer in.mu.Unlock()
	ids := make([]string, 0, len(in.running)) // nil would be NULL
	for id := range in.running {
		ids = append(ids, id)
	}
	return ids
}

type request struct {
	ID   string
	Body []byte
}

func (t *term) Serve(ctx context.Context, handle func(context.Context, []byte) []byte) {
	answering, cancel := callback.Linger(ctx, partingTimeout)
	defer cancel()
	var handlers sync.WaitGroup
	defer handlers.Wait()
	for swept := time.Now(); ctx.Err() == nil; {
		requests := t.claim(ctx)
		for _, r := range requests {
			running, remove := t.inbox.add(ctx, r.ID)
			handlers.Go(func() {
				defer remove()
				t.answer(answering, r.ID, handle(running, r.Body))
			})
		}
		if len(requests) == claimAtOnce {
			continue
		}
		if time.Since(swept) > sweepEvery {
			t.sweep(ctx)
			swept = time.Now()
		}
		select {
		case <-t.inbox.due:
		case <-ctx.Done():
		}
	}
}

// claim takes the oldest requests. If it fails, the next heartbeat has it tried again, and it then also finds those that
// it took without hearing so.
func (t *term) claim(ctx context.Context) []request {
	ctx, cancel := context.WithTimeout(ctx, t.member.shard.patience())
	defer cancel()
	running := t.inbox.ids()
	rows, _ := t.member.pool.Query(ctx, `UPDATE requests SET epoch = $1 WHERE id = ANY (ARRAY (
			SELECT id FROM requests WHERE answer IS NULL AND (epoch IS NULL AND expires > now() OR epoch = $1 AND id <> ALL ($2))
			ORDER BY expires LIMIT $3 FOR UPDATE SKIP LOCKED
		)) AND EXISTS (SELECT FROM lease WHERE epoch = $1 AND expires > now()) RETURNING id, body`,
		t.epoch, running, min(claimAtOnce, maxCalls-len(running)))
	requests, _ := pgx.CollectRows(rows, pgx.RowToStructByPos[request])
	return requests
}

// answer goes on trying, since a request that is not running and has no answer would be run again.
func (t *term) answer(ctx context.Context, id string, answer []byte) {
	m := t.member
	for {
		attempt, cancel := context.WithTimeout(ctx, m.shard.patience())
		_, err := m.pool.Exec(attempt, `WITH answered AS (UPDATE requests SET answer = $2, body = '', expires = now() WHERE id = $1)
			SELECT pg_notify($3, $4)`, id, answer, m.channel, noticeAnswer+" "+id)
		if cancel(); err == nil || backoff.Sleep(ctx, retryEvery) != nil {
			return
		}
	}
}

// sweep removes what nodes that died have left behind.
func (t *term) sweep(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, t.member.shard.Lease)
	defer cancel()
	_, _ = t.member.pool.Exec(ctx, `WITH gone AS (DELETE FROM nodes WHERE expires < now() - $2::interval)
		DELETE FROM requests WHERE expires < now() - $2::interval AND (answer IS NOT NULL OR epoch IS DISTINCT FROM $1)`,
		t.epoch, t.member.shard.patience()) // the next sweep tries again
}
