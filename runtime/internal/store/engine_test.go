// These tests are the suite that any engine must pass. They use only what the store exports, and get their store from
// engine, which is PostgreSQL under `make test-postgres`. Only the files named sqlite_* and postgres_* know of either.
package store_test

import (
	"os"
	"testing"

	"github.com/ganglion-rt/ganglion/internal/pgtest"
	"github.com/ganglion-rt/ganglion/runtime/internal/pgstore"
	"github.com/ganglion-rt/ganglion/runtime/internal/store"
	"github.com/ganglion-rt/ganglion/runtime/internal/store/storetest"
)

// An opener opens the same data each time, as a restart does.
type opener func() (*store.Store, error)

var onPostgres = os.Getenv(pgtest.Variable) != ""

// engine makes room for an empty store, which goes with the test.
func engine(t testing.TB) opener {
	if onPostgres {
		url := pgtest.URL(t)
		return inShard(shardAt(t, url, pgtest.Schema(t, url)))
	}
	return inDir(emptyStore(t))
}

// emptyStore returns a new directory that holds an empty store.
func emptyStore(t testing.TB) string {
	dir := t.TempDir()
	storetest.CopyEmpty(t, dir)
	return dir
}

func inDir(dir string) opener {
	return func() (*store.Store, error) { return store.Open(ctx, dir, nil) }
}

const noFence = `SELECT 1`

func shardAt(t testing.TB, url, schema string) *pgstore.Shard {
	return pgstore.New(pgstore.Options{Config: pgtest.Config(t, url), Schema: schema})
}

func inShard(shard *pgstore.Shard) opener {
	return func() (*store.Store, error) { return store.OpenOn(ctx, shard.Writer(noFence), nil) }
}
