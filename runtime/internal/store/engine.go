package store

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"sync"

	"github.com/ganglion-rt/ganglion/runtime/internal/sqldb"
)

var (
	// ErrLost is wrapped by the error of each write after [Store.Lost].
	ErrLost = errors.New("the store is lost")
	// ErrEmpty is returned by reads of an engine in which no store has been opened.
	ErrEmpty = errors.New("the shard is empty: no node has led it yet")
	// ErrNewer is wrapped by the error of each use of an engine whose tables a later release has migrated.
	ErrNewer = errors.New("from a newer release")
)

// An Engine is a database server that holds a store in place of a file. It takes SQLite's statements.
// A session ends, with any wait that it is in, when the context that it was made with does.
type Engine interface {
	// Read returns a session for one transaction, which sees one moment of the store.
	Read(context.Context) (sqldb.Session, error)
	// Write returns the store's only session that writes. It never reconnects: once an error of its wraps [ErrLost], all do.
	Write(context.Context) (sqldb.Session, error)
	// CloseIdle closes the connections that are kept for later reads.
	CloseIdle()
	// String names the store in errors.
	String() string
}

// An EngineError is a failure of an engine, and not of the change or the read that met it.
type EngineError struct {
	Err     error
	Passing bool // it is about the server's state, such as a full disk
}

func (e *EngineError) Error() string { return e.Err.Error() }
func (e *EngineError) Unwrap() error { return e.Err }

// ReadOn is [OpenReader] for an engine. Its reads fail with [ErrEmpty] until a store has been opened there.
func ReadOn(ctx context.Context, engine Engine) (*Reader, error) {
	r := readerOn(engine)
	if err := r.Ping(ctx); err != nil && !errors.Is(err, ErrEmpty) {
		return nil, errors.Join(err, r.Close())
	}
	return r, nil
}

// Ping returns the error that any read would have.
func (r *Reader) Ping(ctx context.Context) error {
	return r.read(ctx, func(c *sqldb.Conn) { c.Number(`SELECT 1 FROM meta`) })
}

func readerOn(engine Engine) *Reader {
	r := &Reader{path: engine.String(), engine: engine}
	r.life, r.end = context.WithCancelCause(context.Background())
	r.close = func() error {
		r.end(ErrClosed)
		r.reading.Lock()
		defer r.reading.Unlock()
		engine.CloseIdle()
		return nil
	}
	return r
}

func (r *Reader) readEngine(ctx context.Context, look func(*sqldb.Conn)) error {
	r.reading.RLock()
	defer r.reading.RUnlock()
	if r.life.Err() != nil {
		return context.Cause(r.life)
	} else if ctx.Err() != nil {
		return ctx.Err()
	}
	bounded, cancel := context.WithCancelCause(r.life)
	defer cancel(nil)
	defer context.AfterFunc(ctx, func() { cancel(ctx.Err()) })()
	session, err := r.engine.Read(bounded)
	if err != nil {
		return r.describe(cmp.Or(context.Cause(bounded), err))
	}
	defer session.Close()
	c := sqldb.On(session)
	c.Begin(false)
	look(c)
	return r.describe(c.Err())
}

// OpenOn is [Open] for an engine, whose fence takes the place of the directory's lock. ctx bounds only the opening.
func OpenOn(ctx context.Context, engine Engine, listener Listener) (*Store, error) {
	s := newStore(readerOn(engine), listener)
	stop := context.AfterFunc(ctx, func() { s.end(context.Cause(ctx)) })
	err := s.connectWriter()
	if !stop() {
		err = context.Cause(ctx)
	}
	return s.start(err)
}

func (s *Store) connectWriter() error {
	session, err := s.engine.Write(s.life)
	if err != nil {
		return err
	}
	t := &s.writer.tx
	t.Conn = sqldb.On(session)
	t.begin()
	t.Fail(session.Migrate())
	t.Exec(`INSERT INTO meta (secret) SELECT ? WHERE NOT EXISTS (SELECT 1 FROM meta)`, newSecret())
	s.load()
	t.Commit()
	return t.Err()
}

func newSecret() []byte {
	secret := make([]byte, 32)
	_, _ = rand.Read(secret) // it cannot fail
	return secret
}

// A loss is why a store takes no more writes.
type loss struct {
	once sync.Once
	done chan struct{}
	err  error // set before done is closed
}

// Lost is closed when the writer's connection has ended, its fence has failed, or the store has been abandoned. What
// became of a write in progress is then unknown, and only a store that is opened afresh can tell.
func (s *Store) Lost() <-chan struct{} { return s.loss.done }

// Err says why the store is lost, or returns nil.
func (s *Store) Err() error {
	select {
	case <-s.loss.done:
		return s.loss.err
	default:
		return nil
	}
}

// TestWriter has a writer whose connection has died find that out now, and not with the next message.
func (s *Store) TestWriter(ctx context.Context) {
	_ = s.write(ctx, func(t *tx) { t.Number(`SELECT 1 FROM meta`) }) // Lost tells
}

// Abandon makes the store lost. On an engine it also ends the write and the reads in progress, and fails later reads.
func (s *Store) Abandon(cause error) {
	s.loss.once.Do(func() {
		if s.loss.err = cmp.Or(cause, ErrLost); !errors.Is(s.loss.err, ErrLost) {
			s.loss.err = fmt.Errorf("%w: %w", ErrLost, cause)
		}
		close(s.loss.done)
		if s.engine != nil {
			s.end(s.loss.err)
		}
	})
}
