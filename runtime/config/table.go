package config

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/ganglion-rt/ganglion/internal/duration"
)

// A table reads typed values from a TOML table or a JSON object. A getter reports a bad value and returns the zero one,
// as it does for a key that is absent. The keys that were asked for are the ones that the table knows.
type table struct {
	*document
	at     keyPath
	values map[string]any // as parsed: their shape is what is being checked
	known  keySet
}

// A keySet keeps the order of its first keys, from which a spelling is suggested.
type keySet struct {
	first []string
	rest  map[string]bool // those beyond maxSuggested
}

func (s *keySet) add(key string) {
	switch {
	case s.has(key):
	case len(s.first) < maxSuggested:
		s.first = append(s.first, key)
	case s.rest == nil:
		s.rest = map[string]bool{key: true}
	default:
		s.rest[key] = true
	}
}

func (s *keySet) has(key string) bool { return s.rest[key] || slices.Contains(s.first, key) }

func (d *document) newTable(at keyPath, values map[string]any) *table {
	t := &table{document: d, at: at, values: values}
	if !d.foreign && len(values) > 0 {
		d.tables = append(d.tables, t)
	}
	return t
}

func (t *table) problem(key, format string, args []any) Problem {
	path := t.at
	if key != "" {
		path = path.with(step{Key: key})
	}
	clip := func(text string) string { return fmt.Sprintf("%.*s", maxMessage, text) }
	return Problem{File: t.file, Line: t.lines.Find(path), Key: clip(path.String()), Message: clip(fmt.Sprintf(format, args...))}
}

// fail reports a mistake in key, or with no key in the table as a whole.
func (t *table) fail(key, format string, args ...any) {
	var p Problem
	if t.failures < maxProblems {
		p = t.problem(key, format, args)
	}
	t.report(p)
}

// failEach reports each line of another package's verdict on the table.
func (t *table) failEach(err error) {
	if err == nil {
		return
	}
	for line := range strings.Lines(err.Error()) {
		t.fail("", "%s", strings.TrimSpace(line))
	}
}

func (t *table) warn(key, format string, args ...any) {
	if len(t.warnings) < maxProblems {
		t.warnings = append(t.warnings, t.problem(key, format, args))
	}
}

func (t *table) has(key string) bool {
	if len(t.values) > 0 {
		t.known.add(key)
	}
	return t.values[key] != nil
}

// require reports those of keys that are absent.
func (t *table) require(keys ...string) {
	for _, key := range keys {
		if !t.has(key) {
			t.fail(key, "this key is required")
		}
	}
}

func (t *table) names() []string { return slices.Sorted(maps.Keys(t.values)) }

func (t *table) unread() []string {
	return slices.DeleteFunc(t.names(), t.known.has)
}

func (t *table) mismatch(key, want string) {
	var got string
	switch t.values[key].(type) {
	case string:
		got = "a string"
	case int64, float64:
		got = "a number"
	case bool:
		got = "true or false"
	case map[string]any:
		got = "a table"
	case time.Time:
		got = "a date"
	default:
		got = "a list"
	}
	t.fail(key, "must be %s, not %s", want, got)
}

// lookup returns the string at key with its variables expanded, and whether there is a good one.
func (t *table) lookup(key, want string) (string, bool) {
	if !t.has(key) {
		return "", false
	}
	text, ok := t.values[key].(string)
	if !ok {
		t.mismatch(key, want)
		return "", false
	}
	return t.expand(key, text)
}

func (t *table) text(key string) string {
	text, _ := t.lookup(key, "a string")
	return text
}

// choice reads one of valid.
func (t *table) choice(key string, valid ...string) string {
	text, ok := t.lookup(key, "a string")
	if ok && !slices.Contains(valid, text) {
		t.fail(key, "%q is unknown%s", t.values[key], suggest(text, valid))
		return ""
	}
	return text
}

func (t *table) flag(key string, absent bool) bool {
	if !t.has(key) {
		return absent
	}
	if value, ok := t.values[key].(bool); ok {
		return value
	}
	text, ok := t.lookup(key, "true or false")
	if ok && text != "true" && text != "false" {
		t.mismatch(key, "true or false")
	}
	return text == "true"
}

// count reads a whole number above zero. Zero itself would mean the default, which is not what anyone who writes it wants.
func (t *table) count(key string) int { return t.number(key, 1) }

