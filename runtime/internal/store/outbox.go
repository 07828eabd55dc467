package store

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"time"

	"github.com/ganglion-rt/ganglion/mcpl"
	"github.com/ganglion-rt/ganglion/modules"
	"github.com/ganglion-rt/ganglion/runtime/internal/cause"
	"github.com/ganglion-rt/ganglion/runtime/internal/conversation"
	"github.com/ganglion-rt/ganglion/runtime/internal/pump"
	"github.com/ganglion-rt/ganglion/runtime/internal/sqldb"
	"github.com/ganglion-rt/ganglion/runtime/internal/text"
	"github.com/ganglion-rt/ganglion/runtime/record"
	"github.com/ganglion-rt/ganglion/runtime/trace"
)

// Outbox is the part of a store that holds replies until their servers have confirmed them.
type Outbox struct{ s *Store }

// An Unsent reply is the first that waits on its channel.
type Unsent struct {
	Place        modules.Place
	Text         string
	ID           int64
	Conversation int64
	Failures     int
	Trace        string // of the event that it answers
	// A long reply goes in parts. Posted counts the bytes of Text that the server has confirmed. PartEnd, unless it is
	// 0, is where the part ends that was sent after those, which must be the same if it is sent again.
	Posted, PartEnd int
	createdMS       int64
	unconfirmed     bool // it has been sent before
	resent          bool
	channel         int64
	turn            int64
}

// ChannelWork is what the outbox has to do now on a channel.
type ChannelWork struct {
	Channel modules.Channel
	Open    bool // a conversation has bound to it
	Reply   *Unsent
}

type outgoing struct {
	channel, conversation, turn, event int64
	thread, text                       string
	agent                              string // set if its conversations on the channel are to be told
}

func (t *tx) post(o outgoing) {
	o.text = t.store.Secrets.Filter().Text(o.text)
	t.Exec(`INSERT INTO outbox (channel, thread, conversation, turn, event, text, created_ms, due_ms, agent)
		VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?7, ?8)`, o.channel, o.thread, o.conversation, o.turn, o.event, o.text, t.nowMS, orNull(o.agent))
	t.scheduleSend(o.channel)
}

// postFor stores a post of a turn, whose ids are 0 in a one-shot run.
func (t turnTx) postFor(turn *conversation.Turn, post conversation.Post) {
	o := outgoing{thread: post.Place.Thread, conversation: turn.Conversation.ID, text: post.Text}
	o.channel = t.channel(post.Place.Channel.Server, mcpl.Channel{ID: post.Place.Channel.ID}).id
	if !post.Notice {
		o.turn = turn.ID
	}
	if turn.PostsElsewhere(post) {
		o.agent = turn.Conversation.Agent
	}
	t.post(o)
}

// scheduleSend works out when the outbox next has work on a channel. Only its first reply counts, which keeps the order.
func (t *tx) scheduleSend(channel int64) {
	var server string
	var due bool
	t.Exec(`UPDATE channels SET send_ms = iif(opening, ?2, (
			SELECT max(due_ms, ?2) FROM outbox WHERE channel = ?1 AND state IN ('pending', 'sent') ORDER BY id LIMIT 1))
		WHERE id = ?1`, channel, t.nowMS)
	row := t.Row(`SELECT server, send_ms IS NOT NULL FROM channels WHERE id = ?`, channel)
	t.signalIf(func() bool { return row(&server, &due) && due }, func(l Listener) { l.SendsDue(server) })
}

// Senders lists the servers for which the outbox has work.
func (o Outbox) Senders(ctx context.Context) (servers []string, err error) {
	err = o.s.read(ctx, func(c *sqldb.Conn) {
		servers = column[string](c, `SELECT DISTINCT server FROM channels INDEXED BY channels_due WHERE send_ms IS NOT NULL`)
	})
	return servers, err
}

