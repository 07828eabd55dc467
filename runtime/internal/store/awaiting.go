package store

import (
	"context"
	"fmt"
	"slices"

	"github.com/ganglion-rt/ganglion/internal/tag"
	"github.com/ganglion-rt/ganglion/mcpl"
	"github.com/ganglion-rt/ganglion/mcpl/content"
	"github.com/ganglion-rt/ganglion/runtime/internal/approval"
	"github.com/ganglion-rt/ganglion/runtime/internal/cause"
	"github.com/ganglion-rt/ganglion/runtime/internal/conversation"
	"github.com/ganglion-rt/ganglion/runtime/internal/people"
	"github.com/ganglion-rt/ganglion/runtime/internal/text"
	"github.com/ganglion-rt/ganglion/runtime/internal/wake"
	"github.com/ganglion-rt/ganglion/runtime/record"
	"github.com/ganglion-rt/ganglion/runtime/trace"
	"github.com/ganglion-rt/ganglion/wasmabi"
)

// This file is the wait of a call for a verdict. approvals.go is what follows one.

// maxAwaiting is how many calls of one conversation may wait at once.
const maxAwaiting = 1000

// await stores a call of a turn's answer to wait for approval, unless the same one waits, and asks for that.
func (t approvalTx) await(turn *conversation.Turn, ask *conversation.ApprovalRequest) {
	answer := t.Number(`SELECT answer FROM turns WHERE id = ?`, turn.ID)
	of, digest := turn.Conversation.ID, t.store.digest(ask.Tool, string(ask.Input))
	if len(turn.Wake.Metadata) > 0 { // the same arguments may mean another call for another tenant
		digest = t.store.digest(ask.Tool, string(ask.Input), encode(t.Conn, turn.Wake.Metadata))
	}
	tell := approval.Waits
	id := t.Number(`SELECT id FROM approvals WHERE conversation = ? AND digest = ? AND due_ms IS NOT NULL AND tool = ? AND input = ?`,
		of, digest, ask.Tool, string(ask.Input))
	if id == 0 {
		id = t.Insert(`INSERT INTO approvals (code, conversation, turn, entry, event, channel, thread, tool, digest, input, state, asked_ms, timeout_ms, due_ms)
			VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, 'waiting', ?11, ?12, ?13)`, people.NewCode(), of, turn.ID, answer,
			turn.Wake.Event, turn.Wake.ChannelRow, turn.Wake.Thread, ask.Tool, digest, string(ask.Input), t.nowMS,
			ask.Timeout.Milliseconds(), t.nowMS+ask.Timeout.Milliseconds())
		if a := readApproval(t.Conn, id); a != nil {
			tell = t.request(a, ask)
		}
	}
	t.Exec(`UPDATE calls SET approval = ? WHERE entry = ? AND position = ?`, id, answer, ask.Call)
	t.closeCalls(id)
	if tell != "" && ask.Tell.Channel.ID != "" {
		turnTx(t).postFor(turn, conversation.Post{Place: ask.Tell, Text: tell, Notice: true})
	}
}

// request puts a new call to the admins. It returns what the person who asked is still to be told.
func (t approvalTx) request(a *approvalRow, ask *conversation.ApprovalRequest) (tell string) {
	switch {
	case t.Number(`SELECT live FROM conversations WHERE id = ?`, a.Conversation) == 0:
		t.cancel(a, cause.Cause{Code: cause.Stopped})
		return approval.CannotWait
	case t.Number(`SELECT count(*) FROM approvals WHERE conversation = ? AND due_ms IS NOT NULL`, a.Conversation) > maxAwaiting:
		t.cancel(a, cause.TooManyAwait.WithFigure(maxAwaiting))
		return approval.CannotWait
	}
	t.signal(Listener.ApprovalsDue)
	e := a.about(trace.ApprovalRequested)
	e.Reason = "`ganglion approvals` shows it, and `ganglion approve " + a.ID + "` runs it"
	t.emit(e)
	if ask.Show.Channel.ID == "" {
		return approval.Waits
	}
	channel := t.channel(ask.Show.Channel.Server, mcpl.Channel{ID: ask.Show.Channel.ID})
	t.post(outgoing{channel: channel.id, thread: ask.Show.Thread, conversation: a.Conversation, text: approval.Request(&a.Approval)})
	t.Exec(`UPDATE approvals SET post = (SELECT max(id) FROM outbox) WHERE id = ?`, a.row)
	if ask.Show == ask.Tell {
		return ""
	}
	return approval.Waits
}

