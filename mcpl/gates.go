package mcpl

import (
	"context"
	"sync"
)

// gates lets one caller at a time through for each key. Unlike a mutex, waiting at one can be given up.
type gates struct {
	mu   sync.Mutex
	busy map[string]chan struct{}
}

func (g *gates) enter(ctx context.Context, key string) (leave func(), err error) {
	mine := make(chan struct{})
	for other := g.try(key, mine); other != nil; other = g.try(key, mine) {
		select {
		case <-other:
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
	return func() {
		g.mu.Lock()
		defer g.mu.Unlock()
		delete(g.busy, key)
		close(mine)
	}, nil
}

// try returns nil when it has taken the gate, or else what is closed when its holder leaves.
func (g *gates) try(key string, mine chan struct{}) <-chan struct{} {
	g.mu.Lock()
	defer g.mu.Unlock()
	if other := g.busy[key]; other != nil {
		return other
	}
	if g.busy == nil {
		g.busy = map[string]chan struct{}{}
	}
	g.busy[key] = mine
	return nil
}
