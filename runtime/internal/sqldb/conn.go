// Package sqldb runs statements on a SQLite file or on a [Session] of a database server, in one way for both. It knows
// no table of the store's.
package sqldb

import (
	"cmp"
	"context"
	"database/sql"
	"database/sql/driver"
	"encoding/json"
	"errors"
	"io"
	"iter"
)

// ErrDamaged is wrapped by the error for a value that the store cannot have written.
var ErrDamaged = errors.New("it is damaged; restore a backup")

// A Conn is one SQLite connection and its prepared statements, or a [Session]. It is for one goroutine. It keeps its first error
// and does nothing after it, so that a transaction reads as a list of statements, and its runner checks once.
//
// On an engine, each wait for a result is a trip over the network. Exec and Insert do not wait. Row and Rows wait only
// when they are read, so queries that are all made before the first is read share a trip. SQLite runs such a query when
// it is read, or never: write nothing in between that it could see.
//
// RETURNING has SQLite build a table, which takes several times as long as a SELECT after the change does.
//
// Statements take no context: each is short, and the driver would start a goroutine to watch one.
type Conn struct {
	remote  Session // nil for SQLite
	sql     *sqliteConn
	waiting []waitingRows
	skipped []func() int64 // how many of the rows that have waited were passed over, since [Conn.AnySkipped]
	err     error

	foreseen   []foreseen
	rehearsing bool

	// FirstPage, unless it is 0, is how many rows a session sends before it knows how large they are.
	FirstPage int
}

// On returns a connection that uses a session.
func On(session Session) *Conn { return &Conn{remote: session} }

// IsRemote reports whether the connection is a session.
func (c *Conn) IsRemote() bool { return c.remote != nil }

// Err returns the connection's first error.
func (c *Conn) Err() error { return c.err }

// TakeErr returns the connection's first error, and forgets it.
func (c *Conn) TakeErr() (err error) {
	err, c.err = c.err, nil
	return err
}

// Fail gives the connection an error, unless it has one or err is nil.
func (c *Conn) Fail(err error) {
	if c.err == nil {
		c.err = err
	}
}

func (c *Conn) run(query string, args []any, figure func(driver.Result) (int64, error)) (n int64) {
	if c.Flush(); c.err != nil {
		return 0
	}
	result, err := c.sql.exec(query, args)
	if err == nil {
		n, err = figure(result)
	}
	c.Fail(err)
	return n
}

// Exec runs a statement.
func (c *Conn) Exec(query string, args ...any) {
	if c.remote != nil {
		c.send(query, args, 0)
	} else {
		c.run(query, args, driver.Result.RowsAffected)
	}
}

// Changed runs a statement and returns how many rows it changed.
func (c *Conn) Changed(query string, args ...any) int64 { return c.Changing(query, args...)() }

// Changing is Changed for a count that is needed only later.
func (c *Conn) Changing(query string, args ...any) func() int64 {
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

// Insert runs a statement and returns the id of its row.
func (c *Conn) Insert(query string, args ...any) (id int64) {
	if c.remote == nil {
		return c.run(query, args, driver.Result.LastInsertId)
	}
	if c.Flush(); c.err == nil {
		id, c.err = c.remote.Insert(query, args)
	}
	return id
}

// Script runs statements for SQLite alone that are not worth keeping prepared.
func (c *Conn) Script(statements string) { c.ScriptContext(context.Background(), statements) }

// ScriptContext is Script for statements that may take long. ctx interrupts them.
func (c *Conn) ScriptContext(ctx context.Context, statements string, args ...any) {
	if c.err == nil {
		c.err = c.sql.script(ctx, statements, args)
	}
}

// A Scan copies the current row's columns, and reports whether it could.
type Scan func(dest ...any) bool

// Rows yields a query's rows. The loop must not run the same query again.
func (c *Conn) Rows(query string, args ...any) iter.Seq[Scan] {
	if c.remote != nil {
		return c.remoteRows(c.send(query, args, cmp.Or(c.FirstPage, usualFirstPage)))
	}
	return func(yield func(Scan) bool) {
		if c.Flush(); c.err != nil {
			return
		}
		rows, err := c.sql.query(query, args)
		if err != nil {
			c.Fail(err)
			return
		}
		defer func() { c.Fail(rows.Close()) }()
		values := make([]driver.Value, len(rows.Columns()))
		row := func(dest ...any) bool {
			c.Fail(scanRow(values, dest))
			return c.err == nil
		}
		for c.err == nil {
			if err := rows.Next(values); errors.Is(err, io.EOF) {
				return
			} else if c.Fail(err); err != nil || !yield(row) {
				return
			}
		}
	}
}

const usualFirstPage = 64

func (c *Conn) remoteRows(result Result) iter.Seq[Scan] {
	return func(yield func(Scan) bool) {
		if result == nil {
			return
		}
		defer result.Close()
		var values []any
		row := func(dest ...any) bool {
			c.Fail(scanRow(values, dest))
			return c.err == nil
		}
		for c.err == nil {
			if values, c.err = result.Next(); values == nil || !yield(row) {
				return
			}
		}
	}
}

// Row returns the scan of a query's first row, which reports false if there is none. It may be called once.
func (c *Conn) Row(query string, args ...any) Scan {
	if c.remote != nil {
		rows := c.remoteRows(c.send(query, args, 1))
		return func(dest ...any) bool { return scanFirst(rows, dest) }
	}
	return func(dest ...any) bool { return scanFirst(c.Rows(query, args...), dest) }
}

func scanFirst(rows iter.Seq[Scan], dest []any) bool {
	for row := range rows {
		return row(dest...)
	}
	return false
}

// Number returns a row's only column, or 0 for NULL or no row.
func (row Scan) Number() int64 {
	var n sql.NullInt64
	row(&n)
	return n.Int64
}

// Number returns the only column of a query's first row, or 0 for NULL or no row.
func (c *Conn) Number(query string, args ...any) int64 { return c.Row(query, args...).Number() }

// Texts returns the argument of json_each(? /* texts */). Any other list is of ids, as JSON.
func (c *Conn) Texts(list []string) any {
	if c.remote != nil {
		return list
	}
	encoded, err := json.Marshal(list)
	c.Fail(err)
	return string(encoded)
}

// Begin starts a transaction. One that writes takes SQLite's lock at once.
func (c *Conn) Begin(writes bool) {
	switch {
	case c.remote != nil:
		c.remote.Begin()
	case writes:
		c.Exec("BEGIN IMMEDIATE")
	default:
		c.Exec("BEGIN")
	}
}

// Commit ends a transaction, unless the connection has an error.
func (c *Conn) Commit() {
	if c.remote == nil {
		c.Exec("COMMIT")
	} else if c.Flush(); c.err == nil {
		c.err = c.remote.Commit()
	}
}

// Rollback ends a transaction, if the database has not, and returns and forgets the connection's error.
func (c *Conn) Rollback() error {
	err := c.err
	c.err, c.waiting, c.skipped = nil, nil, nil
	if c.remote != nil {
		c.remote.Rollback()
	} else {
		c.Exec("ROLLBACK")
	}
	c.err = nil
	return err
}

// Close may be called on a connection that was never made.
func (c *Conn) Close() error {
	if c.remote != nil {
		c.remote.Close()
	}
	if c.sql == nil {
		return nil
	}
	return c.sql.close()
}
