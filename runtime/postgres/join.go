package postgres

import (
	"context"
	"crypto/rand"
	_ "embed"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/ganglion-rt/ganglion/internal/backoff"
	"github.com/ganglion-rt/ganglion/runtime/internal/cluster"
)

//go:embed control.sql
var controlSQL string

const (
	controlFormat = 1
	minVersion    = 14               // the first with all of pgstore's settings
	joinTimeout   = 15 * time.Second // besides the wait for the node's name
	echoTimeout   = 3 * time.Second
	poolSize      = 4
	poolIdle      = 5 * time.Second
)

// PostgreSQL's error codes.
const (
	insufficientPrivilege = "42501"
	noUsableSchema        = "3F000"
	undefinedTable        = "42P01"
	lockNotAvailable      = "55P03"
)

func hasCode(err error, code string) bool {
	failure, ok := errors.AsType[*pgconn.PgError](err)
	return ok && failure.Code == code
}

func (s *shard) Join(ctx context.Context, self cluster.Self) (cluster.Member, error) {
	ctx, cancel := context.WithTimeout(ctx, joinTimeout+s.Lease)
	defer cancel()
	m, err := s.join(ctx, self)
	if err != nil {
		return nil, fmt.Errorf("%v: %w", s, err)
	}
	return m, nil
}

func (s *shard) join(ctx context.Context, self cluster.Self) (*member, error) {
	channel, err := s.prepare(ctx)
	if err != nil {
		return nil, err
	}
	m := newMember(s, self, channel)
	conn, err := m.listen(ctx)
	if err != nil {
		return nil, err
	}
	if err = m.claimName(ctx, conn); err == nil {
		m.pool, err = s.newPool()
	}
	if err != nil {
		hangUp(conn)
		return nil, err
	}
	m.caller = newCaller(m.life, s, m.pool, channel)
	m.background.Go(func() { m.keepInTouch(conn) })
	return m, nil
}

// prepare checks the database, creates the control tables if they are missing, and returns the shard's channel.
func (s *shard) prepare(ctx context.Context) (channel string, err error) {
	config := s.config.ConnConfig.Copy()
	config.DefaultQueryExecMode = pgx.QueryExecModeExec // so that a pooler fails checkListen, and nothing before it
	conn, err := pgx.ConnectConfig(ctx, config)
	if err != nil {
		return "", err
	}
	defer hangUp(conn)
	if err := errors.Join(checkVersion(conn.PgConn().ParameterStatus("server_version")), checkListen(ctx, conn, config)); err != nil {
		return "", err
	}
	var format int
	err = pgx.BeginTxFunc(ctx, conn, pgx.TxOptions{IsoLevel: pgx.ReadCommitted}, func(tx pgx.Tx) error {
		if err := s.create(ctx, tx); err != nil {
			return err
		}
		return tx.QueryRow(ctx, `SELECT format, channel FROM lease`).Scan(&format, &channel)
	})
	switch {
	case hasCode(err, insufficientPrivilege), hasCode(err, noUsableSchema), hasCode(err, undefinedTable):
		err = fmt.Errorf("user %s may not create or use the schema %s; grant it CREATE on the database, or make it the owner of that schema: %w",
			config.User, s.schema, err)
	case err == nil && format > controlFormat:
		err = fmt.Errorf("its schema has control format %d, which is newer than this version knows; upgrade this node", format)
	}
	return channel, err
}

// checkVersion lets a version pass that it cannot read.
func checkVersion(version string) error {
	var major int
	if _, err := fmt.Sscanf(version, "%d", &major); err == nil && major < minVersion {
		return fmt.Errorf("the server is PostgreSQL %s, and a cluster needs %d or later", version, minVersion)
	}
	return nil
}

