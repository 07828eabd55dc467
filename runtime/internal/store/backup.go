package store

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/ganglion-rt/ganglion/runtime/internal/sqldb"
)

// Backup writes a consistent copy of the store to a new SQLite file. The file has its name only once it is whole.
func (r *Reader) Backup(ctx context.Context, file string) (err error) {
	if file, err = filepath.Abs(file); err == nil {
		err = r.backup(ctx, file)
	}
	if err != nil {
		return fmt.Errorf("backup to %s: %w", file, err)
	}
	return nil
}

func (r *Reader) backup(ctx context.Context, file string) error {
	if err := checkAbsent(file); err != nil {
		return err
	}
	out, err := os.CreateTemp(filepath.Dir(file), ".ganglion-backup-*.partial")
	if err != nil {
		return err
	}
	if r.engine != nil {
		err = r.export(ctx, out.Name())
	} else {
		err = r.describe(r.copyInto(ctx, out.Name()))
	}
	if err == nil {
		err = out.Sync()
	}
	if err = errors.Join(err, out.Close(), checkAbsent(file)); err == nil {
		err = os.Rename(out.Name(), file)
	}
	if err != nil {
		return errors.Join(err, os.Remove(out.Name()))
	}
	if dir, err := os.Open(filepath.Dir(file)); err == nil {
		_ = dir.Sync() // not every system can sync a folder
		return dir.Close()
	}
	return nil
}

func checkAbsent(file string) error {
	_, err := os.Lstat(file)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err == nil {
		return fs.ErrExist
	}
	return err
}

// copyInto copies the store into an empty file, on a connection of its own, since that may take long.
func (r *Reader) copyInto(ctx context.Context, file string) error {
	var c sqldb.Conn
	c.Fail(c.Connect(r.db))
	c.ScriptContext(ctx, `VACUUM INTO ?`, file)
	return errors.Join(c.Err(), c.Close())
}
