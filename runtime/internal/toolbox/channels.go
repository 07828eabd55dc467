package toolbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/ganglion-rt/ganglion/mcpl"
	"github.com/ganglion-rt/ganglion/modules"
	"github.com/ganglion-rt/ganglion/runtime/internal/conversation"
)

// A reachable channel is one that a turn may list, open, close and post to.
type reachable struct {
	modules.Channel
	kind, label string
	open        bool
}

func (c *Caller) reaches(channel modules.Channel) bool {
	return c.Turn.Conversation.Trunk || c.Kit.reach.Match(channel.Server+"/"+channel.ID)
}

// reachable lists the conversation's own channels, and then the registered ones within the agent's reach.
func (c *builtinCall) reachable(ctx context.Context) ([]reachable, error) {
	own, err := c.opts.Store.Channels.Of(ctx, c.About.Conversation)
	var list []reachable
	index := map[modules.Channel]int{}
	for _, bound := range own {
		if channel := (modules.Channel{Server: bound.Server, ID: bound.ID}); bound.ID != "" {
			index[channel], list = len(list), append(list, reachable{Channel: channel, kind: bound.Kind.String(), label: bound.Label})
		}
	}
	for _, server := range c.opts.Fleet.Registry().Status() {
		for _, known := range c.opts.Fleet.Registry().Channels(server.ID) {
			r := reachable{modules.Channel{Server: server.ID, ID: known.ID}, string(known.Kind), known.Label, known.Open}
			if i, listed := index[r.Channel]; listed {
				list[i].open = known.Open
			} else if c.reaches(r.Channel) {
				list = append(list, r)
			}
		}
	}
	return list, err
}

// resolve finds the channel that a call means. One that is out of reach is not told apart from one that does not exist.
func (c *builtinCall) resolve(ctx context.Context, args arguments) (modules.Channel, error) {
	servers, err := c.opts.Store.Channels.ServersBound(ctx, c.About.Conversation, args.Channel)
	if err != nil {
		return modules.Channel{}, err
	}
	for _, server := range c.opts.Fleet.Registry().ServersWith(args.Channel) {
		if !slices.Contains(servers, server) && c.reaches(modules.Channel{Server: server, ID: args.Channel}) {
			servers = append(servers, server)
		}
	}
	servers = slices.DeleteFunc(servers, func(server string) bool { return args.Server != "" && server != args.Server })
	switch {
	case len(servers) == 1:
		return modules.Channel{Server: servers[0], ID: args.Channel}, nil
	case len(servers) > 1:
		return modules.Channel{}, fmt.Errorf("several servers have a channel %q: name the server", args.Channel)
	}
	// A server that is down has no registered channels, and an in-process one never has.
	channel := modules.Channel{Server: cmp.Or(args.Server, c.Turn.Wake.Channel.Server), ID: args.Channel}
	if channel.ID != "" && c.reaches(channel) {
		if known, err := c.opts.Store.Channels.Knows(ctx, channel); known || err != nil || c.opts.Fleet.IsLocal(channel.Server) {
			return channel, err
		}
	}
	return channel, fmt.Errorf("you can reach no channel %q; channel_list shows those that you can", args.Channel)
}

func (c *builtinCall) listChannels(ctx context.Context, args arguments) (string, error) {
	list, err := c.reachable(ctx)
	var lines []string
	for _, r := range list {
		if strings.Contains(strings.ToLower(r.ID+"\n"+r.label), strings.ToLower(args.Query)) {
			lines = append(lines, fmt.Sprintf("server=%q channel=%q kind=%s label=%q open=%t", r.Server, r.ID, r.kind, r.label, r.open))
		}
	}
	return cmp.Or(strings.Join(lines, "\n"), "No chat channel matches. If you were not looking for a channel, answer by yourself."), err
}

func (c *builtinCall) openChannel(ctx context.Context, args arguments) (string, error) {
	return "It is open.", c.setOpen(ctx, args, true, c.opts.Fleet.Registry().OpenChannel)
}

func (c *builtinCall) closeChannel(ctx context.Context, args arguments) (string, error) {
	return "It is closed.", c.setOpen(ctx, args, false, c.opts.Fleet.Registry().CloseChannel)
}

func (c *builtinCall) setOpen(ctx context.Context, args arguments, open bool, ask func(ctx context.Context, server, channel string) error) error {
	channel, err := c.resolve(ctx, args)
	if err != nil {
		return err
	}
	if c.opts.Fleet.IsLocal(channel.Server) {
		return errors.New("this channel is always open")
	}
	if err := ask(ctx, channel.Server, channel.ID); err != nil {
		return err
	}
	return c.opts.Store.Channels.SetOpen(ctx, channel, open)
}

func (c *builtinCall) publish(ctx context.Context, args arguments) (string, error) {
	channel, err := c.resolve(ctx, args)
	switch {
	case err != nil:
		return "", err
	case strings.TrimSpace(args.Text) == "":
		return "", errors.New("there is no text to post")
	case c.opts.Fleet.Owner(channel.Server) == "":
		return "", fmt.Errorf("server %s: %w", channel.Server, mcpl.ErrUnknownServer)
	}
	c.post = &conversation.Post{Place: modules.Place{Channel: channel, Thread: args.Thread}, Text: args.Text}
	return "It is on its way. You will be told if it cannot be delivered.", nil
}
