package toolbox

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/ganglion-rt/ganglion/mcpl/content"
	"github.com/ganglion-rt/ganglion/runtime/internal/conversation"
	"github.com/ganglion-rt/ganglion/runtime/internal/prompt"
	"github.com/ganglion-rt/ganglion/runtime/internal/text"
)

// A builtin is a tool that every agent has.
type builtin struct {
	content.Tool
	run func(*builtinCall, context.Context, arguments) (string, error)
}

// A builtinCall is one call of a built-in tool.
type builtinCall struct {
	*Caller
	opts     *Options
	post     *conversation.Post     // is stored with the result, so that it is posted exactly if the model is told so
	handover *conversation.Handover // likewise
}

// arguments has those of all the built-in tools.
type arguments struct {
	Server  string `json:"server"`
	Channel string `json:"channel"`
	Thread  string `json:"thread"`
	Text    string `json:"text"`
	Query   string `json:"query"`
	Agent   string `json:"agent"`
	Note    string `json:"note"`
	ID      int64  `json:"id"`
	Offset  int    `json:"offset"`
}

const channelArguments = `"channel":{"type":"string"},"server":{"type":"string"}`

var builtins = []builtin{
	{describe(conversation.SkipTool, "Stay silent. Use it only when a message needs no answer, never for a question.", ``, ``),
		func(*builtinCall, context.Context, arguments) (string, error) { return "Nothing was posted.", nil }},
	{describe(prompt.ReadTool, `Read on in a text that ends with "[Cut off at byte". Use it only with the id and offset given there.`, `"id":{"type":"integer"},"offset":{"type":"integer"}`, `"id","offset"`),
		(*builtinCall).readMore},
	{describe("channel_list", "List the chat channels that you can reach, or those whose names hold query. It searches no messages.", `"query":{"type":"string"}`, ``),
		(*builtinCall).listChannels},
	{describe("channel_open", "Have a server send all the messages of a channel.", channelArguments, `"channel"`),
		(*builtinCall).openChannel},
	{describe("channel_close", "Have a server send only what addresses you in a channel.", channelArguments, `"channel"`),
		(*builtinCall).closeChannel},
	{describe(prompt.PublishTool, "Post to another chat channel. To answer, just write your text.",
		channelArguments+`,"thread":{"type":"string"},"text":{"type":"string"}`, `"channel","text"`),
		(*builtinCall).publish},
}

func describe(name, description, properties, required string) content.Tool {
	schema := `{"type":"object","properties":{` + properties + `},"required":[` + required + `]}`
	return content.Tool{Name: name, Description: description, InputSchema: json.RawMessage(schema)}
}

func isBuiltin(name string) bool {
	return slices.ContainsFunc(builtins, func(b builtin) bool { return b.Name == name })
}

func (c *builtinCall) run(ctx context.Context, b *builtin, input json.RawMessage) (content.Result, error) {
	var args arguments
	if err := json.Unmarshal(input, &args); err != nil {
		return content.Result{}, fmt.Errorf("the arguments: %w", err)
	}
	answer, err := b.run(c, ctx, args)
	return content.TextResult(answer), err
}

func (c *builtinCall) readMore(ctx context.Context, args arguments) (string, error) {
	if args.Offset < 0 {
		return "", errors.New("the offset is negative")
	}
	rest, size, err := c.Texts.Read(ctx, args.ID, args.Offset, prompt.MaxPieceBytes)
	if err != nil {
		return "", err
	}
	if args.Offset >= size {
		return "", fmt.Errorf("the text has only %d bytes", size)
	}
	return text.Valid(prompt.Piece(rest, args.ID, args.Offset, size, c.Room, len(c.Turn.Calls))), nil
}
