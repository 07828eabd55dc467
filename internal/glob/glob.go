// Package glob matches whole names against the patterns of the configuration. Every string is a valid pattern.
package glob

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"
)

// Patterns is a list of patterns, safe for concurrent use. The zero value matches nothing.
type Patterns struct {
	list     []string
	question bool // ? is a wildcard
}

// Compile returns patterns in which * stands for any run of characters, and ? for one.
func Compile(patterns ...string) Patterns { return Patterns{slices.Clone(patterns), true} }

// Stars returns patterns in which only * is special, as in a server's settings. The caller must not change the list.
func Stars(patterns ...string) Patterns { return Patterns{list: patterns} }

// Empty reports whether there are no patterns.
func (p Patterns) Empty() bool { return len(p.list) == 0 }

// Allows is Match for a filter, where no patterns let everything in.
func (p Patterns) Allows(name string) bool { return p.Empty() || p.Match(name) }

// Match reports whether any pattern matches the name.
func (p Patterns) Match(name string) bool {
	return slices.ContainsFunc(p.list, func(pattern string) bool { return p.matchOne(pattern, name) })
}

// matchOne goes back only to the latest star, so it takes at most len(pattern) steps for each character of the name.
func (p Patterns) matchOne(pattern, name string) bool {
	var afterStar, resume string
	for starred := false; ; {
		switch {
		case pattern == "*":
			return true
		case pattern != "" && pattern[0] == '*':
			pattern = pattern[1:]
			starred, afterStar, resume = true, pattern, name
		case name == "":
			return pattern == ""
		case p.question && pattern != "" && pattern[0] == '?':
			pattern, name = pattern[1:], dropCharacter(name)
		case pattern != "" && pattern[0] == name[0]:
			pattern, name = pattern[1:], name[1:]
		case starred:
			resume = dropCharacter(resume)
			pattern, name = afterStar, resume
		default:
			return false
		}
	}
}

func dropCharacter(s string) string {
	_, size := utf8.DecodeRuneInString(s)
	return s[size:]
}

// A Filter selects names by patterns of [Stars]. A nil Enabled lets everything in, and Disabled wins.
type Filter struct{ Enabled, Disabled []string }

// Allows reports whether the name passes.
func (f Filter) Allows(name string) bool {
	return (f.Enabled == nil || Stars(f.Enabled...).Match(name)) && !Stars(f.Disabled...).Match(name)
}

// CheckQualified refuses a pattern that cannot match a name of the form SERVER/ID.
func CheckQualified(pattern string) error {
	server, id, whole := strings.Cut(pattern, "/")
	if whole && server != "" && id != "" || !whole && strings.HasSuffix(pattern, "*") {
		return nil
	}
	return fmt.Errorf(`%q must be SERVER/ID, such as "slack/U9" or "slack/*"`, pattern)
}
