package store

import (
	"cmp"
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"io"
	"iter"
)

// A conn is one SQLite connection and its prepared statements, or a session of an [Engine]. It keeps its first error
// and does nothing after it, so that a transaction reads as a list of statements, and its runner checks once.
//
// On an engine, each wait for a result is a trip over the network. exec and insert do not wait. row and rows wait only
// when they are read, so queries that are all made before the first is read share a trip. SQLite runs such a query when
// it is read, or never: write nothing in between that it could see.
//
// RETURNING has SQLite build a table, which takes several times as long as a SELECT after the change does.
//
// Statements take no context: each is short, and the driver would start a goroutine to watch one.
type conn struct {
	remote  Session // nil for SQLite
	sql     *sqliteConn
	waiting []waitingRows
	skipped []func() int64 // how many of the rows that have waited were passed over, since [conn.anySkipped]
	err     error

	foreseen   []foreseen
	rehearsing bool
	firstPage  int // in place of the usual, unless it is 0
	fileBytes  int // written since the log was last emptied
}

func (c *conn) fail(err error) {
	if c.err == nil {
		c.err = err
	}
}

func (c *conn) run(query string, args []any, figure func(driver.Result) (int64, error)) (n int64) {
	if c.insertWaiting(); c.err != nil {
		return 0
	}
	result, err := c.sql.exec(query, args)
	if err == nil {
		n, err = figure(result)
	}
	c.fail(err)
	return n
}

// exec runs a statement.
func (c *conn) exec(query string, args ...any) {
	if c.remote != nil {
		c.send(query, args, 0)
	} else {
		c.run(query, args, driver.Result.RowsAffected)
	}
}

// changed runs a statement and returns how many rows it changed.
func (c *conn) changed(query string, args ...any) int64 { return c.changing(query, args...)() }

// changing is changed for a count that is needed only later.
func (c *conn) changing(query string, args ...any) func() int64 {
	if c.remote == nil {
		n := c.run(query, args, driver.Result.RowsAffected)
		return func() int64 { return n }
	}
	result := c.send(query, args, 0)
	return func() (n int64) {
		if c.err == nil && result != nil {
			n, c.err = result.Changed()
		}
		return n
	}
}

// insert runs a statement and returns the id of its row.
func (c *conn) insert(query string, args ...any) (id int64) {
	if c.remote == nil {
		return c.run(query, args, driver.Result.LastInsertId)
	}
	if c.insertWaiting(); c.err == nil {
		id, c.err = c.remote.Insert(query, args)
	}
	return id
}

// script runs statements for SQLite alone that are not worth keeping prepared.
func (c *conn) script(statements string) {
	if c.err == nil {
		c.err = c.sql.script(context.Background(), statements)
	}
}

// A scan copies the current row's columns, and reports whether it could.
type scan func(dest ...any) bool

// rows yields a query's rows. The loop must not run the same query again.
func (c *conn) rows(query string, args ...any) iter.Seq[scan] {
	if c.remote != nil {
		return c.remoteRows(c.send(query, args, cmp.Or(c.firstPage, firstPage)))
	}
	return func(yield func(scan) bool) {
		if c.insertWaiting(); c.err != nil {
			return
		}
		rows, err := c.sql.query(query, args)
		if err != nil {
			c.fail(err)
			return
		}
		defer func() { c.fail(rows.Close()) }()
		values := make([]driver.Value, len(rows.Columns()))
		row := func(dest ...any) bool {
			c.fail(scanRow(values, dest))
			return c.err == nil
		}
		for c.err == nil {
			if err := rows.Next(values); errors.Is(err, io.EOF) {
				return
			} else if c.fail(err); err != nil || !yield(row) {
				return
			}
		}
	}
}

// firstPage is how many rows an engine sends before it knows how large they are.
const firstPage = 64

func (c *conn) remoteRows(result Result) iter.Seq[scan] {
	return func(yield func(scan) bool) {
		if result == nil {
			return
		}
		defer result.Close()
		var values []any
		row := func(dest ...any) bool {
			c.fail(scanRow(values, dest))
			return c.err == nil
		}
		for c.err == nil {
			if values, c.err = result.Next(); values == nil || !yield(row) {
				return
			}
		}
	}
}

// row returns the scan of a query's first row, which reports false if there is none. It may be called once.
func (c *conn) row(query string, args ...any) scan {
	if c.remote != nil {
		rows := c.remoteRows(c.send(query, args, 1))
		return func(dest ...any) bool { return scanFirst(rows, dest) }
	}
	return func(dest ...any) bool { return scanFirst(c.rows(query, args...), dest) }
}

func scanFirst(rows iter.Seq[scan], dest []any) bool {
	for row := range rows {
		return row(dest...)
	}
	return false
}

// number returns a row's only column, or 0 for NULL or no row.
func (row scan) number() int64 {
	var n sql.NullInt64
	row(&n)
	return n.Int64
}

// number returns the only column of a query's first row, or 0 for NULL or no row.
func (c *conn) number(query string, args ...any) int64 { return c.row(query, args...).number() }

// column returns the only column of each of a query's rows.
func column[T any](c *conn, query string, args ...any) []T { return collect[T](c.rows(query, args...)) }

func collect[T any](rows iter.Seq[scan]) (values []T) {
	for row := range rows {
		var v T
		row(&v)
		values = append(values, v)
	}
	return values
}

// texts returns the argument of json_each(? /* texts */). Any other list is of ids, as JSON.
func (c *conn) texts(list []string) any {
	if c.remote != nil {
		return list
	}
	return encode(c, list)
}

// rollback ends a transaction, if the database has not, and returns and forgets the connection's error.
func (c *conn) rollback() error {
	err := c.err
	c.err, c.waiting, c.skipped = nil, nil, nil
	if c.remote != nil {
		c.remote.Rollback()
	} else {
		c.exec("ROLLBACK")
	}
	c.err = nil
	return err
}

func (c *conn) close() error {
	if c.remote != nil {
		c.remote.Close()
	}
	if c.sql == nil {
		return nil
	}
	return c.sql.close()
}
