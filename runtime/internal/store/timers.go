package store

import (
	"context"

	"github.com/ganglion-rt/ganglion/runtime/internal/pump"
)

// NextTimer says when the policy's next timer is due, as the one item of a pump.
func (r Routing) NextTimer(ctx context.Context, _ int) ([]pump.Item, error) {
	return r.s.due(ctx, `SELECT 0, due_ms FROM timers WHERE fired = 0 ORDER BY due_ms LIMIT 1`)
}

// FireTimers has some of the timers that are due join the journal, behind what is there.
func (r Routing) FireTimers(ctx context.Context, _ int64) error {
	return r.s.write(ctx, func(t *tx) {
		type timer struct {
			channel int64
			name    string
		}
		var timers []timer
		for row := range t.Rows(`SELECT channel, name FROM timers WHERE fired = 0 AND due_ms <= ?
			ORDER BY due_ms LIMIT 128`, t.nowMS) {
			var due timer
			row(&due.channel, &due.name)
			timers = append(timers, due)
		}
		for _, due := range timers {
			channel, id := channelByID(t.Conn, due.channel), t.nextID()
			t.Exec(`INSERT INTO journal (id, channel, description, kind, accepted_ms, text) VALUES (?, ?, ?, 'timer', ?, ?)`,
				id, channel.id, channel.description, t.queueMS, due.name)
			t.Exec(`UPDATE timers SET fired = ? WHERE channel = ? AND name = ?`, id, channel.id, due.name)
			t.enqueue(channel, id, id)
		}
	})
}
