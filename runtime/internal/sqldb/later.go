package sqldb

import (
	"fmt"
	"slices"
	"strings"
)

const (
	// rowsAtOnce is how many rows share a statement. Beginning and ending one costs about as much as a row does.
	rowsAtOnce     = 32
	maxWaitingRows = 8 * rowsAtOnce // of one table
)

// A Table is an INSERT for rows that can wait. Its first columns are those in which the rows of a batch are mostly
// alike, and hold no blobs. Where they are alike, they are bound once, since binding is much of what an insert costs.
type Table struct {
	alike, columns       int
	one, many, manyAlike string
	skips                bool // a row that conflicts is passed over
}

// NewTable takes two lists of columns, and any clause for conflicts.
func NewTable(name, alike, own, clause string) *Table {
	t := &Table{alike: strings.Count(alike, ",") + 1, columns: strings.Count(alike+own, ",") + 2, skips: clause != ""}
	marks := func(n int) string { return "?" + strings.Repeat(", ?", n-1) }
	rows := func(columns, n int) string {
		return "VALUES (" + marks(columns) + strings.Repeat("), ("+marks(columns), n-1) + ")"
	}
	// OR FAIL spares SQLite a journal for the statement: any failure rolls back the whole transaction anyway.
	insert := func(source string) string {
		return fmt.Sprintf("INSERT OR FAIL INTO %s (%s, %s) %s %s", name, alike, own, source, clause)
	}
	t.one, t.many = insert(rows(t.columns, 1)), insert(rows(t.columns, rowsAtOnce))
	t.manyAlike = insert("SELECT " + marks(t.alike) + ", * FROM (" + rows(t.columns-t.alike, rowsAtOnce) + ") WHERE true")
	return t
}

type waitingRows struct {
	*Table
	values []any
}

// InsertLater adds a row before the connection's next statement of any other sort, so that none can tell.
func (c *Conn) InsertLater(into *Table, values ...any) {
	at := slices.IndexFunc(c.waiting, func(w waitingRows) bool { return w.Table == into })
	if at < 0 {
		at, c.waiting = len(c.waiting), append(c.waiting, waitingRows{Table: into})
	}
	c.waiting[at].values = append(c.waiting[at].values, values...)
	if len(c.waiting[at].values) == maxWaitingRows*into.columns {
		c.Flush()
	}
}

// Flush inserts the rows that wait.
func (c *Conn) Flush() {
	waiting := c.waiting
	c.waiting = nil // or each of these statements would come back here
	for i, w := range waiting {
		for values := range slices.Chunk(w.values, rowsAtOnce*w.columns) {
			c.insertRows(w.Table, values)
		}
		clear(w.values)
		waiting[i].values = w.values[:0] // the room is kept for the next batch
	}
	c.waiting = waiting
}

// AnySkipped inserts the rows that wait, and reports whether any has met a conflict since it was last called.
func (c *Conn) AnySkipped() bool {
	c.Flush()
	some := slices.ContainsFunc(c.skipped, func(skipped func() int64) bool { return skipped() > 0 })
	c.skipped = c.skipped[:0]
	return some
}

// insertRows takes up to rowsAtOnce rows, which it may overwrite.
func (c *Conn) insertRows(t *Table, values []any) {
	insert := func(query string, rows int64, args []any) {
		if inserted := c.Changing(query, args...); t.skips {
			c.skipped = append(c.skipped, func() int64 { return rows - inserted() })
		}
	}
	rows := slices.Chunk(values, t.columns)
	if len(values) < rowsAtOnce*t.columns {
		for row := range rows {
			insert(t.one, 1, row)
		}
		return
	}
	for row := range rows {
		if c.remote != nil || !slices.Equal(row[:t.alike], values[:t.alike]) { // an engine cannot infer manyAlike's types
			insert(t.many, rowsAtOnce, values)
			return
		}
	}
	args := values[:t.alike]
	for row := range rows {
		args = append(args, row[t.alike:]...)
	}
	insert(t.manyAlike, rowsAtOnce, args)
}
