package postgres

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
	"go.uber.org/zap"

	"github.com/ganglion-rt/ganglion/internal/backoff"
	"github.com/ganglion-rt/ganglion/internal/wakeup"
	"github.com/ganglion-rt/ganglion/runtime/internal/cluster"
)

const (
	beatsPerLease = 4
	retryEvery    = 200 * time.Millisecond
	// partingTimeout bounds a statement that only spares others a wait, such as giving up the lease.
	partingTimeout = time.Second
)

// A notification's payload is one of these words, a space, and its detail.
const (
	noticeJoined  = "joined"
	noticeVacant  = "vacant"
	noticeRequest = "request"
	noticeAnswer  = "answer" // the request's id
	noticeCancel  = "cancel" // likewise
	noticeEvents  = "events" // the leader's instance, a space, and a JSON array
)

type member struct {
	shard                   *shard
	self                    cluster.Self
	name, instance, channel string
	pool                    *pgxpool.Pool
	caller                  *caller

	config atomic.Pointer[cluster.Digests]
	term   atomic.Pointer[term] // until it is resigned
	vacant wakeup.Signal
	alone  atomic.Bool // no other node is alive

	life       context.Context
	end        context.CancelFunc
	background sync.WaitGroup
}

func newMember(s *shard, self cluster.Self, channel string) *member {
	m := &member{shard: s, self: self, name: s.Node, instance: rand.Text(), channel: channel, vacant: wakeup.New()}
	if self.Errand != "" {
		m.name = fmt.Sprintf("%s (%s %.4s)", s.Node, self.Errand, m.instance)
	}
	m.life, m.end = context.WithCancel(context.Background())
	m.Configure(self.Config)
	return m
}

func (m *member) Vacant() <-chan struct{} { return m.vacant }

func (m *member) Call(ctx context.Context, request []byte) ([]byte, error) {
	return m.caller.call(ctx, request)
}

func (m *member) Configure(config cluster.Digests) { m.config.Store(&config) }

func (m *member) Nodes(ctx context.Context) ([]cluster.Node, error) {
	ctx, cancel := context.WithTimeout(ctx, m.shard.patience())
	defer cancel()
	rows, _ := m.pool.Query(ctx, `SELECT name, version, config, seen, instance = holder AND lease.expires > now(), instance = $1
		FROM nodes, lease WHERE nodes.expires > now() ORDER BY name COLLATE "C"`, m.instance) // the rows hold any error
	nodes, err := pgx.CollectRows(rows, pgx.RowToStructByPos[cluster.Node])
	if err != nil {
		return nil, away(err)
	}
	if slices.ContainsFunc(nodes, func(n cluster.Node) bool { return n.Name == m.name && !n.Self }) {
		return nodes, m.nameTaken()
	}
	return nodes, nil
}

func away(err error) error { return fmt.Errorf("the database cannot be reached: %w", err) }

func (m *member) Leave() {
	m.end()
	m.background.Wait()
	ctx, cancel := context.WithTimeout(context.Background(), partingTimeout)
	defer cancel()
	_, _ = m.pool.Exec(ctx, `DELETE FROM nodes WHERE instance = $1`, m.instance) // or else it expires
	closed := make(chan struct{})
	go func() {
		defer close(closed)
		m.pool.Close() // pgx gives a database that does not answer 15 s to do so
	}()
	select {
	case <-closed:
	case <-time.After(partingTimeout):
	}
}

// listen opens the control connection. A heartbeat need not be on disk: if the database restarts, the writer is lost anyway.
// The server drops a node that stops reading, whose notifications would otherwise pile up there.
func (m *member) listen(ctx context.Context) (*pgx.Conn, error) {
	conn, err := pgx.ConnectConfig(ctx, m.shard.config.ConnConfig)
	if err != nil {
		return nil, err
	}
	if err = m.shard.setUp(ctx, conn); err == nil {
		_, err = conn.Exec(ctx, `SET synchronous_commit = off; SET tcp_user_timeout = '1min'; LISTEN `+pgx.Identifier{m.channel}.Sanitize())
	}
	if err != nil {
		hangUp(conn)
		return nil, err
	}
	return conn, nil
}

// keepInTouch runs the control connection until the member leaves.
func (m *member) keepInTouch(conn *pgx.Conn) {
	for {
		err := m.attend(conn)
		hangUp(conn)
		if m.life.Err() != nil {
			return
		}
		m.self.Log.Error("the database cannot be reached; nothing is acknowledged until it is back", zap.Error(err))
		for err != nil {
			if backoff.Sleep(m.life, retryEvery) != nil {
				return
			}
			ctx, cancel := context.WithTimeout(m.life, m.shard.config.ConnConfig.ConnectTimeout)
			conn, err = m.listen(ctx)
			cancel()
		}
		m.self.Log.Info("the database is back")
		if t := m.term.Load(); t != nil {
			t.reconnected.Raise()
		}
	}
}

