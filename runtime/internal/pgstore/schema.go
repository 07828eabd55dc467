package pgstore

import (
	_ "embed"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/ganglion-rt/ganglion/runtime/internal/store"
)

// format is that of the SQLite store with the same tables. It is the first that PostgreSQL has had.
const format = 2

//go:embed schema.sql
var schema string

const selectFormat = `SELECT version FROM store_format`

func checkFormat(r *request) error {
	if len(r.rows) == 0 {
		return store.ErrEmpty
	}
	if found, _ := r.rows[0][0].(int64); found > format {
		return &store.EngineError{Err: fmt.Errorf(
			"its format is %d, %w, and this one knows formats up to %d; upgrade Ganglion", found, store.ErrNewer, format)}
	}
	return nil
}

// checkReadable looks at the answer to a reader's check, whose verdict explains any other error.
func (s *session) checkReadable(refused *request) {
	const undefinedTable = "42P01"
	if failure, ok := errors.AsType[*pgconn.PgError](s.err); ok && refused == s.format && failure.Code == undefinedTable {
		s.err = store.ErrEmpty
	} else if err := checkFormat(s.format); err != nil && s.format.answered {
		s.err = err
	}
	s.format = nil
}

func (s *session) Migrate() error {
	row, err := s.enqueue(&request{sql: `SELECT to_regclass('store_format') IS NOT NULL`}).Next()
	if err != nil {
		return err
	}
	if exists, _ := row[0].(bool); !exists {
		s.note(s.conn.script(schema + fmt.Sprintf(`INSERT INTO store_format VALUES (%d)`, format)))
		return s.err
	}
	found := s.enqueue(&request{sql: selectFormat})
	if err := found.wait(); err != nil {
		return err
	}
	return checkFormat(found)
}
