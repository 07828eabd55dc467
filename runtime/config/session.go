package config

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ganglion-rt/ganglion/internal/redact"
	"github.com/ganglion-rt/ganglion/internal/textfile"
)

const (
	maxTextBytes = 4 << 20
	maxNamed     = 10_000 // models, agents, servers or modules
	maxSecrets   = 20_000
	maxQuoted    = 100    // characters of one key in a message
	maxMessage   = 1000   // characters of a whole message, and of its key
	maxProblems  = 20_000 // and as many warnings
	// maxBrought bounds what a load brings in besides its own text: variables' values, named files and compiled
	// regular expressions. A few bytes of a file can ask for much of each.
	maxBrought = 32 << 20
)

// A session is one load. It gathers what is found on the way, so that reading never stops at a mistake.
type session struct {
	lookupEnv func(string) (string, bool)
	problems  Problems
	failures  int // counts the problems, those past maxProblems too
	warnings  Problems
	secrets   redact.Found // are named like one
	guarded   []string     // may be secrets too, by where they stand
	sources   []string
	files     map[string][]byte // those that have been read, by path
	texts     map[string]string // the same, decoded
	brought   int
	tables    []*table // of the TOML file, each to be checked for keys that nothing read
}

func newSession(lookupEnv func(string) (string, bool)) *session {
	if lookupEnv == nil {
		lookupEnv = os.LookupEnv
	}
	return &session{lookupEnv: lookupEnv, files: map[string][]byte{}, texts: map[string]string{}}
}

func (s *session) err() error {
	if len(s.problems) == 0 {
		return nil
	}
	slices.SortStableFunc(s.problems, func(a, b Problem) int {
		return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line))
	})
	problems := slices.Compact(s.problems)
	if s.failures > maxProblems {
		problems = append(problems, Problem{File: problems[0].File, Message: fmt.Sprintf("and %d more mistakes", s.failures-maxProblems)})
	}
	return problems
}

func (s *session) report(p Problem) {
	if s.failures++; s.failures <= maxProblems {
		s.problems = append(s.problems, p)
	}
}

// bring charges bytes to the load, and reports whether they fit.
func (t *table) bring(key string, bytes int) bool {
	if t.brought > maxBrought {
		return false
	}
	if t.brought += bytes; t.brought > maxBrought {
		t.fail(key, "variables, named files and regular expressions come to more than %d MiB in all", maxBrought>>20)
	}
	return t.brought <= maxBrought
}

func (s *session) rejectUnknownKeys() {
	for _, t := range s.tables {
		for _, key := range t.unread() {
			t.fail(key, "unknown key%s", suggest(key, t.known.first))
		}
	}
}

// A document is one parsed file.
type document struct {
	*session
	file      string // as the user would name it
	dir       string // absolute; relative paths start here
	foreign   bool   // JSON written for another host
	lines     *textfile.Lines
	variables variables
}

func (s *session) newDocument(file string) *document {
	absolute, err := filepath.Abs(file)
	if err != nil {
		absolute = file
	}
	s.sources = append(s.sources, absolute)
	return &document{session: s, file: file, dir: filepath.Dir(absolute), variables: variables{lookupEnv: s.lookupEnv, secrets: &s.secrets}}
}

// failAt reports a mistake that belongs to no key.
func (d *document) failAt(line int, format string, args ...any) {
	d.report(Problem{File: d.file, Line: line, Message: fmt.Sprintf(format, args...)})
}

// passes reports a mistake, if there is one.
func (d *document) passes(mistake *textfile.Mistake) bool {
	if mistake != nil {
		d.failAt(mistake.Line, "%s", mistake.Message)
	}
	return mistake == nil
}

func (d *document) decode(data []byte) (string, bool) {
	if len(data) > maxTextBytes {
		d.failAt(0, "it is larger than %d MiB", maxTextBytes>>20)
		return "", false
	}
	text, mistake := textfile.Decode(data)
	return text, d.passes(mistake)
}

// A keyPath leads from the root of a document to a value.
type keyPath []step

type step = textfile.Step

func (p keyPath) with(s step) keyPath { return append(slices.Clip(p), s) }

func (p keyPath) String() string {
	var b strings.Builder
	for i, s := range p {
		if s.Index > 0 {
			fmt.Fprintf(&b, "[%d]", s.Index)
			continue
		}
		if i > 0 {
			b.WriteByte('.')
		}
		if len(s.Key) <= maxQuoted && bareKey.MatchString(s.Key) {
			b.WriteString(s.Key)
		} else {
			fmt.Fprintf(&b, "%.*q", maxQuoted, s.Key)
		}
	}
	return b.String()
}
