package store

import (
	"context"
	"fmt"

	"github.com/ganglion-rt/ganglion/runtime/internal/conversation"
	"github.com/ganglion-rt/ganglion/runtime/internal/sqldb"
	"github.com/ganglion-rt/ganglion/runtime/record"
)

// History reads a conversation's context, as it stood at its mark.
func (ts Turns) History(ctx context.Context, of conversation.Conversation) (h conversation.History, err error) {
	err = ts.s.read(ctx, func(c *sqldb.Conn) { h = readHistory(c, of.ID, of.Mark.Head) })
	return h, err
}

// withPath follows the path back from the entry ?1, above the entry ?2, as far as the latest summary on it leaves
// anything to read.
const withPath = `WITH RECURSIVE path (id, parent, since) AS (
	SELECT id, parent, since FROM history WHERE id = ?1 AND id > ?2
	UNION ALL
	SELECT h.id, h.parent, CASE WHEN p.since = 0 THEN h.since ELSE p.since END
	FROM path p JOIN history h ON h.id = p.parent WHERE p.parent >= p.since AND p.parent > ?2) `

// readHistory reads the path that ends with head. Of the part that is its trunk's, a fork has only what it inherits.
func readHistory(c *sqldb.Conn, of, head int64) (h conversation.History) {
	var trunkUpto int64
	inherits := "[]"
	c.Row(`SELECT parent_upto, inherits FROM conversations WHERE id = ? AND inherits IS NOT NULL`, of)(&trunkUpto, &inherits)
	for row := range c.Rows(withPath+`SELECT id, turn, kind, delivery, woke, withheld, upto, since, message FROM history
		WHERE id IN (SELECT id FROM path UNION ALL SELECT value FROM json_each(?3)) AND hidden = 0 ORDER BY id`, head, trunkUpto, inherits) {
		var e conversation.Entry
		var message []byte
		row(&e.ID, &e.Turn, &e.Kind, &e.Delivery, &e.Woke, &e.Withheld, &e.Upto, &e.Since, &message)
		decode(c, message, &e.Message)
		h = h.Add(e)
	}
	for _, e := range h {
		loadFiles(c, e.Message.Content)
		for _, result := range e.Message.Results {
			loadFiles(c, result.Content)
		}
	}
	return h
}

// A branch is where entries are being added.
type branch struct {
	conversation, turn int64
	head               int64
}

// grow adds an entry behind a branch's head, and gives it its id. The caller stores the new head.
func (t *tx) grow(b *branch, e *conversation.Entry, channel int64, author string) {
	var f files
	message := encode(t.Conn, f.takeFromMessage(e.Message))
	e.ID = t.Insert(`INSERT INTO history (conversation, parent, turn, kind, delivery, woke, channel, author, at_ms, upto, since, message)
		VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`,
		b.conversation, b.head, b.turn, string(e.Kind), e.Delivery, e.Woke, channel, author, t.nowMS, e.Upto, e.Since, message)
	e.Turn, b.head = b.turn, e.ID
	t.keepFiles(inHistory, e.ID, f)
}

// deleteEntries deletes the entries whose ids a query gives. No context may still lead through them.
func (t eraseTx) deleteEntries(ids string, args ...any) {
	t.releaseEntries(ids, args...)
	t.Exec(`DELETE FROM history WHERE id IN (`+ids+`)`, args...)
}

// eraseEntries empties the entries whose ids a query gives, and keeps their places in the tree.
func (t eraseTx) eraseEntries(ids string, args ...any) {
	t.releaseEntries(ids, args...)
	t.Exec(`UPDATE history SET kind = 'erased', hidden = 1, withheld = '', author = '', upto = 0, since = 0, message = ''
		WHERE id IN (`+ids+`)`, args...)
}

func (t eraseTx) releaseEntries(ids string, args ...any) {
	releaseFiles(t.Conn, inHistory, ids, args...)
	t.Exec(`DELETE FROM calls WHERE entry IN (`+ids+`)`, args...)
}

// revise says that histories have changed behind their turns' backs.
func (t *tx) revise() { t.Exec(`UPDATE meta SET revision = revision + 1`) }

// KeepText stores the whole of an arrival that is too long to show, for one conversation to read.
func (ts Turns) KeepText(ctx context.Context, of int64, from *conversation.Arrival, text string) (id int64, err error) {
	err = ts.s.writeUntilStored(ctx, func(t *tx) {
		id = t.Number(`INSERT INTO texts (conversation, channel, at_ms, text, event)
			SELECT id, ?, ?, ?, ? FROM conversations WHERE id = ? RETURNING id`, from.ChannelRow, t.nowMS, blob([]byte(text)), from.Event, of)
		if id == 0 || wasErased(t.Conn, from) {
			t.Fail(ErrGone)
		}
	})
	return id, err
}

// KeepResult is KeepText for a result of a running turn.
func (ts Turns) KeepResult(ctx context.Context, turn int64, text string) (id int64, err error) {
	err = ts.s.writeUntilStored(ctx, func(t *tx) {
		id = t.Number(`INSERT INTO texts (conversation, channel, at_ms, text, turn)
			SELECT conversation, channel, ?, ?, id FROM turns WHERE id = ? AND outcome = 'running' RETURNING id`, t.nowMS, blob([]byte(text)), turn)
		if id == 0 {
			t.Fail(ErrGone)
		}
	})
	return id, err
}

// ReadText returns up to limit bytes of a conversation's kept text, and the size of all of it.
func (ts Turns) ReadText(ctx context.Context, of, id int64, offset, limit int) (part string, size int, err error) {
	err = ts.s.read(ctx, func(c *sqldb.Conn) {
		if !c.Row(`SELECT substr(text, ?1, ?2), length(text) FROM texts x WHERE id = ?3 AND coalesce(conversation, 0) IN (`+contextSources+`)
			AND NOT EXISTS (SELECT 1 FROM moved WHERE event = x.event AND effect = 'hidden')
			AND NOT (event = 0 AND EXISTS (SELECT 1 FROM history WHERE turn = x.turn AND kind = 'result' AND hidden = 2))`,
			min(offset, 1<<30)+1, min(limit, 1<<30-1), id, of)(orEmpty(&part), &size) {
			c.Fail(fmt.Errorf("stored text %d of this conversation: %w", id, record.ErrNotFound))
		}
	})
	return part, size, err
}
