package turn

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/ganglion-rt/ganglion/mcpl/content"
	"github.com/ganglion-rt/ganglion/runtime/internal/text"
	"github.com/ganglion-rt/ganglion/runtime/internal/tokens"
)

const (
	skipReply      = "skip_reply"
	readMore       = "read_more"
	channelPublish = "channel_publish"
)

// A builtin is a tool that every agent has.
type builtin struct {
	content.Tool
	run func(*run, context.Context, arguments) (string, error)
}

// arguments has those of all the built-in tools.
type arguments struct {
	Server  string `json:"server"`
	Channel string `json:"channel"`
	Thread  string `json:"thread"`
	Text    string `json:"text"`
	Query   string `json:"query"`
	ID      int64  `json:"id"`
	Offset  int    `json:"offset"`
}

const channelArguments = `"channel":{"type":"string"},"server":{"type":"string"}`

var builtins = []builtin{
	{describe(skipReply, "End this turn without a reply.", ``, ``),
		func(*run, context.Context, arguments) (string, error) { return "Nothing was posted.", nil }},
	{describe(readMore, "Read on in a text that was cut off.", `"id":{"type":"integer"},"offset":{"type":"integer"}`, `"id","offset"`),
		(*run).readMore},
	{describe("channel_list", "List the channels that you can reach, or those whose names hold query.", `"query":{"type":"string"}`, ``),
		(*run).listChannels},
	{describe("channel_open", "Have a server send all the messages of a channel.", channelArguments, `"channel"`),
		(*run).openChannel},
	{describe("channel_close", "Have a server send only what addresses you in a channel.", channelArguments, `"channel"`),
		(*run).closeChannel},
	{describe(channelPublish, "Post to a channel now. Your final text is posted without this.",
		channelArguments+`,"thread":{"type":"string"},"text":{"type":"string"}`, `"channel","text"`),
		(*run).publish},
}

func describe(name, description, properties, required string) content.Tool {
	schema := `{"type":"object","properties":{` + properties + `},"required":[` + required + `]}`
	return content.Tool{Name: name, Description: description, InputSchema: json.RawMessage(schema)}
}

func isBuiltin(name string) bool {
	return slices.ContainsFunc(builtins, func(b builtin) bool { return b.Name == name })
}

func (t *run) runBuiltin(ctx context.Context, b builtin, input json.RawMessage) (content.Result, error) {
	var args arguments
	if err := json.Unmarshal(input, &args); err != nil {
		return content.Result{}, fmt.Errorf("the arguments: %w", err)
	}
	answer, err := b.run(t, ctx, args)
	return content.TextResult(answer), err
}

func (t *run) readMore(ctx context.Context, args arguments) (string, error) {
	if args.Offset < 0 {
		return "", errors.New("the offset is negative")
	}
	budget := t.resultBudget(1, nil) - noteTokens
	part, size, err := t.ledger.kept(ctx, args.ID, args.Offset, 4*budget)
	if err != nil {
		return "", err
	}
	if args.Offset >= size {
		return "", fmt.Errorf("the text has only %d bytes", size)
	}
	if part = tokens.Clip(part, budget); args.Offset+len(part) < size {
		part += readOn(args.ID, args.Offset+len(part), size)
	}
	return text.Valid(part), nil
}
