package store

import (
	"context"
	"encoding/binary"
	"errors"
	"slices"
	"time"

	"github.com/ganglion-rt/ganglion/internal/backoff"
	"github.com/ganglion-rt/ganglion/runtime/internal/sqldb"
)

// The writer has SQLite zero whatever is deleted. That leaves two kinds of copy, which a scrub removes: earlier versions
// of pages in the write-ahead log, and what stays in the unused middle of a page when SQLite moves its rows to another.

const (
	scrubPages = 2048 // for one read
	// maxScrubbedPages is where the first byte of a page no longer tells a tree's page from one that begins with a link.
	maxScrubbedPages = 2 << 24
	// The log can be emptied only between readers. The writer waits logWaitMS for them, up to logTries times.
	logWaitMS = 20
	logTries  = 50
	logPause  = 100 * time.Millisecond
)

var (
	errLogInUse   = errors.New("it is deleted, but a reader such as a backup keeps old pages in the log; they go when it has ended")
	errUnvacuumed = errors.New("it is deleted, but pages that the last release wrote may keep a copy; " +
		"they go at the first start with free disk space of twice the store's size")
	errTooLarge = errors.New("it is deleted, but a store of more than 128 GiB may keep a copy in its pages; restore it from a new backup")
)

func (t eraseTx) markUnscrubbed() { t.Exec(`UPDATE meta SET unscrubbed = unscrubbed + 1`) }

// scrub takes what has been erased out of the files. The caller holds e.erasing.
func (e *Eraser) scrub(ctx context.Context) error {
	var erasures, pages int64
	var unvacuumed bool
	err := e.s.read(ctx, func(c *sqldb.Conn) {
		c.Row(`SELECT unscrubbed, unvacuumed FROM meta`)(&erasures, &unvacuumed)
		if e.s.engine == nil {
			pages = c.Number(`PRAGMA page_count`)
		}
	})
	if err != nil || erasures == 0 || e.s.engine != nil { // an engine's files are out of reach, as remnants says
		return err
	}
	if pages < maxScrubbedPages && erasures != e.pagesScrubbed {
		if err := e.scrubPages(ctx, pages); err != nil {
			return err
		}
		e.pagesScrubbed = erasures
	}
	if err := e.emptyLog(ctx); err != nil {
		return err
	}
	e.pagesScrubbed = 0
	err = e.s.write(ctx, func(t *tx) { t.Exec(`UPDATE meta SET unscrubbed = 0`) })
	switch {
	case err == nil && unvacuumed:
		return errUnvacuumed
	case err == nil && pages >= maxScrubbedPages:
		return errTooLarge
	}
	return err
}

func (e *Eraser) scrubPages(ctx context.Context, pages int64) error {
	for first := int64(2); first <= pages; first += scrubPages { // the first page holds only the schema
		var stale []int64
		err := e.s.read(ctx, func(c *sqldb.Conn) {
			for n := first; n < first+scrubPages && n <= pages; n++ {
				if slices.ContainsFunc(unusedPart(readPage(c, n)), func(b byte) bool { return b != 0 }) {
					stale = append(stale, n)
				}
			}
		})
		if err == nil {
			err = e.s.inBatches(ctx, stale, func(t *tx, n int64) {
				page := readPage(t.Conn, n)
				clear(unusedPart(page))
				t.Exec(`UPDATE sqlite_dbpage SET data = ? WHERE pgno = ?`, page, n)
			}, nil)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func readPage(c *sqldb.Conn, n int64) (page []byte) {
	c.Row(`SELECT data FROM sqlite_dbpage WHERE pgno = ?`, n)(&page)
	return page
}

// unusedPart returns what lies between the cell pointers and the cells of a tree's page, as SQLite's file format lays
// those out. It returns nil for any other page.
func unusedPart(page []byte) []byte {
	var header int
	switch {
	case len(page) == 0:
		return nil
	case page[0] == 2 || page[0] == 5: // interior
		header = 12
	case page[0] == 10 || page[0] == 13: // leaf
		header = 8
	default:
		return nil
	}
	from, to := header+2*int(binary.BigEndian.Uint16(page[3:])), int(binary.BigEndian.Uint16(page[5:]))
	if from > to || to > len(page) {
		return nil
	}
	return page[from:to]
}

func (e *Eraser) emptyLog(ctx context.Context) error {
	for range logTries {
		var emptied bool
		if err := e.s.writer.submit(ctx, &change{alone: true, apply: func(t *tx) { emptied = truncateLog(t.Conn, logWaitMS) }}); err != nil || emptied {
			return err
		}
		if err := backoff.Sleep(ctx, logPause); err != nil {
			return err
		}
	}
	return errLogInUse
}

// vacuum rewrites a store that has had format 1, before anything else writes to it. If that fails, as for want of room,
// the store is as good as before, and the next start tries again.
func vacuum(ctx context.Context, c *sqldb.Conn) {
	if c.Number(`SELECT unvacuumed FROM meta`) == 0 {
		return
	}
	c.Script(`PRAGMA temp_store = FILE`) // its copy may be larger than memory
	if c.Err() != nil {
		return
	}
	if c.ScriptContext(ctx, `VACUUM`); c.TakeErr() != nil {
		c.Fail(context.Cause(ctx))
		return
	}
	c.Script(`UPDATE meta SET unvacuumed = 0; PRAGMA wal_checkpoint(TRUNCATE)`)
}
