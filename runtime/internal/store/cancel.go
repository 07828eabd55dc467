package store

import (
	"maps"
	"slices"

	"github.com/ganglion-rt/ganglion/runtime/internal/approval"
	"github.com/ganglion-rt/ganglion/runtime/internal/cause"
	"github.com/ganglion-rt/ganglion/runtime/record"
)

// A model was told that it would hear what comes of a call that waits. So a conversation whose context still has a
// cancelled call gets a notice, which does not wake it.

// notLeft selects the approvals of the conversation ? whose calls can still be cancelled.
const notLeft = `SELECT id FROM approvals WHERE conversation = ? AND due_ms IS NOT NULL AND state <> 'running'`

// cancelAll cancels a conversation's calls on a channel, or with 0 on any. It returns the names of their tools.
func (t approvalTx) cancelAll(of, channel int64, why cause.Code) []string {
	ids := column[int64](t.Conn, notLeft+` AND ? IN (0, channel)`, of, channel)
	t.cancelEach(ids, why)
	return t.tellCancelled(of, ids)
}

// cancelOfTurns cancels the calls of turns that leave a conversation's context. It also takes back the unread
// report of one that was not run, which would repeat its arguments. The result of one that has run is still told.
func (t approvalTx) cancelOfTurns(of int64, turns []int64) {
	list := encode(t.Conn, turns)
	t.cancelEach(column[int64](t.Conn, notLeft+` AND turn IN (SELECT value FROM json_each(?))`, of, list), cause.Undone)
	if t.Changed(`UPDATE deliveries INDEXED BY deliveries_event SET state = 'hidden' WHERE conversation = ? AND state = 'unread' AND event IN (
		SELECT report FROM approvals WHERE turn IN (SELECT value FROM json_each(?)) AND state IN ('denied', 'expired'))`, of, list) > 0 {
		t.scheduleTurn(of)
	}
}

// recallCancelled tells a conversation of the cancelled calls of turns that return to its context.
func (t approvalTx) recallCancelled(of int64, turns []int64) {
	t.tellCancelled(of, column[int64](t.Conn, `SELECT id FROM approvals a WHERE turn IN (SELECT value FROM json_each(?)) AND (state = 'cancelled'
		OR state IN ('denied', 'expired') AND EXISTS (SELECT 1 FROM deliveries WHERE event = a.report AND state = 'hidden'))`, encode(t.Conn, turns)))
}

func (t approvalTx) cancelEach(approvals []int64, why cause.Code) {
	for _, id := range approvals {
		if a := readApproval(t.Conn, id); a != nil {
			t.cancel(a, cause.Cause{Code: why})
		}
	}
}

func (t approvalTx) cancel(a *approvalRow, why cause.Cause) {
	a.Why = why.String()
	t.close(a, record.ApprovalCancelled)
}

// tellCancelled leaves one notice for each channel. It holds no arguments, so there is nothing in it to forget.
func (t approvalTx) tellCancelled(of int64, approvals []int64) (tools []string) {
	if len(approvals) == 0 {
		return nil
	}
	byChannel := map[int64][]string{}
	for row := range t.Rows(`SELECT DISTINCT channel, tool FROM approvals WHERE id IN (SELECT value FROM json_each(?)) ORDER BY tool`, encode(t.Conn, approvals)) {
		var channel int64
		var tool string
		row(&channel, &tool)
		byChannel[channel], tools = append(byChannel[channel], tool), append(tools, tool)
	}
	for _, channel := range slices.Sorted(maps.Keys(byChannel)) {
		leaveNotice(t.tx, of, channel, approval.Cancelled(byChannel[channel]))
	}
	return slices.Compact(tools)
}

// leaveNotice gives a conversation's next turn a notice, unless that very one is unread.
func leaveNotice(t *tx, of, channel int64, notice string) {
	t.Exec(`INSERT INTO deliveries (conversation, kind, event, channel, thread, text, state, asked) SELECT ?1, 'notice', 0, ?2, '', ?3, 'unread', false
		WHERE NOT EXISTS (SELECT 1 FROM deliveries WHERE conversation = ?1 AND state = 'unread' AND due_ms IS NULL AND kind = 'notice' AND text = ?3)`,
		of, channel, notice)
}
