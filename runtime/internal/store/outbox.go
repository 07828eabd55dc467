package store

import (
	"context"
	"fmt"
	"time"

	"github.com/ganglion-rt/ganglion/mcpl"
	"github.com/ganglion-rt/ganglion/modules"
	"github.com/ganglion-rt/ganglion/runtime/internal/pump"
	"github.com/ganglion-rt/ganglion/runtime/internal/text"
	"github.com/ganglion-rt/ganglion/runtime/record"
	"github.com/ganglion-rt/ganglion/runtime/trace"
)

// A Reply is text for a place.
type Reply struct {
	Place modules.Place
	Text  string
}

// An Unsent reply is the first that waits on its channel.
type Unsent struct {
	Reply
	ID           int64
	Conversation int64
	Failures     int
	unconfirmed  bool // it has been sent before
	resent       bool
	channel      int64
	turn         int64
}

// Errands are what the outbox has to do now on a channel.
type Errands struct {
	Channel modules.Channel
	Open    bool // a conversation has bound to it
	Reply   *Unsent
}

type outgoing struct {
	channel, conversation, turn, event int64
	thread, text                       string
}

func (t *tx) post(o outgoing) {
	t.exec(`INSERT INTO outbox (channel, thread, conversation, turn, event, text, created_ms, due_ms)
		VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?7)`, o.channel, o.thread, o.conversation, o.turn, o.event, o.text, t.nowMS)
	t.scheduleSend(o.channel)
}

func (t *tx) postReply(conversation, turn int64, r Reply) {
	channel := t.channel(r.Place.Channel.Server, mcpl.Channel{ID: r.Place.Channel.ID})
	t.post(outgoing{channel: channel.id, thread: r.Place.Thread, conversation: conversation, turn: turn, text: r.Text})
}

// Post stores a reply that a tool call makes. conversation and turn are 0 in a one-shot run.
func (s *Store) Post(ctx context.Context, conversation, turn int64, r Reply) error {
	return s.write(ctx, func(t *tx) { t.postReply(conversation, turn, r) })
}

// scheduleSend works out when the outbox next has work on a channel. Only its first reply counts, which keeps the order.
func (t *tx) scheduleSend(channel int64) {
	var server string
	var due bool
	t.row(`UPDATE channels SET send_ms = iif(opening, ?2, (
			SELECT max(due_ms, ?2) FROM outbox WHERE channel = ?1 AND state IN ('pending', 'sent') ORDER BY id LIMIT 1))
		WHERE id = ?1 RETURNING server, send_ms IS NOT NULL`, channel, t.nowMS)(&server, &due)
	if due {
		t.signal(func(l Listener) { l.SendsDue(server) })
	}
}

// Senders lists the servers for which the outbox has work.
func (s *Store) Senders(ctx context.Context) (servers []string, err error) {
	err = s.read(ctx, func(c *conn) {
		servers = column[string](c, `SELECT DISTINCT server FROM channels INDEXED BY channels_due WHERE send_ms IS NOT NULL`)
	})
	return servers, err
}

// DueSends lists a server's channels on which the outbox has work.
func (s *Store) DueSends(ctx context.Context, server string, limit int) ([]pump.Item, error) {
	return s.due(ctx, `SELECT id, send_ms FROM channels WHERE server = ? AND send_ms IS NOT NULL ORDER BY send_ms LIMIT ?`,
		server, limit)
}

// Errands says what is due on a channel.
func (s *Store) Errands(ctx context.Context, channel int64) (e Errands, err error) {
	err = s.read(ctx, func(c *conn) {
		c.row(`SELECT server, name, opening FROM channels WHERE id = ?`, channel)(&e.Channel.Server, &e.Channel.ID, &e.Open)
		u := Unsent{channel: channel, Reply: Reply{Place: modules.Place{Channel: e.Channel}}}
		var dueMS int64
		if c.row(`SELECT id, conversation, turn, thread, text, failures, state = 'sent', resent, due_ms FROM outbox
			WHERE channel = ? AND state IN ('pending', 'sent') ORDER BY id LIMIT 1`, channel)(
			&u.ID, &u.Conversation, &u.turn, &u.Place.Thread, &u.Text, &u.Failures, &u.unconfirmed, &u.resent, &dueMS) &&
			dueMS <= time.Now().UnixMilli() {
			e.Reply = &u
		}
	})
	return e, err
}