// Decide records a verdict on a call that waits for one.
func (as Approvals) Decide(ctx context.Context, v approval.Verdict, by string) (refusal error) {
	if err := as.s.write(ctx, func(t *tx) { _, refusal = approvalTx{t}.decide(v, by) }); err != nil {
		return err
	}
	return refusal
}

// decide returns the call, or why the verdict changes nothing.
func (t approvalTx) decide(v approval.Verdict, by string) (*approvalRow, error) {
	a := readApproval(t.Conn, t.Number(`SELECT id FROM approvals WHERE code = ?`, v.ID))
	if a == nil {
		return nil, fmt.Errorf("a call with the id %q: %w", text.Clip(v.ID, 100), record.ErrNotFound)
	}
	if a.State == record.ApprovalWaiting && a.Expires.UnixMilli() <= t.nowMS {
		t.end(a, record.ApprovalExpired, nil)
	}
	if a.State != record.ApprovalWaiting {
		return a, fmt.Errorf("call %s: %w: %s", a.ID, record.ErrSettled, cause.Approval(&a.Approval))
	}
	a.By, a.Why = by, text.Clip(v.Why, maxField)
	t.Exec(`UPDATE approvals SET decided_by = ?, decided_ms = ?, why = ? WHERE id = ?`, by, t.nowMS, a.Why, a.row)
	if !v.Approve {
		t.end(a, record.ApprovalDenied, nil)
		return a, nil
	}
	a.State = record.ApprovalApproved
	t.Exec(`UPDATE approvals SET state = 'approved', due_ms = ? WHERE id = ?`, t.nowMS, a.row)
	t.emit(a.about(trace.ApprovalSettled))
	t.signal(Listener.ApprovalsDue)
	return a, nil
}

// takeVerdict settles a call by an admin's message, and answers that. It returns what it did, or "" for any other message.
func (d *door) takeVerdict(e *entrant) string {
	if !slices.Contains(e.Tags, tag.Admin) || wake.FromBot(e.Tags) || slices.Contains(e.Tags, tag.ContextOnly) || e.channel.Kind == wasmabi.KindNone {
		return ""
	}
	v, found := approval.ReadVerdict(content.JoinText(e.Content), e.AuthorName, slices.Contains(e.Tags, tag.Mention))
	if !found {
		return ""
	}
	a, refusal := approvalTx{d.tx}.decide(v, d.server+"/"+e.AuthorID)
	var answer string
	switch {
	case a == nil && v.Why != "": // it only begins like a verdict
		return ""
	case a == nil:
		answer = "No call has the id " + v.ID + "."
	case refusal != nil:
		answer = "Call " + a.ID + " no longer waits: its state is " + string(a.State) + "."
	default:
		answer = "Call " + a.ID + " is " + string(a.State) + "."
	}
	d.post(outgoing{channel: e.channel.id, thread: e.Thread, event: e.id, text: answer})
	return cause.TakenAsVerdict.With(answer).String()
}

// forgetApproval deletes a call, with its request and its result.
func (t eraseTx) forgetApproval(id int64) {
	var post, report int64
	if t.Row(`DELETE FROM approvals WHERE id = ? RETURNING post, report`, id)(&post, &report) {
		t.forgetReply(post)
		if report != 0 {
			t.forgetEvent(report)
		}
	}
}
