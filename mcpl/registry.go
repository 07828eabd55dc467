package mcpl

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"go.uber.org/zap"

	"github.com/ganglion-rt/ganglion/mcpl/internal/transport"
)

// Options configure a [Registry]. The zero value works.
type Options struct {
	Logger  *zap.Logger // nil is silent
	Name    string      // how the host introduces itself to servers; empty means "ganglion"
	Version string      // the host's version
	DataDir string      // where [Login] has stored tokens; empty means no OAuth
}

// A Registry holds servers by their ids, and keeps them connected. Its methods may be called concurrently.
type Registry struct {
	handler Handler
	options Options
	open    func(context.Context, *settings, func(stderr string)) (transport.Transport, error)
	// intake ends when the registry begins to close.
	intake    context.Context
	endIntake context.CancelFunc

	mu      sync.RWMutex // taken before an entry's, never after
	entries map[string]*entry
}

// NewRegistry returns an empty registry that gives what servers send to h.
func NewRegistry(h Handler, opts Options) *Registry {
	opts.Logger = cmp.Or(opts.Logger, zap.NewNop())
	opts.Name, opts.Version = cmp.Or(opts.Name, "ganglion"), cmp.Or(opts.Version, "unknown")
	r := &Registry{handler: h.withDefaults(), options: opts, open: openTransport, entries: map[string]*entry{}}
	r.intake, r.endIntake = context.WithCancel(context.Background())
	return r
}

// Connect adds a server, and returns once its policy exchange is over and its tools are known. If that fails, or ctx
// ends first, the server is closed for good and its id is free again. Once connected, it is supervised like any other.
func (r *Registry) Connect(ctx context.Context, s Server) error {
	e, err := r.add(s, true)
	if err == nil {
		err = e.awaitTrial(ctx)
	}
	if err != nil {
		return fmt.Errorf("connect server %s: %w", s.ID, err)
	}
	return nil
}

// Launch adds a server without waiting for it to connect. It returns once the process has been started, or has failed
// to start; from then on failures are reported to the handler and retried with backoff.
func (r *Registry) Launch(s Server) error {
	e, err := r.add(s, false)
	if err != nil {
		return fmt.Errorf("launch server %s: %w", s.ID, err)
	}
	return e.await(context.Background(), func() bool { return e.launched > 0 || e.idle || e.gone })
}

// An UpdateResult says what [Registry.Update] had to do.
type UpdateResult string

// The results of an update.
const (
	UpdateKept     UpdateResult = "kept"     // nothing had changed
	UpdateAdjusted UpdateResult = "adjusted" // the new settings apply to the live connection
	UpdateReplaced UpdateResult = "replaced" // the old process or connection has ended, and a new one is launched
)

// Update gives a server new settings. Whatever they take away is gone when it returns; whatever they add takes effect
// once the server has acknowledged it. The server stays in the registry throughout.
func (r *Registry) Update(ctx context.Context, s Server) (UpdateResult, error) {
	next, err := newSettings(s)
	if err != nil {
		return "", err
	}
	var update UpdateResult
	err = r.command(s.ID, "update", func(e *entry) (err error) {
		update, err = e.update(ctx, next)
		return err
	})
	return update, err
}

// Reconnect ends a server's connection, and returns once a new one is launched, even for a server with NoReconnect.
func (r *Registry) Reconnect(ctx context.Context, id string) error {
	return r.command(id, "reconnect", func(e *entry) error { return e.restart(ctx) })
}

// Recycle ends a server's connection as if it had dropped for the given cause, and returns once its transport is
// closed. The server is then retried with backoff, or closed for good if it has NoReconnect.
func (r *Registry) Recycle(ctx context.Context, id string, cause error) error {
	return r.command(id, "recycle", func(e *entry) error { return e.recycle(ctx, cmp.Or(cause, errors.New("recycled"))) })
}

// Disconnect closes a server for good, and returns when its processes are gone and its id is free. If they cannot be
// ended, it returns an error and the server stays in the registry, so that it can be closed again.
func (r *Registry) Disconnect(ctx context.Context, id string) error {
	e, err := r.find(id)
	if err == nil {
		err = e.close()(ctx)
	}
	if err != nil {
		return fmt.Errorf("disconnect server %s: %w", id, err)
	}
	return nil
}

// StopIntake begins to close the registry: from now on data gets a retryable error, and nothing is launched or
// reconnected. Calls to the servers that are connected still work.
func (r *Registry) StopIntake() {
	r.mu.Lock() // so that no server is added after Close has listed them
	defer r.mu.Unlock()
	r.endIntake()
}

// Close stops the intake and closes all servers at once, which takes about five seconds at worst. If ctx ends first,
// the error names the servers that are left; they go on closing, and Close may be called again to wait for them.
func (r *Registry) Close(ctx context.Context) error {
	r.StopIntake()
	r.mu.RLock()
	waits := map[string]func(context.Context) error{}
	for id, e := range r.entries {
		waits[id] = e.close()
	}
	r.mu.RUnlock()
	var errs []error
	for _, id := range slices.Sorted(maps.Keys(waits)) {
		if err := waits[id](ctx); err != nil {
			errs = append(errs, fmt.Errorf("close server %s: %w", id, err))
		}
	}
	return errors.Join(errs...)
}

// Has reports whether a server is in the registry, connected or not.
func (r *Registry) Has(id string) bool {
	_, err := r.find(id)
	return err == nil
}

func (r *Registry) stopping() bool { return r.intake.Err() != nil }

func (r *Registry) add(s Server, trial bool) (*entry, error) {
	settings, err := newSettings(s)
	if err != nil {
		return nil, err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	before := r.entries[s.ID]
	switch {
	case r.stopping():
		return nil, ErrClosed
	case before != nil && !before.left.Load():
		return nil, ErrExists
	}
	e := newEntry(r, settings, trial)
	if before != nil {
		e.turn = before.done
	}
	r.entries[s.ID] = e
	go e.supervise()
	return e, nil
}

// forget drops an entry, unless its id has been given to another meanwhile.
func (r *Registry) forget(e *entry) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.entries[e.id] == e {
		delete(r.entries, e.id)
	}
}

func (r *Registry) find(id string) (*entry, error) {
	r.mu.RLock()
	defer r.mu.RUnlock()
	if e := r.entries[id]; e != nil && !e.left.Load() {
		return e, nil
	}
	return nil, ErrUnknownServer
}

// list returns the entries, sorted by id.
func (r *Registry) list() []*entry {
	r.mu.RLock()
	defer r.mu.RUnlock()
	entries := make([]*entry, 0, len(r.entries))
	for _, e := range r.entries {
		if !e.left.Load() {
			entries = append(entries, e)
		}
	}
	slices.SortFunc(entries, func(a, b *entry) int { return cmp.Compare(a.id, b.id) })
	return entries
}

// command runs something that may launch a server, and words its error.
func (r *Registry) command(id, verb string, run func(*entry) error) error {
	e, err := r.find(id)
	if r.stopping() {
		err = ErrClosed
	}
	if err == nil {
		err = run(e)
	}
	if err != nil {
		return fmt.Errorf("%s server %s: %w", verb, id, err)
	}
	return nil
}

// use runs something on a server's live connection, and words its error.
func (r *Registry) use(id, what string, run func(*conn) error) error {
	e, err := r.find(id)
	if err == nil {
		err = ErrDown
		if c := e.live(); c != nil {
			err = c.remote.settings().redact(run(c))
		}
	}
	if err != nil {
		return fmt.Errorf("server %s: %s: %w", id, what, err)
	}
	return nil
}
