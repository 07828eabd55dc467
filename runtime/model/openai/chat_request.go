package openai

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/ganglion-rt/ganglion/runtime/model"
	"github.com/ganglion-rt/ganglion/runtime/model/internal/provider"
)

type chatRequest struct {
	Model               string            `json:"model"`
	Messages            []json.RawMessage `json:"messages"`
	Tools               []chatTool        `json:"tools,omitempty"`
	ToolChoice          string            `json:"tool_choice,omitempty"`
	MaxTokens           int               `json:"max_tokens,omitempty"`
	MaxCompletionTokens int               `json:"max_completion_tokens,omitempty"`
	ReasoningEffort     string            `json:"reasoning_effort,omitempty"`
	ResponseFormat      *chatFormat       `json:"response_format,omitempty"`
	Stream              bool              `json:"stream"`
	StreamOptions       struct {
		IncludeUsage bool `json:"include_usage"`
	} `json:"stream_options,omitzero"`
}

type chatTool struct {
	Type     string   `json:"type"`
	Function function `json:"function"`
}

// A chatMessage is any message but the assistant's.
type chatMessage[Content string | []chatPart] struct {
	Role       string  `json:"role"`
	Content    Content `json:"content"`
	ToolCallID string  `json:"tool_call_id,omitempty"`
}

type chatPart struct {
	Type  string `json:"type"`
	Text  string `json:"text,omitempty"`
	Image struct {
		URL string `json:"url"`
	} `json:"image_url,omitzero"`
	File struct {
		Name string `json:"filename"`
		Data string `json:"file_data"`
	} `json:"file,omitzero"`
}

// reasoningMember is the one that a server may want in every answer of a history.
const reasoningMember = "reasoning_content"

func (c *client) sendChat(ctx context.Context, x *provider.Exchange) (model.Response, error) {
	p := chatRequest{
		Model: c.settings.ID, Messages: chatMessages(x), ToolChoice: toolChoice(x), ReasoningEffort: c.effortFor(x), Stream: true,
	}
	p.StreamOptions.IncludeUsage = !x.Habits.Has(provider.NoStreamOptions)
	if c.isOpenAI() || x.Habits.Has(provider.NewLimitName) {
		p.MaxCompletionTokens = x.MaxTokens
	} else {
		p.MaxTokens = x.MaxTokens // all that some servers know
	}
	if x.Schema != nil {
		p.ResponseFormat = &chatFormat{typeJSONSchema, answerSchemaOf(x)}
	}
	for _, t := range x.Tools {
		p.Tools = append(p.Tools, chatTool{"function", functionOf(t)})
	}
	s, err := post(ctx, c, "/chat/completions", p)
	if err != nil {
		return model.Response{}, err
	}
	defer s.Close()
	return readChat(s, x)
}

func chatHabit(r *provider.Rejection, x *provider.Exchange) provider.Habit {
	unwanted := r.Mentions("unsupported", "not supported", "not permitted", "not allowed", "unknown", "unrecognized", "unexpected", "remove")
	shows := func(habit provider.Habit, words ...string) bool { return !x.Habits.Has(habit) && r.Mentions(words...) }
	switch {
	case unwanted && shows(provider.NewLimitName, "max_completion_tokens"), shows(provider.NewLimitName, "use 'max_completion_tokens'"):
		return provider.NewLimitName
	case shows(provider.NoStreamOptions, "stream_options"):
		return provider.NoStreamOptions
	case unwanted && shows(provider.NoNative, keptNames(x.History)...):
		return provider.NoNative
	case !unwanted && shows(provider.AlwaysReasoning, reasoningMember):
		return provider.AlwaysReasoning
	case shows(provider.RetellCalls, "signature") && slices.ContainsFunc(x.History, provider.HasUnsignedCalls):
		return provider.RetellCalls
	}
	return 0
}

// keptNames returns the names of the members that a history gives back.
func keptNames(history []provider.Message) []string {
	names := members{}
	for _, m := range history {
		kept, calls := keptOf(m)
		for _, more := range append(calls, kept) {
			maps.Copy(names, more)
		}
	}
	return slices.Collect(maps.Keys(names))
}

