package toolbox

import (
	"context"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/ganglion-rt/ganglion/modules"
)

// channelArgument matches the names that chat servers give to a tool's argument for a channel.
var channelArgument = regexp.MustCompile(`(?i)channel|chat|room|conversation|stream`)

// confine refuses a call that would have a server's own tool read a channel which the conversation cannot reach. MCP has
// no mark for such an argument, so it is known by its name, and by holding the id of one of that server's channels.
func (tb *Toolbox) confine(ctx context.Context, c *Caller, t *tool, input json.RawMessage) error {
	if t.server == "" || c.Turn.Conversation.Trunk || !t.ReadOnly && posting.MatchString(t.remoteName) {
		return nil
	}
	var names []string
	for key, value := range gjson.ParseBytes(input).ForEach {
		if channelArgument.MatchString(key.Str) {
			for _, item := range value.Array() { // one value is an array of one
				names = append(names, item.String())
			}
		}
	}
	if len(names) == 0 {
		return nil
	}
	known, err := tb.opts.Store.FindChannels(ctx, t.server, names)
	if err != nil {
		return err
	}
	for _, name := range names {
		id := known[name].ID
		if id == "" && slices.Contains(tb.opts.Fleet.Registry().ServersWith(name), t.server) {
			id = name
		}
		if id == "" || c.reaches(modules.Channel{Server: t.server, ID: id}) {
			continue
		}
		own, err := tb.opts.Store.ServersBound(ctx, c.About.Conversation, id)
		if err != nil {
			return err
		} else if !slices.Contains(own, t.server) {
			return fmt.Errorf("channel %q is outside this conversation's reach, which the operator sets", name)
		}
	}
	return nil
}
