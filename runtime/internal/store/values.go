package store

import (
	"encoding/json"
	"fmt"
	"iter"
	"time"

	"github.com/ganglion-rt/ganglion/runtime/internal/sqldb"
)

func encode[T any](c *sqldb.Conn, value T) string {
	data, err := json.Marshal(value)
	c.Fail(err)
	return string(data)
}

// decode leaves value alone when there is no data.
func decode[T any](c *sqldb.Conn, data []byte, value *T) {
	if len(data) == 0 {
		return
	}
	if err := json.Unmarshal(data, value); err != nil {
		c.Fail(fmt.Errorf("%w: %w", sqldb.ErrDamaged, err))
	}
}

// orNull stores a zero value as NULL, which takes no room and stays out of partial indexes.
func orNull[T comparable](v T) any {
	var zero T
	if v == zero {
		return nil
	}
	return v
}

// blob keeps empty bytes from being stored as NULL.
func blob(b []byte) []byte {
	if b == nil {
		return []byte{}
	}
	return b
}

// A nullText scans NULL as "".
type nullText string

func (t *nullText) Scan(value any) error {
	switch v := value.(type) {
	case nil:
		*t = ""
	case string:
		*t = nullText(v)
	case []byte:
		*t = nullText(v)
	default:
		return fmt.Errorf("%w: %T where text belongs", sqldb.ErrDamaged, value)
	}
	return nil
}

func orEmpty(s *string) *nullText { return (*nullText)(s) }

// A clippedText is a nullText that keeps only so many characters. Its query reads four bytes for each, from a blob, since
// SQLite's substr ends a text at a NUL.
type clippedText struct {
	to         *string
	characters int
}

func (t clippedText) Scan(value any) error {
	err := orEmpty(t.to).Scan(value)
	if len(*t.to) > t.characters {
		*t.to = fmt.Sprintf("%.*s", t.characters, *t.to)
	}
	return err
}

func clipped(s *string, characters int) clippedText { return clippedText{s, characters} }

// millis returns 0 for the zero time.
func millis(t time.Time) int64 {
	if t.IsZero() {
		return 0
	}
	return t.UnixMilli()
}

// timeOf returns the zero time for 0.
func timeOf(ms int64) time.Time {
	if ms == 0 {
		return time.Time{}
	}
	return time.UnixMilli(ms).UTC()
}

// column returns the only column of each of a query's rows.
func column[T any](c *sqldb.Conn, query string, args ...any) []T {
	return collect[T](c.Rows(query, args...))
}

func collect[T any](rows iter.Seq[sqldb.Scan]) (values []T) {
	for row := range rows {
		var v T
		row(&v)
		values = append(values, v)
	}
	return values
}
