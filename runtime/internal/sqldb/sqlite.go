package sqldb

import (
	"context"
	"database/sql/driver"
	"io"
	"net/url"
	"path/filepath"
	"strings"

	"modernc.org/sqlite"
)

// File returns what makes connections to a SQLite file. mode is that of SQLite's URIs.
func File(path, mode string) (driver.Connector, error) {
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
	stmts  map[variant]statement
	args   []driver.NamedValue // reused, since the driver copies what it binds
}

// A variant is a query, and which of its first arguments are 0 or 1. SQLite plans differently for those two values, and
// compiles a statement afresh each time that one comes or goes, as when the channels 1 and 2 take turns.
type variant struct {
	query string
	small [4]bool
}

type statement interface {
	io.Closer
	driver.StmtExecContext
	driver.StmtQueryContext
}

// Connect opens a SQLite file, unless the connection has done so already.
func (c *Conn) Connect(db driver.Connector) error {
	if c.sql != nil {
		return nil
	}
	opened, err := db.Connect(context.Background())
	if err == nil {
		*c = Conn{sql: &sqliteConn{driver: opened, stmts: map[variant]statement{}}}
	}
	return err
}

// prepare returns a query's statement, and leaves its arguments in c.args.
func (c *sqliteConn) prepare(query string, args []any) (statement, error) {
	if err := c.setArgs(args); err != nil {
		return nil, err
	}
	key := variant{query: query}
	for i := range min(len(c.args), len(key.small)) {
		n, isNumber := c.args[i].Value.(int64)
		key.small[i] = isNumber && (n == 0 || n == 1)
	}
	stmt := c.stmts[key]
	if stmt == nil {
		prepared, err := c.driver.Prepare(query)
		if err != nil {
			return nil, err
		}
		stmt = prepared.(statement)
		c.stmts[key] = stmt
	}
	return stmt, nil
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
func (c *sqliteConn) script(ctx context.Context, statements string, args []any) error {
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
