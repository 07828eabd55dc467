package store

import (
	"context"
	"database/sql/driver"
	"errors"
	"io"
	"net/url"
	"path/filepath"
	"strings"

	"modernc.org/sqlite"
)

// A database makes connections to a SQLite file.
type database = driver.Connector

func openDB(path, mode string) (database, error) {
	name := url.URL{
		Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/"),
		RawQuery: "mode=" + mode + "&_pragma=busy_timeout(5000)",
	}
	return sqlite.NewConnector(name.String())
}

// A sqliteConn is one connection of the driver, with its prepared statements. It is for one goroutine at a time, so it
// does without package sql, whose locks and bookkeeping cost about as much as a short statement does.
type sqliteConn struct {
	driver driver.Conn
	stmts  map[string]statement
	args   []driver.NamedValue // reused, since the driver copies what it binds
}

type statement interface {
	io.Closer
	driver.StmtExecContext
	driver.StmtQueryContext
}

func (c *conn) connect(db database) error {
	if c.sql != nil {
		return nil
	}
	opened, err := db.Connect(context.Background())
	if err == nil {
		*c = conn{sql: &sqliteConn{driver: opened, stmts: map[string]statement{}}}
	}
	return err
}

// prepare returns a query's statement, and leaves its arguments in c.args.
func (c *sqliteConn) prepare(query string, args []any) (statement, error) {
	if c.stmts[query] == nil {
		stmt, err := c.driver.Prepare(query)
		if err != nil {
			return nil, err
		}
		c.stmts[query] = stmt.(statement)
	}
	return c.stmts[query], c.setArgs(args)
}

func (c *sqliteConn) setArgs(args []any) error {
	c.args = c.args[:0]
	for i, arg := range args {
		value, err := driver.DefaultParameterConverter.ConvertValue(arg)
		if err != nil {
			return err
		}
		c.args = append(c.args, driver.NamedValue{Ordinal: i + 1, Value: value})
	}
	return nil
}

// dropArgs lets go of the last statement's arguments, which may be large.
func (c *sqliteConn) dropArgs() { clear(c.args) }

func (c *sqliteConn) exec(query string, args []any) (driver.Result, error) {
	defer c.dropArgs()
	stmt, err := c.prepare(query, args)
	if err != nil {
		return nil, err
	}
	return stmt.ExecContext(context.Background(), c.args)
}

func (c *sqliteConn) query(query string, args []any) (driver.Rows, error) {
	defer c.dropArgs()
	stmt, err := c.prepare(query, args)
	if err != nil {
		return nil, err
	}
	return stmt.QueryContext(context.Background(), c.args)
}

// script runs statements that are not worth keeping prepared. ctx interrupts them.
func (c *sqliteConn) script(ctx context.Context, statements string, args ...any) error {
	err := c.setArgs(args)
	if err == nil {
		_, err = c.driver.(driver.ExecerContext).ExecContext(ctx, statements, c.args)
	}
	return err
}

func (c *sqliteConn) close() error {
	for _, stmt := range c.stmts {
		_ = stmt.Close() // closing the connection reports what matters
	}
	return c.driver.Close()
}

// copyInto copies the store into an empty file, on a connection of its own, since that may take long.
func (r *Reader) copyInto(ctx context.Context, file string) error {
	var c conn
	if err := c.connect(r.db); err != nil {
		return err
	}
	return errors.Join(c.sql.script(ctx, `VACUUM INTO ?`, file), c.close())
}
