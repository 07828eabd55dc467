package redact

import (
	"slices"
	"sync"
)

const (
	// maxReplaced is how many secrets stay known after their owner has given them up. One that was replaced may still
	// work, and may still come back from a call that was under way.
	maxReplaced = 1000
	// In a log a secret is hidden from minLogBytes on, and from minWordBytes on where it stands alone.
	minLogBytes  = 6
	minWordBytes = 3
)

// A Set holds the secrets of several owners. It is safe for concurrent use. The zero Set and a nil one know none.
type Set struct {
	mu       sync.Mutex
	owned    map[string][]string
	replaced []string // the oldest first
	filters  *filters // nil after a change
}

type filters struct{ text, log Filter }

// Put says which secrets an owner has now.
func (s *Set) Put(owner string, secrets []string) {
	if s == nil {
		return
	}
	secrets = slices.Compact(slices.Sorted(slices.Values(secrets)))
	s.mu.Lock()
	defer s.mu.Unlock()
	if slices.Equal(s.owned[owner], secrets) {
		return
	}
	for _, old := range s.owned[owner] {
		if _, kept := slices.BinarySearch(secrets, old); !kept {
			s.replaced = append(s.replaced, old)
		}
	}
	s.replaced, s.filters = s.replaced[max(0, len(s.replaced)-maxReplaced):], nil
	if s.owned == nil {
		s.owned = map[string][]string{}
	}
	if s.owned[owner] = secrets; len(secrets) == 0 {
		delete(s.owned, owner)
	}
}

// Filter returns the filter for what models and channels are given.
func (s *Set) Filter() Filter { return s.current().text }

func (s *Set) current() filters {
	if s == nil {
		return filters{}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.filters == nil {
		all := slices.Clone(s.replaced)
		for _, secrets := range s.owned {
			all = append(all, secrets...)
		}
		s.filters = &filters{NewFilter(all, MinBytes), NewFilter(all, minLogBytes)}
		s.filters.log.words = slices.DeleteFunc(all, func(secret string) bool { return len(secret) < minWordBytes || len(secret) >= minLogBytes })
	}
	return *s.filters
}