// attend sends heartbeats, and hears notifications between them, until the connection fails.
func (m *member) attend(conn *pgx.Conn) error {
	for led := int64(-1); ; {
		t, sent := m.term.Load(), time.Now()
		b, err := m.beat(m.life, conn, t)
		if err != nil {
			return err
		}
		m.alone.Store(!b.others)
		if b.epoch != led {
			led = b.epoch
			m.caller.wakeAll()
		}
		pause := m.shard.Lease / beatsPerLease
		switch {
		case t != nil:
			t.noteBeat(b, sent)
		case b.free && b.named:
			m.vacant.Raise()
		case !b.free:
			pause = min(pause, b.left) // so that a lease is taken as soon as it ends
		}
		if err := m.hearFor(conn, pause); err != nil {
			return err
		}
	}
}

// A beat is what a heartbeat finds.
type beat struct {
	named    bool      // this node has its name
	nameSeen time.Time // of whoever has it
	renewed  bool
	epoch    int64         // 0 while no one holds the lease
	left     time.Duration // of the lease
	free     bool          // this node may take the lease
	others   bool          // other nodes are alive
	requests bool
}

// beat says that the node is alive, and renews the lease of its term, which may be nil.
func (m *member) beat(ctx context.Context, conn *pgx.Conn, t *term) (b beat, err error) {
	ctx, cancel := context.WithTimeout(ctx, m.shard.Lease)
	defer cancel()
	var epoch int64
	if t != nil && t.Err() == nil {
		epoch = t.epoch
	}
	err = conn.QueryRow(ctx, `WITH named AS (
			INSERT INTO nodes VALUES ($1, $2, $3, coalesce($4::jsonb, '{}'), now(), now() + $5::interval) ON CONFLICT (name) DO UPDATE
			SET (instance, version, config, seen, expires) = ($2, $3, excluded.config, excluded.seen, excluded.expires)
			WHERE nodes.instance = $2 OR nodes.expires <= now() RETURNING 1
		), renewed AS (
			UPDATE lease SET expires = now() + $5 WHERE epoch = $6 AND holder = $2 AND expires > now() RETURNING 1
		)
		SELECT EXISTS (TABLE named), coalesce((SELECT seen FROM nodes WHERE name = $1), now()), EXISTS (TABLE renewed),
			CASE WHEN expires > now() THEN epoch ELSE 0 END, greatest(expires, now()) - now(), expires <= now() OR holder = $2,
			EXISTS (SELECT FROM nodes WHERE instance <> $2 AND expires > now()), EXISTS (TABLE requests)
		FROM lease`, m.name, m.instance, m.self.Version, *m.config.Load(), m.shard.Lease, epoch,
	).Scan(&b.named, &b.nameSeen, &b.renewed, &b.epoch, &b.left, &b.free, &b.others, &b.requests)
	return b, err
}

// hearFor handles notifications until it is time for the next heartbeat.
func (m *member) hearFor(conn *pgx.Conn, pause time.Duration) error {
	ctx, cancel := context.WithTimeout(m.life, pause)
	defer cancel()
	for {
		n, err := conn.WaitForNotification(ctx)
		if err != nil && ctx.Err() != nil {
			return m.life.Err()
		} else if err != nil {
			return err
		}
		kind, detail, _ := strings.Cut(n.Payload, " ")
		switch t := m.term.Load(); {
		case kind == noticeVacant:
			return nil
		case kind == noticeJoined:
			m.alone.Store(false)
		case kind == noticeAnswer:
			m.caller.wake(detail)
		case kind == noticeEvents:
			m.hearEvents(detail)
		case kind == noticeRequest && t != nil:
			m.alone.Store(false)
			t.inbox.due.Raise()
		case kind == noticeCancel && t != nil:
			t.inbox.cancel(detail)
		}
	}
}

// An executor is a connection or a pool.
type executor interface {
	Exec(ctx context.Context, sql string, arguments ...any) (pgconn.CommandTag, error)
}

func (m *member) notify(ctx context.Context, on executor, kind, detail string) error {
	_, err := on.Exec(ctx, `SELECT pg_notify($1, $2)`, m.channel, kind+" "+detail)
	return err
}
