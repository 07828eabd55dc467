package store

import (
	"context"
	"reflect"
	"slices"

	"modernc.org/libc"
	sqlite3 "modernc.org/sqlite/lib"

	"github.com/ganglion-rt/ganglion/runtime/internal/sqldb"
)

// Statements returns those that an idle store has prepared so far.
func Statements(s *Store) []string {
	var all []string
	eachConn(s, func(c reflect.Value) {
		for _, variant := range c.FieldByName("stmts").MapKeys() {
			all = append(all, variant.FieldByName("query").String())
		}
	})
	slices.Sort(all)
	return slices.Compact(all)
}

// Steps counts the instructions that SQLite has run for an idle store since the last call. Unlike time, that is the
// same on every machine.
func Steps(s *Store) int { return count(s, sqlite3.SQLITE_STMTSTATUS_VM_STEP) }

// Recompilations is Steps for how often SQLite has compiled a prepared statement again.
func Recompilations(s *Store) int { return count(s, sqlite3.SQLITE_STMTSTATUS_REPREPARE) }

func count(s *Store, counter int32) (n int) {
	tls := libc.NewTLS()
	defer tls.Close()
	eachConn(s, func(c reflect.Value) {
		db := uintptr(c.FieldByName("driver").Elem().Elem().FieldByName("db").Uint()) // the driver has no call for this
		for stmt := sqlite3.Xsqlite3_next_stmt(tls, db, 0); stmt != 0; stmt = sqlite3.Xsqlite3_next_stmt(tls, db, stmt) {
			n += int(sqlite3.Xsqlite3_stmt_status(tls, stmt, counter, 1))
		}
	})
	return n
}

// eachConn visits the SQLite side of each connection that has been opened.
func eachConn(s *Store, visit func(reflect.Value)) {
	visitOpen := func(c *sqldb.Conn) {
		if opened := reflect.ValueOf(c).Elem().FieldByName("sql"); !opened.IsNil() {
			visit(opened.Elem())
		}
	}
	_ = s.writer.submit(context.Background(), &change{alone: true, apply: func(t *tx) { visitOpen(t.Conn) }})
	for range readers {
		c, _ := s.pool.Take(context.Background())
		defer s.pool.Put(c)
		visitOpen(c)
	}
}

// Pragma sets something on the writer's connection.
func Pragma(s *Store, setting string) error {
	return s.writer.submit(context.Background(), &change{alone: true, apply: func(t *tx) { t.Script("PRAGMA " + setting) }})
}
