package runtime

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/ganglion-rt/ganglion/runtime/trace"
)

// State says where a runtime is in its life. It goes through these once, in order, but for quiesced and back.
type State string

// The states.
const (
	StateNew      State = "new"
	StateStarting State = "starting"
	StateRunning  State = "running"
	StateQuiesced State = "quiesced"
	StateStopping State = "stopping"
	StateStopped  State = "stopped"
)

// Start takes the data directory, loads the guests, launches the servers and starts the modules. It waits for no
// server to connect. ctx bounds the start only. A runtime that fails to start is stopped, and on one that is running
// Start does nothing.
func (rt *Runtime) Start(ctx context.Context) error {
	rt.mu.Lock()
	state, err := rt.state, rt.refusal()
	if state == StateNew {
		rt.state = StateStarting
		rt.calls.Add(1)
	}
	rt.mu.Unlock()
	switch {
	case err != nil:
		return refused("Start", err)
	case state == StateStarting:
		return rt.awaitStart(ctx)
	case state != StateNew:
		return nil
	}

	err = rt.during(ctx, "Start", rt.start)
	rt.mu.Lock()
	if err == nil && rt.state != StateStarting {
		err = fmt.Errorf("Start cut off: %w", ErrStopping)
	}
	if rt.startErr = err; err == nil {
		rt.state = StateRunning
		rt.announce(rt.core.holds.state())
	}
	rt.mu.Unlock()
	close(rt.started)
	if err != nil && !errors.Is(err, ErrStopping) {
		cleanUp, cancel := context.WithTimeout(context.WithoutCancel(ctx), rt.initial.Limits.HookTimeout)
		defer cancel()
		err = errors.Join(err, rt.Stop(cleanUp))
	}
	return err
}

func (rt *Runtime) start(ctx context.Context) error {
	c, guests, err := openCore(ctx, rt)
	if err != nil {
		return err
	}
	defer guests.discard()
	rt.mu.Lock()
	rt.core = c
	rt.mu.Unlock()
	return c.start(ctx, guests)
}

func (rt *Runtime) awaitStart(ctx context.Context) error {
	if rt.callbacks.Within(ctx) {
		return refused("Start", ErrReentrant)
	}
	select {
	case <-rt.started:
		return rt.startErr
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// Stop ends the runtime for good. Turns are cut off, and resume when a runtime next starts on the data directory. To
// let them finish, call [Runtime.Quiesce] first, and [Runtime.Resume] after the next Start: a quiesce is remembered.
// Once Stop has returned nil, nothing of the runtime is left.
//
// Concurrent callers share one stop. If ctx ends first, the error names what is pending, the stop goes on, and a later
// Stop waits for it again. Given a callback's context, Stop begins the stop and returns at once.
func (rt *Runtime) Stop(ctx context.Context) error {
	rt.mu.Lock()
	if rt.refusal() == nil {
		rt.state, rt.step = StateStopping, "calls in progress"
		rt.end(ErrStopping)
		rt.announce(StateStopping)
		go rt.stop(rt.core)
	}
	rt.mu.Unlock()
	if rt.callbacks.Within(ctx) {
		return nil
	}

	select {
	case <-rt.stopped:
	case <-ctx.Done():
	}
	rt.mu.Lock()
	defer rt.mu.Unlock()
	if rt.state == StateStopped {
		return rt.stopErr
	}
	pending := append([]string{rt.step}, rt.callbacks.Pending()...)
	return fmt.Errorf("Stop is still waiting for %s: %w", strings.Join(pending, ", "), context.Cause(ctx))
}

// Done returns a channel that is closed when the runtime has stopped.
func (rt *Runtime) Done() <-chan struct{} { return rt.stopped }

// A stopStep is one stage of a stop, named for what it waits for.
type stopStep struct {
	name string
	run  func() error
}

func (rt *Runtime) stop(c *core) {
	if c != nil {
		c.fleet.Registry().StopIntake()
		c.turns.Approved.Cancel()
		c.turns.Cancel() // a call in progress may be waiting for a turn's tool
	}
	rt.calls.Wait()

	var errs []error
	if rt.core != nil { // it no longer changes
		for _, step := range rt.core.stopSteps() {
			rt.mu.Lock()
			rt.step = step.name
			rt.mu.Unlock()
			errs = append(errs, step.run())
		}
	}
	rt.mu.Lock()
	defer rt.mu.Unlock()
	rt.state, rt.stopErr = StateStopped, errors.Join(errs...)
	rt.announce(StateStopped)
	rt.bus.Close()
	close(rt.stopped)
}

func (rt *Runtime) announce(state State) {
	rt.bus.Emit(&trace.Event{Kind: trace.StateChanged, Outcome: string(state)})
}
