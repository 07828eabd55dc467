package store

import (
	"github.com/ganglion-rt/ganglion/internal/routestore"
	"github.com/ganglion-rt/ganglion/runtime/internal/cause"
	"github.com/ganglion-rt/ganglion/runtime/internal/conversation"
	"github.com/ganglion-rt/ganglion/runtime/internal/prompt"
	"github.com/ganglion-rt/ganglion/wasmabi"
)

func (r *routingTx) Control(event *routestore.Event, c routestore.Conversation, a *wasmabi.Action) {
	var report string
	if a.Kind == wasmabi.ActionAbort {
		report = cause.AbortReport(c.ID != 0 && r.abortFor(r.at.id, c.ID, event.Message))
	} else {
		report = r.undoFor(r.at, c.ID, event.Message, int(max(a.Turns, 1)))
	}
	if a.Report {
		r.Reply(event, report)
	}
}

// abortFor ends what a conversation is doing for a channel, and reports whether that was anything. by may be nil.
func (t *tx) abortFor(channel, id int64, by *wasmabi.Message) bool {
	var asker, author string
	if by != nil {
		asker = by.AuthorID
	}
	author = asker
	ended := t.exec(`UPDATE handovers AS h SET outcome = 'cancelled' WHERE conversation = ? AND outcome = ''
		AND (SELECT channel FROM journal WHERE id = h.event) = ?`, id, channel)
	if turn := t.runningTurn(t.conversation(id)); turn != nil && turn.Wake.ChannelRow == channel {
		step := conversation.Apply(conversation.State{Turn: *turn}, conversation.Aborting{Note: prompt.StopNote()})
		t.commit(turn, &step)
		t.interrupt(id)
		author, ended = turn.Wake.AuthorID, ended+1
	}
	ended += t.exec(`UPDATE deliveries AS d SET due_ms = NULL, code = ?, detail = ''
		WHERE conversation = ? AND state = 'unread' AND due_ms IS NOT NULL AND kind = 'message' AND channel = ?
		AND (SELECT coalesce(author_id, '') FROM journal WHERE id = d.event) IN (?, ?)`, string(cause.StopAsked), id, channel, asker, author)
	t.scheduleTurn(id)
	return ended > 0
}

// undoFor takes back turns, and returns the report of what came of that.
func (t *tx) undoFor(on channelRow, id int64, by *wasmabi.Message, turns int) string {
	if id == 0 {
		return cause.NothingToUndo
	}
	who := "the policy"
	if by != nil && by.AuthorID != "" {
		who = on.Server + "/" + by.AuthorID
	}
	return cause.UndoReport(t.undoTurns(id, turns, who))
}
