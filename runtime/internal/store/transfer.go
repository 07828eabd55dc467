package store

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gofrs/flock"

	"github.com/ganglion-rt/ganglion/runtime/internal/sqldb"
)

// This file copies a whole store between SQLite and an engine, which have the same tables.

// A shape describes a table.
type shape struct {
	name           string
	columns, types []string
	id             string // its integer primary key, if it has one
	neverReused    bool   // SQLite remembers its highest id
}

// bookkeeping are the tables that a runtime fills by starting. A shard with no other rows counts as empty.
var bookkeeping = []string{"meta", "policies", "endpoints", "schedules", "server_state", "module_sizes", "channels", "descriptions"}

// shapes lists a SQLite store's tables. module_sizes comes last, so that no trigger counts a copied row into it.
func shapes(c *sqldb.Conn) (all []shape) {
	for row := range c.Rows(`SELECT name, instr(sql, 'AUTOINCREMENT') > 0 FROM sqlite_schema
		WHERE type = 'table' AND name NOT LIKE 'sqlite_%' ORDER BY name = 'module_sizes', name`) {
		var s shape
		row(&s.name, &s.neverReused)
		for row := range c.Rows(`SELECT name, type, pk = 1 AND type = 'INTEGER' AND max(pk) OVER () = 1 FROM pragma_table_info(?) ORDER BY cid`, s.name) {
			var name, declared string
			var isID bool
			if row(&name, &declared, &isID); isID {
				s.id = name
			}
			s.columns, s.types = append(s.columns, name), append(s.types, declared)
		}
		all = append(all, s)
	}
	return all
}

func (s *shape) copyRows(ctx context.Context, from, to *sqldb.Conn) {
	names := strings.Join(s.columns, ", ")
	insert := fmt.Sprintf(`INSERT INTO %s (%s) VALUES (?%s)`, s.name, names, strings.Repeat(", ?", len(s.columns)-1))
	values, dest := make([]any, len(s.columns)), make([]any, len(s.columns))
	for i := range values {
		dest[i] = &values[i]
	}
	for row := range from.Rows(`SELECT ` + names + ` FROM ` + s.name) {
		if to.Fail(context.Cause(ctx)); !row(dest...) || to.Err() != nil {
			return
		}
		for i, value := range values {
			values[i] = asDeclared(value, s.types[i])
		}
		to.Exec(insert, values...)
	}
}

// asDeclared gives a value its column's type, which SQLite does not enforce.
func asDeclared(value any, declared string) any {
	if data, isBytes := value.([]byte); isBytes && declared == "TEXT" {
		return string(data)
	} else if isBytes {
		return blob(data)
	} else if text, isText := value.(string); isText && declared == "BLOB" {
		return blob([]byte(text))
	}
	return value
}

// Import copies a SQLite store of any format into an empty shard, in one transaction. It upgrades a copy in the
// temporary directory, and does not change the file.
func Import(ctx context.Context, engine Engine, file string) (err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("import of %s: %w", file, err)
		}
	}()
	dir, err := os.MkdirTemp("", "ganglion-import-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	if err := snapshot(ctx, file, filepath.Join(dir, fileName)); err != nil {
		return err
	}
	source, err := Open(ctx, dir, nil)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, source.Close()) }()
	session, err := engine.Write(ctx)
	if err != nil {
		return err
	}
	defer session.Close()
	to := sqldb.On(session)
	to.Begin(true)
	to.Fail(session.Migrate())
	if err := source.read(ctx, func(from *sqldb.Conn) { importRows(ctx, from, to) }); err != nil {
		return err
	} else if to.Err() != nil {
		return fmt.Errorf("%s: %w", engine, to.Err())
	}
	return session.Commit()
}

func importRows(ctx context.Context, from, to *sqldb.Conn) {
	tables := shapes(from)
	// A start also stores the configuration's policy data, and the cursors of built-in servers.
	to.Exec(`DELETE FROM policy_data WHERE configured = 1`)
	to.Exec(`DELETE FROM module_state WHERE module LIKE ?`, CursorsOf("%"))
	for _, s := range tables {
		if slices.Contains(bookkeeping, s.name) {
			to.Exec(`DELETE FROM ` + s.name)
		} else if to.Number(`SELECT 1 FROM `+s.name+` LIMIT 1`) == 1 {
			to.Fail(fmt.Errorf("the shard is not empty, since its table %s has rows; import into a new one", s.name))
		}
	}
	for _, s := range tables {
		if s.copyRows(ctx, from, to); s.id != "" {
			last := max(from.Number(`SELECT max(`+s.id+`) FROM `+s.name), from.Number(`SELECT seq FROM sqlite_sequence WHERE name = ?`, s.name))
			to.Exec(`SELECT set_last_id(?, ?, ?)`, s.name, s.id, last)
		}
	}
}

// snapshot copies a store's file, with what its write-ahead log holds.
func snapshot(ctx context.Context, file, to string) (err error) {
	if file, err = filepath.Abs(file); err != nil {
		return err
	}
	if info, err := os.Stat(file); err != nil {
		return err
	} else if info.IsDir() {
		return fmt.Errorf("it is a directory; name the store's file, %s", fileName)
	}
	if filepath.Base(file) == fileName { // what a runtime adds to it from now on would be left behind
		lock := flock.New(filepath.Join(filepath.Dir(file), "lock"), flock.SetFlag(os.O_RDONLY))
		if locked, err := lock.TryRLock(); err == nil && !locked {
			return ErrLocked
		}
		defer lock.Close()
	}
	mode := "ro"
	if _, err := os.Stat(file + "-wal"); errors.Is(err, fs.ErrNotExist) {
		mode = "ro&immutable=1" // or reading would leave a log beside it
	}
	db, err := sqldb.File(file, mode)
	if err != nil {
		return err
	}
	var c sqldb.Conn
	defer func() { err = errors.Join(err, c.Close()) }()
	if c.Fail(c.Connect(db)); checkFormat(&c) == 0 {
		c.Fail(formatError("it is not a Ganglion store"))
	}
	c.ScriptContext(ctx, `VACUUM INTO ?`, to)
	return c.Err()
}

// export writes one moment of an engine's store into an empty SQLite file, which the caller syncs.
func (r *Reader) export(ctx context.Context, file string) (err error) {
	db, err := sqldb.File(file, "rw")
	if err != nil {
		return err
	}
	to := new(sqldb.Conn)
	defer func() { err = errors.Join(err, to.Close()) }()
	to.Fail(to.Connect(db))
	to.Script(`PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; BEGIN`)
	for _, m := range migrations {
		to.Script(m.schema)
	}
	err = r.read(ctx, func(from *sqldb.Conn) {
		from.FirstPage = 2 // each row of files may be large
		for _, s := range shapes(to) {
			if s.copyRows(ctx, from, to); s.neverReused {
				to.Exec(`DELETE FROM sqlite_sequence WHERE name = ?`, s.name)
				to.Exec(`INSERT INTO sqlite_sequence VALUES (?, ?)`, s.name, from.Number(`SELECT last_id(?, ?)`, s.name, s.id))
			}
		}
	})
	to.Fail(err)
	to.Script(markFormat() + "; COMMIT")
	return to.Err()
}