// keptOf reads a native form, which is the message with only the members that we do not understand.
func keptOf(m provider.Message) (message members, calls []members) {
	if json.Unmarshal(m.Native, &message) != nil || message == nil {
		return members{}, nil
	}
	_ = json.Unmarshal(message["tool_calls"], &calls)
	delete(message, "tool_calls")
	return message, calls
}

func chatMessages(x *provider.Exchange) []json.RawMessage {
	var out []json.RawMessage
	if strings.TrimSpace(x.System) != "" {
		out = append(out, encode(chatMessage[string]{Role: "system", Content: x.System}))
	}
	reasons := x.Habits.Has(provider.AlwaysReasoning) || slices.Contains(keptNames(x.History), reasoningMember)
	for _, m := range provider.AnswerResults(filesAfterResults(x.History)) {
		for _, r := range m.Results {
			out = append(out, encode(chatMessage[string]{Role: "tool", Content: resultText(r), ToolCallID: r.CallID}))
		}
		if m.Role == model.Assistant {
			out = append(out, assistantMessage(m, reasons))
		} else if len(m.Parts) > 0 {
			out = append(out, userMessage(m.Parts))
		}
	}
	return out
}

// filesAfterResults moves the files of results, which hold only text, to the user's own message.
func filesAfterResults(history []provider.Message) []provider.Message {
	history = slices.Clone(history)
	for i, m := range history {
		var files []provider.Part
		results := slices.Clone(m.Results)
		for j, r := range results {
			results[j].Parts = slices.Clone(r.Parts)
			for k, part := range r.Parts {
				if part.IsFile() {
					files = append(files, provider.Part{Text: "[a file from the result of " + r.CallID + "]"}, part)
					results[j].Parts[k] = provider.Part{Text: "[a file, shown in the user's next message]"}
				}
			}
		}
		history[i].Results, history[i].Parts = results, append(files, m.Parts...)
	}
	return history
}

func assistantMessage(m provider.Message, reasons bool) json.RawMessage {
	out, keptCalls := keptOf(m)
	out["role"] = encode("assistant")
	text := provider.JoinText(m.Parts)
	var chunks []json.RawMessage
	if json.Unmarshal(out["content"], &chunks) != nil {
		out["content"] = encode(text)
	} else if text != "" {
		out["content"] = encode(append(chunks, encode(chatPart{Type: "text", Text: text})))
	}
	if reasons && out[reasoningMember] == nil {
		out[reasoningMember] = encode(" ") // to some servers an empty one is missing
	}
	calls := make([]members, len(m.Calls))
	for i, call := range m.Calls {
		calls[i] = members{}
		if len(keptCalls) == len(calls) {
			maps.Copy(calls[i], keptCalls[i])
		}
		var called members
		if json.Unmarshal(calls[i]["function"], &called) != nil || called == nil {
			called = members{}
		}
		called["name"], called["arguments"] = encode(call.Name), encode(string(call.Input))
		calls[i]["id"], calls[i]["type"], calls[i]["function"] = encode(call.ID), encode("function"), encode(called)
	}
	if len(calls) > 0 {
		out["tool_calls"] = encode(calls)
	}
	return encode(out)
}

func userMessage(parts []provider.Part) json.RawMessage {
	if !slices.ContainsFunc(parts, provider.Part.IsFile) { // a plain string is the form that every server takes
		return encode(chatMessage[string]{Role: "user", Content: provider.JoinText(parts)})
	}
	out := make([]chatPart, len(parts))
	for i, part := range parts {
		switch p := &out[i]; {
		case part.IsPDF():
			p.Type, p.File.Name, p.File.Data = "file", part.Filename, part.DataURL()
		case part.IsFile():
			p.Type, p.Image.URL = "image_url", part.DataURL()
		default:
			p.Type, p.Text = "text", part.Text
		}
	}
	return encode(chatMessage[[]chatPart]{Role: "user", Content: out})
}
