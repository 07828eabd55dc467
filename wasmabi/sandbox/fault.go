package sandbox

import (
	"slices"
	"strings"
	"unicode"
)

// A Fault is a call that a guest failed: it trapped, overran a limit, or gave an error or an invalid answer. What it
// holds of the guest's own words is free of control characters, apart from newlines and tabs in Output.
type Fault struct {
	Guest  string   // the name of its [Source]
	Cause  string   // in one line
	Output string   // the end of what it printed during the call, which has a panic's text and trace
	Stack  []string // the functions that were running, innermost first, if the file names them
}

const (
	maxCause  = 2000
	maxFrames = 24
)

// Error returns one line: the guest, the cause, and the text of its panic if it printed one.
func (f *Fault) Error() string {
	text := f.Guest + ": " + f.Cause
	if said := f.panicText(); said != "" {
		text += ": " + printable(said, maxCause)
	} else if len(f.Stack) > 0 {
		text += " (in " + f.Stack[0] + ")"
	}
	return text
}

// panicText finds what Go or Rust prints first as it dies.
func (f *Fault) panicText() string {
	for _, start := range []string{"panic: ", "fatal error: ", "panicked at "} {
		if at := strings.Index(f.Output, start); at >= 0 {
			text, _, _ := strings.Cut(f.Output[at:], "\n\n")
			return strings.TrimSpace(text)
		}
	}
	return ""
}

// printable makes one bounded line of a guest's words.
func printable(s string, limit int) string {
	if len(s) > limit {
		s = strings.ToValidUTF8(s[:limit], "") + "…"
	}
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, s)
}

func readableStack(names []string) []string {
	names = slices.Compact(names)
	names = names[:min(len(names), maxFrames)]
	for i, name := range names {
		names[i] = printable(demangle(name), 200)
	}
	return names
}
