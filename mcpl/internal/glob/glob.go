// Package glob matches names against patterns in which * stands for any run of characters.
package glob

import (
	"slices"
	"strings"
)

// Match reports whether the pattern covers the whole name.
func Match(pattern, name string) bool {
	first, pattern, wild := strings.Cut(pattern, "*")
	name, ok := strings.CutPrefix(name, first)
	if !ok || !wild {
		return ok && name == ""
	}
	for {
		part, rest, more := strings.Cut(pattern, "*")
		if !more {
			return strings.HasSuffix(name, part)
		}
		if _, name, ok = strings.Cut(name, part); !ok {
			return false
		}
		pattern = rest
	}
}

// Any reports whether one of the patterns covers the name.
func Any(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool { return Match(pattern, name) })
}

// A Filter selects names. A nil Enabled lets everything in, and Disabled wins.
type Filter struct{ Enabled, Disabled []string }

// Allows reports whether the name passes.
func (f Filter) Allows(name string) bool {
	return (f.Enabled == nil || Any(f.Enabled, name)) && !Any(f.Disabled, name)
}
