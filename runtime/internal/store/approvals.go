package store

import (
	"context"
	"slices"
	"time"

	"github.com/ganglion-rt/ganglion/internal/tag"
	"github.com/ganglion-rt/ganglion/mcpl/content"
	"github.com/ganglion-rt/ganglion/runtime/internal/approval"
	"github.com/ganglion-rt/ganglion/runtime/internal/conversation"
	"github.com/ganglion-rt/ganglion/runtime/internal/pump"
	"github.com/ganglion-rt/ganglion/runtime/internal/sqldb"
	"github.com/ganglion-rt/ganglion/runtime/record"
	"github.com/ganglion-rt/ganglion/runtime/trace"
)

// Approvals is the part of a store that holds the calls which need a person's approval.
type Approvals struct{ s *Store }

// An approvalTx takes a call that needs approval from its request to its end.
type approvalTx struct{ *tx }

type approvalRow struct {
	record.Approval
	row, turn, event, channel, report int64
	timeout                           time.Duration
}

// readApproval returns nil if there is no such row.
func readApproval(c *sqldb.Conn, id int64) *approvalRow {
	a := approvalRow{row: id}
	var askedMS, timeoutMS, dueMS, decidedMS int64
	if !c.Row(`SELECT a.code, a.tool, a.input, c.agent, a.conversation, a.turn, a.event, a.channel, a.thread, j.author_id, a.asked_ms,
			a.timeout_ms, iif(a.state = 'waiting', a.due_ms, 0), a.state, a.decided_by, a.decided_ms, a.why, a.outcome, a.report
		FROM approvals a LEFT JOIN conversations c ON c.id = a.conversation LEFT JOIN journal j ON j.id = a.event WHERE a.id = ?`, id)(
		&a.ID, &a.Tool, (*[]byte)(&a.Input), orEmpty(&a.Agent), &a.Conversation, &a.turn, &a.event, &a.channel, &a.Thread, orEmpty(&a.AuthorID),
		&askedMS, &timeoutMS, &dueMS, &a.State, &a.By, &decidedMS, &a.Why, &a.Outcome, &a.report) {
		return nil
	}
	a.Channel, a.timeout = describeChannel(channelByID(c, a.channel).Channel), time.Duration(timeoutMS)*time.Millisecond
	a.Asked, a.Expires, a.Decided = timeOf(askedMS), timeOf(dueMS), timeOf(decidedMS)
	return &a
}

func (a *approvalRow) about(kind trace.Kind) trace.Event {
	return trace.Event{
		Kind: kind, Conversation: a.Conversation, Agent: a.Agent, Turn: a.turn, Tool: a.Tool, Approval: a.ID, Outcome: string(a.State),
		Server: a.Channel.Server, Channel: a.Channel.ID, Thread: a.Thread,
	}
}

// Approvals implements [record.Reader].
func (r *Reader) Approvals(ctx context.Context) ([]record.Approval, error) {
	list := []record.Approval{}
	err := r.read(ctx, func(c *sqldb.Conn) {
		for _, id := range column[int64](c, `SELECT id FROM approvals WHERE due_ms > ? AND state = 'waiting' ORDER BY due_ms, id LIMIT 100000`,
			time.Now().UnixMilli()) {
			if a := readApproval(c, id); a != nil {
				list = append(list, a.Approval)
			}
		}
	})
	return list, err
}

// addApprovals adds to a story the approvals that a turn's calls began or joined, and the deliveries of what came of them.
func addApprovals(c *sqldb.Conn, s *record.Story, turn int64) {
	ids := column[int64](c, `SELECT id FROM approvals WHERE turn = ?1 UNION ALL SELECT k.approval FROM history h
		JOIN calls k ON k.entry = h.id WHERE h.turn = ?1 AND h.kind = 'assistant' AND k.approval <> 0`, turn)
	slices.Sort(ids)
	for _, id := range slices.Compact(ids) {
		a := readApproval(c, id)
		if a == nil || slices.ContainsFunc(s.Approvals, func(told record.Approval) bool { return told.ID == a.ID }) {
			continue
		}
		if s.Approvals = append(s.Approvals, a.Approval); a.report != 0 {
			s.Deliveries = append(s.Deliveries, deliveriesOf(c, a.report)...)
		}
	}
}

