package store

import (
	"bytes"

	"github.com/ganglion-rt/ganglion/runtime/internal/cause"
	"github.com/ganglion-rt/ganglion/runtime/internal/sqldb"
	"github.com/ganglion-rt/ganglion/runtime/record"
	"github.com/ganglion-rt/ganglion/runtime/trace"
)

// An eraseTx takes rows out of the store, with whatever was made from them.
type eraseTx struct{ *tx }

// Each function here erases one thing with all that was made from it, and reaches those rows by an index.

// eraseEvent takes the content out of an event and of the decisions about it. What is left recognises a retry, and lets
// a replay follow the bindings.
func (t eraseTx) eraseEvent(event int64) {
	t.eraseDecisions(event)
	t.Exec(`UPDATE journal SET erased = 1, held = 0, unroutable = NULL, thread = NULL, author_id = NULL, author_name = NULL,
		tags = iif(instr(tags, 'chat:reaction'), 'chat:reaction', NULL), -- or it would pass for its message's latest version
		metadata = NULL, trace = NULL, blocks = NULL, text = iif(kind = 'timer', text, NULL) WHERE id = ?`, event)
	releaseFiles(t.Conn, inJournal, `?`, event)
	if subject := t.Number(`SELECT subject FROM versions WHERE event = ?`, event); subject != 0 {
		t.Exec(`UPDATE versions SET subject = 0, state = 'closed', key = '', scope = '', data = NULL, rendered = NULL WHERE event = ?`, event)
		t.Exec(`DELETE FROM subjects WHERE id = ?1 AND NOT EXISTS (SELECT 1 FROM versions WHERE subject = ?1)`, subject)
		releaseFiles(t.Conn, inVersions, `?`, event)
	}
	t.Exec(`DELETE FROM deliveries WHERE event = ?`, event)
	t.Exec(`UPDATE outbox SET text = '' WHERE event = ? AND event <> 0 AND state IN ('delivered', 'discarded')`, event)
}

func (t eraseTx) eraseDecisions(event int64) {
	for _, seq := range column[int64](t.Conn, `SELECT seq FROM decisions WHERE event = ? AND decision IS NOT NULL`, event) {
		var encoded []byte
		t.Row(`SELECT decision FROM decisions WHERE seq = ?`, seq)(&encoded)
		d := decodeDecision(t.Conn, encoded)
		d.Reason = ""
		for i := range d.Actions {
			if a := &d.Actions[i]; a.Text != "" {
				a.Text = "(erased)"
			}
		}
		if len(d.State) > 0 && repeatsEvent(t.Conn, d.State, event) {
			d.State, d.SetState = nil, false
		}
		t.Exec(`UPDATE decisions SET decision = ? WHERE seq = ?`, blob(d.AppendTo(nil)), seq)
	}
	t.Exec(`UPDATE decisions SET fault = '(erased)' WHERE event = ? AND fault IS NOT NULL`, event)
}

// repeatsEvent reports whether a policy's state holds an event's text or author. Any other state stays, for a replay.
func repeatsEvent(c *sqldb.Conn, state []byte, event int64) bool {
	var parts [3][]byte
	c.Row(`SELECT iif(kind = 'timer', NULL, text), author_id, author_name FROM journal WHERE id = ?`, event)(&parts[0], &parts[1], &parts[2])
	for _, part := range parts {
		if len(part) > 0 && bytes.Contains(state, part) {
			return true
		}
	}
	return false
}

// forgetEvent erases an event wherever it has got to.
func (t eraseTx) forgetEvent(event int64) {
	for _, entry := range column[int64](t.Conn, `SELECT entry FROM origins WHERE event = ? AND event <> 0`, event) {
		t.forgetOrigin(entry)
	}
	for _, reply := range column[int64](t.Conn, `SELECT id FROM outbox WHERE event = ? AND event <> 0`, event) {
		t.forgetReply(reply)
	}
	t.Exec(`DELETE FROM texts WHERE event = ? AND event <> 0`, event)
	t.Exec(`DELETE FROM parked WHERE kind = 'event' AND item = ?`, event)
	t.Exec(`DELETE FROM parked WHERE kind = 'input' AND item IN (SELECT id FROM deliveries WHERE event = ?)`, event)
	t.Exec(`DELETE FROM marks WHERE event = ?`, event)
	t.Exec(`DELETE FROM moved WHERE event = ?`, event)
	unqueue(t.tx, event)
	t.eraseEvent(event)
}

// forgetOrigin erases an entry that shows someone's words. What the agent wrote in a turn that took a message in goes
// too, since an answer repeats its question.
func (t eraseTx) forgetOrigin(entry int64) {
	var of, turn, event, reply int64
	if !t.Row(`DELETE FROM origins WHERE entry = ? RETURNING conversation, turn, event, reply`, entry)(&of, &turn, &event, &reply) {
		return
	}
	t.forgetEntry(of, entry)
	t.Exec(`DELETE FROM texts INDEXED BY texts_event WHERE event = ? AND event <> 0 AND conversation = ?`, event, of)
	if reply != 0 {
		t.Exec(`DELETE FROM texts WHERE conversation = ? AND turn = ? AND event = 0`, of, turn)
		return
	}
	t.forgetAnswers(of, turn)
	for _, post := range column[int64](t.Conn, `SELECT id FROM outbox WHERE turn = ? AND turn <> 0`, turn) {
		t.forgetReply(post)
	}
}

