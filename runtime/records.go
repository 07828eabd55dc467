package runtime

import (
	"slices"

	"github.com/ganglion-rt/ganglion/internal/bridge"
	"github.com/ganglion-rt/ganglion/runtime/internal/models"
	"github.com/ganglion-rt/ganglion/runtime/internal/store"
	"github.com/ganglion-rt/ganglion/runtime/model"
	"github.com/ganglion-rt/ganglion/runtime/record"
)

// Records returns a reader of the runtime's store, which works until the runtime has stopped.
func (rt *Runtime) Records() (record.Reader, error) {
	rt.mu.Lock()
	defer rt.mu.Unlock()
	switch {
	case rt.state == StateStopped:
		return nil, refused("Records", ErrStopped)
	case rt.records == nil:
		return nil, refused("Records", ErrNotStarted)
	}
	return struct{ record.Reader }{rt.records}, nil // the wrapper hides Close
}

// agentsOf names the agents that use a model.
func (s *settings) agentsOf(m model.Model) (names []string) {
	for _, a := range s.Agents {
		if models.Same(a.Model, m) || slices.ContainsFunc(a.Fallback, func(f model.Model) bool { return models.Same(f, m) }) {
			names = append(names, a.Name)
		}
	}
	return names
}

func init() { bridge.OpenRecords = openRecords }

func openRecords(dir string) (r record.Reader, closeReader func() error, err error) {
	reader, err := store.OpenReader(dir)
	if err != nil {
		return nil, nil, err
	}
	return reader, reader.Close, nil
}
