package postgres

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/ganglion-rt/ganglion/internal/wakeup"
	"github.com/ganglion-rt/ganglion/runtime/internal/cluster"
	"github.com/ganglion-rt/ganglion/runtime/internal/store"
	"github.com/ganglion-rt/ganglion/runtime/trace"
)

var (
	errExpired  = errors.New("the lease was not renewed in time")
	errResigned = errors.New("the node gave up the lease")
)

type term struct {
	member      *member
	epoch       int64
	inbox       inbox
	events      chan trace.Event
	reconnected wakeup.Signal

	life     context.Context
	end      context.CancelCauseFunc
	deadline atomic.Pointer[time.Time] // on the monotonic clock
	expiry   *time.Timer
	resign   sync.Once
}

func (m *member) Lead(ctx context.Context) (cluster.Term, error) {
	ctx, cancel := context.WithTimeout(ctx, m.shard.Lease+connectTimeout)
	defer cancel()
	for {
		asked := time.Now()
		epoch, err := m.take(ctx)
		if hasCode(err, lockNotAvailable) {
			if err = m.evict(ctx); err == nil {
				continue
			}
		}
		for err == nil && time.Since(asked) > m.shard.Lease/2 { // a slow commit has used up too much of the lease
			asked = time.Now()
			err = m.refresh(ctx, epoch)
		}
		switch {
		case errors.Is(err, pgx.ErrNoRows):
			return nil, nil
		case err != nil:
			return nil, fmt.Errorf("%v: take the lease: %w", m.shard, err)
		}
		return m.begin(epoch, asked), nil
	}
}

// take begins a new epoch. It has to wait for any transaction that has passed check_epoch.
func (m *member) take(ctx context.Context) (epoch int64, err error) {
	var batch pgx.Batch
	batch.Queue(`SELECT set_config('lock_timeout', '200ms', true)`)
	batch.Queue(`UPDATE lease SET epoch = epoch + 1, holder = $1, expires = now() + $2::interval
		WHERE expires <= now() OR holder = $1 RETURNING epoch`, m.instance, m.shard.Lease,
	).QueryRow(func(row pgx.Row) error { return row.Scan(&epoch) })
	err = m.pool.SendBatch(ctx, &batch).Close()
	return epoch, err
}

// refresh starts the lease of an epoch anew, before its term has begun. Like a heartbeat, it does not wait for the disk.
func (m *member) refresh(ctx context.Context, epoch int64) error {
	return m.pool.QueryRow(ctx, `UPDATE lease SET expires = now() + $2::interval WHERE epoch = $1
		RETURNING set_config('synchronous_commit', 'off', true)`, epoch, m.shard.Lease).Scan(nil)
}

// evict ends the sessions of an earlier leader that froze or was cut off inside a transaction. Their age spares those of
// a node that has taken the lease this very moment.
func (m *member) evict(ctx context.Context) error {
	_, err := m.pool.Exec(ctx, `SELECT pg_terminate_backend(pid) FROM pg_locks JOIN pg_stat_activity USING (pid), lease
		WHERE database = datid AND datname = current_database() AND relation = 'lease'::regclass AND mode = 'RowShareLock'
			AND xact_start < now() - interval '150 ms' AND (expires <= now() OR holder = $1)`, m.instance)
	return err
}

func (m *member) begin(epoch int64, asked time.Time) *term {
	t := &term{member: m, epoch: epoch, inbox: newInbox(), events: make(chan trace.Event, eventBuffer), reconnected: wakeup.New()}
	t.life, t.end = context.WithCancelCause(m.life)
	t.expiry = time.AfterFunc(m.shard.Lease, func() { t.end(errExpired) })
	t.extend(asked)
	m.term.Store(t)
	m.background.Go(t.relay)
	return t
}

// extend counts from before the database was asked, less a tenth, so that the term ends here before its lease does there.
func (t *term) extend(asked time.Time) {
	deadline := asked.Add(t.member.shard.Lease * 9 / 10)
	t.deadline.Store(&deadline)
	t.expiry.Reset(time.Until(deadline))
}

func (t *term) noteBeat(b beat, sent time.Time) {
	if !b.renewed {
		t.end(errExpired)
	} else if t.Err() == nil {
		t.extend(sent)
	}
	if b.requests {
		t.inbox.due.Raise()
	}
}

func (t *term) Engine() store.Engine {
	return t.member.shard.data.Writer(fmt.Sprintf("SELECT check_epoch(%d)", t.epoch))
}

func (t *term) Context() context.Context { return t.life }

func (t *term) Reconnected() <-chan struct{} { return t.reconnected }

func (t *term) Err() error {
	if time.Now().After(*t.deadline.Load()) {
		t.end(errExpired)
	}
	return context.Cause(t.life)
}

func (t *term) Resign() {
	t.resign.Do(func() {
		m := t.member
		t.end(errResigned)
		m.term.CompareAndSwap(t, nil)
		ctx, cancel := context.WithTimeout(context.Background(), partingTimeout)
		defer cancel()
		_, _ = m.pool.Exec(ctx, `WITH freed AS (UPDATE lease SET holder = '', expires = '-infinity' WHERE epoch = $1 RETURNING channel)
			SELECT pg_notify(channel, $2) FROM freed`, t.epoch, noticeVacant) // or else it expires
	})
}
