package store

import (
	"github.com/ganglion-rt/ganglion/internal/routestore"
	"github.com/ganglion-rt/ganglion/runtime/internal/cause"
	"github.com/ganglion-rt/ganglion/runtime/internal/conversation"
	"github.com/ganglion-rt/ganglion/runtime/internal/sqldb"
	"github.com/ganglion-rt/ganglion/runtime/record"
	"github.com/ganglion-rt/ganglion/wasmabi"
)

// A request for a handover is kept in its turn's progress with the call's result, and joins its channel's queue in the
// commit that ends the turn. Until the policy has decided, the conversation begins no other.

// handoverQueued holds for a handover h that waits to be routed.
const handoverQueued = `EXISTS (SELECT 1 FROM journal j JOIN queue q ON q.channel = j.channel AND q.position = j.id WHERE j.id = h.event)`

// requestHandover journals the request of a turn that is ending. It takes the author of the message that the turn was
// answering, so that budgets, approvals and forget treat the next turn as that person's too.
func (t turnTx) requestHandover(turn *conversation.Turn, h *conversation.Handover, head int64) {
	of, wake := &turn.Conversation, &turn.Wake
	channel, id := channelByID(t.Conn, wake.ChannelRow), t.nextID()
	t.Exec(`INSERT INTO journal (id, channel, description, kind, accepted_ms, thread, text, author_id, author_name, module, tags,
			metadata, own_metadata, led_by, trace)
		SELECT ?, ?, ?, 'handover', ?, ?, ?, j.author_id, j.author_name, j.module, j.tags, m.metadata, coalesce(m.own_metadata, false), m.id, j.trace
		FROM (SELECT 1) one LEFT JOIN journal j ON j.id = ? LEFT JOIN journal m ON m.id = coalesce(j.led_by, j.id)`,
		id, channel.id, channel.description, t.queueMS, orNull(wake.Thread), h.Note, wake.Event)
	t.Exec(`INSERT INTO handovers (event, conversation, turn, head, key, from_agent, to_agent, depth) VALUES (?1, ?2, ?3, ?4,
		coalesce((SELECT key FROM bindings WHERE conversation = ?2 AND channel = ?5), ''), ?6, ?7, ?8)`,
		id, of.ID, turn.ID, head, channel.id, of.Agent, h.Agent, wake.Handed.Depth+1)
	t.enqueue(channel, id, id)
}

// hasLapsed reports whether a handover has been settled, or its conversation is no longer as it was when it asked.
func hasLapsed(c *sqldb.Conn, event int64) bool {
	return c.Number(`SELECT 1 FROM handovers h JOIN conversations c ON c.id = h.conversation
		WHERE h.event = ? AND h.outcome = '' AND c.live AND c.head = h.head`, event) == 0
}

// settleHandover follows up the decision about a request. replied says that the policy has answered by itself.
func (r *routingTx) settleHandover(event *routestore.Event, replied bool) {
	var asker int64
	var unmoved bool
	if !r.Row(`SELECT h.conversation, coalesce(c.head = h.head, false) FROM handovers h LEFT JOIN conversations c ON c.id = h.conversation
		WHERE h.event = ? AND h.outcome = ''`, event.ID)(&asker, &unmoved) {
		return
	}
	outcome := "declined"
	heir := r.Number(`SELECT conversation FROM deliveries WHERE event = ? AND conversation <> ? ORDER BY asked DESC, id`, event.ID, asker)
	if event.Lapsed {
		outcome = "lapsed"
	} else if heir != 0 {
		outcome = "granted"
		r.passOn(asker, heir)
	}
	r.Exec(`UPDATE handovers SET outcome = ? WHERE event = ?`, outcome, event.ID)
	if unmoved && r.Number(`SELECT 1 FROM deliveries WHERE event = ?`, event.ID) == 0 {
		r.Deliver(event, routestore.Conversation{ID: asker}, &wasmabi.Action{Wake: !replied, HasText: true})
	}
	r.scheduleTurn(asker)
}