// Due lists the calls that are to run or to expire first.
func (as Approvals) Due(ctx context.Context, limit int) ([]pump.Item, error) {
	return as.s.due(ctx, `SELECT id, due_ms FROM approvals WHERE due_ms IS NOT NULL ORDER BY due_ms LIMIT ?`, limit)
}

// An Approved call is about to run.
type Approved struct {
	record.Approval
	Turn conversation.Turn // that made it
}

// Take returns a call that is due to run. It settles one that has expired, or that was running when its worker went, and
// then returns nil.
func (as Approvals) Take(ctx context.Context, id int64) (call *Approved, err error) {
	err = as.s.write(ctx, func(t *tx) {
		call = nil
		switch a := readApproval(t.Conn, id); {
		case a == nil:
		case a.State == record.ApprovalWaiting && a.Expires.UnixMilli() <= t.nowMS:
			approvalTx{t}.end(a, record.ApprovalExpired, nil)
		case a.State == record.ApprovalRunning:
			a.Outcome = string(conversation.CallUnknown)
			approvalTx{t}.end(a, record.ApprovalDone, []content.Block{content.Text(conversation.OutcomeUnknown)})
		case a.State == record.ApprovalApproved:
			call = &Approved{Approval: a.Approval, Turn: conversation.Turn{ID: a.turn, Conversation: readConversation(t.Conn, a.Conversation)}}
			wake := &call.Turn.Wake
			wake.Event, wake.Channel, wake.ChannelRow, wake.Thread = a.event, channelByID(t.Conn, a.channel).Channel, a.channel, a.Thread
			scanArrival(t.Conn, t.Row(`SELECT NULL, `+fromJournal+` FROM journal j LEFT JOIN versions v ON v.event = j.id WHERE j.id = ?`, a.event), wake)
		}
	})
	return call, err
}

// PutOff has an approved call wait for its tool, until [Approvals.Hurry]. One that has waited as long as it would have
// for a verdict expires.
func (as Approvals) PutOff(ctx context.Context, id int64) error {
	return as.s.write(ctx, func(t *tx) {
		if a := readApproval(t.Conn, id); a != nil && a.State == record.ApprovalApproved {
			approvalTx{t}.putOff(a)
		}
	})
}

// GiveUp ends an approved call whose tool has been withdrawn.
func (as Approvals) GiveUp(ctx context.Context, id int64) error {
	return as.s.write(ctx, func(t *tx) {
		if a := readApproval(t.Conn, id); a != nil && a.State == record.ApprovalApproved {
			approvalTx{t}.end(a, record.ApprovalExpired, nil)
		}
	})
}

func (t approvalTx) putOff(a *approvalRow) {
	if untilMS := a.Decided.Add(a.timeout).UnixMilli(); untilMS > t.nowMS {
		t.Exec(`UPDATE approvals SET state = 'approved', due_ms = ? WHERE id = ?`, untilMS, a.row)
	} else {
		t.end(a, record.ApprovalExpired, nil)
	}
}

// Hurry makes the approved calls that wait for their tools due now.
func (as Approvals) Hurry(ctx context.Context) error {
	const putOff = `state = 'approved' AND due_ms > ?1`
	var some bool
	if err := as.s.read(ctx, func(c *sqldb.Conn) {
		some = c.Number(`SELECT 1 FROM approvals WHERE `+putOff, time.Now().UnixMilli()) == 1
	}); !some {
		return err
	}
	return as.s.write(ctx, func(t *tx) { t.Exec(`UPDATE approvals SET due_ms = ?1 WHERE `+putOff, t.nowMS) })
}

// Start records that an approved call is about to leave, so that it never leaves twice. It fails with [ErrGone] for one
// that has been cancelled meanwhile.
func (as Approvals) Start(ctx context.Context, id int64) error {
	return as.s.write(ctx, func(t *tx) {
		if t.Changed(`UPDATE approvals SET state = 'running' WHERE id = ? AND state = 'approved'`, id) == 0 {
			t.Fail(ErrGone)
		}
	})
}

