package runtime

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"reflect"
	"slices"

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
func (rt *Runtime) Reload(ctx context.Context, config Config) (Changes, error) {
	return get(ctx, rt, "Reload", func(ctx context.Context, c *core) (Changes, error) {
		if rt.callbacks.Within(ctx, callback.Module, callback.Accounting) {
			return Changes{}, ErrReentrant
		}
		select {
		case c.configuring <- struct{}{}:
			defer func() { <-c.configuring }()
		case <-ctx.Done():
			return Changes{}, context.Cause(ctx)
		}

		next, guests, err := c.prepare(ctx, config)
		if err != nil {
			return Changes{}, fmt.Errorf("nothing was reloaded: %w", err)
		}
		defer guests.discard()
		d, err := c.apply(ctx, next, guests)
		e := trace.Event{Kind: trace.Reloaded, Outcome: Changes(d).summary()}
		if err != nil {
			e.Error = err.Error()
		}
		rt.bus.Emit(&e)
		return Changes(d), err
	})
}

func (c *core) prepare(ctx context.Context, config Config) (*settings, *guests, error) {
	next, err := compile(config)
	if err != nil {
		return nil, nil, err
	}
	if dir := c.settings.Load().Dir; filepath.Clean(dir) != filepath.Clean(next.Dir) {
		return nil, nil, fmt.Errorf("the data directory is %s, and only a restart can make it %s", dir, next.Dir)
	}
	for _, server := range next.Servers {
		if c.fleet.Owner(server.ID) == fleet.Program {
			return nil, nil, fmt.Errorf("server %s was added by the program: %w", server.ID, mcpl.ErrExists)
		}
	}
	c.rt.secrets.Put(secretsProposed, next.secrets())
	guests, err := loadGuests(ctx, next, c.rt.log, c)
	return next, guests, err
}

// apply puts a configuration to work. Modules are removed first, so that no later failure can leave one behind.
func (c *core) apply(ctx context.Context, next *settings, g *guests) (diff.Diff, error) {
	old := c.settings.Load()
	d := diff.Diff{Kept: []string{}, Changed: []string{}, Added: []string{}, Removed: []string{}}
	if g.policy == nil {
		d.Kept = append(d.Kept, "policy")
	} else {
		d.Changed = append(d.Changed, "policy")
	}
	if reflect.DeepEqual(old.Gate, next.Gate) {
		d.Kept = append(d.Kept, "gate")
	} else {
		d.Changed = append(d.Changed, "gate")
	}
	if !reflect.DeepEqual(old.People, next.People) {
		d.Changed = append(d.Changed, "people")
	}
	if fmt.Sprint(old.Schedules) != fmt.Sprint(next.Schedules) { // zones are equal by their names
		d.Changed = append(d.Changed, "schedules")
	}
	if !slices.Equal(old.Webhooks, next.Webhooks) {
		d.Changed = append(d.Changed, "webhooks")
	}
	d.Merge("agents.", diffAgents(old.Agents, next.Agents))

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
	if changed := !bytes.Equal(old.Policy.Data, next.Policy.Data); changed || old == next { // they are the same at the start
		if err = errors.Join(err, c.store.ConfigurePolicyData(context.WithoutCancel(ctx), next.Policy.Data)); changed {
			d.Changed = append(d.Changed, "policy.data")
		}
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
