package sandbox

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/ganglion-rt/ganglion/wasmabi"
)

// ErrClosed is returned by a call of a guest that is closed.
var ErrClosed = errors.New("the guest is closed")

// A Guest is a loaded policy or module. It is safe for concurrent use.
type Guest struct {
	name     string
	hash     string
	limits   Limits
	init     wasmabi.Init
	manifest wasmabi.Manifest
	log      *guestLog

	*compiled
	pool      *pool
	closeOnce sync.Once
}

// Name returns the name of the guest's [Source].
func (g *Guest) Name() string { return g.name }

// Manifest returns what the guest answered to Init.
func (g *Guest) Manifest() wasmabi.Manifest {
	m := g.manifest
	m.Requires, m.Handles, m.Tools = slices.Clone(m.Requires), slices.Clone(m.Handles), slices.Clone(m.Tools)
	return m
}

// Hash identifies the guest's wasm, entry, config and agents.
func (g *Guest) Hash() string { return g.hash }

// Limits returns the guest's limits, with defaults filled in.
func (g *Guest) Limits() Limits { return g.limits }

// Route asks a policy for a decision, which overwrites d and reuses the capacity of d.Actions. It checks the
// decision's size and encoding, and leaves its meaning to the caller. The error is ctx's, [ErrClosed] or a [*Fault].
func (g *Guest) Route(ctx context.Context, route *wasmabi.Route, d *wasmabi.Decision) error {
	if route.Handover != nil && !slices.Contains(g.manifest.Handles, wasmabi.FeatureHandover) {
		*d = wasmabi.Decision{Reason: "the policy does not handle handovers"}
		return nil
	}
	in, err := g.pool.get(ctx, "")
	if err != nil {
		return err
	}
	in.begin(ctx, route.NowMS, route.Seed, nil)
	response := wasmabi.Response{Decision: d}
	err = in.exchange(&wasmabi.Request{Route: route}, &response)
	if err == nil && response.Decision == nil {
		err = errors.New("it gave no decision")
	}
	return g.release(in, err)
}

// A HostFunc answers a module's host call. An error faults the module's call.
type HostFunc func(context.Context, *wasmabi.HostCall) (wasmabi.HostAnswer, error)

// Call runs one hook of a module, whose host calls go to host. Only calls of the same scope ever share an instance.
// The result is nil if the module did not handle the hook. The error is ctx's, [ErrClosed] or a [*Fault].
func (g *Guest) Call(ctx context.Context, scope string, hook *wasmabi.Hook, host HostFunc) (*wasmabi.Result, error) {
	in, err := g.pool.get(ctx, scope)
	if err != nil {
		return nil, err
	}
	in.served, in.scope = true, scope
	in.begin(ctx, hook.NowMS, 0, host)
	var response wasmabi.Response
	err = in.exchange(&wasmabi.Request{Hook: hook}, &response)
	if err == nil && (response.Manifest != nil || response.Decision != nil) {
		err = errors.New("it gave the answer to another call")
	}
	if err := g.release(in, err); err != nil {
		return nil, err
	}
	return response.Result, nil
}

func (g *Guest) release(in *instance, err error) error {
	err = in.end(err)
	g.pool.put(in, err == nil && !in.bloated())
	return err
}

// DropIdle drops the instances that are not in use, so that the next call gets a fresh one.
func (g *Guest) DropIdle() { g.pool.trim(0) }

// Close waits for the calls in flight, then frees the guest's instances, and its compiled code if no other guest uses it.
func (g *Guest) Close() error {
	g.closeOnce.Do(func() {
		g.pool.close()
		g.compiled.release()
	})
	return nil
}
