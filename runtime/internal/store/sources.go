package store

import (
	"iter"
	"strings"
	"time"

	"github.com/ganglion-rt/ganglion/runtime/internal/conversation"
	"github.com/ganglion-rt/ganglion/runtime/internal/prompt"
	"github.com/ganglion-rt/ganglion/runtime/internal/sqldb"
	"github.com/ganglion-rt/ganglion/runtime/internal/text"
	"github.com/ganglion-rt/ganglion/runtime/record"
)

// A conversation can start from another's whole context, or with its closing note. That other is its source.

const (
	// maxHoldMS bounds how long a wake waits for a closing note, or for a handover to be decided.
	maxHoldMS = int64(2 * time.Minute / time.Millisecond)
	// maxNote bounds a closing note.
	maxNote = 16 << 10
)

// fromSource returns the origin of a conversation that starts from what another has settled. It lists the entries, so
// it has no more of a trunk than its source has.
func fromSource(c *sqldb.Conn, source int64) (o origin) {
	c.Row(`SELECT parent, iif(EXISTS (SELECT 1 FROM turns WHERE conversation = c.id AND outcome = 'running'), max(settled, parent_upto), head)
		FROM conversations c WHERE id = ?`, source)(&o.trunk, &o.upto)
	o.inherits = contextOf(c, source, o.upto)
	return o
}

// contextOf lists, as JSON, the context of a conversation that ends with an entry.
func contextOf(c *sqldb.Conn, source, last int64) string {
	var floor int64
	var inherits string
	c.Row(`SELECT iif(inherits IS NULL, 0, parent_upto), coalesce(inherits, '[]') FROM conversations WHERE id = ?`, source)(&floor, &inherits)
	var context conversation.History
	for row := range c.Rows(withPath+`SELECT id, kind, woke, upto, since FROM history
		WHERE id IN (SELECT id FROM path UNION ALL SELECT value FROM json_each(?3)) AND hidden = 0 ORDER BY id`, last, floor, inherits) {
		var e conversation.Entry
		row(&e.ID, &e.Kind, &e.Woke, &e.Upto, &e.Since)
		context = context.Add(e)
	}
	ids := make([]int64, len(context))
	for i := range context {
		ids[i] = context[i].ID
	}
	return encode(c, ids)
}

// hasInherited reports whether a conversation started with a message of a channel in its context.
func hasInherited(c *sqldb.Conn, of, channel int64, messageID string) bool {
	return c.Number(`SELECT 1 FROM journal j CROSS JOIN origins o ON o.event = j.id AND o.event <> 0 WHERE j.message_id = ? AND j.channel = ?
		AND o.entry IN (SELECT value FROM conversations c, json_each(c.inherits) WHERE c.id = ?)`, messageID, channel, of) == 1
}

// keepNote stores the text of a closing turn that is ending.
func (t turnTx) keepNote(turn *conversation.Turn, note string) {
	if turn.Wake.Kind != conversation.ArrivalClosing || strings.TrimSpace(note) == "" {
		return
	}
	id := t.Insert(`INSERT INTO texts (conversation, channel, at_ms, text, turn) VALUES (?, ?, ?, ?, ?)`,
		turn.Conversation.ID, turn.Wake.ChannelRow, t.nowMS, blob([]byte(text.Clip(note, maxNote))), turn.ID)
	t.Exec(`UPDATE conversations SET note = ? WHERE id = ?`, id, turn.Conversation.ID)
}

// holdOf asks what isHeld needs to know.
func holdOf(c *sqldb.Conn, id int64) sqldb.Scan {
	return c.Row(`SELECT awaits_note, EXISTS (SELECT 1 FROM handovers h WHERE conversation = ?1 AND outcome = '' AND `+handoverQueued+`)
		FROM conversations WHERE id = ?1`, id)
}

// isHeld reports whether a conversation that has no running turn should put off its next. It does while its source is
// still to write a closing note, which it is given here once that is over, and while its own handover is undecided.
func isHeld(t *tx, id int64, hold sqldb.Scan) bool {
	var source int64
	var handingOver bool
	hold(&source, &handingOver)
	if source == 0 || handingOver {
		return handingOver
	}
	// Someone now waits for the closing turn, so it no longer gives way to people's turns.
	if t.Changed(`UPDATE conversations SET lane = iif(lane = ?2, ?3, lane) WHERE id = ?1 AND wake_ms IS NOT NULL`, source, closingLane, awaitedLane) > 0 {
		return true
	}
	takeNote(t, id, source)
	return false
}

func takeNote(t *tx, id, source int64) {
	b := branch{conversation: id}
	t.Row(`UPDATE conversations SET awaits_note = 0 WHERE id = ? RETURNING head`, id)(&b.head)
	var note string
	var channel, upto int64
	if !t.Row(`SELECT x.text, x.channel, c.head FROM conversations c JOIN texts x ON x.id = c.note WHERE c.id = ?`, source)(&note, &channel, &upto) {
		return
	}
	e := conversation.Entry{Kind: record.EntryNotice, Message: prompt.CarriedNote(note)}
	t.grow(&b, &e, channel, "")
	t.Exec(`UPDATE conversations SET head = ?1, settled = ?1 WHERE id = ?2`, e.ID, id)
	t.Exec(`INSERT INTO sources VALUES (?, ?, ?, ?)`, id, source, upto, e.ID)
}

func heirsWaiting(c *sqldb.Conn, source int64) iter.Seq[sqldb.Scan] {
	return c.Rows(`SELECT id FROM conversations WHERE awaits_note = ? AND awaits_note <> 0`, source)
}

// releaseHeirs schedules the conversations that wait for the closing note of one that has nothing left to do.
func releaseHeirs(t *tx, waiting iter.Seq[sqldb.Scan]) {
	for _, heir := range collect[int64](waiting) {
		t.scheduleTurn(heir)
	}
}

// taintHeirs passes a conversation's taint on to those that started from it. A closing note is a summary, so it goes.
func (t eraseTx) taintHeirs(source, entry int64) {
	t.Exec(`DELETE FROM texts WHERE id = (SELECT note FROM conversations WHERE id = ?)`, source)
	t.eraseEntries(`SELECT note FROM sources WHERE source = ? AND upto >= ? AND note <> 0`, source, entry)
	t.Exec(`INSERT INTO tainted SELECT conversation, ?2 FROM sources WHERE source = ?1 AND upto >= ?2`+keepFirstTaint, source, entry)
}

// sourcesInUse lists the conversations whose words another may still hold, however many lie between.
const sourcesInUse = `WITH RECURSIVE used (id) AS (
	SELECT source FROM sources s WHERE EXISTS (SELECT 1 FROM history WHERE conversation = s.conversation)
		OR EXISTS (SELECT 1 FROM conversations WHERE id = s.conversation AND live)
	UNION SELECT source FROM used JOIN sources s ON s.conversation = used.id) SELECT id FROM used`

// contextSources lists the conversation ?4, and those whose whole context it has. A trunk is never among the latter.
const contextSources = `WITH RECURSIVE own (id) AS (
	SELECT CAST(?4 AS INTEGER) UNION SELECT source FROM own JOIN sources s ON s.conversation = own.id AND s.note = 0) SELECT id FROM own`
