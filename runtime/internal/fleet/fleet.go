// Package fleet is the runtime's side of its servers. It holds the MCPL registry, and adds what the registry does not
// know: who owns each server, the in-process servers, where events are stored, and accounting.
package fleet

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/ganglion-rt/ganglion/mcpl"
	"github.com/ganglion-rt/ganglion/runtime/internal/bus"
	"github.com/ganglion-rt/ganglion/runtime/internal/callback"
	"github.com/ganglion-rt/ganglion/runtime/internal/store"
)

// An Owner is whoever connected a server: the configuration, the embedding program, or a module.
type Owner string

// The owners that are not modules.
const (
	Configured Owner = "the configuration"
	Program    Owner = "the program"
)

// Module returns a module as an owner.
func Module(name string) Owner { return Owner("module " + name) }

// A Host is the rest of the runtime, as the fleet needs it.
type Host interface {
	// Backlog is how many unrouted events a server may have.
	Backlog() int
	HookTimeout() time.Duration
	// Deposed says why nothing may be posted any more, since another node may lead, or returns nil.
	Deposed() error
	Infer(ctx context.Context, server string, req mcpl.InferenceRequest) (mcpl.InferenceResult, error)
	Model() mcpl.ModelInfo
	Command(ctx context.Context, server string, params json.RawMessage) (json.RawMessage, error)
	// ServerChanged says that a server has connected, or has gone for good.
	ServerChanged(id string)
	// ToolsListed says that the wait for a server's tool list is over, however it ended. It must not block.
	ToolsListed(id string)
	HasAccountants() bool
	Account(ctx context.Context) error
	// HoldForAccounting holds routing for a reason, or releases it for "".
	HoldForAccounting(reason string)
}

// Options are a fleet's parts.
type Options struct {
	Host      Host
	Store     *store.Store
	Locals    *Locals
	Bus       *bus.Bus
	Callbacks *callback.Runner
	Log       *zap.Logger
	Version   string
	DataDir   string
}

// A Fleet is safe for concurrent use.
type Fleet struct {
	registry   *mcpl.Registry
	opts       Options
	accounting accounting

	mu     sync.Mutex
	claims map[string]*claim
	closed map[string]string // why configured servers closed for good, until they are added again or removed
}

// A claim says who last added a server. It counts while the server is being added or is in the registry.
type claim struct {
	owner    Owner
	at       time.Time
	adding   bool
	explicit bool     // a Connect waits for the accounting that its connection causes
	verdict  *verdict // of that accounting
}

// New returns a fleet with no servers. Nothing is accounted for once life has ended.
func New(life context.Context, opts Options) *Fleet {
	f := &Fleet{opts: opts, claims: map[string]*claim{}, closed: map[string]string{}}
	f.registry = mcpl.NewRegistry(f.handler(), mcpl.Options{Logger: opts.Log, Version: opts.Version, DataDir: opts.DataDir})
	f.accounting = accounting{fleet: f, life: life}
	return f
}

// Registry returns the registry of the fleet's servers, without the in-process ones. Servers are added and updated
// only through the fleet's own methods, which record who owns them.
func (f *Fleet) Registry() *mcpl.Registry { return f.registry }

// Owner returns the owner of an id, or "" if the id is free.
func (f *Fleet) Owner(id string) Owner {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.owner(id)
}

func (f *Fleet) owner(id string) Owner {
	if f.opts.Locals.Has(id) {
		return Program
	}
	if c := f.claims[id]; c != nil && (c.adding || f.registry.Has(id)) {
		return c.owner
	}
	return ""
}

// add runs a way of adding a server, with its id claimed.
func (f *Fleet) add(c *claim, id string, add func() error) error {
	f.mu.Lock()
	if other := f.owner(id); other != "" {
		f.mu.Unlock()
		return fmt.Errorf("server %s belongs to %s: %w", id, other, mcpl.ErrExists)
	}
	c.at, c.adding = time.Now(), true
	f.claims[id] = c
	delete(f.closed, id)
	f.mu.Unlock()

	err := add()
	f.mu.Lock()
	defer f.mu.Unlock()
	c.adding, c.explicit = false, false
	f.dropClaim(id)
	return err
}

// dropClaim forgets the claim on an id that is free. The caller holds f.mu.
func (f *Fleet) dropClaim(id string) {
	if f.owner(id) == "" {
		delete(f.claims, id)
		f.hide(mcpl.Server{ID: id})
	}
}

// Closed says why each configured server that has closed for good by itself did so.
func (f *Fleet) Closed() map[string]string {
	f.mu.Lock()
	defer f.mu.Unlock()
	return maps.Clone(f.closed)
}

// Connect adds a server, and returns once it has passed its policy exchange and its accounting. Otherwise it is closed
// for good.
func (f *Fleet) Connect(ctx context.Context, owner Owner, s mcpl.Server) error {
	if f.opts.Callbacks.Within(ctx, callback.Accounting) {
		return callback.ErrReentrant
	}
	c := &claim{owner: owner, explicit: true}
	err := f.add(c, s.ID, func() error {
		f.hide(s)
		return f.registry.Connect(ctx, s)
	})
	if failure := f.await(ctx, c.verdict); failure != nil {
		if ctx.Err() != nil && err == nil {
			failure = errors.Join(failure, f.Drop(context.WithoutCancel(ctx), owner, s.ID))
		}
		return fmt.Errorf("connect server %s: %w", s.ID, failure)
	}
	if err != nil {
		return err
	}
	return f.opts.Store.Outbox.RetryFor(context.WithoutCancel(ctx), s.ID)
}

// Drop closes a server for good, if it is still that owner's.
func (f *Fleet) Drop(ctx context.Context, owner Owner, id string) error {
	if f.Owner(id) != owner {
		return nil
	}
	if err := f.registry.Disconnect(ctx, id); !errors.Is(err, mcpl.ErrUnknownServer) {
		return err
	}
	return nil
}

// Launched returns when a server was added, or the zero time.
func (f *Fleet) Launched(id string) time.Time {
	f.mu.Lock()
	defer f.mu.Unlock()
	if c := f.claims[id]; c != nil {
		return c.at
	}
	return time.Time{}
}
