package config

import (
	"errors"
	"regexp"
	"strings"

	"github.com/BurntSushi/toml"

	"github.com/ganglion-rt/ganglion/internal/textfile"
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
	lines, mistake := textfile.ScanTOML(text)
	if !d.passes(mistake) {
		return nil, false
	}
	var values map[string]any
	_, err := toml.Decode(text, &values)
	if syntax, ok := errors.AsType[toml.ParseError](err); ok {
		message, line := syntax.Message, syntax.Position.Line
		if secretName.MatchString(syntax.LastKey) && !strings.Contains(message, "already been defined") {
			// The parser quotes what it found, which here may be a secret that lacks its quotes.
			message = quoted.ReplaceAllString(message, "…")
		}
		d.report(Problem{d.file, line, syntax.LastKey, message + textfile.Hint(text, line)})
		return nil, false
	} else if err != nil {
		d.failAt(0, "%v", err)
		return nil, false
	}
	d.lines = lines
	return d.newTable(nil, values), true
}

var quoted = regexp.MustCompile(`"[^"]{2,}"|'[^']{2,}'`)
