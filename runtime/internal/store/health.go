package store

import (
	"errors"
	"slices"
	"time"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"
)

const (
	probeEvery = time.Second
	// probeBytes is more than a message takes. A small write can fit where most do not, and so proves nothing.
	probeBytes = 256 << 10
)

// WriteFailure says why the store takes no writes, as on a full disk, or returns nil. It clears by itself, unless the
// store is lost.
func (s *Store) WriteFailure() error {
	if failure := s.writer.failure.Load(); failure != nil && s.Err() == nil {
		return *failure
	}
	return s.Err()
}

// mayPass reports whether a write that has failed, and has certainly changed nothing, may work later.
func mayPass(err error) bool {
	if failure, ok := errors.AsType[*EngineError](err); ok && !errors.Is(err, ErrLost) {
		return failure.Passing
	}
	_, ofFile := errors.AsType[*sqlite.Error](err)
	return ofFile && !errors.Is(err, ErrLost)
}

// noteFailure remembers an error that is the database's, and not its change's own.
func (w *writer) noteFailure(err error) {
	if errors.Is(err, ErrLost) {
		w.tx.store.Abandon(err)
	}
	if failure, ok := errors.AsType[*sqlite.Error](err); !mayPass(err) || ok && !slices.Contains(faultsOfFile, failure.Code()&0xff) {
		return
	}
	if w.failure.Swap(&err) == nil {
		w.nextProbe = time.After(probeEvery)
	}
}

var faultsOfFile = []int{
	sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_READONLY, sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_BUSY,
	sqlite3.SQLITE_NOMEM, sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB,
}

// probe finds out whether the database takes writes again.
func (w *writer) probe() {
	t := &w.tx
	t.begin()
	t.Exec(`UPDATE meta SET probe = zeroblob(?)`, probeBytes)
	t.Exec(`UPDATE meta SET probe = NULL`) // its pages are written all the same, since they are zeroed
	t.Commit()
	w.nextProbe = nil
	if w.abandon() != nil {
		if !t.IsRemote() {
			truncateLog(t.Conn, trimWaitMS) // which may itself make room
		}
		_ = t.TakeErr()
		w.nextProbe = time.After(probeEvery)
		return
	}
	w.failure.Store(nil)
}