// checkListen has a second connection notify the first. A pooler that shares sessions among clients loses that, or
// gives it to the sender. So config must not be the listener's own, which passes notifications on to the listener.
func checkListen(ctx context.Context, listener *pgx.Conn, config *pgx.ConnConfig) error {
	sender, err := pgx.ConnectConfig(ctx, config)
	if err != nil {
		return err
	}
	defer hangUp(sender)
	channel := pgx.Identifier{rand.Text()}.Sanitize()
	if _, err = listener.Exec(ctx, "LISTEN "+channel); err == nil {
		_, err = sender.Exec(ctx, "NOTIFY "+channel)
	}
	if err != nil {
		return fmt.Errorf("LISTEN and NOTIFY do not work; connect to the primary itself, or through a pooler in session mode: %w", err)
	}
	brief, cancel := context.WithTimeout(ctx, echoTimeout)
	defer cancel()
	if _, err = listener.WaitForNotification(brief); err != nil && ctx.Err() == nil {
		return errors.New("LISTEN got no notification; connect to PostgreSQL itself, or through a pooler in session mode")
	}
	return err
}

// create needs no right to create what is there already.
func (s *shard) create(ctx context.Context, tx pgx.Tx) error {
	schema := pgx.Identifier{s.schema}.Sanitize()
	if _, err := tx.Exec(ctx, `SET LOCAL idle_in_transaction_session_timeout = '5s'; SET LOCAL search_path = `+schema); err != nil {
		return err
	}
	if _, err := tx.Exec(ctx, `SELECT pg_advisory_xact_lock(hashtext($1))`, s.schema); err != nil {
		return err
	}
	var hasSchema, hasTables bool
	err := tx.QueryRow(ctx, `SELECT EXISTS (SELECT FROM pg_namespace WHERE nspname = $1),
		EXISTS (SELECT FROM pg_tables WHERE schemaname = $1 AND tablename = 'lease')`, s.schema).Scan(&hasSchema, &hasTables)
	if err == nil && !hasSchema {
		_, err = tx.Exec(ctx, `CREATE SCHEMA `+schema)
	}
	if err == nil && !hasTables {
		_, err = tx.Exec(ctx, controlSQL)
	}
	return err
}

// setUp readies a session. The plans that it keeps must use their indexes, even if made while the tables were empty.
func (s *shard) setUp(ctx context.Context, conn *pgx.Conn) error {
	_, err := conn.Exec(ctx, `SET search_path = `+pgx.Identifier{s.schema}.Sanitize()+`; SET enable_seqscan = off; SET jit = off;
		SET default_transaction_isolation = 'read committed'`)
	return err
}

// newPool returns the connections for calls and events. An idle node has none open.
func (s *shard) newPool() (*pgxpool.Pool, error) {
	config := s.config.Copy()
	config.MinConns, config.MaxConns, config.AfterConnect = 0, poolSize, s.setUp
	config.MaxConnIdleTime, config.HealthCheckPeriod = poolIdle, poolIdle
	return pgxpool.NewWithConfig(context.Background(), config)
}

// claimName waits out an earlier run of this node that died. One that shows a sign of life is another node.
func (m *member) claimName(ctx context.Context, conn *pgx.Conn) error {
	var first time.Time
	for {
		b, err := m.beat(ctx, conn, nil)
		switch {
		case err != nil:
			return err
		case b.named:
			return m.notify(ctx, conn, noticeJoined, "")
		case first.IsZero():
			first = b.nameSeen
		case b.nameSeen.After(first):
			return m.nameTaken()
		}
		if backoff.Sleep(ctx, retryEvery) != nil {
			return fmt.Errorf("%w: %w", m.nameTaken(), context.Cause(ctx))
		}
	}
}

func (m *member) nameTaken() error {
	return fmt.Errorf("another node is already named %q; give each node of a shard a name of its own", m.name)
}

func hangUp(conn *pgx.Conn) {
	ctx, cancel := context.WithTimeout(context.Background(), partingTimeout)
	defer cancel()
	_ = conn.Close(ctx) // the socket is closed whatever this says
}
