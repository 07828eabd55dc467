// Package prompt turns a history into a request that fits. It is pure, and holds the words in which the runtime speaks
// to a model.
//
// opening.go frames what has arrived into the entries that a turn begins with. This file makes the request for an
// answer, with the additions of extras.go, and summary.go makes the one for a summary. frame.go, fit.go and tokens.go
// are what those work with.
package prompt

import (
	"fmt"
	"hash/fnv"
	"slices"
	"strings"

	"github.com/ganglion-rt/ganglion/mcpl/content"
	"github.com/ganglion-rt/ganglion/runtime/internal/conversation"
	"github.com/ganglion-rt/ganglion/runtime/model"
	"github.com/ganglion-rt/ganglion/runtime/record"
)

// PublishTool is the tool that posts to a channel.
const PublishTool = "channel_publish"

const (
	nowhere = "\n\nThis turn has no channel to answer on, so your final text is posted nowhere. To say something, call " +
		PublishTool + "."
	lastRound = "This turn may call no more tools. Answer now with what you have."
	checking  = "This is only a check of the connection. Answer with OK."
	skimmed   = "Some earlier messages are left out here, since they do not fit."
)

var corrections = map[conversation.Correction]string{
	conversation.WasCutOff: "Your answer ran past the limit on length, and was not posted. Write it again, much shorter.",
	conversation.WroteCallText: "You wrote a tool call as text, so nothing ran and nothing was posted. " +
		"Call the tool properly, or answer in plain words.",
}

// AbortNote is what an agent is told of a turn that the operator ended.
func AbortNote() model.Message {
	return fromUser(note("The operator ended this turn. Do not take it up again unasked."))
}

// System returns an agent's system prompt with the runtime's own part.
func System(own string) string { return strings.TrimSpace(own + "\n\n" + guide) }

var nowhereTokens = textTokens(nowhere)

// Space returns the tokens that a model has for tools and messages, beside its answer and a system prompt.
func Space(info model.Info, system string) int {
	return info.ContextTokens - info.MaxTokens - textTokens(system) - nowhereTokens
}

// Room returns the tokens of a space that are left for messages, beside tools and the notes that end a request.
func Room(space, tools int) int { return space - tools - noteTokens }

// A Setting is all that goes into a turn's requests besides the history.
type Setting struct {
	Turn       int64
	Model      model.Info
	System     string
	Nowhere    bool // the final text is posted nowhere, though the turn's messages do not say so
	Tools      []content.Tool
	ToolTokens int
	Room       int
	Extras     Extras
}

// Answer returns the request for a turn's next answer, and its size.
func (s *Setting) Answer(history conversation.History, ask conversation.Ask) (model.Request, conversation.Measure) {
	history = s.skim(history)
	req := s.request(history, s.Extras)
	req.Tools, req.ForbidTools = s.Tools, ask.Last && len(s.Tools) > 0 && ask.Plainer < 1
	req.CutOff, req.SpareTokens = ask.Correction == conversation.WasCutOff, max(0, s.Room-history.Tokens()-s.Extras.Tokens())
	if correction := corrections[ask.Correction]; correction != "" && ask.Plainer < 2 {
		endWith(&req, correction)
	}
	if ask.Last && ask.Plainer < 2 {
		endWith(&req, lastRound)
	}
	return req, s.measure(req.System, history)
}

// anyTool stands for all tools in a trial.
var anyTool = content.Tool{Name: "ping", Description: "Does nothing.", InputSchema: []byte(`{"type":"object","properties":{}}`)}

// Trial returns a request that holds only some of the parts of one that failed.
func (s *Setting) Trial(trial conversation.Trial) (req model.Request) {
	if trial.Summary {
		req, _ = s.Summary(trial.Entries, 0)
	} else {
		var extras Extras
		if trial.Extras {
			extras = s.Extras
		}
		req = s.request(s.skim(trial.Entries), extras)
	}
	if trial.AnyTool {
		req.Tools = []content.Tool{anyTool}
	}
	for _, tool := range s.Tools {
		if slices.Contains(trial.Tools, tool.Name) {
			req.Tools = append(req.Tools, tool)
		}
	}
	req.Trial = true
	if len(req.Messages[len(req.Messages)-1].Results) == 0 { // some servers refuse words after a result
		endWith(&req, checking)
	}
	return req
}

func (s *Setting) request(history conversation.History, extras Extras) model.Request {
	req := model.Request{System: s.System, MaxTokens: s.Model.MaxTokens}
	if s.Nowhere {
		req.System += nowhere
	}
	req.System += extras.system
	req.Messages = assemble(extras.weave(history, s.Turn)...)
	return req
}

func endWith(req *model.Request, words string) {
	last := &req.Messages[len(req.Messages)-1]
	last.Content = slices.Concat(last.Content, note(words))
}

// skim leaves the oldest entries out of one request, for a history that does not fit and could not be summarised.
func (s *Setting) skim(history conversation.History) conversation.History {
	over := history.Tokens() + s.Extras.Tokens() - s.Room
	if over <= 0 {
		return history
	}
	gap := conversation.History{{Kind: record.EntryNotice, Message: fromUser(note(skimmed))}}
	Measure(gap)
	over += gap.Tokens()
	var kept conversation.History
	for n, e := range history {
		switch {
		case over <= 0 && e.Kind != record.EntryResult:
			return slices.Concat(gap, kept, history[n:])
		case e.Woke && e.Turn == s.Turn, e.Kind == record.EntrySummary && e.Size.Tokens <= s.Room/3:
			kept = append(kept, e)
		default:
			over -= e.Size.Tokens
		}
	}
	if len(kept) == len(history) {
		return history
	}
	return slices.Concat(gap, kept)
}

func (s *Setting) measure(system string, history conversation.History) conversation.Measure {
	m := conversation.Measure{Tokens: s.ToolTokens + s.Extras.Tokens(), Words: words(system)}
	opaque := s.Extras.vary
	for i := range history {
		e := &history[i]
		m.Tokens, m.Words = m.Tokens+e.Size.Tokens, m.Words+e.Size.Words
		opaque = opaque || e.Size.Opaque || e.Withheld != conversation.WithheldNothing
	}
	if !opaque && len(history) > 0 && history[0].ID != 0 {
		h := fnv.New64a()
		fmt.Fprintln(h, s.Model.ID, len(system), s.ToolTokens, s.Extras.Tokens(), history[0].ID)
		m.Prefix = h.Sum64()
	}
	return m
}

// Foreign returns the request of a server that asks for an inference, and its size in tokens.
func Foreign(system string, messages []model.Message) (model.Request, int) {
	history := make(conversation.History, len(messages))
	for i, m := range messages {
		if m.Content = Plain(m.Content); m.Role == model.Assistant {
			history[i].Kind = record.EntryAssistant
		}
		history[i].Message = m
	}
	Measure(history)
	return model.Request{System: system, Messages: assemble(history)}, textTokens(system) + history.Tokens()
}
