package pgstore

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/ganglion-rt/ganglion/runtime/internal/sqldb"
	"github.com/ganglion-rt/ganglion/runtime/internal/store"
)

// So much is gathered at most before it is sent.
const (
	maxQueued      = 1024
	maxQueuedBytes = 4 << 20
)

// A session implements [sqldb.Session].
type session struct {
	shard *Shard
	ctx   context.Context
	fence string // empty for a reader

	conn      *connection // nil once it has failed
	unwatch   func() bool
	mayRedial bool // its connection has been idle, and may have ended meanwhile

	queue       []*request
	queuedBytes int
	begun       bool     // the server knows of the transaction
	format      *request // a reader's check, until its answer has been looked at
	err         error    // the transaction's first
	portals     int
	freePortals []string
	lastIDs     map[string]int64 // by table, where the next id is known to be one more
}

func (s *session) connect() error {
	c, err := dial(s.ctx, s.shard)
	if err == nil {
		s.use(c)
	}
	return err
}

func (s *session) use(c *connection) {
	s.conn, s.lastIDs = c, map[string]int64{}
	s.unwatch = context.AfterFunc(s.ctx, func() { _ = c.socket.Close() }) // which ends any wait
}

func (s *session) disconnect() {
	if s.conn != nil {
		s.unwatch()
		s.conn.close()
		s.conn = nil
	}
}

func (s *session) Begin() {
	s.portals, s.freePortals = 0, nil
	if s.fence == "" {
		s.enqueue(&request{sql: `BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY`})
		s.format = s.enqueue(&request{sql: selectFormat}) // a new leader may have migrated since the last read
		return
	}
	s.enqueue(&request{sql: `BEGIN ISOLATION LEVEL READ COMMITTED`})
	s.enqueue(&request{sql: s.fence, isFence: true})
}

func (s *session) enqueue(r *request) *request {
	if len(s.queue) >= maxQueued || s.queuedBytes > maxQueuedBytes {
		_ = s.flush() // the next flush returns the same error
	}
	r.session, s.queue = s, append(s.queue, r)
	for _, value := range r.values {
		s.queuedBytes += len(value)
	}
	return r
}

func (s *session) request(t *translation, args []any) *request {
	r := &request{sql: t.sql}
	var err error
	if r.values, r.formats, err = encodeAll(t.params, args); err != nil && s.err == nil {
		s.err = &store.EngineError{Err: err}
	}
	return r
}

func (s *session) Send(query string, args []any, firstPage int) sqldb.Result {
	t := translate(query)
	r := s.request(t, args)
	delete(s.lastIDs, t.insertsInto)
	if r.limit = firstPage; firstPage > 1 {
		r.portal = s.takePortal()
	}
	return s.enqueue(r)
}

func (s *session) takePortal() (name string) {
	if n := len(s.freePortals); n > 0 {
		name, s.freePortals = s.freePortals[n-1], s.freePortals[:n-1]
		return name
	}
	s.portals++
	return "p" + strconv.Itoa(s.portals)
}

// Insert waits only for a table's first id. No one else writes, so it knows those that follow, and has the server check.
func (s *session) Insert(query string, args []any) (int64, error) {
	t := translate(query)
	r := s.request(t, args)
	if last, known := s.lastIDs[t.insertsInto]; known && t.expectingID != "" {
		r.sql, r.values, r.formats = t.expectingID, append(r.values, strconv.AppendInt(nil, last+1, 10)), append(r.formats, 0)
		s.enqueue(r)
		s.lastIDs[t.insertsInto]++
		return last + 1, s.err
	}
	r.sql = t.returningID
	row, err := s.enqueue(r).Next()
	if row == nil {
		delete(s.lastIDs, t.insertsInto)
		return 0, err
	}
	id, _ := row[0].(int64)
	s.lastIDs[t.insertsInto] = id
	return id, nil
}

// flush sends what has been gathered, and reads the answers.
func (s *session) flush() error {
	queue := s.queue
	s.queue, s.queuedBytes = nil, 0
	if s.err != nil || len(queue) == 0 {
		return s.err
	}
	refused, err := s.conn.exchange(queue)
	if err != nil && refused == nil && s.mayRedial && s.ctx.Err() == nil {
		s.disconnect()
		for _, r := range queue {
			r.answered, r.suspended, r.rows, r.bytes = false, false, nil, 0
		}
		if err = s.connect(); err == nil {
			refused, err = s.conn.exchange(queue)
		}
	}
	s.begun, s.mayRedial = true, false
	if s.note(refused, err); s.format != nil {
		s.checkReadable(refused)
	}
	return s.err
}

// note keeps the error of an exchange, if it had one.
func (s *session) note(refused *request, err error) {
	if err == nil {
		return
	}
	if refused != nil && !refused.isFence {
		s.err = &store.EngineError{Err: err, Passing: isPassing(err)}
		return
	}
	if s.disconnect(); s.ctx.Err() != nil {
		s.err = context.Cause(s.ctx)
	} else if refused != nil {
		s.err = &store.EngineError{Err: err}
	} else {
		s.err = &store.EngineError{Err: fmt.Errorf("the connection to the database has ended: %w", err)}
	}
	if s.fence != "" && !errors.Is(s.err, store.ErrLost) {
		s.err = fmt.Errorf("%w: %w", store.ErrLost, s.err)
	}
}

// isPassing reports whether an error is about the server's state, so that the same statement may work later.
func isPassing(err error) bool {
	failure, ok := errors.AsType[*pgconn.PgError](err)
	if !ok {
		return false
	}
	// Deadlock, want of resources, a lock's timeout, cancellation, I/O, damage, and a database that is read-only.
	for _, code := range []string{"40", "53", "55P03", "57", "58", "XX", "25006"} {
		if strings.HasPrefix(failure.Code, code) {
			return true
		}
	}
	return false
}

func (s *session) Commit() error {
	s.enqueue(&request{sql: `COMMIT`})
	if s.flush() == nil {
		s.begun = false
	}
	return s.err
}

func (s *session) Rollback() {
	s.queue, s.queuedBytes, s.format = nil, 0, nil
	if s.conn == nil {
		return // and its error stays
	}
	end := `ROLLBACK`
	if s.fence == "" {
		end = `COMMIT` // or each read would count as a failure in the server's statistics
	}
	if s.err = nil; s.begun {
		s.note(nil, s.conn.post(end))
	}
	s.begun = false
	clear(s.lastIDs) // a sequence does not go back
}

func (s *session) Close() {
	if s.fence != "" {
		s.disconnect()
		return
	}
	if s.Rollback(); s.conn != nil && !s.unwatch() {
		s.disconnect()
	}
	s.shard.readers.giveBack(s.conn)
}
