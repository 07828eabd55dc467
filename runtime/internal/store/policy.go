package store

import (
	"context"

	"github.com/ganglion-rt/ganglion/runtime/internal/cause"
	"github.com/ganglion-rt/ganglion/runtime/internal/sqldb"
	"github.com/ganglion-rt/ganglion/runtime/record"
)

// Adopt puts a policy in force, and returns it with its epoch. Unless it is the one that was in force and anew is
// false, the decisions of earlier epochs no longer commit, and parked events rejoin their queues. The conversations of
// agents that are gone are stopped, so that their channels can bind afresh.
func (r Routing) Adopt(ctx context.Context, p record.Policy, agents []string, anew bool) (adopted record.Policy, err error) {
	err = r.s.write(ctx, func(t *tx) {
		adopted = readPolicy(t.Conn, t.Number(`SELECT max(epoch) FROM policies`))
		if adopted.Hash == p.Hash && !anew {
			return
		}
		if adopted.Name != p.Name {
			t.Exec(`UPDATE channels SET state = NULL WHERE state IS NOT NULL`)
			t.Exec(`DELETE FROM timers`)
		}
		for _, id := range column[int64](t.Conn, `SELECT id FROM conversations
			WHERE live AND agent NOT IN (SELECT value FROM json_each(? /* texts */))`, t.Texts(agents)) {
			dismiss(t, id, cause.NoAgent.With(readConversation(t.Conn, id).Agent))
		}
		adopted = readPolicy(t.Conn, t.Insert(`INSERT INTO policies (name, version, file, hash, since_ms) VALUES (?, ?, ?, ?, ?)`,
			p.Name, p.Version, p.File, p.Hash, t.nowMS))
		retryParked(t, `kind = 'event'`)
	})
	return adopted, err
}

func readPolicy(c *sqldb.Conn, epoch int64) (p record.Policy) {
	var sinceMS int64
	c.Row(`SELECT epoch, name, version, file, hash, since_ms FROM policies WHERE epoch = ?`, epoch)(
		&p.Epoch, &p.Name, &p.Version, &p.File, &p.Hash, &sinceMS)
	p.Since = timeOf(sinceMS)
	return p
}
