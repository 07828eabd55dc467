package guest

import (
	"cmp"
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"
)

// An Object is a JSON object that is read key by key. A key that is absent or null gives the fallback. So does one of
// the wrong type, and that mistake is kept for [Object.Err], so that reading needs no error checks.
type Object struct {
	value    value
	path     string // of this object, with a dot at its end
	asked    []string
	index    map[string]entry // of an object too large to search, once a key has been asked for
	children []*Object
	nested   map[string][]*Object // the children, by their key and the bracket that follows it
	whole    bool
	mistakes *mistakes // shared with its children
}

type entry struct {
	item  int // counted from 1; 0 for a key that is absent
	asked bool
}

// An object of at most so many keys is searched, which is faster than a map.
const smallObject = 16

// maxMistakes is how many are listed. The rest are counted.
const maxMistakes = 100

type mistakes struct {
	listed []string
	more   int
}

// ParseObject parses a JSON object. Empty input is an empty object.
func ParseObject(json []byte) (*Object, error) {
	if len(json) == 0 {
		json = []byte("{}")
	}
	v, err := parse(string(json))
	if err != nil {
		return nil, err
	}
	if v.kind != kindObject {
		return nil, errors.New("the JSON is not an object")
	}
	return &Object{value: v, mistakes: new(mistakes)}, nil
}

// JSON returns the object's text, for another decoder. All of its keys then count as read.
func (o *Object) JSON() []byte {
	o.whole = true
	return []byte(o.value.text)
}

// Keys returns the object's keys, in the order written.
func (o *Object) Keys() []string { return slices.Clone(o.value.keys) }

// Has reports whether key has a value other than null.
func (o *Object) Has(key string) bool { return o.find(key).kind != kindNull }

// Require records a mistake for each key that has no value.
func (o *Object) Require(keys ...string) {
	for _, key := range keys {
		if !o.Has(key) {
			o.Reject(key, "is required")
		}
	}
}

func (o *Object) wasAsked(key string) bool {
	if o.index != nil {
		return o.index[key].asked
	}
	return slices.Contains(o.asked, key)
}

func (o *Object) find(key string) value {
	if o.index == nil && len(o.value.keys) > smallObject {
		o.index = make(map[string]entry, len(o.value.keys))
		for i, k := range o.value.keys {
			o.index[k] = entry{item: i + 1}
		}
	}
	if !o.wasAsked(key) {
		o.asked = append(o.asked, key)
	}
	if o.index != nil {
		item := o.index[key].item
		if o.index[key] = (entry{item, true}); item == 0 {
			return value{}
		}
		return o.value.items[item-1]
	}
	for i, k := range slices.Backward(o.value.keys) {
		if k == key {
			return o.value.items[i]
		}
	}
	return value{}
}

func (o *Object) get(key string, want kind, what string) (value, bool) {
	v := o.find(key)
	if v.kind != want && v.kind != kindNull {
		o.Reject(key, "must be "+what)
	}
	return v, v.kind == want
}

// String reads a string.
func (o *Object) String(key, fallback string) string {
	if v, ok := o.get(key, kindString, "a string"); ok {
		return v.text
	}
	return fallback
}

// OneOf reads a string that must be one of choices.
func (o *Object) OneOf(key, fallback string, choices ...string) string {
	s := o.String(key, fallback)
	if s != fallback && !slices.Contains(choices, s) {
		o.Reject(key, "is "+strconv.Quote(s)+", and must be one of "+strings.Join(choices, ", "))
		return fallback
	}
	return s
}

// Bool reads true or false.
func (o *Object) Bool(key string, fallback bool) bool {
	if v, ok := o.get(key, kindBool, "true or false"); ok {
		return v.text == "true"
	}
	return fallback
}

