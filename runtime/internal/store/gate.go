package store

import (
	"cmp"
	"time"

	"github.com/ganglion-rt/ganglion/internal/routestore"
	"github.com/ganglion-rt/ganglion/runtime/internal/conversation"
	"github.com/ganglion-rt/ganglion/runtime/internal/wake"
	"github.com/ganglion-rt/ganglion/runtime/trace"
	"github.com/ganglion-rt/ganglion/wasmabi"
)

// The gate is passed twice. Its rules apply when a message is delivered, and its limits when a turn is to begin. Here
// the store gives it what it counts by, and writes down its verdicts.

const botQuietMS = int64(wake.BotQuiet / time.Millisecond)

func (r *routingTx) passRules(event *routestore.Event, c routestore.Conversation, a *wasmabi.Action) wake.Verdict {
	g := r.store.gate.Load()
	if !g.HasRules() || event.Handover != nil { // the message that led to a handover has passed them
		return wake.Verdict{DueMS: r.nowMS}
	}
	req := wake.Request{Channel: r.at.ID, Message: cmp.Or(event.Message, &wasmabi.Message{Text: a.Text})}
	req.Source = cmp.Or(req.Message.Module, r.at.Server)
	r.Row(`SELECT kind FROM journal WHERE id = ?`, event.ID)(&req.Kind)
	v := g.Pass(req, r.nowMS, countersOf{r, c.ID})
	reportVerdict(r.tx, r.about(trace.WakeRefused, event, c.ID, c.Agent), v)
	return v
}

// dueWithBurst is when a delivery d is due. Each wake of a debounced burst puts off those before it, but writing that
// to all of them each time would cost the square of their number. So the burst's counter has it, until extendBursts.
const dueWithBurst = `max(d.due_ms, coalesce((SELECT until_ms FROM counters WHERE d.code = 'debounce' AND conversation = d.conversation
	AND key = d.detail || char(10) || 'debounce' || char(10) AND from_ms < d.due_ms), 0))`

// extendBursts writes down when a conversation's debounced wakes are due.
func extendBursts(t *tx, conversation int64) {
	t.Exec(`UPDATE deliveries AS d SET due_ms = `+dueWithBurst+`
		WHERE conversation = ? AND state = 'unread' AND due_ms IS NOT NULL AND due_ms < `+dueWithBurst, conversation)
}

// passLimits reports whether a turn may begin for wakes, and whether it counts as one for bots.
func (t turnTx) passLimits(of conversation.Conversation, wakes []*conversation.Arrival, notice string) (begins, forBots bool) {
	t.Exec(`UPDATE conversations SET bot_turns = 0 WHERE id = ? AND bot_turns > 0 AND abs(? - last_turn_ms) >= ?`, of.ID, t.nowMS, botQuietMS)
	botAnswers := t.Row(`SELECT (SELECT bot_turns FROM conversations WHERE id = ?) + iif(abs(? - bot_reply_ms) < ?, bot_replies, 0)
		FROM channels WHERE id = ?`, of.ID, t.nowMS, botQuietMS, wakes[0].ChannelRow)
	g, spent := t.store.gate.Load(), wake.Spending{}
	if g.HasBudget() {
		spent, _ = spentToday(t.Conn)
	}
	admission := g.Admit(wakes, spent, int(botAnswers.Number()), t.nowMS)
	for _, held := range admission.Held {
		t.setWake(held.Wake.ID, held.DueMS, held.Why)
		reportVerdict(t.tx, held.Wake.About(trace.WakeRefused, of), held.Verdict)
		if held.Wake.FromPerson() && notice != "" {
			t.tell(of.ID, held.Wake, notice)
		}
	}
	return admission.Held == nil, admission.ForBots
}

// reportVerdict emits the event of a wake that was refused, or that of one that was delayed.
func reportVerdict(t *tx, refused trace.Event, v wake.Verdict) {
	e := refused
	if e.Reason = v.Why.String(); v.DueMS != 0 {
		e.Kind, e.Duration = trace.WakeDelayed, time.Duration(v.DueMS-t.nowMS)*time.Millisecond
	}
	if v.DueMS != t.nowMS {
		t.emit(e)
	}
}
