package openai

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/ganglion-rt/ganglion/runtime/model"
	"github.com/ganglion-rt/ganglion/runtime/model/internal/provider"
)

type responsesRequest struct {
	Model           string            `json:"model"`
	Instructions    string            `json:"instructions,omitempty"`
	Input           []json.RawMessage `json:"input"`
	Tools           []responsesTool   `json:"tools,omitempty"`
	ToolChoice      string            `json:"tool_choice,omitempty"`
	MaxOutputTokens int               `json:"max_output_tokens"`
	Reasoning       struct {
		Effort string `json:"effort"`
	} `json:"reasoning,omitzero"`
	Text struct {
		Format *responsesFormat `json:"format"`
	} `json:"text,omitzero"`
	Include []string `json:"include,omitempty"`
	Store   bool     `json:"store"` // false: the history is ours, so the provider is to keep none
	Stream  bool     `json:"stream"`
}

type responsesTool struct {
	Type string `json:"type"`
	function
	Strict bool `json:"strict"` // false must be said, or optional arguments may become required
}

// The types of item.
const (
	itemMessage   = "message"
	itemReasoning = "reasoning"
	itemCall      = "function_call"
	itemResult    = "function_call_output"
)

type messageItem[Content string | []inputPart] struct {
	Type    string     `json:"type"`
	Role    model.Role `json:"role"`
	Content Content    `json:"content"`
	Phase   string     `json:"phase,omitempty"`
}

type resultItem[Output string | []inputPart] struct {
	Type   string `json:"type"`
	CallID string `json:"call_id"`
	Output Output `json:"output"`
}

type inputPart struct {
	Type     string `json:"type"`
	Text     string `json:"text,omitempty"`
	ImageURL string `json:"image_url,omitempty"`
	Detail   string `json:"detail,omitempty"`
	Filename string `json:"filename,omitempty"`
	FileData string `json:"file_data,omitempty"`
}

func (c *client) sendResponses(ctx context.Context, x *provider.Exchange) (model.Response, error) {
	p := responsesRequest{Model: c.settings.ID, Instructions: x.System, ToolChoice: toolChoice(x), MaxOutputTokens: x.MaxTokens, Stream: true}
	p.Reasoning.Effort = c.effortFor(x)
	if !x.Habits.Has(provider.NoInclude) {
		p.Include = []string{"reasoning.encrypted_content"}
	}
	if x.Schema != nil {
		p.Text.Format = &responsesFormat{typeJSONSchema, answerSchemaOf(x)}
	}
	for _, t := range x.Tools {
		p.Tools = append(p.Tools, responsesTool{Type: "function", function: functionOf(t)})
	}
	for _, m := range x.History {
		if m.Role == model.Assistant {
			p.Input = append(p.Input, assistantItems(m)...)
		} else {
			p.Input = append(p.Input, userItems(m)...)
		}
	}
	s, err := post(ctx, c, "/responses", p)
	if err != nil {
		return model.Response{}, err
	}
	defer s.Close()
	return readResponses(s, x.OnText)
}

func responsesHabit(r *provider.Rejection, _ *provider.Exchange) provider.Habit {
	if gjson.GetBytes(r.Body, "error.param").Str == "include" || r.Mentions("encrypted content is not supported") {
		return provider.NoInclude
	}
	return 0
}

func userItems(m provider.Message) []json.RawMessage {
	var items []json.RawMessage
	for _, r := range m.Results {
		if !slices.ContainsFunc(r.Parts, provider.Part.IsFile) {
			items = append(items, encode(resultItem[string]{itemResult, r.CallID, resultText(r)}))
			continue
		}
		if r.IsError {
			r.Parts = slices.Concat([]provider.Part{{Text: "Error:"}}, r.Parts)
		}
		items = append(items, encode(resultItem[[]inputPart]{itemResult, r.CallID, inputParts(r.Parts)}))
	}
	if len(m.Parts) > 0 {
		items = append(items, encode(messageItem[[]inputPart]{Type: itemMessage, Role: model.User, Content: inputParts(m.Parts)}))
	}
	return items
}

func inputParts(parts []provider.Part) []inputPart {
	out := make([]inputPart, len(parts))
	for i, part := range parts {
		switch {
		case part.IsPDF():
			out[i] = inputPart{Type: "input_file", Filename: part.Filename, FileData: part.DataURL()}
		case part.IsFile():
			out[i] = inputPart{Type: "input_image", ImageURL: part.DataURL(), Detail: "auto"}
		default:
			out[i] = inputPart{Type: "input_text", Text: part.Text}
		}
	}
	return out
}

// assistantItems gives back the items of a native form in their order, if there is one. The answer's text and its calls
// are the message's own, which the runtime may have changed.
func assistantItems(m provider.Message) []json.RawMessage {
	var kept, items []json.RawMessage
	_ = json.Unmarshal(m.Native, &kept) // a form of the other API is no list
	texts, calls := m.Parts, m.Calls
	addText := func(phase string) {
		items = append(items, encode(messageItem[string]{itemMessage, model.Assistant, texts[0].Text, phase}))
		texts = texts[1:]
	}
	addCall := func(item members) {
		item["type"], item["call_id"] = encode(itemCall), encode(calls[0].ID)
		item["name"], item["arguments"] = encode(calls[0].Name), encode(string(calls[0].Input))
		items, calls = append(items, encode(item)), calls[1:]
	}
	for _, raw := range kept {
		switch item := gjson.ParseBytes(raw); {
		case item.Get("type").Str == itemCall:
			var call members
			if len(calls) > 0 && json.Unmarshal(raw, &call) == nil {
				addCall(call)
			}
		case !isAnswer(item):
			items = append(items, raw)
		case len(texts) == 0:
		case texts[0].Text == textOf(item):
			items, texts = append(items, raw), texts[1:]
		default:
			addText(item.Get("phase").Str)
		}
	}
	// Reasoning is refused without the item that it led to.
	for len(items) > 0 && gjson.GetBytes(items[len(items)-1], "type").Str == itemReasoning {
		items = items[:len(items)-1]
	}
	for len(texts) > 0 {
		addText("")
	}
	for len(calls) > 0 {
		addCall(members{})
	}
	return items
}