// Tended records that a channel's errands, other than a reply, are done. opened says that opening it was one of them.
func (s *Store) Tended(ctx context.Context, channel int64, opened bool) error {
	return s.write(ctx, func(t *tx) {
		t.exec(`UPDATE channels SET opening = 0 WHERE id = ? AND ?`, channel, opened)
		t.scheduleSend(channel)
	})
}

// Sending records that a reply is about to be sent, so that a crash before its confirmation is known for what it is.
func (s *Store) Sending(ctx context.Context, u *Unsent) error {
	return s.write(ctx, func(t *tx) {
		if t.exec(`UPDATE outbox SET resent = resent OR state = 'sent', state = 'sent' WHERE id = ?`, u.ID) == 0 {
			t.fail(ErrGone)
		}
	})
}

// NotSent undoes Sending, for a reply that never left.
func (s *Store) NotSent(ctx context.Context, u *Unsent, cause error) error {
	return s.insist(ctx, func(t *tx) {
		t.exec(`UPDATE outbox SET state = iif(?, 'sent', 'pending'), resent = ?, error = ? WHERE id = ?`,
			u.unconfirmed, u.resent, cause.Error(), u.ID)
	})
}

// Unconfirmed puts off a reply that may or may not have arrived, and those behind it.
func (s *Store) Unconfirmed(ctx context.Context, u *Unsent, wait time.Duration, cause error) error {
	return s.insist(ctx, func(t *tx) {
		t.exec(`UPDATE outbox SET failures = failures + 1, due_ms = ?, error = ? WHERE id = ?`,
			t.nowMS+wait.Milliseconds(), text.Clip(cause.Error(), maxReason), u.ID)
		t.scheduleSend(u.channel)
	})
}

// Delivered records a server's confirmation.
func (s *Store) Delivered(ctx context.Context, u *Unsent) error {
	return s.insist(ctx, func(t *tx) {
		t.exec(`UPDATE outbox SET state = 'delivered', delivered_ms = ?, error = '' WHERE id = ?`, t.nowMS, u.ID)
		t.scheduleSend(u.channel)
		e := u.about()
		if e.Kind = trace.ReplyDelivered; u.unconfirmed || u.resent {
			e.Outcome = "resent"
		}
		t.emit(e)
	})
}

// ParkReply sets a reply aside, lets those behind it go on, and tells its conversation.
func (s *Store) ParkReply(ctx context.Context, u *Unsent, cause string) error {
	return s.insist(ctx, func(t *tx) {
		cause := text.Clip(cause, maxReason)
		if t.exec(`UPDATE outbox SET state = 'parked', error = ? WHERE id = ?`, cause, u.ID) > 0 {
			t.park(record.ParkedReply, u.ID, u.channel, u.about(), cause)
			t.notify(u.Conversation, u.channel, u.describe()+" could not be delivered: "+text.Clip(cause, 300))
		}
		t.scheduleSend(u.channel)
	})
}

// retryReply has a parked reply sent again. The note that it failed is taken back, or corrected if it has been read,
// so that its agent does not repeat it.
func (t *tx) retryReply(p parkedRow) {
	channel := t.channelByID(p.channel)
	r := Reply{Place: modules.Place{Channel: modules.Channel{Server: channel.Server, ID: channel.ID}}}
	t.row(`UPDATE outbox SET state = 'pending', failures = 0, due_ms = ? WHERE id = ? RETURNING text`, t.nowMS, p.item)(&r.Text)
	if t.exec(`DELETE FROM deliveries WHERE id = (SELECT max(id) FROM deliveries WHERE conversation = ? AND state = 'unread'
		AND due_ms IS NULL AND kind = 'notice' AND instr(text, ?) = 1)`, p.conversation, r.describe()+" could not") == 0 {
		t.notify(p.conversation, p.channel, r.describe()+" is being sent again.")
	}
	t.scheduleSend(p.channel)
}

// describe names a reply to the agent that wrote it.
func (r Reply) describe() string {
	return fmt.Sprintf("Your message to %s/%s that began %q", r.Place.Channel.Server, r.Place.Channel.ID, text.Clip(r.Text, 40))
}

// Hurry makes a server's replies due now, as when it has just connected.
func (s *Store) Hurry(ctx context.Context, server string) error {
	return s.write(ctx, func(t *tx) {
		for _, channel := range column[int64](&t.conn, `SELECT id FROM channels WHERE server = ? AND send_ms > ?`, server, t.nowMS) {
			t.exec(`UPDATE outbox SET due_ms = ? WHERE channel = ? AND state IN ('pending', 'sent')`, t.nowMS, channel)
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
