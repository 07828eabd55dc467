package modules

import (
	"context"
	"sync"
)

// scopeLocks lets one call at a time work on each scope, in order of arrival. A scope that nobody wants takes no memory.
type scopeLocks struct {
	mu    sync.Mutex
	locks map[Channel]*scopeLock
}

type scopeLock struct {
	held  chan struct{}
	users int
}

func (s *scopeLocks) lock(ctx context.Context, scope Channel) (unlock func(), err error) {
	s.mu.Lock()
	l := s.locks[scope]
	if l == nil {
		if s.locks == nil {
			s.locks = map[Channel]*scopeLock{}
		}
		l = &scopeLock{held: make(chan struct{}, 1)}
		s.locks[scope] = l
	}
	l.users++
	s.mu.Unlock()

	leave := func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if l.users--; l.users == 0 {
			delete(s.locks, scope)
		}
	}
	select {
	case l.held <- struct{}{}:
		return func() { <-l.held; leave() }, nil
	case <-ctx.Done():
		leave()
		return nil, ctx.Err()
	}
}
