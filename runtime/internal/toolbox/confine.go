package toolbox

import (
	"cmp"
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

var (
	nameWord = regexp.MustCompile(`[A-Z]?[a-z]+|[A-Z]+`)
	reading  = regexp.MustCompile(`(?i)^(get|list|read|fetch|search|find|show|view|query|history|posts)$`)
)

// onlyPosts reports whether a tool's name says that it posts, and has no word for reading, as get_posts has.
func onlyPosts(t *tool) bool {
	return !t.ReadOnly && posting.MatchString(t.remoteName) && !slices.ContainsFunc(nameWord.FindAllString(t.remoteName, -1), reading.MatchString)
}

// maxArgumentDepth is how far into objects and arrays a channel is looked for.
const maxArgumentDepth = 8

// channelsIn gathers the values that lie under a name for a channel.
func channelsIn(value gjson.Result, named bool, depth int) (names []string) {
	if value.Type != gjson.JSON && named {
		return []string{value.String()}
	} else if value.Type == gjson.JSON && depth < maxArgumentDepth {
		for key, member := range value.ForEach {
			names = append(names, channelsIn(member, named || channelArgument.MatchString(key.Str), depth+1)...)
		}
	}
	return names
}

// confine refuses a call that would have a server's own tool read a channel which the conversation cannot reach. MCP has
// no mark for such an argument, so it is known by its name, and by holding the id of one of that server's channels.
func (tb *Toolbox) confine(ctx context.Context, c *Caller, t *tool, input json.RawMessage) error {
	if t.server == "" || c.Turn.Conversation.Trunk || onlyPosts(t) {
		return nil
	}
	names := channelsIn(gjson.ParseBytes(input), false, 0)
	if len(names) == 0 {
		return nil
	}
	known, err := tb.opts.Store.Channels.Find(ctx, t.server, names)
	if err != nil {
		return err
	}
	for _, name := range names {
		id := cmp.Or(known[name].ID, tb.opts.Fleet.Registry().ChannelNamed(t.server, name))
		if id == "" || c.reaches(modules.Channel{Server: t.server, ID: id}) {
			continue
		}
		own, err := tb.opts.Store.Channels.ServersBound(ctx, c.About.Conversation, id)
		if err != nil {
			return err
		} else if !slices.Contains(own, t.server) {
			return fmt.Errorf("channel %q is outside this conversation's reach, which the operator sets", name)
		}
	}
	return nil
}
