// Package text holds the small string tools that the runtime's parts share.
package text

import (
	"regexp"
	"strings"
	"unicode/utf8"
)

// Clip returns at most the first n bytes of s, cut between characters.
func Clip(s string, n int) string {
	if len(s) <= n {
		return s
	}
	for back := 1; back < utf8.UTFMax && n > 0 && !utf8.RuneStart(s[n]); back++ {
		n--
	}
	return s[:n]
}

// Valid returns s with each run of bytes that are not UTF-8 replaced by U+FFFD.
func Valid(s string) string {
	if utf8.ValidString(s) {
		return s
	}
	return strings.ToValidUTF8(s, "\uFFFD")
}

// Patterns match whole strings; * stands for any run of characters and ? for one. The zero value matches nothing.
type Patterns struct{ re *regexp.Regexp }

// Compile joins patterns into one. Every string is a valid pattern.
func Compile(patterns ...string) Patterns {
	if len(patterns) == 0 {
		return Patterns{}
	}
	wildcards := strings.NewReplacer(`\*`, ".*", `\?`, ".", `\\`, `\\`)
	parts := make([]string, len(patterns))
	for i, p := range patterns {
		parts[i] = wildcards.Replace(regexp.QuoteMeta(Valid(p)))
	}
	return Patterns{regexp.MustCompile(`^(?s:` + strings.Join(parts, "|") + `)$`)}
}

// Empty reports whether there are no patterns.
func (p Patterns) Empty() bool { return p.re == nil }

// Match reports whether any pattern matches s.
func (p Patterns) Match(s string) bool { return p.re != nil && p.re.MatchString(s) }

// Allows is Match for a filter, where no patterns let everything in.
func (p Patterns) Allows(s string) bool { return p.re == nil || p.re.MatchString(s) }
