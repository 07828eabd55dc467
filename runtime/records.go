package runtime

import (
	"github.com/ganglion-rt/ganglion/internal/bridge"
	"github.com/ganglion-rt/ganglion/runtime/internal/store"
	"github.com/ganglion-rt/ganglion/runtime/record"
)

// Records returns a reader of the runtime's store, which works until the runtime has stopped.
func (rt *Runtime) Records() (record.Reader, error) {
	now := rt.current()
	switch {
	case now.state == StateStopped:
		return nil, refused("Records", ErrStopped)
	case now.records == nil:
		return nil, refused("Records", ErrNotStarted)
	}
	return struct{ record.Reader }{now.records}, nil // the wrapper hides Close
}

func init() { bridge.OpenRecords = openRecords }

func openRecords(dir string) (r record.Reader, closeReader func() error, err error) {
	reader, err := store.OpenReader(dir)
	if err != nil {
		return nil, nil, err
	}
	return reader, reader.Close, nil
}
