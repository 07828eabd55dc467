package config

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ganglion-rt/ganglion/internal/redact"
)

const (
	maxTextBytes = 4 << 20
	maxWasmBytes = 1 << 30 // the sandbox has its own, tighter limit
)

// A session is one load. It gathers what is found on the way, so that reading never stops at a mistake.
type session struct {
	lookupEnv func(string) (string, bool)
	problems  Problems
	warnings  Problems
	secrets   redact.Found // are named like one
	guarded   []string     // may be secrets too, by where they stand
	sources   []string
	tables    []*table // of the TOML file, each to be checked for keys that nothing read
}

func newSession(lookupEnv func(string) (string, bool)) *session {
	if lookupEnv == nil {
		lookupEnv = os.LookupEnv
	}
	return &session{lookupEnv: lookupEnv}
}

func (s *session) err() error {
	if len(s.problems) == 0 {
		return nil
	}
	slices.SortStableFunc(s.problems, func(a, b Problem) int {
		return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line))
	})
	return slices.Compact(s.problems)
}

func (s *session) rejectUnknownKeys() {
	for _, t := range s.tables {
		for _, key := range t.unread() {
			t.fail(key, "unknown key%s", suggest(key, t.known))
		}
	}
}

// A document is one parsed file.
type document struct {
	*session
	file    string // as the user would name it
	dir     string // absolute; relative paths start here
	foreign bool   // JSON written for another host
	line    func(keyPath) int
}

func (s *session) newDocument(file string) *document {
	absolute, err := filepath.Abs(file)
	if err != nil {
		absolute = file
	}
	if !slices.Contains(s.sources, absolute) {
		s.sources = append(s.sources, absolute)
	}
	return &document{session: s, file: file, dir: filepath.Dir(absolute)}
}

// failAt reports a mistake that belongs to no key.
func (d *document) failAt(line int, format string, args ...any) {
	d.problems = append(d.problems, Problem{File: d.file, Line: line, Message: fmt.Sprintf(format, args...)})
}

// A keyPath leads from the root of a document to a value.
type keyPath []step

// A step is a key, or when that is empty and index is not, the position in a list, counted from 1.
type step struct {
	key   string
	index int
}

func (p keyPath) with(s step) keyPath { return append(slices.Clip(p), s) }

func (p keyPath) String() string {
	var b strings.Builder
	for i, s := range p {
		if s.index > 0 {
			fmt.Fprintf(&b, "[%d]", s.index)
			continue
		}
		if i > 0 {
			b.WriteByte('.')
		}
		if bareKey.MatchString(s.key) {
			b.WriteString(s.key)
		} else {
			fmt.Fprintf(&b, "%q", s.key)
		}
	}
	return b.String()
}