// Due lists a server's channels on which the outbox has work.
func (o Outbox) Due(ctx context.Context, server string, limit int) ([]pump.Item, error) {
	return o.s.due(ctx, `SELECT id, send_ms FROM channels WHERE server = ? AND send_ms IS NOT NULL ORDER BY send_ms LIMIT ?`,
		server, limit)
}

// Work says what is due on a channel.
func (o Outbox) Work(ctx context.Context, channel int64) (e ChannelWork, err error) {
	err = o.s.read(ctx, func(c *sqldb.Conn) {
		place := c.Row(`SELECT server, name, opening FROM channels WHERE id = ?`, channel)
		first := c.Row(`SELECT id, conversation, turn, thread, text, failures, state = 'sent', resent, due_ms, created_ms, posted, part_end
			FROM outbox WHERE channel = ? AND state IN ('pending', 'sent') ORDER BY id LIMIT 1`, channel)
		place(&e.Channel.Server, &e.Channel.ID, &e.Open)
		u := Unsent{channel: channel, Place: modules.Place{Channel: e.Channel}}
		var dueMS int64
		if first(&u.ID, &u.Conversation, &u.turn, &u.Place.Thread, &u.Text, &u.Failures, &u.unconfirmed, &u.resent, &dueMS, &u.createdMS,
			&u.Posted, &u.PartEnd) &&
			dueMS <= time.Now().UnixMilli() {
			e.Reply = &u
		}
		if e.Reply != nil && o.s.Spans != nil {
			c.Row(`SELECT j.trace FROM outbox o LEFT JOIN turns t ON t.id = o.turn LEFT JOIN deliveries d ON d.id = t.cause
				JOIN journal j ON j.id = coalesce(d.event, o.event) WHERE o.id = ?`, u.ID)(orEmpty(&u.Trace))
		}
	})
	return e, err
}

// Reschedule works out afresh when a channel has work. opened says that its server has just been asked to open it.
func (o Outbox) Reschedule(ctx context.Context, channel int64, opened bool) error {
	return o.s.write(ctx, func(t *tx) {
		t.Exec(`UPDATE channels SET opening = 0 WHERE id = ? AND ?`, channel, opened)
		t.scheduleSend(channel)
	})
}

// stillUnsent finds a reply unless it has been discarded meanwhile, as one may be between its parts.
const stillUnsent = `id = ? AND state IN ('pending', 'sent')`

// PostID names the part of a reply that ends at end. It is the same in every run, and no other store has it.
func (o Outbox) PostID(u *Unsent, end int) string {
	mac := hmac.New(sha256.New, o.s.secret)
	fmt.Fprintln(mac, "post", u.ID, u.createdMS, u.Posted, end)
	return hex.EncodeToString(mac.Sum(nil)[:12])
}

// Sending records that the part of a reply up to end is about to be sent, so that a crash before its confirmation is
// known for what it is.
func (o Outbox) Sending(ctx context.Context, u *Unsent, end int) error {
	return o.s.write(ctx, func(t *tx) {
		if t.Changed(`UPDATE outbox SET resent = ?, state = 'sent', part_end = ? WHERE `+stillUnsent, u.resent || u.unconfirmed, end, u.ID) == 0 {
			t.Fail(ErrGone)
		}
	})
}

// NotSent undoes Sending, for a part that never left or that the server turned away.
func (o Outbox) NotSent(ctx context.Context, u *Unsent, failure error) error {
	return o.s.writeUntilStored(ctx, func(t *tx) {
		t.Exec(`UPDATE outbox SET state = iif(?, 'sent', 'pending'), resent = ?, part_end = ?, error = ? WHERE `+stillUnsent,
			u.unconfirmed, u.resent, u.PartEnd, text.Clip(failure.Error(), maxReason), u.ID)
	})
}

