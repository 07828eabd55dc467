package store

import (
	"slices"
	"strings"
)

const (
	// rowsAtOnce is how many rows share a statement. Beginning and ending one costs about as much as a row does.
	rowsAtOnce     = 32
	maxWaitingRows = 8 * rowsAtOnce // of one table
)

// A table is an INSERT for rows that can wait.
type table struct {
	columns   int
	one, many string
}

func newTable(name string, columns ...string) *table {
	// OR FAIL spares SQLite a journal for the statement: any failure rolls back the whole transaction anyway.
	insert := "INSERT OR FAIL INTO " + name + " (" + strings.Join(columns, ", ") + ") VALUES "
	row := "(?" + strings.Repeat(", ?", len(columns)-1) + ")"
	return &table{len(columns), insert + row, insert + row + strings.Repeat(", "+row, rowsAtOnce-1)}
}

// skippingDuplicates makes the table pass over a row that a unique index has already.
func (t *table) skippingDuplicates() *table {
	const clause = " ON CONFLICT DO NOTHING"
	return &table{t.columns, t.one + clause, t.many + clause}
}

type waitingRows struct {
	*table
	values []any
}

// insertLater adds a row before the connection's next statement of any other sort, so that none can tell.
func (c *conn) insertLater(into *table, values ...any) {
	at := slices.IndexFunc(c.waiting, func(w waitingRows) bool { return w.table == into })
	if at < 0 {
		at, c.waiting = len(c.waiting), append(c.waiting, waitingRows{table: into})
	}
	c.waiting[at].values = append(c.waiting[at].values, values...)
	if len(c.waiting[at].values) == maxWaitingRows*into.columns {
		c.insertWaiting()
	}
}

func (c *conn) insertWaiting() {
	waiting := c.waiting
	c.waiting = nil // or each of these statements would come back here
	for i, w := range waiting {
		for values := w.values; len(values) > 0; {
			query, n := w.many, rowsAtOnce*w.columns
			if len(values) < n {
				query, n = w.one, w.columns
			}
			c.exec(query, values[:n]...)
			values = values[n:]
		}
		clear(w.values)
		waiting[i].values = w.values[:0] // the room is kept for the next batch
	}
	c.waiting = waiting
}
