package fleet

import (
	"context"
	"errors"
	"maps"
	"math"
	"slices"
	"sync"

	"github.com/ganglion-rt/ganglion/mcpl"
	"github.com/ganglion-rt/ganglion/runtime/internal/callback"
)

// A Receiver takes the replies of an in-process server.
type Receiver func(context.Context, mcpl.Post) error

// Locals are the in-process servers. They stand apart from a [Fleet] because they can be added before a start. The
// zero value is ready, and safe for concurrent use.
type Locals struct {
	mu        sync.RWMutex
	receivers map[string]Receiver
}

// Add reports whether the id was free.
func (l *Locals) Add(id string, receive Receiver) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.receivers[id] != nil {
		return false
	}
	if l.receivers == nil {
		l.receivers = map[string]Receiver{}
	}
	l.receivers[id] = receive
	return true
}

// Has reports whether an id is an in-process server's.
func (l *Locals) Has(id string) bool { return l.get(id) != nil }

func (l *Locals) get(id string) Receiver {
	l.mu.RLock()
	defer l.mu.RUnlock()
	return l.receivers[id]
}

// AddLocal adds an in-process server, unless another server has its id.
func (f *Fleet) AddLocal(id string, receive Receiver) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.owner(id) == "" && f.opts.Locals.Add(id, receive)
}

// Publish is the registry's, for in-process servers too.
func (f *Fleet) Publish(ctx context.Context, server string, post mcpl.Post) error {
	if err := f.opts.Host.Deposed(); err != nil {
		return err
	}
	receive := f.opts.Locals.get(server)
	if receive == nil {
		_, err := f.registry.Publish(ctx, server, post)
		return err
	}
	return f.opts.Callbacks.Do(ctx, callback.Reply, "the reply handler of "+server, f.opts.Host.HookTimeout(),
		func(ctx context.Context) error { return receive(ctx, post) })
}

// PostLimit is the registry's. An in-process server takes a reply of any length.
func (f *Fleet) PostLimit(ctx context.Context, server, channel string) int {
	if f.IsLocal(server) {
		return math.MaxInt
	}
	return f.registry.PostLimit(ctx, server, channel)
}

// OpenChannel is the registry's. With Publish and PostLimit, it is what the outbox needs.
func (f *Fleet) OpenChannel(ctx context.Context, server, channel string) error {
	return f.registry.OpenChannel(ctx, server, channel)
}

// IsLocal reports whether an id is an in-process server's.
func (f *Fleet) IsLocal(id string) bool { return f.opts.Locals.Has(id) }

// RetryLocalReplies tries again the replies that were parked for want of an in-process server that is now there.
func (f *Fleet) RetryLocalReplies(ctx context.Context) (err error) {
	f.opts.Locals.mu.RLock()
	ids := slices.Collect(maps.Keys(f.opts.Locals.receivers))
	f.opts.Locals.mu.RUnlock()
	for _, id := range ids {
		err = errors.Join(err, f.opts.Store.Outbox.RetryFor(ctx, id))
	}
	return err
}
