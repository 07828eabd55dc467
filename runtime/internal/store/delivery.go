package store

import (
	"github.com/ganglion-rt/ganglion/internal/routestore"
	"github.com/ganglion-rt/ganglion/internal/tag"
	"github.com/ganglion-rt/ganglion/runtime/internal/cause"
	"github.com/ganglion-rt/ganglion/runtime/internal/conversation"
	"github.com/ganglion-rt/ganglion/runtime/internal/sqldb"
	"github.com/ganglion-rt/ganglion/wasmabi"
)

var deliveriesTable = sqldb.NewTable("deliveries", "conversation, kind, channel, thread, text, state, code, detail", "event, asked, due_ms", "")

// A tally is what a batch has delivered to one conversation.
type tally struct {
	count              int
	deliveryMS, wakeMS int64
	human              bool
	woken              bool
}

func (r *routingTx) Deliver(event *routestore.Event, c routestore.Conversation, a *wasmabi.Action) {
	if isNew(event) {
		r.afresh = append(r.afresh, c.ID)
		return
	}
	if r.delivered == nil {
		r.delivered = map[int64]*tally{}
	}
	sum := r.delivered[c.ID]
	if sum == nil {
		sum = new(tally)
		r.delivered[c.ID] = sum
	}
	sum.count++
	sum.deliveryMS = event.NowMS
	sum.human = sum.human || r.fromHuman(event)
	if a.Wake {
		sum.wakeMS = event.NowMS
	}

	state, thread := "unread", a.Thread
	if event.Message != nil {
		thread = event.Message.Thread
	}
	var dueMS, inheritedMS int64
	if event.ID <= r.lastVersion {
		state, inheritedMS = versionTx{r.tx}.deliveryState(event.ID, c.ID), versionTx{r.tx}.replacedWake(event.ID, c.ID)
	}
	if event.Message != nil && (event.ID <= r.lastVersion || tag.Any(event.Message.Tags, tag.Edited, tag.ContextOnly)) && wasHidden(r.Conn, event.ID) {
		state = "hidden" // an edit would bring back the words of its message
	}
	var rule cause.Cause
	if a.Wake && state == "unread" {
		verdict := r.passRules(event, c, a)
		dueMS, rule = verdict.DueMS, verdict.Why
		sum.woken = sum.woken || dueMS != 0
	}
	// A wake that has fallen due stays due through its replacements, or each could begin a debounce afresh.
	if state == "superseded" || dueMS != 0 && inheritedMS != 0 && inheritedMS <= r.nowMS {
		dueMS = inheritedMS
	}
	var text *string
	if a.HasText {
		text = &a.Text
	}
	r.InsertLater(deliveriesTable, c.ID, "message", r.at.id, thread, text, state, string(rule.Code), orNull(rule.Detail),
		event.ID, a.Wake, orNull(dueMS))
}

func (r *routingTx) flushTallies() {
	for id, sum := range r.delivered {
		r.Exec(`UPDATE conversations SET deliveries = deliveries + ?, last_delivery_ms = max(last_delivery_ms, ?),
			last_wake_ms = max(last_wake_ms, ?), bot_turns = iif(?, 0, bot_turns) WHERE id = ?`,
			sum.count, sum.deliveryMS, sum.wakeMS, sum.human, id)
		r.deliveredTo = append(r.deliveredTo, id)
		if sum.woken {
			r.scheduleTurn(id)
		}
	}
}

// notify leaves a notice about a reply for its conversation's next turn, and does not wake it.
func notify(t *tx, kind conversation.ArrivalKind, reply int64, why cause.Cause) {
	t.Exec(`INSERT INTO deliveries (conversation, kind, event, channel, thread, text, state, asked, reply, code, detail)
		SELECT c.id, ?, 0, o.channel, '', substr(o.text, 1, 40), 'unread', false, o.id, ?, ?
		FROM outbox o JOIN conversations c ON c.id = o.conversation WHERE o.id = ?`, string(kind), string(why.Code), why.Detail, reply)
}
