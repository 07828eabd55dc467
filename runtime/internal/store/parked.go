package store

import (
	"context"
	"fmt"

	"github.com/ganglion-rt/ganglion/runtime/internal/cause"
	"github.com/ganglion-rt/ganglion/runtime/internal/sqldb"
	"github.com/ganglion-rt/ganglion/runtime/record"
	"github.com/ganglion-rt/ganglion/runtime/trace"
)

type parkedRow struct {
	id, item, channel, conversation int64
	kind                            record.ParkedKind
}

// park lists an item as parked. about says which it is, for the trace.
func (t *tx) park(kind record.ParkedKind, item, channel int64, about trace.Event, why cause.Cause) {
	t.Exec(`DELETE FROM parked WHERE kind = ? AND item = ?`, string(kind), item)
	t.Exec(`INSERT INTO parked (kind, item, channel, conversation, at_ms, code, detail) VALUES (?, ?, ?, ?, ?, ?, ?)`,
		string(kind), item, channel, about.Conversation, t.nowMS, string(why.Code), why.Detail)
	about.Kind, about.Outcome, about.Error = trace.Parked, string(kind), why.String()
	t.emit(about)
}

// unpark takes the items that meet a condition off the list, and returns them in their own order.
func unpark(t *tx, condition string, args ...any) (items []parkedRow) {
	for row := range t.Rows(`SELECT id, kind, item, channel, conversation FROM parked WHERE `+condition+` ORDER BY item`, args...) {
		var p parkedRow
		row(&p.id, &p.kind, &p.item, &p.channel, &p.conversation)
		items = append(items, p)
	}
	t.Exec(`DELETE FROM parked WHERE `+condition, args...)
	return items
}

func retryParked(t *tx, condition string, args ...any) int {
	items := unpark(t, condition, args...)
	for _, p := range items {
		switch p.kind {
		case record.ParkedEvent:
			t.enqueue(channelByID(t.Conn, p.channel), t.nextID(), p.item)
			holdIfStrangers(t, p.item)
		case record.ParkedInput:
			holdIfStrangers(t, t.Number(`UPDATE deliveries SET state = 'unread', turn = 0, due_ms = iif(due_ms IS NULL, due_ms, ?)
				WHERE id = ? RETURNING event`, t.nowMS, p.item))
			t.deliveredTo = append(t.deliveredTo, p.conversation)
			t.scheduleTurn(p.conversation)
		case record.ParkedReply:
			retryReply(t, p)
		}
	}
	return len(items)
}

// Retry gives everything that is parked another try, and returns how many items that is. What providers refused of
// histories is shown to them again.
func (s *Store) Retry(ctx context.Context) (n int, err error) {
	var ids []int64
	if err := s.read(ctx, func(c *sqldb.Conn) { ids = column[int64](c, `SELECT id FROM parked ORDER BY item`) }); err != nil {
		return 0, err
	}
	if err := s.inBatches(ctx, ids, func(t *tx, id int64) { retryParked(t, `id = ?`, id) }, nil); err != nil {
		return 0, err
	}
	err = s.write(ctx, func(t *tx) {
		if t.Changed(`UPDATE history SET withheld = '' WHERE withheld <> ''`) > 0 {
			t.revise()
		}
	})
	return len(ids), err
}

// Discard gives up on parked items, or on none if one of them is not there. What they hold stays stored.
func (s *Store) Discard(ctx context.Context, ids []int64) error {
	return s.write(ctx, func(t *tx) {
		for _, id := range ids {
			items := unpark(t, `id = ?`, id)
			if len(items) == 0 {
				t.Fail(fmt.Errorf("parked item %d: %w", id, record.ErrNotFound))
				return
			}
			switch p := items[0]; p.kind {
			case record.ParkedEvent:
				t.Exec(`DELETE FROM timers WHERE channel = ? AND fired = ?`, p.channel, p.item)
			case record.ParkedInput:
				t.Exec(`UPDATE deliveries SET state = 'left_out' WHERE id = ?`, p.item)
			case record.ParkedReply:
				t.Exec(`UPDATE outbox SET state = 'discarded' WHERE id = ?`, p.item)
			}
		}
	})
}
