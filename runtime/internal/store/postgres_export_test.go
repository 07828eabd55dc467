package store

import (
	"reflect"

	"github.com/ganglion-rt/ganglion/runtime/internal/sqldb"
)

// WaitingInserts returns the statements of [sqldb.Conn.InsertLater] that an engine is given.
func WaitingInserts() (all []string) {
	for _, t := range []*sqldb.Table{journalTable, decisionsTable, deliveriesTable, originsTable} {
		fields := reflect.ValueOf(t).Elem()
		all = append(all, fields.FieldByName("one").String(), fields.FieldByName("many").String())
	}
	return all
}
