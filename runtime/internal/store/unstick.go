package store

import (
	"cmp"
	"context"
	"fmt"

	"github.com/ganglion-rt/ganglion/runtime/internal/sqldb"
	"github.com/ganglion-rt/ganglion/runtime/record"
)

// An Unstick takes back exchanges until a turn is not refused. It is stored from its first rewind until its report.
type Unstick struct {
	Seat          Seat
	Order         Order
	ReportTo      string // the seat's channel, by either of its ids
	Rewinds, Most int
	Wake          int64 // that followed the last rewind
}

// Rewind takes back the newest exchange, wakes the conversation with a notice, and returns the unstick as it then is.
// After an earlier rewind it passes over the turns that have left nothing in the context, as that one's refused turn has.
func (ms Moves) Rewind(ctx context.Context, u Unstick, notice string) (Unstick, error) {
	var refusal error
	next, seat := u, u.Seat
	next.Rewinds++
	err := ms.s.write(ctx, func(t *tx) {
		counts := isSaid
		if u.Rewinds == 0 {
			counts = isExchange
			if t.Number(`SELECT 1 FROM unsticks WHERE conversation = ?`, seat.Conversation) == 1 {
				refusal = fmt.Errorf("an unstick of conversation %d has begun already: %w", seat.Conversation, record.ErrBusy)
				return
			}
		}
		if _, refusal = (moveTx{t}).tryMove(u.Order, func(c *sqldb.Conn) (headMove, error) { return planUndo(c, seat.Conversation, 1, counts) }); refusal == nil {
			next.Wake = wakeWith(t, seat, notice)
			t.Exec(`DELETE FROM unsticks WHERE conversation = ?`, seat.Conversation)
			t.Exec(`INSERT INTO unsticks VALUES (?, ?, ?, ?, (SELECT max(id) FROM moves), ?, ?, ?)`,
				seat.Conversation, seat.channel, seat.thread, u.ReportTo != seat.Channel, next.Rewinds, u.Most, next.Wake)
		}
	})
	if err = cmp.Or(err, refusal); err != nil {
		return u, err
	}
	return next, nil
}

// Unsticks returns those that have not ended.
func (ms Moves) Unsticks(ctx context.Context) (list []Unstick, err error) {
	err = ms.s.read(ctx, func(c *sqldb.Conn) {
		for row := range c.Rows(`SELECT u.conversation, c.name, c.id, u.thread, c.server, coalesce(m.asker, 'server ' || c.server), m.asker_name,
				iif(u.raw, c.raw_id, c.name), u.rewinds, u.most, u.wake
			FROM unsticks u JOIN channels c ON c.id = u.channel LEFT JOIN moves m ON m.id = u.move`) {
			u := Unstick{Order: Order{Marks: record.MarkNone}}
			row(&u.Seat.Conversation, &u.Seat.Channel, &u.Seat.channel, &u.Seat.thread, &u.Order.Server, &u.Order.By, orEmpty(&u.Order.ByName),
				orEmpty(&u.ReportTo), &u.Rewinds, &u.Most, &u.Wake)
			list = append(list, u)
		}
	})
	return list, err
}

// EndUnstick lets a conversation have another.
func (ms Moves) EndUnstick(ctx context.Context, of int64) error {
	return ms.s.writeUntilStored(ctx, func(t *tx) { t.Exec(`DELETE FROM unsticks WHERE conversation = ?`, of) })
}

// OutcomeOf says how the turn of a wake has ended. It is running until then, and aborted if the wake has gone.
func (ms Moves) OutcomeOf(ctx context.Context, wake int64) (outcome record.TurnOutcome, err error) {
	err = ms.s.read(ctx, func(c *sqldb.Conn) {
		outcome = record.TurnAborted
		c.Row(`SELECT CASE WHEN d.state = 'left_out' THEN 'parked' WHEN d.state = 'unread' AND d.due_ms IS NOT NULL THEN 'running'
			ELSE coalesce(t.outcome, 'aborted') END FROM deliveries d LEFT JOIN turns t ON t.id = d.turn WHERE d.id = ?`, wake)(&outcome)
	})
	return outcome, err
}