func (t *table) number(key string, least int) int {
	if !t.has(key) {
		return 0
	}
	n, ok := t.values[key].(int64)
	if f, isFloat := t.values[key].(float64); isFloat {
		if n = int64(f); float64(n) != f { // 5000.0 and 1e6 are whole
			t.fail(key, "must be a whole number, not %v", f)
			return 0
		}
	} else if !ok {
		text, ok := t.lookup(key, "a whole number")
		if !ok {
			return 0
		}
		var err error
		if n, err = strconv.ParseInt(text, 10, 64); err != nil {
			t.mismatch(key, "a whole number")
			return 0
		}
	}
	if n < int64(least) || n > math.MaxInt {
		t.fail(key, "must be at least %d", least)
		return 0
	}
	return int(n)
}

func (t *table) duration(key string) time.Duration {
	const want = `a duration above zero, with a unit, such as "90s" or "7d"`
	text, ok := t.lookup(key, want)
	if !ok {
		return 0
	}
	d, err := duration.Parse(text)
	if err != nil || d <= 0 {
		t.fail(key, "%q is not %s", t.values[key], want)
		return 0
	}
	return d
}

func (t *table) size(key string) int {
	if _, isNumber := t.values[key].(int64); isNumber {
		return t.count(key)
	}
	const want = `a size, such as 65536 or "64KiB"`
	text, ok := t.lookup(key, want)
	if !ok {
		return 0
	}
	n, ok := parseSize(text)
	if !ok {
		t.fail(key, "%q is not %s", t.values[key], want)
	}
	return n
}

func (t *table) list(key string) []string {
	if !t.has(key) {
		return nil
	}
	items, ok := asList(t.values[key])
	if !ok {
		t.mismatch(key, `a list of strings, such as ["a", "b"]`)
	}
	var texts []string
	for i, item := range items {
		text, ok := t.scalar(item)
		if !ok {
			t.fail(key, "item %d must be a string", i+1)
		} else if text, ok = t.expand(key, text); ok {
			texts = append(texts, text)
		}
	}
	return texts
}

// choices reads a list whose items are among valid.
func (t *table) choices(key string, valid ...string) []string {
	items := t.list(key)
	for _, item := range items {
		if !slices.Contains(valid, item) {
			t.fail(key, "%q is unknown%s", item, suggest(item, valid))
		}
	}
	return items
}

// filter reads a pair of pattern lists. The first is nil only when its key is absent, which lets everything in.
func (t *table) filter(enabledKey, disabledKey string) (enabled, disabled []string) {
	enabled, disabled = t.list(enabledKey), t.list(disabledKey)
	if t.has(enabledKey) && len(enabled) == 0 {
		enabled = []string{}
	}
	return enabled, disabled
}

// pairs reads a table of strings.
func (t *table) pairs(key string) map[string]string {
	inner := t.table(key)
	if len(inner.values) == 0 {
		return nil
	}
	pairs := map[string]string{}
	for _, name := range inner.names() {
		if text, ok := t.scalar(inner.values[name]); ok {
			inner.values[name] = text
		}
		pairs[name] = inner.text(name)
	}
	return pairs
}

// scalar takes a string. Other hosts also take a number or a flag in its place.
func (t *table) scalar(value any) (string, bool) {
	switch value := value.(type) {
	case string:
		return value, true
	case int64, float64, bool:
		return fmt.Sprint(value), t.foreign
	}
	return "", false
}

// table returns the table at key, which is empty when there is none.
func (t *table) table(key string) *table {
	values, ok := t.values[key].(map[string]any)
	if t.has(key) && !ok {
		t.mismatch(key, "a table")
	}
	return t.newTable(t.at.with(step{Key: key}), values)
}

// each visits the named tables under key, in the order of their names.
func (t *table) each(key string, visit func(name string, t *table)) {
	outer := t.table(key)
	if len(outer.values) > maxNamed {
		t.fail(key, "there may be %d of these", maxNamed)
		outer.know(outer.names())
		return
	}
	for _, name := range outer.names() {
		if inner := outer.table(name); inner.values != nil {
			visit(name, inner)
		}
	}
}

// rows returns the list of tables at key.
func (t *table) rows(key string) []*table {
	items, ok := asList(t.values[key])
	if t.has(key) && !ok {
		t.mismatch(key, "a list of tables")
	}
	var rows []*table
	for i, item := range items {
		if values, ok := item.(map[string]any); ok {
			rows = append(rows, t.newTable(t.at.with(step{Key: key}).with(step{Index: i + 1}), values))
		} else {
			t.fail(key, "item %d must be a table", i+1)
		}
	}
	return rows
}

func asList(value any) ([]any, bool) {
	if tables, ok := value.([]map[string]any); ok {
		items := make([]any, len(tables))
		for i, t := range tables {
			items[i] = t
		}
		return items, true
	}
	items, ok := value.([]any)
	return items, ok
}
