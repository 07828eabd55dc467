package runtime

import (
	"context"

	"github.com/ganglion-rt/ganglion/mcpl"
	"github.com/ganglion-rt/ganglion/runtime/internal/fleet"
)

// Connect adds a server that no reload will touch, and returns once its policy exchange and its accounting have
// succeeded. If either fails, the server is closed for good and its id is free again. A follower only notes the
// server, and a node connects it each time that it takes over.
func (rt *Runtime) Connect(ctx context.Context, server mcpl.Server) error {
	return rt.add(ctx, "Connect", addition{name: "server " + server.ID, check: server.Validate, apply: func(ctx context.Context, c *core) error {
		return c.fleet.Connect(ctx, fleet.Program, server)
	}})
}

// Disconnect closes a server for good, and returns when its processes are gone. Replies that wait for it are parked.
// A configured server comes back with the next reload.
func (rt *Runtime) Disconnect(ctx context.Context, id string) error {
	return rt.remove(ctx, "server "+id, disconnect, id)
}

var disconnect = newAction("Disconnect", func(ctx context.Context, c *core, id string) error { return c.fleet.Registry().Disconnect(ctx, id) })

// Reconnect ends a server's process or connection, and returns once a new one is launched.
func (rt *Runtime) Reconnect(ctx context.Context, id string) error {
	return reconnect.do(ctx, rt, id)
}

var reconnect = newAction("Reconnect", func(ctx context.Context, c *core, id string) error { return c.fleet.Registry().Reconnect(ctx, id) })

// Checkpoints lists the states that a server's tools have passed through.
func (rt *Runtime) Checkpoints(ctx context.Context, server string) ([]mcpl.Checkpoint, error) {
	return checkpoints.get(ctx, rt, server)
}

var checkpoints = newCommand("Checkpoints", func(ctx context.Context, c *core, server string) ([]mcpl.Checkpoint, error) {
	return c.fleet.Registry().Checkpoints(ctx, server)
}).mayRepeat()

// Rollback has a server undo what a feature set did after a checkpoint, which may delete messages that people have read.
func (rt *Runtime) Rollback(ctx context.Context, server, featureSet, checkpoint string) error {
	return rollback.do(ctx, rt, rollbackTarget{server, featureSet, checkpoint})
}

type rollbackTarget struct{ Server, FeatureSet, Checkpoint string }

var rollback = newAction("Rollback", func(ctx context.Context, c *core, to rollbackTarget) error {
	return c.fleet.Registry().Rollback(ctx, to.Server, to.FeatureSet, to.Checkpoint)
})
