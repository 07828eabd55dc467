package inspect

import (
	"context"
	"errors"

	"github.com/ganglion-rt/ganglion/internal/routestore"
	"github.com/ganglion-rt/ganglion/router"
	"github.com/ganglion-rt/ganglion/runtime/record"
)

// A world is one course of events, in which each is decided by a policy or as it was recorded.
type world struct{ *router.Memory }

func newWorld() world { return world{router.NewMemory(router.Policy{})} }

// follow applies a recorded decision.
func (w world) follow(ctx context.Context, r *record.Routing) (router.Outcome, error) {
	outcome, err := w.Follow(ctx, r.Channel, eventOf(r), r.Decision)
	if r.Decision == nil && outcome.Fault != nil {
		outcome.Fault = errors.New(r.Fault)
	}
	return outcome, err
}

// ask has a policy decide a recorded event.
func (w world) ask(ctx context.Context, policy router.Policy, r *record.Routing) (router.Outcome, error) {
	w.SetPolicy(policy)
	w.SetData(r.Data)
	return w.Route(ctx, r.Channel, eventOf(r))
}

func eventOf(r *record.Routing) routestore.Event {
	return routestore.Event{NowMS: r.NowMS, Seed: r.Seed, Message: r.Message, Timer: r.Timer, Handover: r.Handover, Lapsed: r.Lapsed}
}
