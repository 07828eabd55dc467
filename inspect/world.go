package inspect

import (
	"context"
	"errors"
	"math"
	"slices"

	"github.com/ganglion-rt/ganglion/router"
	"github.com/ganglion-rt/ganglion/runtime/record"
	"github.com/ganglion-rt/ganglion/wasmabi"
	"github.com/ganglion-rt/ganglion/wasmabi/sandbox"
)

// A world is one course of events, in which each is decided by a policy or as it was recorded.
type world struct {
	*router.Memory
	tape   tape
	agents []string // all that recorded decisions have named so far
}

// A tape is a guest that gives a recorded answer.
type tape struct{ routing *record.Routing }

func (t *tape) Route(_ context.Context, _ *wasmabi.Route, d *wasmabi.Decision) error {
	if t.routing.Decision == nil {
		return errors.New(t.routing.Fault)
	}
	*d = *t.routing.Decision
	return nil
}

func (*tape) DropIdle() {}

// unlimited takes whatever the limits of the day let through.
var unlimited = sandbox.Limits{Actions: math.MaxInt32, StateBytes: math.MaxInt32, Timers: math.MaxInt32, Bindings: math.MaxInt32}

func newWorld() *world { return &world{Memory: router.NewMemory(router.Policy{})} }

// follow applies a recorded decision.
func (w *world) follow(ctx context.Context, r *record.Routing) (router.Outcome, error) {
	if r.Decision != nil {
		for _, a := range r.Decision.Actions {
			if a.Kind == wasmabi.ActionSpawn && !slices.Contains(w.agents, a.Agent) {
				w.agents = append(w.agents, a.Agent)
			}
		}
	}
	w.tape.routing = r
	outcome, err := w.ask(ctx, router.Policy{Guest: &w.tape, Limits: unlimited, Agents: w.agents}, r)
	if r.Decision == nil && outcome.Fault != nil {
		outcome.Fault = errors.New(r.Fault)
	}
	return outcome, err
}

// ask has a policy decide a recorded event.
func (w *world) ask(ctx context.Context, policy router.Policy, r *record.Routing) (router.Outcome, error) {
	w.SetPolicy(policy, true)
	return w.Route(ctx, r.Channel, router.Event{NowMS: r.NowMS, Seed: r.Seed, Message: r.Message, Timer: r.Timer})
}

// forgetPolicy drops state and timers, as a live host does for a policy of another name.
func (w *world) forgetPolicy() { w.SetPolicy(router.Policy{}, false) }
