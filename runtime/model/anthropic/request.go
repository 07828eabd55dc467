package anthropic

import (
	"encoding/json"
	"strings"

	sdk "github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/packages/param"

	"github.com/ganglion-rt/ganglion/runtime/model"
	"github.com/ganglion-rt/ganglion/runtime/model/internal/provider"
)

// params builds a request. Of the four cache marks that it may hold, the tools and the system prompt take one each,
// so that all conversations of an agent share them. The last two messages of the user take the others: the newer
// writes the cache, and the older finds the previous request's entry however many blocks came since.
func (c *client) params(x *provider.Exchange) sdk.MessageNewParams {
	cached := sdk.NewCacheControlEphemeralParam()
	req, history := x.Request, x.History
	p := sdk.MessageNewParams{Model: c.settings.ID, MaxTokens: int64(req.MaxTokens)}
	if strings.TrimSpace(req.System) != "" {
		p.System = []sdk.TextBlockParam{{Text: req.System, CacheControl: cached}}
	}
	for i, t := range req.Tools {
		tool := sdk.ToolParam{Name: t.Name, InputSchema: param.Override[sdk.ToolInputSchemaParam](provider.Schema(t.InputSchema))}
		if t.Description != "" {
			tool.Description = sdk.String(t.Description)
		}
		if i == len(req.Tools)-1 {
			tool.CacheControl = cached
		}
		p.Tools = append(p.Tools, sdk.ToolUnionParam{OfTool: &tool})
	}
	if req.ForbidTools {
		p.ToolChoice.OfNone = new(sdk.NewToolChoiceNoneParam())
	}
	for i, m := range history {
		if m.Role == model.Assistant {
			p.Messages = append(p.Messages, sdk.NewAssistantMessage(assistantBlocks(m)...))
			continue
		}
		blocks := userBlocks(m)
		if i >= len(history)-3 {
			*blocks[len(blocks)-1].GetCacheControl() = cached
		}
		p.Messages = append(p.Messages, sdk.NewUserMessage(blocks...))
	}
	if x.Schema != nil && provider.IsClosed(x.Schema) { // it takes no other kind
		p.OutputConfig.Format = param.Override[sdk.JSONOutputFormatParam](outputFormat{Type: "json_schema", Schema: x.Schema})
	}
	p.OutputConfig.Effort = sdk.OutputConfigEffort(c.settings.Effort)
	if x.ThinkLess && (c.settings.Effort != "" || c.settings.ThinkingTokens == 0) { // newer models think unasked, and cannot be told not to
		p.OutputConfig.Effort = sdk.OutputConfigEffortLow
	}
	switch {
	case c.settings.ThinkingTokens > 0 && (x.ThinkLess || x.Habits.Has(provider.NoThinkingBudget)):
	case c.settings.ThinkingTokens > 0 && c.settings.ThinkingTokens < req.MaxTokens:
		// Set as an override: given the plain form, the SDK prints advice on stderr.
		budget := sdk.ThinkingConfigEnabledParam{BudgetTokens: int64(c.settings.ThinkingTokens)}
		p.Thinking = param.Override[sdk.ThinkingConfigParamUnion](budget)
	case c.settings.Effort != "":
		p.Thinking.OfAdaptive = &sdk.ThinkingConfigAdaptiveParam{}
	}
	return p
}

// An outputFormat keeps the order of a schema's members, which the SDK's map would lose.
type outputFormat struct {
	Type   string          `json:"type"`
	Schema json.RawMessage `json:"schema"`
}

func userBlocks(m provider.Message) []sdk.ContentBlockParamUnion {
	var blocks []sdk.ContentBlockParamUnion
	for _, r := range m.Results {
		result := sdk.ToolResultBlockParam{ToolUseID: r.CallID}
		if r.IsError {
			result.IsError = sdk.Bool(true)
		}
		for _, b := range partBlocks(r.Parts) {
			result.Content = append(result.Content, sdk.ToolResultBlockParamContentUnion{
				OfText: b.OfText, OfImage: b.OfImage, OfDocument: b.OfDocument,
			})
		}
		blocks = append(blocks, sdk.ContentBlockParamUnion{OfToolResult: &result})
	}
	return append(blocks, partBlocks(m.Parts)...)
}

func partBlocks(parts []provider.Part) []sdk.ContentBlockParamUnion {
	blocks := make([]sdk.ContentBlockParamUnion, len(parts))
	for i, part := range parts {
		switch {
		case part.IsPDF():
			blocks[i].OfDocument = &sdk.DocumentBlockParam{
				Title: sdk.String(part.Filename), Source: sdk.DocumentBlockParamSourceUnion{OfBase64: &sdk.Base64PDFSourceParam{Data: part.Base64}},
			}
		case part.IsFile():
			blocks[i] = sdk.NewImageBlockBase64(part.MIMEType, part.Base64)
		default:
			blocks[i] = sdk.NewTextBlock(part.Text)
		}
	}
	return blocks
}

func assistantBlocks(m provider.Message) []sdk.ContentBlockParamUnion {
	if blocks, ok := nativeBlocks(m); ok {
		return blocks
	}
	blocks := partBlocks(m.Parts)
	for _, call := range m.Calls {
		blocks = append(blocks, sdk.NewToolUseBlock(call.ID, call.Input, call.Name))
	}
	return blocks
}

// nativeBlocks returns a message with its thinking where the provider put it, unless its calls are no longer the ones
// that have results. The text is the message's own, from which the runtime may have removed something.
func nativeBlocks(m provider.Message) ([]sdk.ContentBlockParamUnion, bool) {
	var native []block
	if json.Unmarshal(m.Native, &native) != nil || len(native) == 0 {
		return nil, false
	}
	var blocks []sdk.ContentBlockParamUnion
	texts, calls := m.Parts, m.Calls
	for _, b := range native {
		switch b.Type {
		case typeThinking:
			blocks = append(blocks, sdk.NewThinkingBlock(b.Signature, b.Thinking))
		case typeRedactedThinking:
			blocks = append(blocks, sdk.NewRedactedThinkingBlock(b.Data))
		case typeText:
			if len(texts) > 0 {
				blocks, texts = append(blocks, sdk.NewTextBlock(texts[0].Text)), texts[1:]
			}
		case typeToolUse:
			if len(calls) == 0 {
				return nil, false
			}
			blocks, calls = append(blocks, sdk.NewToolUseBlock(calls[0].ID, calls[0].Input, calls[0].Name)), calls[1:]
		}
	}
	blocks = append(blocks, partBlocks(texts)...)
	if len(calls) > 0 {
		return nil, false
	}
	last := blocks[len(blocks)-1]
	return blocks, last.OfText != nil || last.OfToolUse != nil // a message may not end with thinking
}
