package turn

import (
	"context"
	"slices"

	"github.com/ganglion-rt/ganglion/mcpl/content"
	"github.com/ganglion-rt/ganglion/runtime/internal/store"
	"github.com/ganglion-rt/ganglion/runtime/internal/tokens"
	"github.com/ganglion-rt/ganglion/runtime/model"
	"github.com/ganglion-rt/ganglion/runtime/record"
)

const (
	nowhere = "\n\nThis turn has no channel to answer on, so your final text is posted nowhere. To say something, call " +
		channelPublish + "."
	goOn           = "(Go on.)" // stands where roles would not alternate
	outcomeUnknown = "The outcome of this call is unknown: it was cut off, and may or may not have taken effect. " +
		"Check before you repeat it."
)

// A window is a conversation's context, or its start if the whole is far too large to send.
type window struct {
	entries []store.Entry
	costs   []int
	tokens  int
	cut     bool
}

func (t *run) load(ctx context.Context) (*window, error) {
	w := new(window)
	return w, t.ledger.read(ctx, func(e store.Entry) bool {
		if w.cut = w.tokens > 2*t.room && e.Kind != record.EntryResult && w.compactable(); w.cut {
			return false
		}
		cost := tokens.Message(e.Message)
		w.entries, w.costs, w.tokens = append(w.entries, e), append(w.costs, cost), w.tokens+cost
		return true
	})
}

// compactable reports whether there is anything but a summary.
func (w *window) compactable() bool {
	return slices.ContainsFunc(w.entries, func(e store.Entry) bool { return e.Kind != record.EntrySummary })
}

// lastRound returns a turn's last answer and the results of its calls, or nothing.
func (w *window) lastRound(turn int64) []store.Entry {
	for i, e := range slices.Backward(w.entries) {
		if w.cut || e.Turn != turn {
			break
		}
		if e.Kind == record.EntryAssistant {
			return w.entries[i:]
		}
	}
	return nil
}

// skipped reports whether the turn's last round chose not to reply.
func (w *window) skipped(turn int64) bool {
	round := w.lastRound(turn)
	for _, e := range round {
		for _, result := range e.Message.Results {
			if !result.IsError && slices.ContainsFunc(round[0].Message.Calls, func(c model.ToolCall) bool {
				return c.ID == result.CallID && c.Name == skipReply
			}) {
				return true
			}
		}
	}
	return false
}

func (t *run) request(entries []store.Entry, x extras) model.Request {
	system := t.agent.prompt
	if t.to.Channel.ID == "" && t.turn.Cause.Kind == store.ArrivalMessage {
		system += nowhere
	}
	return model.Request{
		System: system + x.system, Messages: assemble(x.weave(entries, t.turn.ID)), Tools: t.box.Offered,
		MaxTokens: t.agent.info.MaxTokens,
	}
}

// assemble joins entries into messages whose roles alternate, and in which each call has one result. A call that has
// none stored was cut off, and the model is told so.
func assemble(entries []store.Entry) []model.Message {
	var messages []model.Message
	user := model.Message{Role: model.User}
	flush := func() {
		if len(user.Results)+len(user.Content) == 0 {
			user.Content = []content.Block{content.Text(goOn)}
		}
		messages, user = append(messages, user), model.Message{Role: model.User}
	}
	for _, e := range entries {
		if e.Kind == record.EntryAssistant {
			flush()
			messages = append(messages, e.Message)
			for _, call := range e.Message.Calls {
				user.Results = append(user.Results, model.ToolResult{CallID: call.ID, Result: content.ErrorResult(outcomeUnknown)})
			}
			continue
		}
		user.Content = append(user.Content, e.Message.Content...)
		for _, result := range e.Message.Results {
			if i := slices.IndexFunc(user.Results, func(r model.ToolResult) bool { return r.CallID == result.CallID }); i >= 0 {
				user.Results[i] = result
			}
		}
	}
	flush()
	return messages
}

func resultEntry(callID string, result content.Result) store.Entry {
	return store.Entry{Kind: record.EntryResult, Message: model.Message{
		Role: model.User, Results: []model.ToolResult{{CallID: callID, Result: result}},
	}}
}
