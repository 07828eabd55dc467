package runtime

import (
	"context"
	"errors"
	"reflect"
	"slices"

	"go.uber.org/zap"

	"github.com/ganglion-rt/ganglion/runtime/internal/modhost"
	"github.com/ganglion-rt/ganglion/wasmabi"
	"github.com/ganglion-rt/ganglion/wasmabi/sandbox"
)

// guests are the policy and modules of a configuration, loaded and not yet in use. Loading is all that can go wrong
// before anything has changed.
type guests struct {
	policy  *sandbox.Guest // nil when the one in force stays, or once it has been taken
	modules *modhost.Plan
}

// loadGuests loads what running, which may be nil, does not have already.
func loadGuests(ctx context.Context, s *settings, log *zap.Logger, running *core) (*guests, error) {
	g := new(guests)
	opts := s.guestOptions(log)
	var policyErr, modulesErr error
	if running == nil || !s.samePolicy(running.settings.Load()) {
		opts := opts
		opts.Role, opts.Limits = wasmabi.RolePolicy, s.Policy.Limits
		g.policy, policyErr = sandbox.Load(ctx, s.Policy.Source, opts)
	}
	var modules *modhost.Registry
	if running != nil {
		modules = running.modules
	}
	g.modules, modulesErr = modhost.Prepare(ctx, s.modules, opts, modules)
	if err := errors.Join(policyErr, modulesErr); err != nil {
		g.discard()
		return nil, err
	}
	return g, nil
}

func (s *settings) guestOptions(log *zap.Logger) sandbox.Options {
	return sandbox.Options{Engine: s.Engine, Agents: s.agentNames, Logger: log, CacheDir: s.CacheDir}
}

func (s *settings) samePolicy(old *settings) bool {
	return s.Engine == old.Engine && slices.Equal(s.agentNames, old.agentNames) &&
		s.Policy.Limits == old.Policy.Limits && reflect.DeepEqual(s.Policy.Source, old.Policy.Source)
}

// discard closes what has not been put to use. g may be nil.
func (g *guests) discard() {
	if g == nil {
		return
	}
	if g.policy != nil {
		_ = g.policy.Close() // it has done nothing
		g.policy = nil
	}
	if g.modules != nil {
		g.modules.Discard()
	}
}