// Finish records what came of an approved call, and wakes its conversation with that.
func (as Approvals) Finish(ctx context.Context, id int64, turn *conversation.Turn, called conversation.Called) error {
	return as.s.writeUntilStored(ctx, func(t *tx) {
		a := readApproval(t.Conn, id)
		if a == nil || a.State != record.ApprovalRunning {
			return
		}
		if called.Post != nil {
			turnTx{t}.postFor(turn, *called.Post)
		}
		if of := readConversation(t.Conn, a.Conversation); called.Handover != nil && checkIdle(t.Conn, of.ID) == nil {
			turnTx{t}.requestHandover(turn, called.Handover, of.Mark.Head)
			a.Outcome = string(called.Outcome)
			approvalTx{t}.close(a, record.ApprovalDone)
			t.scheduleTurn(of.ID) // which holds it until the policy has decided
			return
		} else if called.Handover != nil { // it has had no effect yet, so it can run again once the turn has ended
			approvalTx{t}.putOff(a)
			return
		}
		result := called.Result.Content
		if called.Outcome == conversation.CallFailed {
			result = slices.Concat([]content.Block{content.Text("It failed:")}, result)
		}
		a.Outcome = string(called.Outcome)
		approvalTx{t}.end(a, record.ApprovalDone, result)
	})
}

// end gives a call its final state, and wakes its conversation with that, in the call's place.
func (t approvalTx) end(a *approvalRow, state record.ApprovalState, result []content.Block) {
	a.State = state
	a.report = t.report(a, slices.Concat([]content.Block{content.Text(approval.Report(&a.Approval))}, result))
	t.close(a, state)
}

func (t approvalTx) close(a *approvalRow, state record.ApprovalState) {
	a.State = state
	t.Exec(`UPDATE approvals SET state = ?, due_ms = NULL, why = ?, outcome = ?, report = ?, decided_ms = iif(decided_ms = 0, ?, decided_ms)
		WHERE id = ?`, string(state), a.Why, a.Outcome, a.report, t.nowMS, a.row)
	t.closeCalls(a.row)
	t.emit(a.about(trace.ApprovalSettled))
}

// closeCalls gives the calls that awaited an approval their outcome, if it has ended.
func (t approvalTx) closeCalls(approval int64) {
	t.Exec(`UPDATE calls SET state = 'done', outcome = iif(a.state = 'done', a.outcome, iif(a.state = 'denied', 'denied', 'cancelled'))
		FROM approvals a WHERE a.id = ?1 AND a.due_ms IS NULL AND calls.approval = ?1 AND calls.approval <> 0`, approval)
}

// report delivers an event that no policy sees. It comes from the tool, on behalf of the author who had asked.
func (t approvalTx) report(a *approvalRow, blocks []content.Block) (event int64) {
	var attached files
	event = t.nextID()
	t.Exec(`INSERT INTO journal (id, channel, description, kind, accepted_ms, thread, module, text, blocks, author_id, author_name, tags, led_by, trace)
		SELECT ?1, c.id, c.description, 'approval', ?2, ?3, ?4, ?5, ?6, j.author_id, j.author_name, iif(instr(j.tags, ?7), ?7, NULL),
			coalesce(j.led_by, j.id), j.trace
		FROM channels c LEFT JOIN journal j ON j.id = ?8 WHERE c.id = ?9`, event, t.queueMS, orNull(a.Thread), a.Tool,
		content.JoinText(blocks), encode(t.Conn, attached.takeFrom(blocks)), tag.Admin, a.event, a.channel)
	t.keepFiles(inJournal, event, attached)
	to := successorOf(t.Conn, a.Conversation, a.channel, a.turn)
	t.Exec(`INSERT INTO deliveries (conversation, kind, event, channel, thread, state, asked, due_ms) VALUES (?, 'message', ?, ?, ?, 'unread', true, ?)`,
		to, event, a.channel, a.Thread, t.nowMS)
	t.scheduleTurn(to)
	return event
}
