package store

import (
	"context"

	"embed"
	"fmt"
	"io/fs"
	"time"

	"github.com/ganglion-rt/ganglion/runtime/internal/sqldb"
)

// applicationID marks a SQLite file as a Ganglion store. It spells "Gngl".
const applicationID = 0x476e676c

var (
	//go:embed migrations/001.sql
	format1 string
	//go:embed migrations/002/*.sql
	format2 embed.FS
)

// joinScripts returns the scripts of a migration, one for each topic, in the order of their names.
func joinScripts(files embed.FS) string {
	names, _ := fs.Glob(files, "migrations/*/*.sql") // the pattern is valid
	var all []byte
	for _, name := range names {
		script, _ := files.ReadFile(name) // it has just been listed
		all = append(all, script...)
	}
	return string(all)
}

// A migration takes a store to the next format. One that has been released never changes.
type migration struct {
	schema string
	rows   func(*upgrade) // applies the schema to a store that has rows, and fills in what it adds
	// views make a store of the format before look like this one to a reader, who may not change it.
	views string
}

// migrations[n] takes a store from format n to format n+1.
var migrations = []migration{{schema: format1}, {schema: joinScripts(format2), rows: (*upgrade).toFormat2, views: format1MoveViews + format1Views}}

// A formatError says that a file is not a store that this release can open.
type formatError string

func (e formatError) Error() string { return string(e) }

// checkFormat returns the store's format, which is 0 for an empty file. It writes nothing.
func checkFormat(c *sqldb.Conn) int {
	format := int(c.Number(`PRAGMA user_version`))
	empty := c.Number(`SELECT count(*) FROM sqlite_schema`) == 0
	switch {
	case empty && format == 0:
	case c.Number(`PRAGMA application_id`) != applicationID || format < 1:
		c.Fail(formatError("it is not a Ganglion store"))
	case format > len(migrations):
		c.Fail(formatError(fmt.Sprintf("its format is %d, from a newer release, and this one knows formats up to %d; "+
			"upgrade Ganglion", format, len(migrations))))
	}
	return format
}

// adaptToFormat lets one transaction read the store in whichever format it has now. Its views go with its rollback.
func adaptToFormat(c *sqldb.Conn) {
	switch format := checkFormat(c); {
	case format == 0:
		c.Fail(formatError("it is empty; run the host once"))
	case format < len(migrations):
		c.Script(migrations[format].views)
	}
}

// migrate brings a store up to date in one transaction, so one that is cut off leaves the store as it was.
func migrate(ctx context.Context, t *tx, format int, progress func(done, total int64)) {
	if format >= len(migrations) {
		return
	}
	t.nowMS = time.Now().UnixMilli()
	t.Script("PRAGMA temp_store = FILE; BEGIN IMMEDIATE") // building an index may sort more than memory holds
	for _, m := range migrations[format:] {
		if format == 0 {
			t.Script(m.schema)
		} else {
			m.rows(&upgrade{tx: t, ctx: ctx, schema: m.schema, progress: progress})
		}
	}
	if format == 0 {
		t.Exec(`INSERT INTO meta (secret) VALUES (?)`, newSecret())
	}
	t.Script(markFormat() + "; COMMIT")
	if format > 0 {
		t.Script("PRAGMA wal_checkpoint(TRUNCATE)") // the log is now as large as the store
	}
}

func markFormat() string {
	return fmt.Sprintf("PRAGMA application_id = %d; PRAGMA user_version = %d", applicationID, len(migrations))
}