// PartDelivered records the confirmation of a part that is not the last, and moves u on to the next.
func (o Outbox) PartDelivered(ctx context.Context, u *Unsent, end int) error {
	u.Posted, u.PartEnd, u.Failures, u.resent, u.unconfirmed = end, 0, 0, u.resent || u.unconfirmed, false
	return o.s.writeUntilStored(ctx, func(t *tx) {
		t.Exec(`UPDATE outbox SET state = 'pending', posted = ?, part_end = 0, failures = 0, error = '' WHERE `+stillUnsent, end, u.ID)
	})
}

// Unconfirmed puts off a reply that may or may not have arrived, and those behind it.
func (o Outbox) Unconfirmed(ctx context.Context, u *Unsent, wait time.Duration, failure error) error {
	return o.s.writeUntilStored(ctx, func(t *tx) {
		t.Exec(`UPDATE outbox SET failures = failures + 1, due_ms = ?, error = ? WHERE id = ?`,
			t.nowMS+wait.Milliseconds(), text.Clip(failure.Error(), maxReason), u.ID)
		t.scheduleSend(u.channel)
	})
}

// Delivered records a server's confirmation.
func (o Outbox) Delivered(ctx context.Context, u *Unsent) error {
	return o.s.writeUntilStored(ctx, func(t *tx) {
		t.Exec(`UPDATE outbox SET state = 'delivered', delivered_ms = ?, error = '' WHERE id = ?`, t.nowMS, u.ID)
		t.scheduleSend(u.channel)
		e := u.about()
		if e.Kind = trace.ReplyDelivered; u.unconfirmed || u.resent {
			e.Outcome = "resent"
		}
		t.emit(e)
	})
}

// Park sets a reply aside, lets those behind it go on, and tells its conversation.
func (o Outbox) Park(ctx context.Context, u *Unsent, why cause.Cause) error {
	return o.s.writeUntilStored(ctx, func(t *tx) {
		if t.Changed(`UPDATE outbox SET state = 'parked', error = ? WHERE `+stillUnsent, why.String(), u.ID) > 0 {
			t.park(record.ParkedReply, u.ID, u.channel, u.about(), why)
			notify(t, conversation.ArrivalUndelivered, u.ID, why)
		}
		t.scheduleSend(u.channel)
	})
}

// RetryFor tries again the replies that were parked for want of a server that is now there.
func (o Outbox) RetryFor(ctx context.Context, server string) error {
	return o.s.write(ctx, func(t *tx) {
		retryParked(t, `kind = 'reply' AND code = ? AND (SELECT server FROM channels WHERE id = channel) = ?`, string(cause.NoServer), server)
	})
}

// retryReply has a parked reply sent again. The notice that it failed is taken back, or corrected if it has been read,
// so that its agent does not repeat it.
func retryReply(t *tx, p parkedRow) {
	t.Exec(`UPDATE outbox SET state = 'pending', failures = 0, due_ms = ? WHERE id = ?`, t.nowMS, p.item)
	if t.Changed(`DELETE FROM deliveries WHERE reply = ? AND reply <> 0 AND state = 'unread' AND kind <> ?`,
		p.item, string(conversation.ArrivalResent)) == 0 {
		notify(t, conversation.ArrivalResent, p.item, cause.Cause{})
	}
	t.scheduleSend(p.channel)
}

// Hurry makes a server's replies due now, as when it has just connected.
func (o Outbox) Hurry(ctx context.Context, server string) error {
	return o.s.write(ctx, func(t *tx) {
		for _, channel := range column[int64](t.Conn, `SELECT id FROM channels WHERE server = ? AND send_ms > ?`, server, t.nowMS) {
			t.Exec(`UPDATE outbox SET due_ms = ? WHERE channel = ? AND state IN ('pending', 'sent')`, t.nowMS, channel)
			t.scheduleSend(channel)
		}
	})
}

func (u *Unsent) about() trace.Event {
	return trace.Event{
		Server: u.Place.Channel.Server, Channel: u.Place.Channel.ID, Thread: u.Place.Thread,
		Conversation: u.Conversation, Turn: u.turn, Text: u.Text,
	}
}
