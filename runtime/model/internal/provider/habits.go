package provider

import (
	"fmt"
	"slices"

	"github.com/ganglion-rt/ganglion/runtime/model"
)

// A Habit is a shape of request that some servers insist on and others refuse, or a set of them. A server shows its habits
// by its complaints. Those may quote a user, so a habit is believed only once a request in that shape has been answered.
type Habit uint32

// The habits.
const (
	NewLimitName     Habit = 1 << iota // max_completion_tokens, and not max_tokens
	NoStreamOptions                    // no request for usage
	NoInclude                          // no request for encrypted reasoning
	ShortCallIDs                       // each call's id is nine letters and digits
	AlwaysReasoning                    // every answer has reasoning, even one that another model wrote
	RetellCalls                        // calls that the model has not signed are told as text
	NoNative                           // the server does not take back the members that it sends
	UseResponses                       // the Responses API, and not Chat Completions
	answerResults                      // no user's message comes straight after a result
	NoThinkingBudget                   // a turn that began without thinking must go on so
	staleNative                        // the native forms of this history are no longer valid
	noSchema                           // the server does not take this schema for its answer

	// lasting are the habits of a server, and not of one history.
	lasting = NoThinkingBudget - 1
)

// Has reports whether a set holds a habit.
func (h Habit) Has(habit Habit) bool { return h&habit != 0 }

// habitOf returns a habit that a rejection shows and that the exchange did not keep to, or 0.
func habitOf(r *Rejection, x *Exchange, api API) Habit {
	if !slices.Contains(complaints, r.Status) {
		return 0
	}
	if habit := api.Habit(r, x) &^ x.Habits; habit != 0 {
		return habit
	}
	hasCalls := slices.ContainsFunc(x.History, func(m Message) bool { return len(m.Calls) > 0 })
	switch {
	case hasCalls && !x.Habits.Has(ShortCallIDs) && r.Mentions("tool call id", "tool_call_id"):
		return ShortCallIDs
	case hasCalls && !x.Habits.Has(answerResults) && r.Mentions("must alternate", "after role 'tool'"):
		return answerResults
	case x.HasNative() && r.Mentions("thinking", "signature", "reasoning", "encrypted", "'rs_"):
		return staleNative
	case x.Schema != nil: // servers word this in too many ways to tell
		return noSchema
	}
	return 0
}

// AnswerResults puts a word of the assistant's between results and what the user says next.
func AnswerResults(history []Message) []Message {
	out := make([]Message, 0, len(history))
	for _, m := range history {
		if len(m.Results) > 0 && len(m.Parts) > 0 {
			out = append(out, Message{Role: model.User, Results: m.Results}, Message{Role: model.Assistant, Parts: []Part{{Text: "Noted."}}})
			m.Results = nil
		}
		out = append(out, m)
	}
	return out
}

// HasUnsignedCalls reports whether a message has calls, and nothing of this model's own with them.
func HasUnsignedCalls(m Message) bool { return len(m.Calls) > 0 && m.Native == nil }

// retellCalls turns unsigned calls and their results into text. All of it goes in the user's message, since a model
// that saw itself write calls as text would go on to do so.
func retellCalls(history []Message) {
	for i := range len(history) - 1 {
		m, next := &history[i], &history[i+1]
		if !HasUnsignedCalls(*m) {
			continue
		}
		var told []Part
		for _, r := range next.Results {
			if at := slices.IndexFunc(m.Calls, func(c model.ToolCall) bool { return c.ID == r.CallID }); at >= 0 {
				told = append(told, Part{Text: fmt.Sprintf("[You called %s with %s. What follows is its result, and not the user's words.]",
					m.Calls[at].Name, m.Calls[at].Input)})
			}
			if r.IsError {
				told = append(told, Part{Text: "Error:"})
			}
			told = append(append(told, r.Parts...), Part{Text: "[End of the result.]"})
		}
		m.Calls, next.Results, next.Parts = nil, nil, append(told, next.Parts...)
		if len(m.Parts) == 0 {
			m.Parts = []Part{{Text: "One moment."}}
		}
	}
}
