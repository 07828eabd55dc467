package store

import (
	"context"

	"github.com/ganglion-rt/ganglion/runtime/record"
	"github.com/ganglion-rt/ganglion/runtime/trace"
)

// Refuse hides entries of a turn, and parks the messages among them. With no entries, it takes all of the turn's. If no
// wake is left the turn ends. notice, if any, is posted when a wake is parked.
func (s *Store) Refuse(ctx context.Context, turn *Turn, entries []int64, cause string, notice *Reply) (ended bool, err error) {
	const ofTurn = `FROM history h LEFT JOIN deliveries d ON d.id = h.delivery WHERE h.conversation = ?1 AND h.turn = ?2
		AND h.id > (SELECT settled FROM conversations WHERE id = ?1) AND NOT h.hidden`
	err = s.writeTurn(ctx, turn, func(t *tx) {
		wakes := func() int64 { return t.number(`SELECT count(d.due_ms) `+ofTurn, turn.Conversation.ID, turn.ID) }
		before, step := wakes(), Step{Hide: entries}
		if len(entries) == 0 {
			step.Hide = column[int64](&t.conn, `SELECT h.id `+ofTurn+` AND h.kind <> 'summary'`, turn.Conversation.ID, turn.ID)
		}
		t.advance(turn, step)
		for _, id := range step.Hide {
			// Chatter is parked only when it is known to be the guilty one.
			if delivery := t.number(`SELECT d.id FROM history h JOIN deliveries d ON d.id = h.delivery
				WHERE h.id = ? AND (d.due_ms IS NOT NULL OR ?)`, id, len(entries) > 0); delivery != 0 {
				t.parkInput(turn.Conversation, delivery, cause)
			}
		}
		after := wakes()
		if after < before && notice != nil {
			t.postReply(turn.Conversation.ID, 0, *notice)
		}
		if ended = after == 0; ended {
			t.advance(turn, Step{Outcome: record.TurnParked, Detail: cause})
		}
	})
	return ended, err
}

// parkInput parks a message. The runtime's own notices and prompts are not worth an operator's time, and are left out.
func (t *tx) parkInput(c Conversation, delivery int64, cause string) {
	for _, a := range t.arrivals(`d.id = ? AND d.state IN ('unread', 'read')`, delivery) {
		if a.Kind != ArrivalMessage {
			t.exec(`UPDATE deliveries SET state = 'left_out' WHERE id = ?`, delivery)
			return
		}
		t.exec(`UPDATE deliveries SET state = 'parked' WHERE id = ?`, delivery)
		t.park(record.ParkedInput, delivery, a.channel, (&Turn{Conversation: c, Cause: a}).About(trace.Parked), cause)
	}
}

// ParkWakes parks wakes for which no turn can be had.
func (s *Store) ParkWakes(ctx context.Context, c Conversation, wakes []Arrival, cause string) error {
	return s.write(ctx, func(t *tx) {
		for _, a := range wakes {
			t.parkInput(c, a.ID, cause)
		}
		t.scheduleTurn(c.ID)
	})
}
