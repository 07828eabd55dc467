package store

import (
	"slices"
	"strings"
)

// rowsAtOnce is how many rows share a statement. Beginning and ending one costs about as much as a row does.
const rowsAtOnce = 32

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
}

func (c *conn) insertWaiting() {
	waiting := c.waiting
	c.waiting = nil
	for _, w := range waiting {
		for len(w.values) > 0 {
			query, n := w.many, rowsAtOnce*w.columns
			if len(w.values) < n {
				query, n = w.one, w.columns
			}
			c.exec(query, w.values[:n]...)
			w.values = w.values[n:]
		}
	}
}