func (t eraseTx) forgetEntry(of, entry int64) {
	t.eraseEntries(`?`, entry)
	t.taint(of, entry)
}

// forgetAnswers erases what the agent and its tools added to a history in a turn, and ends the turn if it is running.
func (t eraseTx) forgetAnswers(of, turn int64) {
	t.endTurn(turn)
	for _, id := range column[int64](t.Conn, `SELECT id FROM approvals WHERE turn = ?`, turn) {
		t.forgetApproval(id)
	}
	for _, entry := range column[int64](t.Conn, `SELECT id FROM history WHERE turn = ? AND kind IN ('assistant', 'result')`, turn) {
		t.forgetEntry(of, entry)
	}
	if note := t.Number(`SELECT h.event FROM handovers h JOIN journal j ON j.id = h.event WHERE h.turn = ? AND NOT j.erased`, turn); note != 0 {
		t.forgetEvent(note)
		t.scheduleTurn(of)
	}
	t.Exec(`DELETE FROM texts WHERE conversation = ? AND turn = ? AND event = 0`, of, turn)
	t.Exec(`UPDATE turns SET code = ?1, detail = '' WHERE id = ?2 AND (code <> ?1 OR detail <> '')`, string(cause.AnswerErased), turn)
}

// endTurn aborts a turn if it is running. The messages that it had taken in, and that remain, are left to the next.
func (t eraseTx) endTurn(turn int64) {
	var of int64
	if !t.Row(`UPDATE turns SET version = version + 1, outcome = ?, code = ?, detail = '', progress = NULL, retry_ms = 0, ended_ms = ?
		WHERE id = ? AND outcome = 'running' RETURNING conversation`, string(record.TurnAborted), string(cause.AnswerErased), t.nowMS, turn)(&of) {
		return
	}
	t.Exec(`UPDATE deliveries SET state = 'unread', turn = 0 WHERE state = 'read' AND turn = ?1
		AND id IN (SELECT delivery FROM history WHERE turn = ?1 AND hidden = 0)`, turn)
	t.Exec(`UPDATE history SET hidden = 1 WHERE turn = ? AND delivery <> 0`, turn)
	t.revise()
	t.scheduleTurn(of)
	t.interrupt(of)
	t.emit(trace.Event{Kind: trace.TurnEnded, Conversation: of, Turn: turn,
		Outcome: string(record.TurnAborted), Reason: cause.Cause{Code: cause.AnswerErased}.String()})
}

// forgetReply deletes a reply, sent or not, with the notices and entries that repeat it.
func (t eraseTx) forgetReply(reply int64) {
	var channel int64
	var unsent bool
	if !t.Row(`DELETE FROM outbox WHERE id = ? RETURNING channel, state IN ('pending', 'sent')`, reply)(&channel, &unsent) {
		return
	}
	t.Exec(`DELETE FROM parked WHERE kind = 'reply' AND item = ?`, reply)
	t.Exec(`DELETE FROM deliveries WHERE reply = ? AND reply <> 0`, reply)
	for _, entry := range column[int64](t.Conn, `SELECT entry FROM origins WHERE reply = ? AND reply <> 0`, reply) {
		t.forgetOrigin(entry)
	}
	if unsent {
		t.scheduleSend(channel)
	}
}

const keepFirstTaint = ` ON CONFLICT (conversation) DO UPDATE SET entry = excluded.entry WHERE excluded.entry < tainted.entry`

// untainted holds for a conversation that may have a worker.
const untainted = `NOT EXISTS (SELECT 1 FROM tainted WHERE tainted.conversation = conversations.id)`

// taint notes that an entry has been erased, for dropSummaries to follow up. Until then the conversation takes no step:
// its history is half erased, and a model would answer a message that has lost its answer but is still there.
func (t eraseTx) taint(conversation, entry int64) {
	t.Exec(`INSERT INTO tainted VALUES (?, ?)`+keepFirstTaint, conversation, entry)
}

// dropSummaries erases the summaries that may have absorbed a tainted conversation's entry, on every branch, and passes
// the taint on to the forks that inherit it. No step that was made from the old history commits afterwards, so no new
// summary can have absorbed it either. It returns the entry.
func (t eraseTx) dropSummaries(conversation int64) (entry int64) {
	if !t.Row(`DELETE FROM tainted WHERE conversation = ? RETURNING entry`, conversation)(&entry) {
		return 0
	}
	t.eraseEntries(`SELECT id FROM history WHERE conversation = ? AND kind = 'summary' AND upto >= ?`, conversation, entry)
	t.Exec(`INSERT INTO tainted SELECT id, ?2 FROM conversations WHERE parent = ?1 AND parent <> 0 AND parent_upto >= ?2`+keepFirstTaint,
		conversation, entry)
	t.taintHeirs(conversation, entry)
	t.revise()
	t.signal(Listener.TurnsDue)
	if t.Changed(`UPDATE turns SET version = version + 1 WHERE conversation = ? AND outcome = 'running'`, conversation) > 0 {
		t.interrupt(conversation)
	}
	return entry
}
