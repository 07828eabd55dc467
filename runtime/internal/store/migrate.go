package store

import (
	"crypto/rand"
	_ "embed"
	"fmt"
)

// applicationID marks a SQLite file as a Ganglion store. It spells "Gngl".
const applicationID = 0x476e676c

//go:embed migrations/001.sql
var format1 string

// migrations[n] takes a store from format n to format n+1. One that has been released never changes.
var migrations = []string{format1}

// A formatError says that a file is not a store that this release can open.
type formatError string

func (e formatError) Error() string { return string(e) }

// checkFormat returns the store's format, which is 0 for an empty file. It writes nothing.
func checkFormat(c *conn) int {
	format := int(c.number(`PRAGMA user_version`))
	empty := c.number(`SELECT count(*) FROM sqlite_schema`) == 0
	switch {
	case empty && format == 0:
	case c.number(`PRAGMA application_id`) != applicationID || format < 1:
		c.fail(formatError("it is not a Ganglion store"))
	case format > len(migrations):
		c.fail(formatError(fmt.Sprintf("its format is %d, from a newer release, and this one knows formats up to %d; "+
			"upgrade Ganglion", format, len(migrations))))
	}
	return format
}

// migrate brings a store up to date in one transaction.
func migrate(c *conn, format int) {
	if format >= len(migrations) {
		return
	}
	c.exec("BEGIN IMMEDIATE")
	for _, migration := range migrations[format:] {
		c.script(migration)
	}
	if format == 0 {
		secret := make([]byte, 32)
		_, _ = rand.Read(secret) // it cannot fail
		c.exec(`INSERT INTO meta (secret) VALUES (?)`, secret)
	}
	c.script(fmt.Sprintf("PRAGMA application_id = %d; PRAGMA user_version = %d", applicationID, len(migrations)))
	c.exec("COMMIT")
}
