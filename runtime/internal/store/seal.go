package store

import (
	"cmp"
	"context"
	"slices"

	"github.com/ganglion-rt/ganglion/runtime/internal/text"
	"github.com/ganglion-rt/ganglion/runtime/model"
	"github.com/ganglion-rt/ganglion/runtime/record"
	"github.com/ganglion-rt/ganglion/runtime/trace"
)

// Sealed is what a turn is to begin with: an entry, and the arrival that it shows, if it shows one.
type Sealed struct {
	Arrival *Arrival
	Message model.Message
}

// BeginTurn seals arrivals into a conversation's history, and leaves out the chatter up to and including leaveOut. It
// passes over those that have been superseded since they were read. It returns no turn if that leaves no wake, or if the
// gate's limits refuse one.
func (s *Store) BeginTurn(ctx context.Context, c Conversation, sealed []Sealed, leaveOut int64) (turn *Turn, err error) {
	err = s.write(ctx, func(t *tx) {
		defer t.scheduleTurn(c.ID)
		turn = nil
		var wakes []*Arrival
		current := slices.DeleteFunc(slices.Clone(sealed), func(s Sealed) bool {
			if s.Arrival == nil {
				return false
			}
			unread := t.number(`SELECT state = 'unread' FROM deliveries WHERE id = ? AND conversation = ?`, s.Arrival.ID, c.ID) == 1
			if unread && s.Arrival.Waking {
				wakes = append(wakes, s.Arrival)
			}
			return !unread
		})
		if len(wakes) == 0 || t.refuseWakes(c, wakes) {
			return
		}

		turn = &Turn{Conversation: c, Cause: *wakes[len(wakes)-1]}
		turn.ID = t.insert(`INSERT INTO turns (conversation, cause, channel, started_ms) VALUES (?, ?, ?, ?)`,
			c.ID, turn.Cause.ID, turn.Cause.channel, t.nowMS)
		turn.Conversation.Turns = int(t.number(`UPDATE conversations SET turns = turns + 1, bot_turns = bot_turns + ?
			WHERE id = ? RETURNING turns`, onlyBots(wakes), c.ID))
		for _, s := range current {
			t.seal(turn, s)
		}
		if leaveOut != 0 {
			t.exec(`UPDATE deliveries SET state = 'left_out', turn = ?
				WHERE conversation = ? AND state = 'unread' AND due_ms IS NULL AND kind <> 'notice' AND id <= ?`,
				turn.ID, c.ID, leaveOut)
		}
		t.emit(turn.About(trace.TurnStarted))
	})
	return turn, err
}

func (t *tx) seal(turn *Turn, s Sealed) {
	kind, from := record.EntryNotice, cmp.Or(s.Arrival, &Arrival{channel: turn.Cause.channel})
	if from.Kind == ArrivalMessage {
		kind = record.EntryMessage
		t.consume(from.Event)
	}
	t.exec(`UPDATE deliveries SET state = 'read', turn = ? WHERE id = ?`, turn.ID, from.ID)
	t.exec(`INSERT INTO history (conversation, turn, kind, delivery, channel, author, at_ms, message)
		VALUES (?, ?, ?, ?, ?, ?, ?, ?)`, turn.Conversation.ID, turn.ID, string(kind), from.ID, from.channel,
		text.Clip(cmp.Or(from.AuthorName, from.AuthorID, from.Module), maxField), t.nowMS, encode(&t.conn, s.Message))
}
