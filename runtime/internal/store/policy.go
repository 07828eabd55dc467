package store

import (
	"context"

	"github.com/ganglion-rt/ganglion/runtime/internal/cause"
	"github.com/ganglion-rt/ganglion/runtime/record"
)

// Adopt puts a policy in force, and returns it with its epoch. Unless it is the one that was in force and anew is
// false, the decisions of earlier epochs no longer commit, and parked events rejoin their queues. The conversations of
// agents that are gone are stopped, so that their channels can bind afresh.
func (s *Store) Adopt(ctx context.Context, p record.Policy, agents []string, anew bool) (adopted record.Policy, err error) {
	err = s.write(ctx, func(t *tx) {
		adopted = t.policy(t.number(`SELECT max(epoch) FROM policies`))
		if adopted.Hash == p.Hash && !anew {
			return
		}
		if adopted.Name != p.Name {
			t.exec(`UPDATE channels SET state = NULL WHERE state IS NOT NULL`)
			t.exec(`DELETE FROM timers`)
		}
		for _, id := range column[int64](&t.conn, `SELECT id FROM conversations
			WHERE live AND agent NOT IN (SELECT value FROM json_each(? /* texts */))`, t.texts(agents)) {
			t.dismiss(id, cause.NoAgent.With(t.conversation(id).Agent))
		}
		adopted = t.policy(t.insert(`INSERT INTO policies (name, version, file, hash, since_ms) VALUES (?, ?, ?, ?, ?)`,
			p.Name, p.Version, p.File, p.Hash, t.nowMS))
		t.retry(`kind = 'event'`)
	})
	return adopted, err
}

func (c *conn) policy(epoch int64) (p record.Policy) {
	var sinceMS int64
	c.row(`SELECT epoch, name, version, file, hash, since_ms FROM policies WHERE epoch = ?`, epoch)(
		&p.Epoch, &p.Name, &p.Version, &p.File, &p.Hash, &sinceMS)
	p.Since = timeOf(sinceMS)
	return p
}
