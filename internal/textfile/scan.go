package textfile

import (
	"fmt"
	"strings"
)

// The limits on the shape of a file.
const (
	maxDepth  = 64
	maxTables = 50_000
	maxValues = 150_000 // of every kind: a table, a list and each thing in them
)

// A scanner passes over a file's structure. It need agree with the parser only up to the first mistake, where that one
// stops, so it reports none of syntax and only has to keep moving. It stops at a limit by moving to the end.
type scanner struct {
	rest    string
	line    int
	values  int
	tables  int
	refusal *Mistake
}

func (s *scanner) refuse(format string, args ...any) {
	if s.refusal == nil {
		s.refusal = &Mistake{s.line, fmt.Sprintf(format, args...)}
	}
	s.rest = ""
}

// count notes one more value, which stands inside so many others.
func (s *scanner) count(depth int) {
	if s.values++; s.values > maxValues {
		s.refuse("the file has more than %d values", maxValues)
	}
	if depth > maxDepth {
		s.refuse("lists and tables are nested more than %d deep", maxDepth)
	}
}

// countTable notes that the latest value is a table, which takes several times the memory of another.
func (s *scanner) countTable() {
	if s.tables++; s.tables > maxTables {
		s.refuse("the file has more than %d tables", maxTables)
	}
}

// skip passes over n bytes, or all that are left, and returns them.
func (s *scanner) skip(n int) string {
	passed := s.rest[:min(n, len(s.rest))]
	s.rest, s.line = s.rest[len(passed):], s.line+strings.Count(passed, "\n")
	return passed
}

func (s *scanner) take(prefix string) bool {
	found := strings.HasPrefix(s.rest, prefix)
	if found {
		s.skip(len(prefix))
	}
	return found
}

func (s *scanner) skipAll(set string) { s.skip(len(s.rest) - len(strings.TrimLeft(s.rest, set))) }

func (s *scanner) skipUntil(set string) string {
	if n := strings.IndexAny(s.rest, set); n >= 0 {
		return s.skip(n)
	}
	return s.skip(len(s.rest))
}

// skipPast passes over the rest of a string or a comment, and its end.
func (s *scanner) skipPast(end string, escapes bool) {
	n := 0
	for ; n < len(s.rest) && !strings.HasPrefix(s.rest[n:], end); n++ {
		if escapes && s.rest[n] == '\\' {
			n++
		}
	}
	s.skip(n + len(end))
}
