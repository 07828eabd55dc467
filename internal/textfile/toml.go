package textfile

import (
	"strconv"
	"strings"
)

// The parser keeps the full name of each value, with those of all the tables around it, several times over.
const (
	maxNameBytes = 14 << 20
	partBytes    = 16 // what each part of a name costs besides its text
)

// ScanTOML refuses TOML that would cost too much to parse, and otherwise says where its values stand.
func ScanTOML(text string) (*Lines, *Mistake) {
	s := tomlScanner{scanner: scanner{rest: text, line: 1}, items: map[int]int{}}
	var table place
	for s.skipBlank(); s.rest != ""; s.skipBlank() {
		switch {
		case s.take("[["):
			table = s.item(s.key(place{}))
			s.countTable()
			s.skipAll("]")
		case s.take("["):
			table = s.key(place{})
			s.countTable()
			s.skipAll("]")
		default:
			s.pair(table)
		}
	}
	return &s.lines, s.refusal
}

type tomlScanner struct {
	scanner
	lines Lines
	items map[int]int // how many each list has so far
	names int         // the bytes of all values' full names
}

// A place is a value, with the depth and the size of its full name.
type place struct{ value, depth, name int }

func (s *tomlScanner) enter(p place, step Step) place {
	known := len(s.lines.lines)
	p = place{s.lines.Add(p.value, step, s.line), p.depth + 1, p.name + len(step.Key) + partBytes}
	if p.value >= known {
		s.count(p.depth)
	}
	if s.names += p.name; s.names > maxNameBytes {
		s.refuse("the full names of the file's values, each with the tables around it, come to more than %d MiB", maxNameBytes>>20)
	}
	return p
}

func (s *tomlScanner) item(list place) place {
	s.items[list.value]++
	return s.enter(list, Step{Index: s.items[list.value]})
}

func (s *tomlScanner) skipBlank() {
	for s.skipAll(" \t\r\n,"); s.take("#"); s.skipAll(" \t\r\n,") {
		s.skipUntil("\n")
	}
}

// key reads a dotted key. A part that names a list of tables means the last of them.
func (s *tomlScanner) key(p place) place {
	for {
		s.skipAll(" \t")
		name, quoted := s.quoted()
		if !quoted {
			name = s.skipUntil(" \t\r\n.=]")
		}
		before := s.values
		p = s.enter(p, Step{Key: name})
		if s.skipAll(" \t"); !s.take(".") {
			return p
		}
		if n := s.items[p.value]; n > 0 {
			p = s.enter(p, Step{Index: n})
		} else if s.values > before {
			s.countTable()
		}
	}
}

// quoted reads a string, if one comes next. Its text is exact for a string of one line.
func (s *tomlScanner) quoted() (text string, found bool) {
	start := s.rest
	for _, quote := range []string{`"""`, `'''`, `"`, `'`} {
		if !s.take(quote) {
			continue
		}
		if s.skipPast(quote, quote[0] == '"'); len(quote) > 1 {
			s.skipAll(quote) // the text may end in quotes of its own
		}
		text = start[:len(start)-len(s.rest)]
		if plain, err := strconv.Unquote(text); err == nil && quote == `"` {
			return plain, true
		}
		return strings.TrimSuffix(strings.TrimPrefix(text, quote), quote), true
	}
	return "", false
}

func (s *tomlScanner) pair(table place) {
	p := s.key(table)
	if s.skipAll(" \t\r\n"); s.take("=") {
		s.skipAll(" \t\r\n")
		s.value(p)
	} else {
		s.skipUntil("\n")
	}
}

func (s *tomlScanner) value(p place) {
	switch _, quoted := s.quoted(); {
	case quoted:
	case s.take("["):
		for s.skipBlank(); s.rest != "" && !s.take("]"); s.skipBlank() {
			s.value(s.item(p))
		}
	case s.take("{"):
		s.countTable()
		for s.skipBlank(); s.rest != "" && !s.take("}"); s.skipBlank() {
			s.pair(p)
		}
	default:
		s.skip(1)
		s.skipUntil(",]}#\n")
	}
}
