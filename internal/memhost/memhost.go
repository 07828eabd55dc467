// Package memhost is a host for testing one module, written in Go or loaded from wasm. It keeps everything in memory,
// on a clock that the test moves.
package memhost

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/ganglion-rt/ganglion/mcpl"
	"github.com/ganglion-rt/ganglion/modules"
)

var errNoServers = errors.New("a host in memory has no servers")

// A Host implements [modules.Host], apart from servers. Starting another module on it is like a swap or a restart.
type Host struct {
	seal //nolint:unused // see its type

	mu     sync.Mutex
	now    time.Time
	state  map[slot][]byte
	timers map[slot]*armed
	events []modules.Event
	data   *[]byte       // for the policy
	seen   map[slot]bool // the events that have an ID
}

// seal is embedded, always nil, for the interface's unexported method.
type seal = modules.Host //nolint:unused // without it, Host would not implement the interface

var _ modules.Host = (*Host)(nil)

type slot struct {
	scope modules.Channel
	name  string
}

type armed struct {
	modules.Timer
	due time.Time
}

// New returns an empty host whose clock stands at now.
func New(now time.Time) *Host {
	return &Host{now: now, state: map[slot][]byte{}, timers: map[slot]*armed{}, seen: map[slot]bool{}}
}

// Now returns the host's time.
func (h *Host) Now() time.Time {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.now
}

// TakeEvents returns the events that were committed since it was last called.
func (h *Host) TakeEvents() []modules.Event {
	h.mu.Lock()
	defer h.mu.Unlock()
	events := h.events
	h.events = nil
	return events
}

// TakePolicyData returns the data that was last committed since it was last called, or nil.
func (h *Host) TakePolicyData() *[]byte {
	h.mu.Lock()
	defer h.mu.Unlock()
	data := h.data
	h.data = nil
	return data
}

// Advance lets time pass, and calls fire for each timer that falls due. It stops at one that fails, which stays armed.
func (h *Host) Advance(ctx context.Context, d time.Duration, fire func(context.Context, modules.Timer) error) error {
	end := h.Now().Add(d)
	for t := h.nextDue(end); t != nil; t = h.nextDue(end) {
		if err := cmp.Or(fire(ctx, t.Timer), ctx.Err()); err != nil {
			return err
		}
		h.mu.Lock()
		if at := (slot{t.Scope, t.Name}); h.timers[at] == t {
			delete(h.timers, at)
		}
		h.mu.Unlock()
	}
	return nil
}

// nextDue moves the clock to the first timer that is due by end, or else to end.
func (h *Host) nextDue(end time.Time) (first *armed) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, t := range h.timers {
		if !t.due.After(end) && (first == nil || cmp.Or(t.due.Compare(first.due), cmp.Compare(t.Name, first.Name),
			cmp.Compare(t.Scope.Server, first.Scope.Server), cmp.Compare(t.Scope.ID, first.Scope.ID)) < 0) {
			first = t
		}
	}
	if h.now = end; first != nil {
		h.now = first.due
	}
	return first
}

// Logger returns a logger that is silent.
func (h *Host) Logger() *zap.Logger { return zap.NewNop() }

// Secret returns the same bytes on every host.
func (h *Host) Secret() []byte { return make([]byte, 32) }

// Get implements [modules.Host].
func (h *Host) Get(_ context.Context, scope modules.Channel, key string) ([]byte, bool, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	value, found := h.state[slot{scope, key}]
	return slices.Clone(value), found, nil
}

// List implements [modules.Host].
func (h *Host) List(_ context.Context, scope modules.Channel, prefix, after string, limit int) ([]modules.Entry, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	var entries []modules.Entry
	for at, value := range h.state {
		if at.scope == scope && strings.HasPrefix(at.name, prefix) && (after == "" || at.name > after) {
			entries = append(entries, modules.Entry{Key: at.name, Value: slices.Clone(value)})
		}
	}
	slices.SortFunc(entries, func(a, b modules.Entry) int { return cmp.Compare(a.Key, b.Key) })
	return entries[:min(len(entries), max(limit, 0))], nil
}

// Commit implements [modules.Host].
func (h *Host) Commit(_ context.Context, change modules.Change) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	state, timers := maps.Clone(h.state), maps.Clone(h.timers)
	for _, w := range change.Writes {
		if state[slot{w.Scope, w.Key}] = slices.Clone(w.Value); w.Delete {
			delete(state, slot{w.Scope, w.Key})
		}
	}
	for _, t := range change.Timers {
		due := slices.MaxFunc([]time.Time{t.At, h.now.Add(time.Second)}, time.Time.Compare)
		if timers[slot{t.Scope, t.Name}] = (&armed{t, due}); t.At.IsZero() {
			delete(timers, slot{t.Scope, t.Name})
		}
	}
	if after := size(state, timers); change.Quota > 0 && after > max(change.Quota, size(h.state, h.timers)) {
		return fmt.Errorf("%w: the module would hold %d bytes, and may hold %d", modules.ErrQuota, after, change.Quota)
	}
	h.state, h.timers, h.data = state, timers, cmp.Or(change.PolicyData, h.data)
	for _, e := range change.Events {
		if id := (slot{e.Place.Channel, e.ID}); e.ID == "" || !h.seen[id] {
			h.events, h.seen[id] = append(h.events, e), true
		}
	}
	return nil
}

func size(state map[slot][]byte, timers map[slot]*armed) (bytes int64) {
	for at, value := range state {
		bytes += int64(len(at.name) + len(value))
	}
	for at, t := range timers {
		bytes += int64(len(at.name) + len(t.Data))
	}
	return bytes
}

// Connect fails.
func (h *Host) Connect(context.Context, mcpl.Server) error { return errNoServers }

// Disconnect fails.
func (h *Host) Disconnect(context.Context, string) error { return errNoServers }
