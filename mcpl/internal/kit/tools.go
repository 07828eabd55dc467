package kit

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"
)

const reactionTool = `{
	"name": %q, "description": %q,
	"annotations": {"readOnlyHint": false, "destructiveHint": false, "idempotentHint": true},
	"inputSchema": {
		"type": "object", "required": ["channelId", "messageId", "emoji"],
		"properties": {
			"channelId": {"type": "string", "description": "The channel's id, without the server's name."},
			"messageId": {"type": "string"},
			"emoji": {"type": "string", "description": "The emoji itself, such as 👍."}
		}
	}
}`

var toolList = json.RawMessage(`{"tools": [` +
	fmt.Sprintf(reactionTool, "add_reaction", "React to a message with an emoji.") + "," +
	fmt.Sprintf(reactionTool, "remove_reaction", "Take your own reaction off a message.") + `]}`)

type toolResult struct {
	Content []block `json:"content"`
	IsError bool    `json:"isError,omitempty"`
}

func (s *server) callTool(ctx context.Context, params gjson.Result) (toolResult, error) {
	name, args := params.Get("name").Str, params.Get("arguments")
	r := Reaction{
		Channel: args.Get("channelId").String(), Message: args.Get("messageId").String(),
		Emoji: strings.TrimSpace(args.Get("emoji").Str), Remove: name == "remove_reaction",
	}
	var err error
	// The host confines a call by its channel's id, so no other name for a channel is taken.
	switch _, known := s.host.Channel(r.Channel); {
	case name != "add_reaction" && !r.Remove:
		err = Refusef("there is no tool %q", name)
	case r.Message == "" || r.Emoji == "":
		err = Refusal("messageId and emoji are required")
	case !known:
		err = Refusef("there is no channel with the id %q", r.Channel)
	default:
		err = patiently(ctx, func() error { return s.bot.React(ctx, r) })
		if err != nil {
			s.host.Warnf("could not react in %s: %v", r.Channel, err)
		}
	}
	if refusal, final := errors.AsType[Refusal](err); final {
		return toolResult{Content: []block{text(s.host.secrets.Replace(refusal.Error()))}, IsError: true}, nil
	}
	return toolResult{Content: []block{text("done")}}, err
}
