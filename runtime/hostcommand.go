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
	return hostcmd.New(c.life, hostcmd.Options{
		Store: c.store, Bus: rt.bus, Log: rt.log, Call: c.callTool, MarksDue: c.marker.Kick,
		Quiesce: func(ctx context.Context) error { _, err := quiesce.on(ctx, c, none{}); return err },
		Resume:  func(ctx context.Context) error { _, err := resume.on(ctx, c, none{}); return err },
		Status: func(ctx context.Context) (hostcmd.Status, error) {
			s, err := c.describe(ctx, Status{State: rt.current().state})
			return hostcmd.Status{
				State: string(s.State), Quiesced: c.holds.state() == StateQuiesced, Turns: s.Turns, Backlog: s.Backlog, Unsent: s.Unsent, Parked: s.Parked,
			}, err
		},
	})
}

func (c *core) Command(ctx context.Context, server string, params json.RawMessage) (result json.RawMessage, err error) {
	err = c.do(ctx, "host/command", func(ctx context.Context) (err error) {
		result, err = c.desk.Answer(ctx, server, params)
		return err
	})
	if errors.Is(err, ErrStopping) || errors.Is(err, ErrLeaderLost) {
		err = mcpl.ErrBusy
	}
	return result, err
}
