package config

import (
	"errors"
	"regexp"
	"sort"
	"strings"

	"github.com/BurntSushi/toml"
)

var (
	bareKey     = regexp.MustCompile(`^[A-Za-z0-9_-]+$`)
	tableHeader = regexp.MustCompile(`(?m)^[ \t]*\[`)
)

func (s *session) openTOML(file string, data []byte) (*table, bool) {
	d := s.newDocument(file)
	text, ok := d.decode(data)
	if !ok {
		return nil, false
	}
	return d.parseTOML(text)
}

// openTOMLHead reads the keys that come before the first table.
func (s *session) openTOMLHead(file string, data []byte) (*table, bool) {
	d := s.newDocument(file)
	text, ok := d.decode(data)
	if !ok {
		return nil, false
	}
	return d.parseTOML(tableHeader.Split(text, 2)[0])
}

func (d *document) parseTOML(text string) (*table, bool) {
	var values map[string]any
	_, err := toml.Decode(text, &values)
	if syntax, ok := errors.AsType[toml.ParseError](err); ok {
		message, line := syntax.Message, syntax.Position.Line
		if secretName.MatchString(syntax.LastKey) && !strings.Contains(message, "already been defined") {
			// The parser quotes what it found, which here may be a secret that lacks its quotes.
			message = quoted.ReplaceAllString(message, "…")
		}
		d.problems = append(d.problems, Problem{d.file, line, syntax.LastKey, message + hint(text, line)})
		return nil, false
	} else if err != nil {
		d.failAt(0, "%v", err)
		return nil, false
	}
	d.line = (&lineFinder{lines: strings.SplitAfter(text, "\n"), parsed: map[int]map[string]any{}}).find
	return d.newTable(nil, values), true
}

var quoted = regexp.MustCompile(`"[^"]{2,}"|'[^']{2,}'`)

// A lineFinder says where a key is set. The parser keeps no positions for its callers, so the finder looks for the
// shortest start of the file that holds the key. It runs only for a mistake.
type lineFinder struct {
	lines  []string
	parsed map[int]map[string]any // by the number of lines; nil where they end inside a value
}

const maxLinesSearched = 3000

func (f *lineFinder) find(path keyPath) int {
	if len(path) == 0 || len(f.lines) > maxLinesSearched {
		return 0
	}
	n := sort.Search(len(f.lines)+1, func(n int) bool { return holds(f.start(n), path) })
	if n > len(f.lines) {
		return f.find(path[:len(path)-1]) // the key is missing, so point at its table
	}
	return n
}

// start parses the first n lines, and as many more as it takes to finish a value.
func (f *lineFinder) start(n int) map[string]any {
	for ; n <= len(f.lines); n++ {
		values, tried := f.parsed[n]
		if !tried {
			values = map[string]any{}
			if _, err := toml.Decode(strings.Join(f.lines[:n], ""), &values); err != nil {
				values = nil
			}
			f.parsed[n] = values
		}
		if values != nil {
			return values
		}
	}
	return nil
}

func holds(value any, path keyPath) bool {
	for _, s := range path {
		if items, ok := asList(value); ok && s.index > 0 && s.index <= len(items) {
			value = items[s.index-1]
		} else if members, ok := value.(map[string]any); ok && members[s.key] != nil {
			value = members[s.key]
		} else {
			return false
		}
	}
	return true
}
