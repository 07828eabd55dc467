package store

import (
	"fmt"

	"github.com/ganglion-rt/ganglion/runtime/internal/sqldb"
)

const (
	// A file is on disk twice until the write-ahead log is emptied, so the log is emptied after so many bytes of them.
	trimAfterBytes = 32 << 10
	// A reader keeps the log in use. The writer waits trimWaitMS for it, after each of at most trimTries commits.
	trimWaitMS = 5
	trimTries  = 4
)

// trimLog empties the write-ahead log if files have been written to it. Commits without files leave the log to SQLite's
// own checkpoints, which are rarer.
func (w *writer) trimLog() {
	t := &w.tx
	if t.IsRemote() || t.fileBytes < trimAfterBytes {
		return
	}
	if w.trimsTried++; truncateLog(t.Conn, trimWaitMS) || w.trimsTried == trimTries {
		t.fileBytes, w.trimsTried = 0, 0
	}
	_ = t.TakeErr() // a checkpoint that fails loses nothing, and the next commit reports a fault of the disk
}

// truncateLog moves the write-ahead log into the file and empties it, unless readers still use it after waitMS.
func truncateLog(c *sqldb.Conn, waitMS int) (emptied bool) {
	usualWait := c.Number(`PRAGMA busy_timeout`)
	if c.Err() != nil {
		return false
	}
	c.Script(fmt.Sprint(`PRAGMA busy_timeout = `, waitMS))
	var busy, logged, moved int
	c.Row(`PRAGMA wal_checkpoint(TRUNCATE)`)(&busy, &logged, &moved)
	err := c.TakeErr()
	c.Script(fmt.Sprint(`PRAGMA busy_timeout = `, usualWait))
	c.Fail(err)
	return busy == 0 && err == nil
}
