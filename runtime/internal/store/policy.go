package store

import (
	"context"
	"time"

	"github.com/ganglion-rt/ganglion/runtime/internal/pump"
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
			WHERE live AND agent NOT IN (SELECT value FROM json_each(?))`, encode(&t.conn, agents)) {
			t.dismiss(id, "its agent is no longer configured")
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

// timeOf returns the zero time for 0.
func timeOf(ms int64) time.Time {
	if ms == 0 {
		return time.Time{}
	}
	return time.UnixMilli(ms).UTC()
}

// due lists a pump's items, from a query for their ids and times.
func (s *Store) due(ctx context.Context, query string, args ...any) (items []pump.Item, err error) {
	err = s.read(ctx, func(c *conn) {
		for row := range c.rows(query, args...) {
			var item pump.Item
			row(&item.ID, &item.AtMS)
			items = append(items, item)
		}
	})
	return items, err
}

// NextTimer says when the policy's next timer is due, as the one item of a pump.
func (s *Store) NextTimer(ctx context.Context, _ int) ([]pump.Item, error) {
	return s.due(ctx, `SELECT 0, due_ms FROM timers WHERE fired = 0 ORDER BY due_ms LIMIT 1`)
}

// FireTimers has some of the timers that are due join the journal, behind what is there.
func (s *Store) FireTimers(ctx context.Context, _ int64) error {
	return s.write(ctx, func(t *tx) {
		type timer struct {
			channel int64
			name    string
		}
		var timers []timer
		for row := range t.rows(`SELECT channel, name FROM timers WHERE fired = 0 AND due_ms <= ?
			ORDER BY due_ms LIMIT 128`, t.nowMS) {
			var due timer
			row(&due.channel, &due.name)
			timers = append(timers, due)
		}
		for _, due := range timers {
			channel, id := t.channelByID(due.channel), t.nextID()
			t.exec(`INSERT INTO journal (id, channel, description, kind, accepted_ms, text) VALUES (?, ?, ?, 'timer', ?, ?)`,
				id, channel.id, channel.description, t.queueMS, due.name)
			t.exec(`UPDATE timers SET fired = ? WHERE channel = ? AND name = ?`, id, channel.id, due.name)
			t.enqueue(channel, id, id)
		}
	})
}
