package store

import "fmt"

const (
	// A file is on disk twice until the write-ahead log is emptied, so the log is emptied after so many bytes of them.
	trimAfterBytes = 32 << 10
	// A reader keeps the log in use. The writer waits trimWaitMS for it, after each of at most trimTries commits.
	trimWaitMS = 5
	trimTries  = 4
)

// trimLog empties the write-ahead log if files have been written to it. Commits without files leave the log to SQLite's
// own checkpoints, which are rarer.
func (t *tx) trimLog() {
	if t.remote != nil || t.fileBytes < trimAfterBytes {
		return
	}
	if t.trimsTried++; t.truncateLog(trimWaitMS) || t.trimsTried == trimTries {
		t.fileBytes, t.trimsTried = 0, 0
	}
	t.err = nil // a checkpoint that fails loses nothing, and the next commit reports a fault of the disk
}

// truncateLog moves the write-ahead log into the file and empties it, unless readers still use it after waitMS.
func (t *tx) truncateLog(waitMS int) (emptied bool) {
	usualWait := t.number(`PRAGMA busy_timeout`)
	if t.err != nil {
		return false
	}
	t.script(fmt.Sprint(`PRAGMA busy_timeout = `, waitMS))
	var busy, logged, moved int
	t.row(`PRAGMA wal_checkpoint(TRUNCATE)`)(&busy, &logged, &moved)
	err := t.err
	t.err = nil
	t.script(fmt.Sprint(`PRAGMA busy_timeout = `, usualWait))
	t.fail(err)
	return busy == 0 && err == nil
}
