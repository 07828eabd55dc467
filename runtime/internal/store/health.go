package store

import (
	"errors"
	"time"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"
)

const (
	probeEvery = time.Second
	// probeBytes is more than a message takes. A small write can fit where most do not, and so proves nothing.
	probeBytes = 256 << 10
)

// WriteFailure says why the file takes no writes, as on a full disk, or returns nil. It clears by itself.
func (s *Store) WriteFailure() error {
	if failure := s.failure.Load(); failure != nil {
		return *failure
	}
	return nil
}

// noteFailure remembers an error that is the file's, and not its change's own.
func (s *Store) noteFailure(err error) {
	failure, ok := errors.AsType[*sqlite.Error](err)
	if !ok {
		return
	}
	switch failure.Code() & 0xff {
	case sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_READONLY, sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_BUSY,
		sqlite3.SQLITE_NOMEM, sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB:
		if s.failure.Swap(&err) == nil {
			s.writer.probe = time.After(probeEvery)
		}
	}
}

// probe finds out whether the file takes writes again.
func (s *Store) probe() {
	t := &s.writer
	t.begin()
	t.exec(`UPDATE meta SET probe = zeroblob(?)`, probeBytes)
	t.exec(`UPDATE meta SET probe = NULL`) // its pages are written all the same, since they are zeroed
	t.exec("COMMIT")
	t.probe = nil
	if t.abandon() != nil {
		t.truncateLog(trimWaitMS) // which may itself make room
		t.err, t.probe = nil, time.After(probeEvery)
		return
	}
	s.failure.Store(nil)
}
