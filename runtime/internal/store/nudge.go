package store

import (
	"context"
	"fmt"

	"github.com/ganglion-rt/ganglion/runtime/internal/sqldb"
	"github.com/ganglion-rt/ganglion/runtime/record"
)

// A Seat is a conversation, and the place in it from which someone gives a command.
type Seat struct {
	Conversation int64
	Channel      string
	channel      int64
	thread       string
}

// FindSeat returns the live conversation in which an author last wrote on a server. With a channel, which may be named
// by the platform's own id, it looks only there, and for want of that author takes the conversation of its last message.
func (ms Moves) FindSeat(ctx context.Context, server, channel, author string) (seat Seat, err error) {
	err = ms.s.read(ctx, func(c *sqldb.Conn) {
		var live bool
		last := func(author string) bool {
			return c.Row(`SELECT d.conversation, v.live, c.name, c.id, d.thread FROM journal j CROSS JOIN channels c ON c.id = j.channel
				CROSS JOIN deliveries d ON d.event = j.id CROSS JOIN conversations v ON v.id = d.conversation
				WHERE c.server = ?1 AND c.name <> '' AND ?2 IN ('', c.name, c.raw_id) AND ?3 IN ('', j.author_id) AND `+isVersion+`
				ORDER BY j.id DESC, v.live DESC, d.asked DESC LIMIT 1`, server, channel, author)(
				&seat.Conversation, &live, &seat.Channel, &seat.channel, &seat.thread)
		}
		switch found := author != "" && last(author) || channel != "" && last(""); {
		case !found && channel != "":
			c.Fail(fmt.Errorf("a conversation on channel %q: %w", channel, record.ErrNotFound))
		case !found:
			c.Fail(fmt.Errorf("a conversation in which %q has written: %w", author, record.ErrNotFound))
		case !live && !c.Row(`SELECT now.conversation FROM bindings was JOIN bindings now ON now.channel = was.channel AND now.key = was.key AND now.live
			WHERE was.conversation = ? AND was.channel = ?`, seat.Conversation, seat.channel)(&seat.Conversation):
			c.Fail(fmt.Errorf("conversation %d has stopped", seat.Conversation))
		}
	})
	return seat, err
}

// LastSaid returns a conversation's last message or answer, or nil if it has none that a server may see.
func (ms Moves) LastSaid(ctx context.Context, of int64, server string) (last *record.Entry, err error) {
	err = ms.s.read(ctx, func(c *sqldb.Conn) {
		if n := lastSaid(c, of, c.Number(`SELECT head FROM conversations WHERE id = ?`, of)); n.id != 0 && channelByID(c, n.channel).Server == server {
			last = new(readEntry(c, n.id))
		}
	})
	return last, err
}

// Nudge wakes a conversation with a notice, unless that very one waits already. It reports whether a turn is running.
func (ms Moves) Nudge(ctx context.Context, seat Seat, notice string) (busy bool, err error) {
	err = ms.s.write(ctx, func(t *tx) {
		if t.Number(`SELECT live FROM conversations WHERE id = ?`, seat.Conversation) == 0 {
			t.Fail(fmt.Errorf("conversation %d has stopped", seat.Conversation))
		}
		busy = checkIdle(t.Conn, seat.Conversation) != nil
		wakeWith(t, seat, notice)
	})
	return busy, err
}

func wakeWith(t *tx, seat Seat, notice string) (delivery int64) {
	delivery = t.Number(`SELECT id FROM deliveries WHERE conversation = ? AND state = 'unread' AND due_ms IS NOT NULL
		AND channel = ? AND thread = ? AND kind = 'notice' AND text = ?`, seat.Conversation, seat.channel, seat.thread, notice)
	if delivery == 0 {
		delivery = t.Insert(`INSERT INTO deliveries (conversation, kind, event, channel, thread, text, state, asked, due_ms, told)
			VALUES (?, 'notice', 0, ?, ?, ?, 'unread', true, ?, true)`, seat.Conversation, seat.channel, seat.thread, notice, t.nowMS)
		t.scheduleTurn(seat.Conversation)
	}
	return delivery
}
