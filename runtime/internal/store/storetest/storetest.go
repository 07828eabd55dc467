// Package storetest gives tests an empty SQLite store. Copying one is much faster than running the migrations.
package storetest

import (
	"context"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/ganglion-rt/ganglion/runtime/internal/store"
)

const file = "ganglion.db"

var empty = sync.OnceValues(func() ([]byte, error) {
	dir, err := os.MkdirTemp("", "ganglion-empty")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	s, err := store.Open(context.Background(), dir, nil)
	if err != nil {
		return nil, err
	}
	if err := s.Close(); err != nil {
		return nil, err
	}
	return os.ReadFile(filepath.Join(dir, file))
})

// CopyEmpty puts an empty store in dir. All copies have the same secret.
func CopyEmpty(t testing.TB, dir string) {
	t.Helper()
	data, err := empty()
	if err == nil {
		err = os.WriteFile(filepath.Join(dir, file), data, 0o600)
	}
	if err != nil {
		t.Fatal(err)
	}
}
