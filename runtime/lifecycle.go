package runtime

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/ganglion-rt/ganglion/runtime/internal/store"
	"github.com/ganglion-rt/ganglion/runtime/trace"
)

// State says where a runtime is in its life. It goes through these once, in order, but for going between running,
// quiesced and following.
type State string

// The states.
const (
	StateNew       State = "new"
	StateStarting  State = "starting"
	StateRunning   State = "running"
	StateQuiesced  State = "quiesced"
	StateFollowing State = "following" // in a cluster, this node does not lead
	StateStopping  State = "stopping"
	StateStopped   State = "stopped"
)

// Start takes the data directory, loads the guests, launches the servers and starts the modules. It waits for no
// server to connect. ctx bounds the start only. A runtime that fails to start is stopped, and on one that is running
// Start does nothing. In a cluster, a node that finds another leading starts no server or module until it takes over.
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

	err = rt.during(ctx, "Start", func(ctx context.Context) error {
		return rt.configure(ctx, func() error { return rt.start(ctx) })
	})
	rt.mu.Lock()
	if err == nil && rt.state != StateStarting {
		err = fmt.Errorf("Start cut off: %w", ErrStopping)
	}
	if rt.startErr = err; err == nil {
		rt.state = StateRunning
		rt.announce(rt.stateNow())
		if rt.node != nil {
			rt.calls.Go(rt.node.run)
		}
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

// start takes the data directory first, so that a second process is refused before it has done anything.
func (rt *Runtime) start(ctx context.Context) (err error) {
	if rt.initial.Cluster != nil {
		return join(ctx, rt)
	}
	c := newCore(rt)
	if c.store, err = store.Open(ctx, rt.initial.Dir, c); err != nil {
		return err
	}
	guests, err := loadGuests(ctx, rt.initial, rt.log, nil)
	if err != nil {
		return errors.Join(err, c.store.Close())
	}
	return c.start(ctx, guests)
}

func (rt *Runtime) currentState() State {
	rt.mu.Lock()
	defer rt.mu.Unlock()
	return rt.stateNow()
}

// stateNow is for a caller that holds rt.mu.
func (rt *Runtime) stateNow() State {
	switch {
	case rt.state != StateRunning:
		return rt.state
	case rt.core == nil || !rt.core.leads():
		return StateFollowing
	}
	return rt.core.holds.state()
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

// stopSteps is for when no call is left, so that the core no longer changes. A leader hands over before it waits for
// callbacks, which may hang.
func (rt *Runtime) stopSteps() (steps []stopStep) {
	c := rt.core
	if c != nil {
		steps = c.closeSteps()
	}
	steps = append(steps, stopStep{"callbacks", func() error {
		if c != nil {
			c.modules.Wait()
		}
		<-rt.callbacks.Idle()
		rt.settings.Load().closeModels(nil)
		return nil
	}})
	if c != nil {
		steps = append(steps, stopStep{"the store", c.store.Close})
	}
	if rt.node != nil {
		steps = append(steps, stopStep{"the database", func() error { return errors.Join(rt.records.Close(), rt.node.close()) }})
	}
	return steps
}

func (rt *Runtime) stop(c *core) {
	if c != nil {
		c.interrupt()
	}
	rt.calls.Wait()
	if rt.core != nil {
		rt.core.calls.Wait()
	}

	var errs []error
	for _, step := range rt.stopSteps() {
		rt.mu.Lock()
		rt.step = step.name
		rt.mu.Unlock()
		errs = append(errs, step.run())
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
