package mcpl

import "time"

// A server that replaces a version as fast as it can would always be ahead of the turn that is about to read it. So
// after each second of that, its admission pauses for long enough to route the last version and seal it.
const (
	longestStorm = time.Second
	lull         = 200 * time.Millisecond
)

// A storm is a run of replacements with no lull between them.
type storm struct{ began, last time.Time }

// due notes a replacement, and reports whether it is time for a lull.
func (s *storm) due(now time.Time) bool {
	if now.Sub(s.last) >= lull {
		s.began = now
	}
	s.last = now
	return now.Sub(s.began) >= longestStorm
}
