package store

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/ganglion-rt/ganglion/internal/tag"
	"github.com/ganglion-rt/ganglion/runtime/internal/conversation"
	"github.com/ganglion-rt/ganglion/runtime/internal/sqldb"
	"github.com/ganglion-rt/ganglion/runtime/internal/text"
	"github.com/ganglion-rt/ganglion/runtime/record"
	"github.com/ganglion-rt/ganglion/runtime/trace"
)

// What undo.go and hide.go share. Each move is first planned, which only reads and may refuse, and is then applied.

// Moves is the part of a store that changes what conversations have in their contexts.
type Moves struct{ s *Store }

// A moveTx makes a move, and queues its marks.
type moveTx struct{ *tx }

// An Order says who asks for a move, and what is to be marked.
type Order struct {
	By, ByName string
	Server     string // if it is set, the move may touch only this server's messages
	Marks      record.MarkScope
	Only       []string // unless it is nil, the ids of the only messages to mark
	Preview    bool
}

// A node is an entry's place in the tree.
type node struct {
	id, parent, conversation, turn, channel, upto int64
	kind                                          record.EntryKind
	hidden                                        int
	woke                                          bool
}

// hiddenByMove is history.hidden for what a hide has taken out. A turn that takes an entry out writes 1.
const hiddenByMove = 2

// readNode reports false for 0, and for an entry that has expired.
func readNode(c *sqldb.Conn, id int64) (n node, found bool) {
	found = c.Row(`SELECT id, parent, conversation, turn, channel, upto, kind, hidden, woke FROM history WHERE id = ?`, id)(
		&n.id, &n.parent, &n.conversation, &n.turn, &n.channel, &n.upto, &n.kind, &n.hidden, &n.woke)
	return n, found
}

// checkIdle refuses a conversation on which a turn is running.
func checkIdle(c *sqldb.Conn, id int64) error {
	if c.Number(`SELECT 1 FROM turns WHERE conversation = ? AND outcome = 'running'`, id) == 1 {
		return fmt.Errorf("conversation %d: %w", id, record.ErrBusy)
	}
	return nil
}

func turnsOf(nodes []node) []int64 {
	var turns []int64
	for _, n := range nodes {
		if n.turn != 0 {
			turns = append(turns, n.turn)
		}
	}
	slices.Sort(turns)
	return slices.Compact(turns)
}

// eventsOf returns the messages that entries show. A quote does not count.
func eventsOf(c *sqldb.Conn, nodes []node) (events []int64) {
	for _, n := range nodes {
		if n.kind != record.EntryMessage || n.hidden != 0 {
			continue
		}
		if event := c.Number(`SELECT event FROM origins WHERE entry = ?`, n.id); event != 0 {
			events = append(events, event)
		}
	}
	slices.Sort(events)
	return slices.Compact(events)
}

// toolsOf names the tools that entries called, but for calls that never left. Format 1 kept no states of calls.
func toolsOf(c *sqldb.Conn, nodes []node) []string {
	tools := []string{}
	for _, n := range nodes {
		if n.kind == record.EntryAssistant && n.hidden == 0 {
			kept := column[int](c, `SELECT position FROM calls WHERE entry = ? AND state <> 'running' AND outcome NOT IN ('ok', 'failed', 'unknown')`, n.id)
			for i, call := range callsOf(c, n.id) {
				if !slices.Contains(kept, i) {
					tools = append(tools, call.Get("name").Str)
				}
			}
			tools = append(tools, column[string](c, `SELECT tool FROM approvals WHERE turn = ? AND state = 'running'`, n.turn)...)
		} else if n.kind == record.EntryMessage && n.hidden == 0 { // it may tell of an approved call
			tools = append(tools, column[string](c, `SELECT a.tool FROM origins o CROSS JOIN approvals a ON a.report = o.event AND a.report <> 0
				WHERE o.entry = ? AND a.state = 'done'`, n.id)...)
		}
	}
	slices.Sort(tools)
	return slices.DeleteFunc(slices.Compact(tools), func(name string) bool { return name == conversation.SkipTool })
}

// A ref is a message of a channel, which could be marked.
type ref struct {
	record.MessageRef
	event, channel int64
}

// refsOf returns the messages of channels that events are the first versions of. To lose an edit is not to lose its message.
func refsOf(c *sqldb.Conn, events []int64) (refs []ref) {
	for _, event := range events {
		r := ref{event: event}
		if c.Row(`SELECT j.channel, c.server, c.name, j.message_id, EXISTS (
				SELECT 1 FROM journal WHERE message_id = j.message_id AND channel = j.channel AND instr(tags, ?2))
			FROM journal j JOIN channels c ON c.id = j.channel
			WHERE j.id = ?1 AND j.kind IN ('message', 'push') AND coalesce(j.message_id, '') <> '' AND c.name <> '' AND c.digest IS NULL AND `+isVersion+`
				AND NOT EXISTS (SELECT 1 FROM journal WHERE message_id = j.message_id AND channel = j.channel AND id + 0 < j.id AND unroutable IS NULL)`,
			event, tag.Addressed)(&r.channel, &r.Server, &r.Channel, &r.ID, &r.Addressed) {
			refs = append(refs, r)
		}
	}
	return refs
}

// describeLoss fills in what a move takes out of the context.
func describeLoss(c *sqldb.Conn, m *record.Move, left []node, refs []ref) {
	m.Turns, m.Tools, m.Messages = len(turnsOf(left)), toolsOf(c, left), make([]record.MessageRef, len(refs))
	for i, r := range refs {
		m.Messages[i] = r.MessageRef
	}
}

// noteMove records who asked for a move, and returns its id.
func (t moveTx) noteMove(of int64, kind record.MoveKind, o Order) int64 {
	by := text.Clip(cmp.Or(o.By, "the program"), maxField)
	t.emit(trace.Event{Kind: trace.Moved, Conversation: of, Outcome: string(kind), Reason: "asked for by " + by})
	return t.Insert(`INSERT INTO moves (conversation, kind, asker, asker_name, at_ms) VALUES (?, ?, ?, ?, ?)`,
		of, string(kind), by, text.Clip(o.ByName, maxField), t.nowMS)
}

func (t moveTx) noteMoved(move int64, effect string, events []int64) {
	for _, event := range events {
		t.Exec(`INSERT INTO moved VALUES (?, ?, ?) ON CONFLICT (event, move) DO UPDATE SET effect = excluded.effect`, event, move, effect)
	}
}

// movesOf lists the latest moves that an event has met, the oldest first.
func movesOf(c *sqldb.Conn, event int64) (moves []record.Moved) {
	for row := range c.Rows(`SELECT m.kind, m.conversation, x.effect = 'returned', m.asker, m.asker_name, m.at_ms
		FROM moved x JOIN moves m ON m.id = x.move WHERE x.event = ? ORDER BY x.move DESC LIMIT 100`, event) {
		var m record.Moved
		var atMS int64
		row(&m.Kind, &m.Conversation, &m.Returned, &m.By, &m.ByName, &atMS)
		m.Time = timeOf(atMS)
		moves = append(moves, m)
	}
	slices.Reverse(moves)
	return moves
}

func (t eraseTx) deleteMove(id int64) {
	t.Exec(`DELETE FROM moved WHERE move = ?`, id)
	t.Exec(`DELETE FROM moves WHERE id = ?`, id)
}
