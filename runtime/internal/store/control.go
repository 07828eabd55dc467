package store

import (
	"context"
	"fmt"
	"slices"

	"github.com/ganglion-rt/ganglion/internal/routestore"
	"github.com/ganglion-rt/ganglion/internal/tag"
	"github.com/ganglion-rt/ganglion/runtime/internal/cause"
	"github.com/ganglion-rt/ganglion/runtime/internal/conversation"
	"github.com/ganglion-rt/ganglion/runtime/internal/prompt"
	"github.com/ganglion-rt/ganglion/runtime/record"
	"github.com/ganglion-rt/ganglion/wasmabi"
)

func (r *routingTx) Control(event *routestore.Event, c routestore.Conversation, a *wasmabi.Action) {
	var report string
	if a.Kind == wasmabi.ActionAbort {
		stopped, cancelled := turnTx{r.tx}.abortFor(r.at.id, c.ID, event.Message)
		report = cause.AbortReport(stopped, cancelled, column[string](r.Conn, `SELECT DISTINCT tool FROM approvals
			WHERE conversation = ? AND due_ms IS NOT NULL AND state = 'running' AND channel = ? ORDER BY tool`, c.ID, r.at.id))
	} else {
		report = moveTx{r.tx}.undoFor(r.at, c.ID, event.Message, int(max(a.Turns, 1)))
	}
	if a.Report {
		r.Reply(event, report)
	}
}

// isNew reports whether an event is an in-process server's own command to start afresh.
func isNew(event *routestore.Event) bool {
	return event.Message != nil && event.Message.Text == "/new" && event.Handover == nil && slices.Contains(event.Message.Tags, tag.Command)
}

// startAfresh carries out a /new that the policy has delivered like any message. It follows the batch's decisions, so
// that a replay meets the host's stops in their order.
func (r *routingTx) startAfresh() {
	for _, id := range r.afresh {
		turnTx{r.tx}.abortFor(r.at.id, id, nil)
		dismiss(r.tx, id, cause.Cause{Code: cause.Afresh})
	}
}

// Abort ends a conversation's running turn, whatever its worker is doing, and cancels its calls that wait. It returns
// the turn's id, or 0 if there were only calls.
func (ts Turns) Abort(ctx context.Context, id int64) (turnID int64, err error) {
	err = ts.s.write(ctx, func(t *tx) {
		turnID = 0
		cancelled := approvalTx{t}.cancelAll(id, 0, cause.AskedToStop)
		if turn := runningTurn(t.Conn, readConversation(t.Conn, id)); turn != nil {
			step := conversation.Apply(conversation.State{Turn: *turn}, conversation.Aborting{Note: prompt.AbortNote()})
			turnTx{t}.commit(turn, &step)
			turnID = turn.ID
		} else if cancelled == nil {
			t.Fail(fmt.Errorf("a running turn or a waiting call of conversation %d: %w", id, record.ErrNotFound))
		}
	})
	return turnID, err
}

// abortFor ends what a conversation is doing for a channel. It reports whether that was anything, and the tools of the
// calls that waited. by may be nil.
func (t turnTx) abortFor(channel, id int64, by *wasmabi.Message) (stopped bool, cancelled []string) {
	if id == 0 {
		return false, nil
	}
	cancelled = approvalTx(t).cancelAll(id, channel, cause.AskedToStop)
	var asker, author string
	if by != nil {
		asker = by.AuthorID
	}
	author = asker
	ended := t.Changed(`UPDATE handovers AS h SET outcome = 'cancelled' WHERE conversation = ? AND outcome = ''
		AND (SELECT channel FROM journal WHERE id = h.event) = ?`, id, channel)
	if turn := runningTurn(t.Conn, readConversation(t.Conn, id)); turn != nil && turn.Wake.ChannelRow == channel {
		step := conversation.Apply(conversation.State{Turn: *turn}, conversation.Aborting{Note: prompt.StopNote()})
		t.commit(turn, &step)
		t.interrupt(id)
		author, ended = turn.Wake.AuthorID, ended+1
	}
	ended += t.Changed(`UPDATE deliveries AS d SET due_ms = NULL, code = ?, detail = ''
		WHERE conversation = ? AND state = 'unread' AND due_ms IS NOT NULL AND kind = 'message' AND channel = ?
		AND (SELECT coalesce(author_id, '') FROM journal WHERE id = d.event) IN (?, ?)`, string(cause.StopAsked), id, channel, asker, author)
	t.scheduleTurn(id)
	return ended > 0 || cancelled != nil, cancelled
}

// undoFor takes back turns, and returns the report of what came of that.
func (t moveTx) undoFor(on channelRow, id int64, by *wasmabi.Message, turns int) string {
	if id == 0 {
		return cause.NothingToUndo
	}
	who := "the policy"
	if by != nil && by.AuthorID != "" {
		who = on.Server + "/" + by.AuthorID
	}
	return cause.UndoReport(t.undoTurns(id, turns, who))
}
