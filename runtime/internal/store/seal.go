package store

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/ganglion-rt/ganglion/runtime/internal/conversation"
	"github.com/ganglion-rt/ganglion/runtime/internal/sqldb"
	"github.com/ganglion-rt/ganglion/runtime/internal/text"
	"github.com/ganglion-rt/ganglion/runtime/record"
	"github.com/ganglion-rt/ganglion/runtime/trace"
)

// Begin seals an opening into a conversation's history, and returns the new turn and its entries. It passes over the
// arrivals that have been superseded since they were read. It returns no turn if that leaves no wake, or if the gate
// lets none begin.
func (ts Turns) Begin(ctx context.Context, of conversation.Conversation, opening conversation.Opening,
) (turn *conversation.Turn, entries []conversation.Entry, err error) {
	err = ts.s.write(ctx, func(t *tx) {
		if turn, entries = (turnTx{t}).start(of, opening); turn == nil {
			t.scheduleTurn(of.ID)
		}
	})
	return turn, entries, err
}

func (t turnTx) start(of conversation.Conversation, opening conversation.Opening) (turn *conversation.Turn, entries []conversation.Entry) {
	var wakes []*conversation.Arrival
	current := t.stillStanding(of.ID, opening.Sealed)
	for _, s := range current {
		if s.Entry.Delivery != 0 && s.Arrival.Waking {
			wakes = append(wakes, s.Arrival)
		}
	}
	if len(wakes) == 0 {
		return nil, nil
	}
	begins, forBots := t.passLimits(of, wakes, opening.TroubleNotice)
	if !begins {
		return nil, nil
	}

	turn = &conversation.Turn{
		Conversation: of, Wake: *wakes[len(wakes)-1], Started: time.UnixMilli(t.nowMS), Outcome: record.TurnRunning,
		Progress: conversation.Progress{
			SealedFor: opening.Room, LeftWakes: opening.LeftWakes,
			Told: slices.ContainsFunc(wakes, func(a *conversation.Arrival) bool { return a.Told }),
		},
	}
	turn.ID = t.Insert(`INSERT INTO turns (conversation, cause, channel, started_ms, progress) VALUES (?, ?, ?, ?, ?)`,
		of.ID, turn.Wake.ID, turn.Wake.ChannelRow, t.nowMS, encode(t.Conn, turn.Progress))
	b := branch{conversation: of.ID, turn: turn.ID, head: of.Mark.Head}
	for _, s := range current {
		entries = append(entries, t.seal(&b, s, turn.Wake.ChannelRow))
	}
	moved := t.Changing(`UPDATE conversations SET head = ?, turns = turns + 1, bot_turns = bot_turns + ? WHERE id = ? AND head = ?`,
		b.head, forBots, of.ID, of.Mark.Head)
	var isDue, hasTexts bool
	t.Row(`SELECT turns, head, (SELECT revision FROM meta), coalesce(wake_ms <= ?2, false),
		EXISTS (SELECT 1 FROM texts WHERE conversation = ?1 AND turn = 0) FROM conversations WHERE id = ?1`, of.ID, t.nowMS)(
		&turn.Conversation.Turns, &turn.Conversation.Mark.Head, &turn.Conversation.Mark.Revision, &isDue, &hasTexts)
	if moved() == 0 {
		t.Fail(ErrGone)
	}
	if hasTexts {
		t.Exec(`UPDATE texts SET turn = ? WHERE conversation = ? AND turn = 0`, turn.ID, of.ID)
	}
	if opening.LeaveOut != 0 {
		t.Exec(`UPDATE deliveries SET state = 'left_out', turn = ?
			WHERE conversation = ? AND state = 'unread' AND due_ms IS NULL AND `+isChatter+` AND id <= ?`,
			turn.ID, of.ID, opening.LeaveOut)
	}
	if !isDue { // a conversation stays due while its turn runs, so that a restart takes that up
		t.scheduleTurn(of.ID)
	}
	t.emit(turn.About(trace.TurnStarted))
	return turn, entries
}

// stillStanding returns the entries that show what has been neither read, replaced, hidden nor erased since it was framed.
func (t turnTx) stillStanding(of int64, sealed []conversation.Sealed) (standing []conversation.Sealed) {
	unread := make([]sqldb.Scan, len(sealed))
	for i, s := range sealed {
		if s.Entry.Delivery != 0 {
			unread[i] = t.Row(`SELECT 1 FROM deliveries WHERE id = ? AND conversation = ? AND state = 'unread'`, s.Entry.Delivery, of)
		}
	}
	for i, s := range sealed {
		if unread[i] != nil && unread[i].Number() == 1 ||
			unread[i] == nil && (s.Arrival == nil || !wasErased(t.Conn, s.Arrival) && !wasHidden(t.Conn, s.Arrival.Event)) {
			standing = append(standing, s)
		}
	}
	return standing
}

func (t turnTx) seal(b *branch, s conversation.Sealed, channel int64) conversation.Entry {
	from := cmp.Or(s.Arrival, &conversation.Arrival{ChannelRow: channel})
	switch from.Kind {
	case conversation.ArrivalMessage:
		versionTx(t).consume(from.Event)
		if head := from.ThreadHead; head != nil { // so that it is shown once
			t.Exec(`INSERT INTO deliveries (conversation, kind, event, channel, thread, state, asked, turn) VALUES (?, 'message', ?, ?, '', 'read', false, ?)`,
				b.conversation, head.Event, from.ChannelRow, b.turn)
		}
	case conversation.ArrivalPosted:
		t.Exec(`UPDATE bindings SET seen = ? WHERE conversation = ? AND channel = ?`, from.ID, b.conversation, channel)
	}
	t.Exec(`UPDATE deliveries SET state = 'read', turn = ? WHERE id = ?`, b.turn, s.Entry.Delivery)
	t.grow(b, &s.Entry, from.ChannelRow, text.Clip(cmp.Or(from.Module, from.AuthorName, from.AuthorID), maxField))
	t.noteOrigin(b, s.Entry.ID, from)
	return s.Entry
}
