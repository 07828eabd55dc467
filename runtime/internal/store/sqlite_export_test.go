package store

import (
	"context"
	"maps"
	"reflect"
	"slices"

	"modernc.org/libc"
	sqlite3 "modernc.org/sqlite/lib"
)

// Statements returns those that an idle store has prepared so far.
func Statements(s *Store) []string {
	var all []string
	eachConn(s, func(c *sqliteConn) { all = slices.AppendSeq(all, maps.Keys(c.stmts)) })
	slices.Sort(all)
	return slices.Compact(all)
}

// Steps counts the instructions that SQLite has run for an idle store since the last call. Unlike time, that is the
// same on every machine.
func Steps(s *Store) (steps int) {
	tls := libc.NewTLS()
	defer tls.Close()
	eachConn(s, func(c *sqliteConn) {
		db := uintptr(reflect.ValueOf(c.driver).Elem().FieldByName("db").Uint()) // the driver has no call for this
		for stmt := sqlite3.Xsqlite3_next_stmt(tls, db, 0); stmt != 0; stmt = sqlite3.Xsqlite3_next_stmt(tls, db, stmt) {
			steps += int(sqlite3.Xsqlite3_stmt_status(tls, stmt, sqlite3.SQLITE_STMTSTATUS_VM_STEP, 1))
		}
	})
	return steps
}

func eachConn(s *Store, visit func(*sqliteConn)) {
	_ = s.submit(context.Background(), &change{alone: true, apply: func(t *tx) { visit(t.sql) }})
	for range readers {
		c, _ := s.pool.take(context.Background())
		defer s.pool.put(c)
		if c.sql != nil {
			visit(c.sql)
		}
	}
}

// Pragma sets something on the writer's connection.
func Pragma(s *Store, setting string) error {
	return s.submit(context.Background(), &change{alone: true, apply: func(t *tx) { t.script("PRAGMA " + setting) }})
}