// passOn gives an heir the messages and notices of this channel that the conversation before it has not read, and its
// count of turns for bots, which a handover must not start afresh.
func (r *routingTx) passOn(asker, heir int64) {
	approvalTx{r.tx}.cancelAll(asker, r.at.id, cause.PassedOn)
	for _, notice := range column[string](r.Conn, `SELECT text FROM deliveries
		WHERE conversation = ? AND state = 'unread' AND due_ms IS NULL AND kind = 'notice' AND channel = ?`, asker, r.at.id) {
		leaveNotice(r.tx, heir, r.at.id, notice)
	}
	for _, part := range []string{`IS NULL`, `IS NOT NULL`} { // each has an index
		r.Exec(`UPDATE deliveries AS d SET conversation = ?2, due_ms = min(due_ms, ?4)
			WHERE conversation = ?1 AND state = 'unread' AND due_ms `+part+` AND kind = 'message' AND channel = ?3
			AND NOT EXISTS (SELECT 1 FROM deliveries WHERE event = d.event AND conversation = ?2)`, asker, heir, r.at.id, r.nowMS)
	}
	r.Exec(`UPDATE conversations AS c SET bot_turns = max(c.bot_turns, a.bot_turns), last_turn_ms = max(c.last_turn_ms, a.last_turn_ms)
		FROM conversations a WHERE a.id = ? AND c.id = ?`, asker, heir)
	r.scheduleTurn(heir)
}

// successorOf returns the conversation to which another has handed a channel since a turn, or else that other itself.
func successorOf(c *sqldb.Conn, of, channel, turn int64) int64 {
	for {
		var heir int64
		if !c.Row(`SELECT d.conversation, h.turn FROM handovers h CROSS JOIN deliveries d ON d.event = h.event
			WHERE h.conversation = ?1 AND h.outcome = 'granted' AND h.turn >= ?3 AND d.channel = ?2 AND d.conversation <> ?1
			ORDER BY h.event, d.asked DESC, d.id`, of, channel, turn)(&heir, &turn) {
			return of
		}
		of, turn = heir, turn+1
	}
}

// resumeHandovers makes a conversation's approved handovers due, which have waited for its turn to end.
func (t turnTx) resumeHandovers(of int64) {
	resumed := t.Changing(`UPDATE approvals INDEXED BY approvals_approved SET due_ms = ?1 WHERE state = 'approved' AND due_ms > ?1 AND conversation = ?2 AND tool = ?3`,
		t.nowMS, of, conversation.HandoverTool)
	t.signalIf(func() bool { return resumed() > 0 }, Listener.ApprovalsDue)
}

// readHanded describes an arrival's event, which is a handover, as one conversation sees it.
func readHanded(c *sqldb.Conn, event, delivery int64) (h conversation.Handed) {
	c.Row(`SELECT from_agent, to_agent, depth, conversation = (SELECT conversation FROM deliveries WHERE id = ?) FROM handovers WHERE event = ?`,
		delivery, event)(&h.From, &h.To, &h.Depth, &h.Declined)
	return h
}

// followHandover adds to a story what came of the handover that the turn of its delivery i asked for, if it did. It
// reports whether that waits to be routed.
func followHandover(c *sqldb.Conn, s *record.Story, i int) (waits bool) {
	var event, atMS int64
	var h record.Handover
	if !c.Row(`SELECT h.event, h.from_agent, h.to_agent, h.outcome, j.text, j.accepted_ms, `+handoverQueued+`
			FROM handovers h JOIN journal j ON j.id = h.event WHERE h.turn = ?`, s.Deliveries[i].Turn.ID)(
		&event, &h.From, &h.To, &h.Outcome, orEmpty(&h.Note), &atMS, &waits) {
		return false
	}
	h.Time, h.Decisions = timeOf(atMS), decisionsOf(c, event)
	s.Deliveries[i].Handover = &h
	s.Deliveries = append(s.Deliveries, deliveriesOf(c, event)...)
	s.Replies = appendReplies(c, s.Replies, `o.event = ? AND o.event <> 0`, event)
	return waits
}
