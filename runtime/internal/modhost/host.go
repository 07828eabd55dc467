package modhost

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/ganglion-rt/ganglion/mcpl"
	"github.com/ganglion-rt/ganglion/modules"
	"github.com/ganglion-rt/ganglion/runtime/internal/fleet"
	"github.com/ganglion-rt/ganglion/runtime/internal/store"
)

var errExpired = errors.New("the module has stopped")

// A host is the [modules.Host] of one instance.
type host struct {
	modules.Host // nil, and here for its unexported method

	slot    *slot
	store   *store.Store
	fleet   *fleet.Fleet
	owner   fleet.Owner
	expired atomic.Bool

	mu      sync.Mutex
	servers map[string]mcpl.Server // those that this instance has connected; nil once they are released
}

func newHost(s *slot) *host {
	return &host{slot: s, store: s.opts.Store, fleet: s.opts.Fleet, owner: fleet.Module(s.name), servers: map[string]mcpl.Server{}}
}

func (h *host) Logger() *zap.Logger { return h.slot.opts.Log.With(zap.String("module", h.slot.name)) }

func (h *host) Now() time.Time { return time.Now() }

func (h *host) Secret() []byte { return h.store.Modules.Secret(h.slot.name) }

func (h *host) Get(ctx context.Context, scope modules.Channel, key string) ([]byte, bool, error) {
	return h.store.Modules.Value(ctx, h.slot.name, scope, key)
}

func (h *host) List(ctx context.Context, scope modules.Channel, prefix, after string, limit int) ([]modules.Entry, error) {
	return h.store.Modules.Entries(ctx, h.slot.name, scope, prefix, after, limit)
}

// Commit refuses events past the backlog's limit. It cannot wait for room, since routing may be waiting for the module.
func (h *host) Commit(ctx context.Context, change modules.Change) error {
	if h.expired.Load() {
		return errExpired
	}
	for _, e := range change.Events {
		if server := store.ModuleServer(h.slot.name, e.Place); server == "" {
			return fmt.Errorf("an event for channel %q names no server", e.Place.Channel.ID)
		} else if h.store.Journal.Backlog(server) >= h.slot.opts.Backlog() {
			return fmt.Errorf("the backlog of %s is full: %w", server, mcpl.ErrBusy)
		}
	}
	return h.store.Modules.Commit(ctx, h.slot.name, change)
}

func (h *host) Connect(ctx context.Context, server mcpl.Server) error {
	return h.slot.opts.Guard(ctx, "Connect", func(ctx context.Context) error {
		if !h.own(server) {
			return errExpired
		}
		_, err := h.fleet.Adjust(ctx, h.owner, server) // a predecessor's connection is taken over
		if errors.Is(err, mcpl.ErrUnknownServer) {
			err = h.fleet.Connect(ctx, h.owner, server)
		}
		if _, owned := h.server(server.ID); !owned && !h.wanted(server.ID) { // released meanwhile
			return errors.Join(errExpired, h.fleet.Drop(context.WithoutCancel(ctx), h.owner, server.ID))
		}
		return err
	})
}

func (h *host) Disconnect(ctx context.Context, id string) error {
	h.mu.Lock()
	_, owned := h.servers[id]
	delete(h.servers, id)
	h.mu.Unlock()
	switch {
	case !owned:
		return fmt.Errorf("module %s owns no server %s: %w", h.slot.name, id, mcpl.ErrUnknownServer)
	case h.wanted(id): // by the successor
		return nil
	}
	return h.fleet.Drop(ctx, h.owner, id)
}

func (h *host) own(server mcpl.Server) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.servers != nil {
		h.servers[server.ID] = server
	}
	return h.servers != nil
}

func (h *host) server(id string) (mcpl.Server, bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	server, owned := h.servers[id]
	return server, owned
}

// wanted reports whether the instance that is in force has connected a server.
func (h *host) wanted(id string) (wanted bool) {
	if in := h.slot.current.Load(); in != nil {
		_, wanted = in.host.server(id)
	}
	return wanted
}

// release closes the instance's servers, except those that an heir has connected too. restore gives those the heir's
// settings again.
func (h *host) release(heir *instance, restore bool) error {
	h.mu.Lock()
	servers := h.servers
	h.servers = nil
	h.mu.Unlock()

	errs := make(chan error, len(servers))
	for id := range servers {
		go func() {
			var err error
			if heir == nil {
				err = h.fleet.Drop(context.Background(), h.owner, id)
			} else if theirs, inherited := heir.host.server(id); !inherited {
				err = h.fleet.Drop(context.Background(), h.owner, id)
			} else if restore {
				_, err = h.fleet.Adjust(context.Background(), h.owner, theirs)
			}
			errs <- err
		}()
	}
	var err error
	for range servers {
		err = errors.Join(err, <-errs)
	}
	return err
}
