package store

import (
	"context"
	"slices"
	"strings"
)

const cursorsPrefix = "server/"

// CursorsOf returns the module whose state is a server's cursors. No real module can have that name.
func CursorsOf(server string) string { return cursorsPrefix + server }

// DropCursors deletes the cursors of some servers. It writes only if one of them has any.
func (m Modules) DropCursors(ctx context.Context, servers []string) error {
	var stale []string
	err := m.s.read(ctx, func(c *conn) {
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
			t.exec(`DELETE FROM module_state WHERE module = ?`, module)
		}
	})
}
