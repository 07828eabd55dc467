package router

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/ganglion-rt/ganglion/internal/routestore"
	"github.com/ganglion-rt/ganglion/wasmabi"
	"github.com/ganglion-rt/ganglion/wasmabi/sandbox"
)

const (
	batchEvents = 128
	batchTime   = 20 * time.Millisecond // a slow policy commits as it goes
)

// A step is an event and what is to be done with it.
type step struct {
	event    *routestore.Event
	decision *wasmabi.Decision // nil for a stale timer, or when the policy faulted
	fault    error
	plan     plan
	seeds    map[int][]byte // by action, for the spawns that are ready to create a conversation
}

// A batch is a run of one channel's decisions that commit together. Each is made on the view that those before it
// leave, so only the last may bind or unbind.
type batch struct {
	router *Router
	policy *Policy
	view   routestore.View
	seen   []routestore.Binding // the bindings before the first step
	steps  []step
	began  time.Time
	route  wasmabi.Route // reused for each call
}

// routeBatch routes the first events of a queue, and reports whether more may be waiting.
func (r *Router) routeBatch(ctx context.Context, queue routestore.Queue) (more bool, err error) {
	policy := r.policy.Load()
	view, events, err := r.store.Next(ctx, queue, batchEvents)
	if err != nil || len(events) == 0 {
		return false, err
	}
	if r.isPaused() { // checked after the read, so that a pause holds whatever arrived during it
		return true, nil
	}

	b := batch{router: r, policy: policy, view: view, seen: slices.Clone(view.Bindings), steps: make([]step, 0, len(events))}
	b.began = time.Now()
	for i := range events {
		s, err := b.decide(ctx, &events[i])
		if err != nil {
			return true, err
		}
		more = i+1 < len(events) || view.More
		if len(s.plan.spawns) > 0 {
			return more, b.spawn(ctx, s)
		}
		b.add(s)
		if s.plan.endsBatch || time.Since(b.began) > batchTime {
			break
		}
	}
	return more, b.commit(ctx)
}

// decide asks the policy about an event, and once more on a fresh instance if it faults.
func (b *batch) decide(ctx context.Context, event *routestore.Event) (step, error) {
	if stale(&b.view, event) {
		return step{event: event}, nil
	}
	if lapsed(&b.view, event) {
		return step{event: event, decision: &wasmabi.Decision{Reason: "the conversation that asked for the handover has been stopped or has moved on"}}, nil
	}
	describe(&b.view, event, &b.route)
	var fault error
	for range 2 {
		s := step{event: event, decision: new(wasmabi.Decision)}
		err := b.policy.Guest.Route(ctx, &b.route, s.decision)
		if err == nil {
			mute(&b.view, event, s.decision)
			if s.plan, err = check(b.policy, &b.view, event, s.decision); err == nil {
				return s, nil
			} else if b.policy.File != "" {
				err = fmt.Errorf("%s: %w", b.policy.File, err)
			}
		}
		if ctx.Err() != nil {
			return step{}, ctx.Err()
		}
		if errors.Is(err, sandbox.ErrClosed) && b.router.policy.Load() != b.policy {
			return step{}, routestore.ErrConflict
		}
		fault = fmt.Errorf("the policy faulted: %w", err)
		b.router.failed(b.view.Channel, event, fault)
		b.policy.Guest.DropIdle()
	}
	return step{event: event, fault: fault}, nil
}

func (b *batch) add(s step) {
	b.steps = append(b.steps, s)
	if s.decision != nil && s.fault == nil {
		advance(&b.view, s.event, s.decision)
	}
}

// commit applies the steps so far, and leaves the batch empty.
func (b *batch) commit(ctx context.Context) error {
	if len(b.steps) == 0 {
		return nil
	}
	err := b.router.store.Commit(ctx, routestore.Change{
		View: &b.view, Epoch: b.policy.Epoch, Events: len(b.steps),
		Apply: func(tx routestore.Tx) error { return apply(tx, b.seen, b.steps) },
	})
	if routed := b.router.opts.Routed; routed != nil && err == nil {
		for i := range b.steps {
			routed(b.view.Channel, b.steps[i].event, b.began, b.steps[i].fault)
		}
	}
	b.steps, b.seen = nil, slices.Clone(b.view.Bindings)
	return err
}
