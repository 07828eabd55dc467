package runtime

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/ganglion-rt/ganglion/mcpl"
	"github.com/ganglion-rt/ganglion/runtime/internal/hostcmd"
)

// newDesk returns what answers servers' host commands.
func (c *core) newDesk() *hostcmd.Desk {
	rt := c.rt
	return hostcmd.New(rt.life, hostcmd.Options{
		Store: c.store, Bus: rt.bus, Log: rt.log, Call: c.callTool, MarksDue: c.marker.Kick, Quiesce: rt.Quiesce, Resume: rt.Resume,
		Status: func(ctx context.Context) (hostcmd.Status, error) {
			s, err := rt.Status(ctx)
			return hostcmd.Status{
				State: string(s.State), Quiesced: c.holds.state() == StateQuiesced, Turns: s.Turns, Backlog: s.Backlog, Unsent: s.Unsent, Parked: s.Parked,
			}, err
		},
	})
}

func (c *core) Command(ctx context.Context, server string, params json.RawMessage) (json.RawMessage, error) {
	result, err := get(ctx, c.rt, "host/command", func(ctx context.Context, c *core) (json.RawMessage, error) {
		return c.desk.Answer(ctx, server, params)
	})
	if errors.Is(err, ErrStopping) {
		err = mcpl.ErrBusy
	}
	return result, err
}