// Int reads a whole number.
func (o *Object) Int(key string, fallback int) int {
	if v, ok := o.get(key, kindNumber, "a whole number"); ok {
		if n, err := strconv.Atoi(strings.TrimSuffix(v.text, ".0")); err == nil {
			return n
		}
		o.Reject(key, "must be a whole number")
	}
	return fallback
}

// Float reads a number.
func (o *Object) Float(key string, fallback float64) float64 {
	if v, ok := o.get(key, kindNumber, "a number"); ok {
		if f, err := strconv.ParseFloat(v.text, 64); err == nil {
			return f
		}
		o.Reject(key, "must be a number")
	}
	return fallback
}

// Duration reads a length of time such as "90s", "1h30m", "7d" or "2w". It cannot be negative.
func (o *Object) Duration(key string, fallback time.Duration) time.Duration {
	const what = `a duration such as "90s", "12h" or "7d"`
	if v, ok := o.get(key, kindString, what); ok {
		if d, ok := parseDuration(v.text); ok {
			return d
		}
		o.Reject(key, "is "+strconv.Quote(v.text)+", and must be "+what)
	}
	return fallback
}

// Strings reads a list of strings.
func (o *Object) Strings(key string) []string {
	var list []string
	for _, item := range o.list(key, kindString, "a list of strings") {
		list = append(list, item.text)
	}
	return list
}

// Object reads a nested object. One that is absent is empty.
func (o *Object) Object(key string) *Object {
	v, ok := o.get(key, kindObject, "a table")
	if !ok {
		v = value{kind: kindObject, text: "{}"}
	}
	return o.adopt(key, "{", []value{v})[0]
}

// Objects reads a list of objects.
func (o *Object) Objects(key string) []*Object {
	return slices.Clone(o.adopt(key, "[", o.list(key, kindObject, "a list of tables")))
}

func (o *Object) list(key string, of kind, what string) []value {
	v, ok := o.get(key, kindArray, what)
	if !ok {
		return nil
	}
	if slices.ContainsFunc(v.items, func(item value) bool { return item.kind != of }) {
		o.Reject(key, "must be "+what)
		return nil
	}
	return v.items
}

// adopt returns the objects at key: the same ones each time, so that they remember what was read from them.
func (o *Object) adopt(key, bracket string, values []value) []*Object {
	if known, ok := o.nested[key+bracket]; ok {
		return known
	}
	list := make([]*Object, len(values))
	for i, v := range values {
		path := o.path + key + "."
		if bracket == "[" {
			path = o.path + key + "[" + strconv.Itoa(i) + "]."
		}
		list[i] = &Object{value: v, path: path, mistakes: o.mistakes}
	}
	if o.nested == nil {
		o.nested = map[string][]*Object{}
	}
	o.nested[key+bracket], o.children = list, append(o.children, list...)
	return list
}

// Reject records a mistake in key, worded to follow its name: "must not be empty".
func (o *Object) Reject(key, problem string) {
	if m := o.mistakes; len(m.listed) == maxMistakes {
		m.more++
	} else if mistake := o.path + key + " " + problem; !slices.Contains(m.listed, mistake) {
		m.listed = append(m.listed, mistake)
	}
}

// RejectUnread records a mistake for each key that nothing has read, here and in the objects read from here.
func (o *Object) RejectUnread() {
	if o.whole {
		return
	}
	var problem string
	for _, key := range o.value.keys {
		if o.wasAsked(key) {
			continue
		}
		if problem == "" {
			problem = "is an unknown setting (there are " + cmp.Or(strings.Join(o.asked, ", "), "none") + ")"
		}
		o.Reject(key, problem)
	}
	for _, c := range o.children {
		c.RejectUnread()
	}
}

// Err returns every mistake so far, or nil.
func (o *Object) Err() error {
	m := o.mistakes
	if len(m.listed) == 0 {
		return nil
	}
	text := strings.Join(m.listed, "; ")
	if m.more > 0 {
		text += "; and " + strconv.Itoa(m.more) + " more"
	}
	return errors.New(text)
}
