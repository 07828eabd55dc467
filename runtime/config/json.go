package config

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/tailscale/hujson"

	"github.com/ganglion-rt/ganglion/internal/textfile"
)

var jsonSyntaxError = regexp.MustCompile(`(?s)line (\d+), column \d+: (.*)`)

// openJSON reads the JSON object in the file that key names.
func (t *table) openJSON(key string) (*table, bool) {
	f := t.parseJSON(key)
	if f == nil {
		return nil, false
	}
	members, ok := f.content.(map[string]any)
	if !ok {
		f.document.failAt(1, "the file must hold one JSON object")
		return nil, false
	}
	return f.document.newTable(nil, members), true
}

// A jsonFile is a file's syntax, and its content in the shape that parsed TOML has.
type jsonFile struct {
	hujson.Value
	document *document
	content  any
}

// parseJSON reads the JSON file that key names, or returns nil. It may have comments and trailing commas.
func (t *table) parseJSON(key string) *jsonFile {
	file, data, ok := t.contents(key, maxTextBytes)
	if !ok {
		return nil
	}
	d := t.newDocument(file)
	d.foreign, d.variables.workspace = true, d.dir
	text, ok := d.decode(data)
	if !ok || !d.passes(textfile.CheckJSON(text)) {
		return nil
	}
	if strings.TrimSpace(text) == "" {
		d.failAt(0, "the file is empty")
		return nil
	}
	root, err := hujson.Parse([]byte(text + "\n")) // a comment must end with a line's end
	if err != nil {
		line, message := 0, err.Error()
		if found := jsonSyntaxError.FindStringSubmatch(message); found != nil {
			line, _ = strconv.Atoi(found[1])
			message = found[2]
		}
		if strings.Contains(message, "invalid literal") {
			message = "invalid value" // the parser would quote it, and it may be a secret
		}
		d.failAt(line, "not JSON: %s%s", message, textfile.Hint(text, line))
		return nil
	}
	d.lines = new(textfile.Lines)
	c := jsonConverter{document: d, text: text, line: 1}
	return &jsonFile{root, d, c.convert(root, 0, nil)}
}

// A jsonConverter gives JSON the shape that parsed TOML has, and remembers where each value was.
type jsonConverter struct {
	*document
	text         string
	offset, line int // of the latest value
}

// enter converts the value at path, which is inside parent, and whose key or item begins at an offset.
func (c *jsonConverter) enter(v hujson.Value, parent int, path keyPath, offset int) any {
	c.line, c.offset = c.line+strings.Count(c.text[c.offset:offset], "\n"), offset
	return c.convert(v, c.lines.Add(parent, path[len(path)-1], c.line), path)
}

func (c *jsonConverter) convert(v hujson.Value, id int, path keyPath) any {
	switch value := v.Value.(type) {
	case *hujson.Object:
		members := map[string]any{}
		for _, m := range value.Members {
			name := fmt.Sprint(m.Name.Value)
			at := append(path, step{Key: name}) //nolint:gocritic // no path outlives its value
			member := c.enter(m.Value, id, at, m.Name.StartOffset)
			if members[name] != nil {
				c.newTable(at, nil).fail("", "this key is given twice")
			}
			if member != nil { // null is the same as absent
				members[name] = member
			}
		}
		return members
	case *hujson.Array:
		items := make([]any, len(value.Elements))
		for i, element := range value.Elements {
			items[i] = c.enter(element, id, append(path, step{Index: i + 1}), element.StartOffset)
		}
		return items
	case hujson.Literal:
		switch value.Kind() {
		case '"':
			return value.String()
		case 't', 'f':
			return value.Bool()
		case '0':
			if whole := value.Int(); float64(whole) == value.Float() {
				return whole
			}
			return value.Float()
		}
	}
	return nil
}
