package fleet

import (
	"context"
	"errors"
	"fmt"

	"github.com/ganglion-rt/ganglion/mcpl"
	"github.com/ganglion-rt/ganglion/modules"
	"github.com/ganglion-rt/ganglion/runtime/internal/store"
)

const cursorQuota = 64 << 20

// cursors keeps a server's cursors as the state of a module whose name no module can have.
type cursors struct{ state store.Modules }

func (c cursors) SetCursors(ctx context.Context, server string, values map[string]string) error {
	change := modules.Change{Quota: cursorQuota}
	for key, value := range values {
		change.Writes = append(change.Writes, modules.Write{Scope: modules.Channel{Server: server}, Key: key, Value: []byte(value), Delete: value == ""})
	}
	return asBusy(c.state.Commit(ctx, store.CursorsOf(server), change))
}

func (c cursors) Cursors(ctx context.Context, server, after string, limit int) (map[string]string, error) {
	entries, err := c.state.Entries(ctx, store.CursorsOf(server), modules.Channel{Server: server}, "", after, limit)
	values := map[string]string{}
	for _, e := range entries {
		values[e.Key] = string(e.Value)
	}
	return values, asBusy(err)
}

// dropStaleCursors removes the cursors of servers that now keep their own, as after a move back to SQLite. Otherwise a
// later move to a cluster would take those servers back to where they were.
func (f *Fleet) dropStaleCursors(ctx context.Context, servers []mcpl.Server) error {
	var ids []string
	for _, s := range servers {
		if !s.KeepCursors {
			ids = append(ids, s.ID)
		}
	}
	return f.opts.Store.Modules.DropCursors(ctx, ids)
}

// asBusy has the server try again after any failure of the store.
func asBusy(err error) error {
	if err == nil || errors.Is(err, modules.ErrQuota) {
		return err
	}
	return fmt.Errorf("%w: %w", mcpl.ErrBusy, err)
}
