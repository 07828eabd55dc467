package store

import (
	"context"
	"fmt"

	"github.com/tidwall/gjson"

	"github.com/ganglion-rt/ganglion/runtime/internal/sqldb"
	"github.com/ganglion-rt/ganglion/runtime/record"
)

const (
	maxBranchesListed = 1000
	previewLength     = 400 // characters
)

// format1MoveViews show a store of format 1 as one in which nothing has been moved or marked.
const format1MoveViews = `
	CREATE TEMP TABLE branches (conversation, number, present, head, source, base, created_ms);
	CREATE TEMP TABLE moves (id, conversation, kind, asker, asker_name, at_ms);
	CREATE TEMP TABLE moved (event, move, effect);
	CREATE TEMP TABLE mark_requests (id, kind, scope, agent, target, cancelled, at_ms);
	CREATE TEMP TABLE marks (id, request, server, channel, event, remove, state, attempts, unanswered, due_ms);`

// Redo returns to the branch that the last undo left, unless a turn has been taken since.
func (ms Moves) Redo(ctx context.Context, id int64, o Order) (record.Move, error) {
	return ms.move(ctx, o, func(c *sqldb.Conn) (headMove, error) {
		head, err := movable(c, id)
		if err != nil {
			return headMove{}, err
		}
		var source int
		var base int64
		if c.Row(`SELECT source, base FROM branches WHERE conversation = ? AND present`, id)(&source, &base); source == 0 {
			return headMove{}, fmt.Errorf("conversation %d has nothing to redo", id)
		} else if base != head {
			return headMove{}, fmt.Errorf("conversation %d has nothing to redo, since it has had a turn after its undo; check out branch %d to leave that", id, source)
		}
		return planSwitch(c, record.MoveRedo, id, head, source)
	})
}

// Checkout goes to any of a conversation's other branches.
func (ms Moves) Checkout(ctx context.Context, id int64, branch int, o Order) (record.Move, error) {
	return ms.move(ctx, o, func(c *sqldb.Conn) (headMove, error) {
		head, err := movable(c, id)
		if err != nil {
			return headMove{}, err
		}
		if branch == presentBranch(c, id) {
			return headMove{}, fmt.Errorf("conversation %d is on branch %d already", id, branch)
		}
		return planSwitch(c, record.MoveCheckout, id, head, branch)
	})
}

// planSwitch walks back from both heads until they meet, or until the rest has expired.
func planSwitch(c *sqldb.Conn, kind record.MoveKind, id, head int64, branch int) (headMove, error) {
	p := headMove{kind: kind, conversation: id, from: head, branch: branch}
	if !c.Row(`SELECT head FROM branches WHERE conversation = ? AND number = ?`, id, branch)(&p.to) {
		return p, fmt.Errorf("branch %d of conversation %d: %w", branch, id, record.ErrNotFound)
	}
	for from, to := p.from, p.to; from != to; {
		n, found := readNode(c, max(from, to))
		switch {
		case !found:
			return p, nil
		case from > to:
			p.left, from = append(p.left, n), n.parent
		default:
			p.returned, to = append(p.returned, n), n.parent
		}
	}
	return p, nil
}

func presentBranch(c *sqldb.Conn, of int64) int {
	return int(max(c.Number(`SELECT number FROM branches WHERE conversation = ? AND present`, of), 1))
}

// leaveBranch keeps the head of the present branch, and returns its number.
func (t moveTx) leaveBranch(of, head int64) int {
	number := presentBranch(t.Conn, of)
	t.Exec(`INSERT INTO branches SELECT id, ?2, false, ?3, 0, 0, created_ms FROM conversations WHERE id = ?1
		ON CONFLICT (conversation, number) DO UPDATE SET present = 0, head = ?3`, of, number, head)
	return number
}

// branchAt returns a branch of source that ends with head. One that an earlier undo made, and that has not grown, serves again.
func (t moveTx) branchAt(of int64, source int, head int64) int {
	number := t.Number(`SELECT number FROM branches INDEXED BY branches_source WHERE conversation = ?1 AND source = ?2 AND base = ?3 AND head = ?3`, of, source, head)
	if number == 0 {
		number = t.Number(`SELECT max(number) + 1 FROM branches WHERE conversation = ?`, of)
		t.Exec(`INSERT INTO branches VALUES (?1, ?2, false, ?3, ?4, ?3, ?5)`, of, number, head, source, t.nowMS)
	}
	return int(number)
}

// Branches implements [record.Reader].
func (r *Reader) Branches(ctx context.Context, conversation int64) ([]record.Branch, error) {
	list := []record.Branch{}
	err := r.read(ctx, func(c *sqldb.Conn) {
		mustHaveConversation(c, conversation)
		for row := range c.Rows(`SELECT number, present, source, created_ms, head FROM branches WHERE conversation = ?1
			AND (present OR number > (SELECT max(number) FROM branches WHERE conversation = ?1) - ?2) ORDER BY number`, conversation, maxBranchesListed) {
			var b record.Branch
			var createdMS, head int64
			if row(&b.Number, &b.Present, &b.From, &createdMS, &head); b.Present {
				head = c.Number(`SELECT head FROM conversations WHERE id = ?`, conversation)
			}
			b.Created, b.Last = timeOf(createdMS), preview(c, lastSaid(c, conversation, head).id).Text
			list = append(list, b)
		}
		if len(list) == 0 { // this much can be read of format 1 too
			last := c.Number(`SELECT id FROM history WHERE conversation = ? AND kind IN ('message', 'assistant') AND hidden = 0 ORDER BY id DESC LIMIT 1`, conversation)
			created := timeOf(c.Number(`SELECT created_ms FROM conversations WHERE id = ?`, conversation))
			list = append(list, record.Branch{Number: 1, Present: true, Created: created, Last: preview(c, last).Text})
		}
	})
	return list, err
}

// lastSaid returns a conversation's last message or answer up to an entry, or the zero node.
func lastSaid(c *sqldb.Conn, of, head int64) node {
	for n, found := readNode(c, head); found && n.conversation == of; n, found = readNode(c, n.parent) {
		if isSaid(c, n) {
			return n
		}
	}
	return node{}
}

// isSaid reports whether an entry in the context is a message, or an answer that calls no tool.
func isSaid(c *sqldb.Conn, n node) bool {
	return n.hidden == 0 && (n.kind == record.EntryMessage ||
		n.kind == record.EntryAssistant && len(callsOf(c, n.id)) == 0)
}

// callsOf returns the tool calls of an entry. They are read here, since PostgreSQL's JSON functions refuse a NUL.
func callsOf(c *sqldb.Conn, entry int64) []gjson.Result {
	var message string
	c.Row(`SELECT message FROM history WHERE id = ?`, entry)(&message)
	return gjson.Get(message, "calls").Array()
}

// preview returns an entry with only the start of its text, or the zero Entry for 0.
func preview(c *sqldb.Conn, id int64) record.Entry {
	if id == 0 {
		return record.Entry{}
	}
	e := readEntry(c, id)
	e.Text = fmt.Sprintf("%.*s", previewLength, e.Text)
	return e
}
