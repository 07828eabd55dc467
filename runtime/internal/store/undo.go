package store

import (
	"context"
	"fmt"
	"slices"

	"github.com/ganglion-rt/ganglion/runtime/internal/cause"
	"github.com/ganglion-rt/ganglion/runtime/internal/sqldb"
	"github.com/ganglion-rt/ganglion/runtime/record"
)

// maxUndoTurns bounds how long one undo keeps the writer.
const maxUndoTurns = 1000

// A headMove is a planned move of a conversation's head.
type headMove struct {
	kind           record.MoveKind
	conversation   int64
	from, to       int64  // entries
	branch         int    // to go to, or 0 for a new one
	left, returned []node // the newest first
	carry          int64  // a summary among those left that the new branch needs, since what it absorbed has expired
}

// Undo takes back a conversation's last turns, or none if it has fewer.
func (ms Moves) Undo(ctx context.Context, id int64, turns int, o Order) (record.Move, error) {
	return ms.move(ctx, o, func(c *sqldb.Conn) (headMove, error) { return planUndo(c, id, turns, isExchange) })
}

// UndoMessages takes back a conversation's last messages and answers. One must remain.
func (ms Moves) UndoMessages(ctx context.Context, id int64, messages int, o Order) (record.Move, error) {
	return ms.move(ctx, o, func(c *sqldb.Conn) (headMove, error) { return planUndoMessages(c, id, messages) })
}

func (ms Moves) move(ctx context.Context, o Order, plan func(*sqldb.Conn) (headMove, error)) (m record.Move, err error) {
	var refusal error
	if err := ms.s.write(ctx, func(t *tx) { m, refusal = moveTx{t}.tryMove(o, plan) }); err != nil {
		return record.Move{}, err
	}
	return m, refusal
}

// undoTurns is [Moves.Undo] within a change. It returns its refusal, and has then changed nothing. by is SERVER/AUTHOR.
func (t moveTx) undoTurns(conversation int64, turns int, by string) (record.Move, error) {
	return t.tryMove(Order{By: by}, func(c *sqldb.Conn) (headMove, error) { return planUndo(c, conversation, turns, isExchange) })
}

func (t moveTx) tryMove(o Order, plan func(*sqldb.Conn) (headMove, error)) (record.Move, error) {
	p, err := plan(t.Conn)
	if err != nil {
		return record.Move{}, err
	}
	if o.Server != "" && slices.ContainsFunc(p.left, func(n node) bool { return channelByID(t.Conn, n.channel).Server != o.Server }) {
		return record.Move{}, fmt.Errorf("that would take back another server's messages in conversation %d", p.conversation)
	}
	m := record.Move{Kind: p.kind, Conversation: p.conversation, Returned: len(turnsOf(p.returned)), Preview: o.Preview}
	events := eventsOf(t.Conn, p.left)
	refs := refsOf(t.Conn, events)
	chosen, err := chooseMarks(t.Conn, o, refs)
	if err != nil {
		return record.Move{}, err
	}
	describeLoss(t.Conn, &m, p.left, refs)
	if m.Marks = len(chosen); o.Preview {
		return m, nil
	}
	m.From, m.Branch = t.moveHead(p)
	move := t.noteMove(p.conversation, p.kind, o)
	t.noteMoved(move, "left", events)
	t.noteMoved(move, "returned", eventsOf(t.Conn, p.returned))
	t.addBatch(&m, o.Marks, chosen)
	return m, nil
}

// moveHead is the one place where a head moves other than by a turn. turnsOf(p.left) are the turns that are undone.
// Unread deliveries belong to no branch, so they land on the new one.
func (t moveTx) moveHead(p headMove) (from, to int) {
	from, to = t.leaveBranch(p.conversation, p.from), p.branch
	if undone := turnsOf(p.left); undone != nil {
		approvalTx(t).cancelOfTurns(p.conversation, undone)
		t.Exec(`UPDATE turns SET undone = 1 WHERE id IN (SELECT value FROM json_each(?))`, encode(t.Conn, undone))
	}
	if returned := turnsOf(p.returned); returned != nil {
		approvalTx(t).recallCancelled(p.conversation, returned)
		t.Exec(`UPDATE turns SET undone = 0 WHERE id IN (SELECT value FROM json_each(?))`, encode(t.Conn, returned))
	}
	if p.carry != 0 {
		p.to = t.Insert(`INSERT INTO history (conversation, parent, turn, kind, channel, at_ms, upto, since, withheld, message)
			SELECT conversation, ?, 0, kind, channel, at_ms, upto, since, withheld, message FROM history WHERE id = ?`, p.to, p.carry)
	}
	if to == 0 {
		to = t.branchAt(p.conversation, from, p.to)
	}
	t.Exec(`UPDATE branches SET present = 1 WHERE conversation = ? AND number = ?`, p.conversation, to)
	t.Exec(`UPDATE conversations SET head = ?1, settled = ?1 WHERE id = ?2`, p.to, p.conversation)
	return from, to
}

