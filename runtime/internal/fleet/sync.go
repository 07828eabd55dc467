package fleet

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/ganglion-rt/ganglion/mcpl"
	"github.com/ganglion-rt/ganglion/runtime/internal/diff"
)

// Sync makes the configured servers those given. Removed ones end first, since a new one may need what they hold. It
// returns when old processes have ended and new ones are launched.
func (f *Fleet) Sync(ctx context.Context, servers []mcpl.Server) (diff.Diff, error) {
	var (
		mu      sync.Mutex
		d       diff.Diff
		errs    []error
		working sync.WaitGroup
	)
	note := func(list *[]string, id string, err error) {
		mu.Lock()
		defer mu.Unlock()
		if errs = append(errs, err); err == nil {
			*list = append(*list, id)
		}
	}

	f.mu.Lock()
	clear(f.closed)
	f.mu.Unlock()
	for _, id := range f.ownedBy(Configured) {
		if !slices.ContainsFunc(servers, func(s mcpl.Server) bool { return s.ID == id }) {
			working.Go(func() { note(&d.Removed, id, f.Drop(ctx, Configured, id)) })
		}
	}
	working.Wait()

	for _, s := range servers {
		working.Go(func() {
			switch update, err := f.Adjust(ctx, Configured, s); {
			case errors.Is(err, mcpl.ErrUnknownServer):
				note(&d.Added, s.ID, f.add(&claim{owner: Configured}, s.ID, func() error { return f.registry.Launch(s) }))
			case update == mcpl.UpdateKept:
				note(&d.Kept, s.ID, err)
			default:
				note(&d.Changed, s.ID, err)
			}
		})
	}
	working.Wait()
	return d, errors.Join(append(errs, f.dropStaleCursors(ctx, servers))...)
}

// Adjust gives an owner's server new settings. It returns [mcpl.ErrUnknownServer] if the owner has no such server.
func (f *Fleet) Adjust(ctx context.Context, owner Owner, s mcpl.Server) (mcpl.UpdateResult, error) {
	if f.Owner(s.ID) != owner {
		return "", mcpl.ErrUnknownServer
	}
	f.hide(s)
	return f.registry.Update(ctx, s)
}

func (f *Fleet) ownedBy(owner Owner) (ids []string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for id := range f.claims {
		if f.owner(id) == owner {
			ids = append(ids, id)
		}
	}
	return ids
}
