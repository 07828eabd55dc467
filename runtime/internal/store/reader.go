package store

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"

	"github.com/ganglion-rt/ganglion/runtime/internal/pump"
	"github.com/ganglion-rt/ganglion/runtime/internal/sealed"
	"github.com/ganglion-rt/ganglion/runtime/internal/sqldb"
)

const (
	fileName = "ganglion.db"
	readers  = 4 // connections to it
)

// ErrClosed is returned by a store that has been closed.
var ErrClosed = sqldb.ErrClosed

// A Reader reads a store, beside its writer or without one. It is safe for concurrent use.
type Reader struct {
	sealed.Mark
	path     string // or what names an engine
	db       driver.Connector
	pool     *sqldb.Pool
	close    func() error
	secret   []byte
	lockless bool // a runtime may migrate the store between two reads

	engine  Engine // nil for SQLite, and so is what follows
	life    context.Context
	end     context.CancelCauseFunc
	reading sync.RWMutex // held for reading by each read
}

// IsIn reports whether a directory has a store.
func IsIn(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, fileName))
	return err == nil
}

// OpenReader opens the store in a directory, and does not change it.
func OpenReader(dir string) (*Reader, error) {
	// Reading makes a write-ahead log if there is none, and only a connection that may write removes it again.
	mode := "ro"
	if _, err := os.Stat(filepath.Join(dir, fileName+"-wal")); errors.Is(err, fs.ErrNotExist) {
		mode = "rw"
	}
	r, err := newReader(dir, mode)
	if err != nil {
		return nil, err
	}
	if _, err := os.Stat(r.path); errors.Is(err, fs.ErrNotExist) {
		return nil, errors.Join(fmt.Errorf("there is no store in %s: nothing has run there yet", dir), r.Close())
	}
	r.lockless = true
	err = r.read(context.Background(), func(c *sqldb.Conn) { c.Row(`SELECT secret FROM meta`)(&r.secret) })
	if err != nil {
		return nil, errors.Join(err, r.Close())
	}
	return r, nil
}

func newReader(dir, mode string) (*Reader, error) {
	path, err := filepath.Abs(filepath.Join(dir, fileName))
	if err != nil {
		return nil, err
	}
	r := &Reader{path: path, pool: sqldb.NewPool(readers)}
	if r.db, err = sqldb.File(path, mode); err != nil {
		return nil, err
	}
	r.close = sync.OnceValue(r.pool.Close)
	return r, nil
}

// Close waits for the reads in progress. On an engine it ends them first.
func (r *Reader) Close() error { return r.close() }

// read runs look on one moment of the store.
func (r *Reader) read(ctx context.Context, look func(*sqldb.Conn)) error {
	if r.engine != nil {
		return r.readEngine(ctx, look)
	}
	c, err := r.pool.Take(ctx)
	if err != nil {
		return err
	}
	defer r.pool.Put(c)
	if err := c.Connect(r.db); err != nil {
		return r.describe(err)
	}
	if c.Begin(false); r.lockless {
		adaptToFormat(c)
	}
	look(c)
	return r.describe(c.Rollback())
}

// describe names the file in an error that is about the file.
func (r *Reader) describe(err error) error {
	if err == nil {
		return nil
	}
	var failure *sqlite.Error
	var format formatError
	if errors.As(err, &failure) {
		if code := failure.Code() & 0xff; code == sqlite3.SQLITE_CORRUPT || code == sqlite3.SQLITE_NOTADB {
			err = fmt.Errorf("%w: %w", sqldb.ErrDamaged, err)
		}
	} else if _, ofEngine := errors.AsType[*EngineError](err); ofEngine {
		return fmt.Errorf("the store in %s: %w", r.path, err)
	} else if !errors.Is(err, sqldb.ErrDamaged) && !errors.As(err, &format) {
		return err
	}
	return fmt.Errorf("store %s: %w", r.path, err)
}

// due lists a pump's items, from a query for their ids and times.
func (s *Store) due(ctx context.Context, query string, args ...any) (items []pump.Item, err error) {
	if err := s.checkClock(ctx); err != nil {
		return nil, err
	}
	err = s.read(ctx, func(c *sqldb.Conn) {
		for row := range c.Rows(query, args...) {
			var item pump.Item
			row(&item.ID, &item.AtMS)
			items = append(items, item)
		}
	})
	return items, err
}