// movable returns the head of a conversation, or says why that cannot be moved now.
func movable(c *sqldb.Conn, id int64) (head int64, err error) {
	var live bool
	if !c.Row(`SELECT head, live FROM conversations WHERE id = ?`, id)(&head, &live) {
		return 0, fmt.Errorf("conversation %d: %w", id, record.ErrNotFound)
	} else if !live {
		return 0, fmt.Errorf("conversation %d has stopped", id)
	}
	return head, checkIdle(c, id)
}

// ownNode reads an entry that a conversation could take back. What it inherits, and what a module seeded it with, is its start.
func ownNode(c *sqldb.Conn, of, entry int64) (node, bool) {
	n, found := readNode(c, entry)
	return n, found && n.conversation == of && (n.turn != 0 || n.kind == record.EntrySummary)
}

// isExchange reports whether an entry makes its turn count for an undo. A turn that was parked does, since people saw
// it. One that a hide or a forget has emptied does not, nor one that left its messages to the next.
func isExchange(c *sqldb.Conn, n node) bool {
	return (n.woke || n.kind == record.EntryMessage || n.kind == record.EntryAssistant) && n.kind != "erased" && n.hidden != hiddenByMove &&
		c.Number(`SELECT 1 FROM turns WHERE id = ? AND code = ?`, n.turn, string(cause.Resealed)) == 0
}

// planUndo walks back over so many of the turns that have an entry that counts.
func planUndo(c *sqldb.Conn, id int64, turns int, counts func(*sqldb.Conn, node) bool) (p headMove, err error) {
	if turns < 1 || turns > maxUndoTurns {
		return p, fmt.Errorf("the turns to undo must be from 1 to %d, not %d", maxUndoTurns, turns)
	}
	p = headMove{kind: record.MoveUndo, conversation: id}
	if p.from, err = movable(c, id); err != nil {
		return p, err
	}
	var found int
	var last int64 // the turn that was last counted
	for p.to = p.from; ; {
		n, own := ownNode(c, id, p.to)
		if !own || found == turns && n.turn != last {
			break
		}
		if n.turn != last && n.turn != 0 && counts(c, n) {
			found, last = found+1, n.turn
		}
		p.left, p.to = append(p.left, n), n.parent
	}
	switch {
	case found == 0:
		return p, fmt.Errorf("conversation %d has no turn to undo", id)
	case found < turns:
		return p, fmt.Errorf("%d turns would go past the start of conversation %d, which has %d to undo", turns, id, found)
	}
	return p, planSummary(c, &p)
}

// planUndoMessages counts messages and answers. An answer's tool rounds go with it, so no call is parted from its result.
func planUndoMessages(c *sqldb.Conn, id int64, messages int) (p headMove, err error) {
	p = headMove{kind: record.MoveUndo, conversation: id}
	if p.from, err = movable(c, id); err != nil {
		return p, err
	}
	var found, taken int
	var turn int64 // of the oldest message that goes
	for at := p.from; ; {
		n, own := ownNode(c, id, at)
		if !own {
			return p, fmt.Errorf("conversation %d has %d messages to undo, and one must remain", id, found)
		}
		said := isSaid(c, n)
		if said && found == messages {
			break
		} else if said {
			found, turn = found+1, n.turn
		}
		if p.left, at = append(p.left, n), n.parent; n.turn == turn {
			taken, p.to = len(p.left), at
		}
	}
	p.left = p.left[:taken] // an earlier turn that ended with no answer keeps its rounds
	return p, planSummary(c, &p)
}

// planSummary sees to it that a move back over a summary finds what that absorbed. If some has expired, the summary
// comes along, unless it has absorbed what is being undone.
func planSummary(c *sqldb.Conn, p *headMove) error {
	isSummary := func(n node) bool { return n.kind == record.EntrySummary && n.hidden == 0 }
	if !slices.ContainsFunc(p.left, isSummary) || isWhole(c, p.conversation, p.to) {
		return nil
	}
	for _, n := range p.left {
		if isSummary(n) && n.upto <= p.to {
			p.carry = n.id
			return nil
		}
	}
	return fmt.Errorf("conversation %d has only a summary of those turns, since what came before them has expired", p.conversation)
}

// isWhole reports whether all of the context that ends with an entry is still stored.
func isWhole(c *sqldb.Conn, of, head int64) bool {
	floor := c.Number(`SELECT parent_upto FROM conversations WHERE id = ? AND inherits IS NOT NULL`, of)
	var parent, since int64
	if head > floor && !c.Row(withPath+`SELECT parent, since FROM path ORDER BY id LIMIT 1`, head, floor)(&parent, &since) {
		return false
	}
	if parent > floor {
		return parent < since
	}
	return since > floor || c.Number(`SELECT 1 FROM conversations c, json_each(c.inherits) j
		WHERE c.id = ? AND NOT EXISTS (SELECT 1 FROM history WHERE id = j.value)`, of) == 0
}
