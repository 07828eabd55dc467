package store

import (
	"context"

	"github.com/ganglion-rt/ganglion/runtime/internal/sqldb"
)

// Quiesced returns what SetQuiesced last stored.
func (s *Store) Quiesced(ctx context.Context) (quiesced bool, err error) {
	err = s.read(ctx, func(c *sqldb.Conn) { c.Row(`SELECT quiesced FROM meta`)(&quiesced) })
	return quiesced, err
}

// SetQuiesced remembers a quiesce across a restart.
func (s *Store) SetQuiesced(ctx context.Context, quiesced bool) error {
	return s.write(ctx, func(t *tx) { t.Exec(`UPDATE meta SET quiesced = ?`, quiesced) })
}

// ServerState returns what SetServerState last stored for a feature set, or nil.
func (s *Store) ServerState(ctx context.Context, server, featureSet string) (state []byte, err error) {
	err = s.read(ctx, func(c *sqldb.Conn) {
		c.Row(`SELECT state FROM server_state WHERE server = ? AND feature_set = ?`, server, featureSet)(&state)
	})
	return state, err
}

// SetServerState stores a feature set's checkpoints.
func (s *Store) SetServerState(ctx context.Context, server, featureSet string, state []byte) error {
	return s.write(ctx, func(t *tx) {
		t.Exec(`INSERT INTO server_state VALUES (?, ?, ?) ON CONFLICT (server, feature_set) DO UPDATE SET state = excluded.state`,
			server, featureSet, blob(state))
	})
}
