package runtime

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/ganglion-rt/ganglion/mcpl"
	"github.com/ganglion-rt/ganglion/runtime/internal/callback"
	"github.com/ganglion-rt/ganglion/runtime/internal/diff"
	"github.com/ganglion-rt/ganglion/runtime/internal/fleet"
	"github.com/ganglion-rt/ganglion/runtime/trace"
)

// Reload makes the runtime follow a new configuration, and touches only what differs. A server whose launch settings
// are unchanged keeps its process, and one that is missing is launched. What the program added itself is left alone.
//
// If the configuration or a guest does not load, nothing changes. After that every step is taken, and the error lists
// those that failed: a module whose successor does not start goes on as it was.
//
// In a cluster it changes only this node. A follower keeps the configuration for when it takes over.
func (rt *Runtime) Reload(ctx context.Context, config Config) (changes Changes, err error) {
	err = rt.do(ctx, "Reload", func(ctx context.Context) error {
		if rt.callbacks.Within(ctx, callback.Module, callback.Accounting) {
			return ErrReentrant
		}
		return rt.configure(ctx, func() (err error) {
			changes, err = rt.reload(ctx, config)
			return err
		})
	})
	return changes, err
}

func (rt *Runtime) reload(ctx context.Context, config Config) (changes Changes, err error) {
	c, old := rt.coreFor(ctx), rt.settings.Load()
	next, guests, err := rt.prepare(ctx, config, c)
	if err != nil {
		return changes, fmt.Errorf("nothing was reloaded: %w", err)
	}
	if c == nil {
		changes = Changes(diffOnFollower(old, next))
		rt.settings.Store(next)
		rt.secrets.Put(secretsInForce, next.secrets())
		old.closeModels(next.models())
		guests, rt.node.spare = rt.node.spare, guests
	} else {
		err = c.do(ctx, "Reload", func(ctx context.Context) error {
			d, err := c.apply(ctx, next, guests)
			changes = Changes(d)
			return err
		})
	}
	guests.discard()
	if rt.node != nil {
		rt.node.member.Configure(rt.settings.Load().digests(rt.secrets))
	}
	e := trace.Event{Kind: trace.Reloaded, Outcome: changes.summary()}
	if err != nil {
		e.Error = err.Error()
	}
	rt.bus.Emit(&e)
	return changes, err
}

// prepare checks a configuration, and loads the guests that running, which may be nil, does not have.
func (rt *Runtime) prepare(ctx context.Context, config Config, running *core) (*settings, *guests, error) {
	next, err := compile(config)
	if err != nil {
		return nil, nil, err
	}
	if dir := rt.initial.Dir; filepath.Clean(dir) != filepath.Clean(next.Dir) {
		return nil, nil, fmt.Errorf("the data directory is %s, and only a restart can make it %s", dir, next.Dir)
	}
	if shard := rt.initial.Cluster; shard == nil && next.Cluster != nil || shard != nil && !shard.Same(next.Cluster) {
		return nil, nil, errors.New("only a restart can change the cluster's settings")
	}
	for _, server := range next.Servers {
		if rt.locals.Has(server.ID) || running != nil && running.fleet.Owner(server.ID) == fleet.Program {
			return nil, nil, fmt.Errorf("server %s was added by the program: %w", server.ID, mcpl.ErrExists)
		}
	}
	rt.secrets.Put(secretsProposed, next.secrets())
	guests, err := loadGuests(ctx, next, rt.log, running)
	return next, guests, err
}

// apply puts a configuration to work. Modules are removed first, so that no later failure can leave one behind.
func (c *core) apply(ctx context.Context, next *settings, g *guests) (diff.Diff, error) {
	old := c.settings.Load()
	d := diffSettings(old, next)
	removed, err := c.modules.Prune(ctx, g.modules)
	d.Merge("modules.", removed)

	c.turns.Configure(next.turns) // before the policy, which may spawn a new agent at once
	if policy := g.policy; policy != nil {
		g.policy = nil
		if failure := c.routing.Adopt(context.WithoutCancel(ctx), policy, next.agentNames); failure != nil {
			c.turns.Configure(old.turns)
			return d, errors.Join(err, failure)
		}
	}
	if !bytes.Equal(old.Policy.Data, next.Policy.Data) || old == next { // they are the same at the start
		err = errors.Join(err, c.store.Routing.ConfigurePolicyData(context.WithoutCancel(ctx), next.Policy.Data))
	}
	c.settings.Store(next)
	c.rt.secrets.Put(secretsInForce, next.secrets())
	c.store.SetGate(next.gate)
	c.store.SetTrunkSharing(next.turns.SharesTrunk)
	err = errors.Join(err, c.store.People.SetRules(ctx, next.people))
	err = errors.Join(err, c.timetable.Configure(ctx, next.schedules))
	c.janitor.SetRetention(next.Retention)
	old.closeModels(next.models())

	servers, serversErr := c.fleet.Sync(ctx, next.Servers)
	d.Merge("servers.", servers)
	started, modulesErr := c.modules.Apply(ctx, g.modules)
	d.Merge("modules.", started)
	c.turns.Hurry()
	c.turns.Approved.ToolsChanged()
	return d, errors.Join(err, serversErr, modulesErr)
}
