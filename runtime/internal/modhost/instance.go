package modhost

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/ganglion-rt/ganglion/modules"
	"github.com/ganglion-rt/ganglion/runtime/internal/callback"
	"github.com/ganglion-rt/ganglion/runtime/trace"
)

type instance struct {
	slot   *slot
	module *Loaded
	host   *host
	hooks  modules.Hooks // set before started is sent to

	started chan error
	end     chan modules.StopReason
	stopped chan error
}

// start starts a module beside the slot's current one, if it has one.
func (s *slot) start(ctx context.Context, m *Loaded) (*instance, error) {
	in := &instance{
		slot: s, module: m, host: newHost(s),
		started: make(chan error, 1), end: make(chan modules.StopReason, 1), stopped: make(chan error, 1),
	}
	timeout := s.opts.HookTimeout()
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, fmt.Errorf("no answer within %v", timeout))
	defer cancel()
	if ctx.Err() != nil {
		m.Close()
		return nil, context.Cause(ctx)
	}
	s.lives.Go(func() { in.live(ctx) })

	var err error
	select {
	case err = <-in.started:
		if err == nil {
			if err = checkTools(in.hooks.Tools); err == nil {
				return in, nil
			}
		}
	case <-ctx.Done():
		err = context.Cause(ctx)
	}
	in.end <- modules.StopShutdown // in case it has started, or still does
	return nil, errors.Join(fmt.Errorf("module %s did not start: %w", s.name, err), in.host.release(s.current.Load(), true))
}

func (in *instance) live(starting context.Context) {
	s := in.slot
	defer in.module.Close()
	defer in.host.expired.Store(true)
	err := s.opts.Callbacks.Call(starting, callback.Module, "the start of module "+s.name, func(ctx context.Context) (err error) {
		in.hooks, err = in.module.value.Start(ctx, in.host)
		return err
	})
	if in.started <- err; err != nil {
		return
	}

	reason := <-in.end
	ctx, cancel := context.WithTimeout(context.Background(), s.opts.HookTimeout())
	defer cancel()
	err = s.opts.Callbacks.Call(ctx, callback.Module, "the stop of module "+s.name, func(ctx context.Context) error {
		return in.module.value.Stop(ctx, reason)
	})
	s.opts.Bus.Emit(&trace.Event{Kind: trace.ModuleStopped, Module: s.name, Reason: string(reason)})
	in.stopped <- err
}

// stop tells the module, and then closes the servers that no successor has connected again, whatever it answered.
func (in *instance) stop(reason modules.StopReason) (err error) {
	in.end <- reason
	timeout := in.slot.opts.HookTimeout()
	select {
	case err = <-in.stopped:
	case <-time.After(timeout):
		err = fmt.Errorf("no answer within %v", timeout)
	}
	if err != nil {
		err = fmt.Errorf("the stop of module %s: %w", in.slot.name, err)
	}
	if reason == modules.StopShutdown { // the runtime closes all servers at once
		return err
	}
	return errors.Join(err, in.host.release(in.slot.current.Load(), false))
}

func checkTools(tools []modules.Tool) error {
	for i, tool := range tools {
		switch {
		case tool.Name == "" || tool.Run == nil:
			return fmt.Errorf("its tool %d needs a name and a Run", i+1)
		case slices.ContainsFunc(tools[:i], func(t modules.Tool) bool { return t.Name == tool.Name }):
			return fmt.Errorf("it has two tools named %q", tool.Name)
		}
	}
	return nil
}
