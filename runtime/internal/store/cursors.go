package store

import (
	"context"
	"slices"
	"strings"

	"github.com/ganglion-rt/ganglion/runtime/internal/sqldb"
)

const cursorsPrefix = "server/"

// CursorsOf returns the module whose state is a server's cursors. No real module can have that name.
func CursorsOf(server string) string { return cursorsPrefix + server }

// DropCursors deletes the cursors of some servers. It writes only if one of them has any.
func (m Modules) DropCursors(ctx context.Context, servers []string) error {
	var stale []string
	err := m.s.read(ctx, func(c *sqldb.Conn) {
		stale = slices.DeleteFunc(column[string](c, `SELECT module FROM module_sizes WHERE bytes > 0`), func(module string) bool {
			server, found := strings.CutPrefix(module, cursorsPrefix)
			return !found || !slices.Contains(servers, server)
		})
	})
	if err != nil || len(stale) == 0 {
		return err
	}
	return m.s.write(ctx, func(t *tx) {
		for _, module := range stale {
			t.Exec(`DELETE FROM module_state WHERE module = ?`, module)
		}
	})
}
