package runtime

import (
	"context"
	"errors"
	"fmt"

	"github.com/ganglion-rt/ganglion/internal/spelling"
	"github.com/ganglion-rt/ganglion/mcpl"
	"github.com/ganglion-rt/ganglion/runtime/internal/fleet"
)

// CheckChannel fails for a server that is not there, and for a channel that a connected server has not registered. The
// error then names the nearest.
func (rt *Runtime) CheckChannel(ctx context.Context, channel Channel) error {
	return checkChannel.do(ctx, rt, channel)
}

var checkChannel = newAction("CheckChannel", func(_ context.Context, c *core, channel Channel) error {
	_, err := c.places.find(channel)
	return err
}).mayRepeat()

// places looks up channels among those that the servers have registered.
type places struct{ fleet *fleet.Fleet }

// find returns what a channel's server says of it. With [Runtime.CheckChannel]'s error it returns only its id.
func (p places) find(channel Channel) (mcpl.Channel, error) {
	server, bare := channel.Server, mcpl.Channel{ID: channel.ID}
	switch {
	case p.fleet.Owner(server) == "":
		return bare, fmt.Errorf("server %s: %w", server, mcpl.ErrUnknownServer)
	case channel.ID == "":
		return bare, nil
	case p.fleet.IsLocal(server):
		return mcpl.Channel{ID: channel.ID, Kind: mcpl.KindDM}, nil
	}
	var names []string
	meant := map[string]string{} // ids, by id and by label
	for _, registered := range p.fleet.Registry().Channels(server) {
		if registered.ID == channel.ID {
			return registered.Channel, nil
		}
		names = append(names, registered.ID, registered.Label)
		meant[registered.ID], meant[registered.Label] = registered.ID, registered.ID
	}
	if len(names) == 0 { // a server that is down cannot say
		return bare, nil
	}
	hint := "its channels include " + server + "/" + names[0]
	if near := spelling.Nearest(channel.ID, names); near != "" {
		hint = "did you mean " + server + "/" + meant[near] + "?"
	}
	return bare, fmt.Errorf("server %s has no channel %q; %s", server, channel.ID, hint)
}

// describe is find for an event that is stored wherever it belongs, since its sender cannot be told.
func (p places) describe(channel Channel) mcpl.Channel {
	found, _ := p.find(channel) // Status warns of it
	return found
}

// strays warns of the channels of schedules and webhooks that are not there.
func (p places) strays(settings *settings) (warnings []string) {
	check := func(what string, channel Channel) {
		if _, err := p.find(channel); err != nil && channel.ID != "" {
			warnings = append(warnings, what+": "+err.Error())
		}
	}
	for _, s := range settings.Schedules {
		check("schedule "+s.Name, s.Channel)
	}
	for _, w := range settings.Webhooks {
		check("webhook "+w.Name, w.Channel)
	}
	return warnings
}

func checkPlace(channel Channel) error {
	if (channel.Server == "") != (channel.ID == "") {
		return errors.New("its channel needs both a server and an id")
	}
	return nil
}
