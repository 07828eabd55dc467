package store

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
)

// Backup writes a consistent copy of the store to a new file.
func (r *Reader) Backup(ctx context.Context, file string) (err error) {
	if file, err = filepath.Abs(file); err != nil {
		return err
	}
	out, err := os.OpenFile(file, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return fmt.Errorf("backup: %w", err)
	}
	if _, err = r.db.ExecContext(ctx, `VACUUM INTO ?`, file); err == nil {
		err = out.Sync()
	}
	if err = errors.Join(r.describe(err), out.Close()); err != nil {
		return fmt.Errorf("backup to %s: %w", file, errors.Join(err, os.Remove(file)))
	}
	return nil
}
