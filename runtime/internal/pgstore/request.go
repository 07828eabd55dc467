package pgstore

import (
	"bytes"
	"cmp"
	"strconv"

	"github.com/jackc/pgx/v5/pgproto3"
)

// A result is read in pages. The first is small enough for large rows, and each after it has about pageBytes.
const (
	pageBytes   = 4 << 20
	maxPageRows = 1 << 14
)

// A request is one run of a statement, and the page of its answer that has arrived. It implements [sqldb.Result].
type request struct {
	session *session
	sql     string
	values  [][]byte
	formats []int16
	portal  string // named if more pages may be read
	limit   int    // of a page's rows, or 0 for none
	isFence bool

	prepared  *prepared
	answered  bool
	suspended bool // it has more rows
	rows      [][]any
	bytes     int
	changed   int64
	err       error
}

// receive takes a message of the answer, and reports whether that was the last.
func (r *request) receive(message pgproto3.BackendMessage) bool {
	switch m := message.(type) {
	case *pgproto3.NoData:
		r.prepared.described = true
	case *pgproto3.RowDescription:
		r.prepared.described = true
		for _, field := range m.Fields {
			r.prepared.columns = append(r.prepared.columns, field.DataTypeOID)
		}
	case *pgproto3.DataRow:
		row := make([]any, len(m.Values))
		for i, raw := range m.Values {
			var err error
			row[i], err = decode(r.prepared.columns[i], raw)
			r.bytes, r.err = r.bytes+len(raw), cmp.Or(r.err, err)
		}
		r.rows = append(r.rows, row)
	case *pgproto3.PortalSuspended:
		r.answered, r.suspended = true, true
	case *pgproto3.CommandComplete:
		r.answered, r.suspended = true, false
		r.changed, _ = strconv.ParseInt(string(m.CommandTag[bytes.LastIndexByte(m.CommandTag, ' ')+1:]), 10, 64) // 0 if it has no count
	}
	return r.answered
}

func (r *request) wait() error {
	if !r.answered {
		_ = r.session.flush() // the session keeps the error
	}
	return cmp.Or(r.session.err, r.err)
}

func (r *request) Changed() (int64, error) {
	err := r.wait()
	return r.changed, err
}

func (r *request) Next() ([]any, error) {
	if r.answered && len(r.rows) == 0 && r.suspended && r.portal != "" {
		r.limit = max(1, min(pageBytes/(r.bytes/r.limit+1), 16*r.limit, maxPageRows))
		r.answered, r.bytes = false, 0
		r.session.queue = append(r.session.queue, r)
	}
	if err := r.wait(); err != nil || len(r.rows) == 0 {
		return nil, err
	}
	row := r.rows[0]
	r.rows[0], r.rows = nil, r.rows[1:]
	return row, nil
}

func (r *request) Close() {
	if r.portal != "" {
		r.session.freePortals = append(r.session.freePortals, r.portal)
	}
}
