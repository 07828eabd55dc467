// Package inspect reads a data directory, whether or not a runtime runs on it, and cannot change it. [Open] gives its
// records, and [Replay] tries a policy on the traffic that they hold.
package inspect

import (
	"context"

	"github.com/ganglion-rt/ganglion/internal/bridge"
	"github.com/ganglion-rt/ganglion/runtime" // also sets bridge.OpenRecords
	"github.com/ganglion-rt/ganglion/runtime/record"
)

// A Dir is an open data directory. It is safe for concurrent use.
type Dir struct {
	record.Reader
	close func() error
}

// Open opens the store in a data directory. The caller must close it.
func Open(dir string) (*Dir, error) {
	reader, closeReader, err := bridge.OpenRecords(dir)
	if err != nil {
		return nil, err
	}
	return &Dir{Reader: reader, close: closeReader}, nil
}

// OpenCluster is [Open] for a shard in a database. ctx bounds only the opening.
func OpenCluster(ctx context.Context, shard runtime.Cluster) (*Dir, error) {
	reader, err := shard.Records(ctx)
	if err != nil {
		return nil, err
	}
	return &Dir{Reader: reader, close: reader.Close}, nil
}

// Close waits for the reads in progress.
func (d *Dir) Close() error { return d.close() }
