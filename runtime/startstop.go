package runtime

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/ganglion-rt/ganglion/runtime/internal/store"
)

// Start takes the data directory, loads the guests, launches the servers and starts the modules. It waits for no
// server to connect. ctx bounds the start only. A runtime that fails to start is stopped, and on one that is running
// Start does nothing. In a cluster, a node that finds another leading starts no server or module until it takes over.
func (rt *Runtime) Start(ctx context.Context) error {
	state, err := rt.beginStart()
	switch {
	case err != nil:
		return refused("Start", err)
	case state == StateStarting && rt.callbacks.Within(ctx):
		return refused("Start", ErrReentrant)
	case state == StateStarting:
		return rt.awaitStart(ctx)
	case state != StateNew:
		return nil
	}

	err = rt.endStart(rt.during(ctx, "Start", func(ctx context.Context) error {
		return rt.configure(ctx, func() error { return rt.start(ctx) })
	}))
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
	if c.store, err = store.Open(ctx, rt.initial.Dir, c.dispatcher); err != nil {
		return err
	}
	guests, err := loadGuests(ctx, rt.initial, rt.log, nil)
	if err != nil {
		return errors.Join(err, c.store.Close())
	}
	return c.start(ctx, guests)
}

// Stop ends the runtime for good. Turns are cut off, and resume when a runtime next starts on the data directory. To
// let them finish, call [Runtime.Quiesce] first, and [Runtime.Resume] after the next Start: a quiesce is remembered.
// Once Stop has returned nil, nothing of the runtime is left.
//
// Concurrent callers share one stop. If ctx ends first, the error names what is pending, the stop goes on, and a later
// Stop waits for it again. Given a callback's context, Stop begins the stop and returns at once.
func (rt *Runtime) Stop(ctx context.Context) error {
	if c, first := rt.beginStop(); first {
		go rt.stop(c)
	}
	if rt.callbacks.Within(ctx) {
		return nil
	}
	step, err := rt.awaitStop(ctx)
	if step == "" {
		return err
	}
	pending := append([]string{step}, rt.callbacks.Pending()...)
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
		rt.setStep(step.name)
		errs = append(errs, step.run())
	}
	rt.endStop(errors.Join(errs...), rt.bus.Close)
}
