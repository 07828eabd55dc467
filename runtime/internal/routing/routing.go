// Package routing joins the router to a live store: it keeps the policy in force, fires its timers, and traces its
// failures.
package routing

import (
	"context"
	"encoding/json"
	"errors"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/ganglion-rt/ganglion/internal/routestore"
	"github.com/ganglion-rt/ganglion/mcpl/content"
	"github.com/ganglion-rt/ganglion/modules"
	"github.com/ganglion-rt/ganglion/router"
	"github.com/ganglion-rt/ganglion/runtime/internal/bus"
	"github.com/ganglion-rt/ganglion/runtime/internal/callback"
	"github.com/ganglion-rt/ganglion/runtime/internal/prompt"
	"github.com/ganglion-rt/ganglion/runtime/internal/pump"
	"github.com/ganglion-rt/ganglion/runtime/internal/spans"
	"github.com/ganglion-rt/ganglion/runtime/internal/store"
	"github.com/ganglion-rt/ganglion/runtime/record"
	"github.com/ganglion-rt/ganglion/runtime/trace"
	"github.com/ganglion-rt/ganglion/wasmabi"
	"github.com/ganglion-rt/ganglion/wasmabi/sandbox"
)

// Options are the parts that routing needs.
type Options struct {
	Store *store.Store
	Bus   *bus.Bus
	Log   *zap.Logger
	Spans *spans.Tracer
	// Seed returns what the modules tell a new conversation.
	Seed func(context.Context, modules.Spawn) ([]content.Block, error)
	// HasSeeds reports whether Seed has any module to ask.
	HasSeeds func() bool
}

// Routing is safe for concurrent use, but for Adopt and Close, which must not overlap themselves or each other.
type Routing struct {
	*router.Router
	opts   Options
	timers *pump.Pump
	guest  *sandbox.Guest

	mu      sync.Mutex
	inForce record.Policy
}

// New returns routing that is paused and has no policy.
func New(opts Options) *Routing {
	r := &Routing{opts: opts}
	hooks := router.Options{Seed: r.seed, Failed: r.failed}
	if opts.Spans != nil {
		hooks.Routed = func(channel wasmabi.Channel, event *routestore.Event, began time.Time, fault error) {
			opts.Spans.Routed(event.Trace, channel.Server, began, fault)
		}
	}
	r.Router = router.New(opts.Store.Routing, router.Policy{}, hooks)
	r.timers = pump.New(pump.Job{
		Due: opts.Store.Routing.NextTimer, Work: opts.Store.Routing.FireTimers, Workers: func() int { return 1 },
		Failed: func(err error) { opts.Log.Error("the policy's timers did not fire", zap.Error(err)) },
	})
	return r
}

// Adopt puts a policy in force between two decisions, and takes the guest over.
func (r *Routing) Adopt(ctx context.Context, guest *sandbox.Guest, agents []string) error {
	manifest := guest.Manifest()
	policy := record.Policy{Name: manifest.Name, Version: manifest.Version, File: guest.Name(), Hash: guest.Hash()}
	policy, err := r.opts.Store.Routing.Adopt(ctx, policy, agents, r.guest != nil)
	if err != nil {
		return errors.Join(err, guest.Close())
	}
	r.SetPolicy(router.Policy{Guest: guest, File: guest.Name(), Limits: guest.Limits(), Agents: agents, Epoch: policy.Epoch})
	r.mu.Lock()
	r.inForce = policy
	r.mu.Unlock()
	r.closeGuest()
	r.guest = guest
	return nil
}

// Policy returns the policy in force.
func (r *Routing) Policy() record.Policy {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.inForce
}

// Recover tells the router of the events that an earlier run left queued.
func (r *Routing) Recover(ctx context.Context) error {
	queues, err := r.opts.Store.Routing.Queues(ctx)
	for _, queue := range queues {
		r.Notify(queue)
	}
	return err
}

// SetPaused holds or releases routing and the policy's timers.
func (r *Routing) SetPaused(paused bool) {
	r.Router.SetPaused(paused)
	r.timers.SetPaused(paused)
}

// TimersChanged says that a timer has been set. It never blocks.
func (r *Routing) TimersChanged() { r.timers.Kick() }

// Close leaves the events that are being routed in their queues.
func (r *Routing) Close() {
	r.timers.Close()
	r.Router.Close()
	r.closeGuest()
}

func (r *Routing) closeGuest() {
	if r.guest == nil {
		return
	}
	if err := r.guest.Close(); err != nil {
		r.opts.Log.Error("a policy was not freed", zap.Error(err))
	}
}

// seed returns the first message of a new conversation, as the store keeps it, or nil.
func (r *Routing) seed(ctx context.Context, s router.Spawn) (_ []byte, err error) {
	spawn := modules.Spawn{Agent: s.Agent, Key: s.Key, Trunk: s.Scope == wasmabi.ScopeTrunk}
	if m := s.Cause.Message; m != nil {
		spawn.Message = modules.Message{ID: m.ID, Place: modules.Place{Thread: m.Thread}, AuthorID: m.AuthorID, AuthorName: m.AuthorName, Text: m.Text}
		if len(m.Metadata) > 0 && r.opts.HasSeeds() {
			if spawn.Message.Metadata, err = r.opts.Store.Routing.OwnMetadata(ctx, s.Cause.ID); err != nil {
				return nil, err
			}
		}
	}
	if s.Channel.ID != "" {
		spawn.Message.Place.Channel = modules.Channel{Server: s.Channel.Server, ID: s.Channel.ID}
	}
	blocks, err := r.opts.Seed(callback.WithTurn(ctx, modules.Turn{Agent: s.Agent, Message: spawn.Message}), spawn)
	if len(blocks) == 0 || err != nil {
		return nil, err
	}
	return json.Marshal(prompt.Notice(blocks...))
}

func (r *Routing) failed(channel wasmabi.Channel, event *routestore.Event, err error) {
	if event == nil {
		r.opts.Log.Error("a decision could not be stored", zap.Error(err))
		return
	}
	e := store.Describe(channel, event)
	e.Kind, e.Error = trace.PolicyFaulted, err.Error()
	if spawn, failed := errors.AsType[*router.SpawnError](err); failed {
		e.Kind, e.Agent = trace.SpawnFailed, spawn.Agent
	}
	r.opts.Bus.Emit(&e)
}
