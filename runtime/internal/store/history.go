package store

import (
	"context"
	"fmt"
	"math"

	"github.com/ganglion-rt/ganglion/runtime/model"
	"github.com/ganglion-rt/ganglion/runtime/record"
)

// An Entry is one item of a history.
type Entry struct {
	ID      int64
	Turn    int64
	Kind    record.EntryKind
	Message model.Message
	Upto    int64 // the last entry that a summary stands in for
}

// Context gives take a conversation's context, entry by entry, until it returns false: the latest summary, then what a
// fork has from its trunk, then its own. Entries have ids from one sequence, and a fork's follow those that it
// inherited, so one number says how far a summary reaches.
func (s *Store) Context(ctx context.Context, conversation int64, take func(Entry) bool) error {
	return s.read(ctx, func(c *conn) {
		var parent, parentUpto int64
		c.row(`SELECT parent, parent_upto FROM conversations WHERE id = ?`, conversation)(&parent, &parentUpto)
		summary, found := c.summary(conversation, math.MaxInt64)
		if !found && parent != 0 {
			summary, found = c.summary(parent, parentUpto)
		}
		if found && !take(summary) {
			return
		}
		if parent == 0 || c.entries(parent, summary.Upto, parentUpto, take) {
			c.entries(conversation, summary.Upto, math.MaxInt64, take)
		}
	})
}

// summary returns a conversation's latest summary that was made by the time of an entry.
func (c *conn) summary(conversation, by int64) (e Entry, found bool) {
	var message []byte
	found = c.row(`SELECT id, kind, upto, message FROM history INDEXED BY history_summaries
		WHERE conversation = ? AND kind = 'summary' AND id <= ? ORDER BY id DESC LIMIT 1`, conversation, by)(
		&e.ID, &e.Kind, &e.Upto, &message)
	decode(c, message, &e.Message)
	return e, found
}

func (c *conn) entries(conversation, after, upto int64, take func(Entry) bool) bool {
	for row := range c.rows(`SELECT id, turn, kind, message FROM history
		WHERE conversation = ? AND id > ? AND id <= ? AND kind <> 'summary' AND NOT hidden ORDER BY id`,
		conversation, after, upto) {
		var e Entry
		var message []byte
		row(&e.ID, &e.Turn, &e.Kind, &message)
		if decode(c, message, &e.Message); c.err != nil || !take(e) {
			return false
		}
	}
	return true
}

// KeepText stores a text that is too long to show whole, for one conversation to read. from is what brought it about.
func (s *Store) KeepText(ctx context.Context, conversation int64, from *Arrival, text string) (id int64, err error) {
	err = s.insist(ctx, func(t *tx) {
		id = t.number(`INSERT INTO texts (conversation, channel, at_ms, text)
			SELECT id, ?, ?, CAST(? AS BLOB) FROM conversations WHERE id = ? RETURNING id`, from.channel, t.nowMS, text, conversation)
		if id == 0 {
			t.fail(ErrGone)
		}
	})
	return id, err
}

// ReadText returns up to limit bytes of a conversation's kept text, and the size of all of it.
func (s *Store) ReadText(ctx context.Context, conversation, id int64, offset, limit int) (part string, size int, err error) {
	err = s.read(ctx, func(c *conn) {
		if !c.row(`SELECT substr(text, ? + 1, ?), length(text) FROM texts WHERE id = ? AND conversation = ?`,
			offset, limit, id, conversation)(orEmpty(&part), &size) {
			c.fail(fmt.Errorf("stored text %d of this conversation: %w", id, record.ErrNotFound))
		}
	})
	return part, size, err
}
