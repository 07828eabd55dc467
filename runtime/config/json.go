package config

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/tailscale/hujson"
)

const maxJSONDepth = 1000

var jsonSyntaxError = regexp.MustCompile(`(?s)line (\d+), column \d+: (.*)`)

// openJSON reads the JSON file that key names. It may have comments and trailing commas.
func (t *table) openJSON(key string) (*table, bool) {
	file, data, ok := t.contents(key, maxTextBytes)
	if !ok {
		return nil, false
	}
	d := t.newDocument(file)
	d.foreign = true
	text, ok := d.decode(data)
	if !ok {
		return nil, false
	}
	if strings.TrimSpace(text) == "" {
		d.failAt(0, "the file is empty")
		return nil, false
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
		d.failAt(line, "not JSON: %s%s", message, hint(text, line))
		return nil, false
	}
	c := jsonConverter{document: d, text: text, offsets: map[string]int{}}
	d.line = c.line
	members, ok := c.convert(root, nil).(map[string]any)
	if !ok {
		d.failAt(1, "the file must hold one JSON object")
		return nil, false
	}
	return d.newTable(nil, members), true
}

// A jsonConverter gives JSON the shape that parsed TOML has, and remembers where each value was.
type jsonConverter struct {
	*document
	text    string
	offsets map[string]int
}

func (c jsonConverter) line(path keyPath) int {
	for ; len(path) > 0; path = path[:len(path)-1] {
		if offset, ok := c.offsets[path.String()]; ok {
			return 1 + strings.Count(c.text[:offset], "\n")
		}
	}
	return 0
}

func (c jsonConverter) convert(v hujson.Value, path keyPath) any {
	if len(path) > maxJSONDepth {
		return nil
	}
	c.offsets[path.String()] = v.StartOffset
	switch value := v.Value.(type) {
	case *hujson.Object:
		members := map[string]any{}
		for _, m := range value.Members {
			name := fmt.Sprint(m.Name.Value)
			at := path.with(step{key: name})
			member := c.convert(m.Value, at)
			if members[name] != nil {
				c.problems = append(c.problems, Problem{c.file, c.line(at), at.String(), "this key is given twice"})
			}
			if member != nil { // null is the same as absent
				members[name] = member
			}
		}
		return members
	case *hujson.Array:
		items := make([]any, len(value.Elements))
		for i, element := range value.Elements {
			items[i] = c.convert(element, path.with(step{index: i + 1}))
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
