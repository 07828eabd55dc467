package scan

import "github.com/tidwall/gjson"

// A Value is a piece of JSON, with the notes on its containers if it came from [Parse].
type Value struct {
	gjson.Result
	spans []span // its own first
}

// Of returns a value that has no notes.
func Of(r gjson.Result) Value { return Value{Result: r} }

// Size returns how many bytes the value keeps in memory.
func (v Value) Size() int { return len(v.Raw) + spanBytes*len(v.spans) }

// Get finds what a gjson path names.
func (v Value) Get(path string) Value { return Of(v.Result.Get(path)) }

// Members calls f for every member of an object. Anything else has no members.
func (v Value) Members(f func(name string, value Value)) {
	switch {
	case !v.IsObject():
	case v.spans == nil:
		v.ForEach(func(name, value gjson.Result) bool { f(name.Str, Of(value)); return true })
	default:
		var value Value
		for c := v.enter(); c.more(); {
			_, name := c.string()
			c.more()
			c.read(&value)
			f(name, value)
		}
	}
}

// Each calls f for every element of an array, until it returns false. Anything else has no elements.
func (v Value) Each(f func(Value) bool) {
	switch {
	case !v.IsArray():
	case v.spans == nil:
		v.ForEach(func(_, element gjson.Result) bool { return f(Of(element)) })
	default:
		var element Value
		for c := v.enter(); c.more(); {
			if c.read(&element); !f(element) {
				return
			}
		}
	}
}

// A cursor walks the inside of a container that is known to be sound.
type cursor struct {
	text  string
	i     int
	spans []span // of the containers that are still to come
}

func (v Value) enter() cursor { return cursor{text: v.Raw, i: 1, spans: v.spans[1:]} }

// more moves to the next name or value, and reports whether there is one.
func (c *cursor) more() bool {
	for c.text[c.i] <= ' ' || c.text[c.i] == ',' || c.text[c.i] == ':' {
		c.i++
	}
	return c.i < len(c.text)-1
}

func (c *cursor) string() (raw, text string) {
	end, escaped := skipString(c.text, c.i)
	if raw, c.i = c.text[c.i:end], end; escaped {
		return raw, gjson.Parse(raw).Str
	}
	return raw, raw[1 : len(raw)-1]
}

func (c *cursor) read(v *Value) {
	*v = Value{}
	switch start := c.i; c.text[start] {
	case '"':
		v.Type = gjson.String
		v.Raw, v.Str = c.string()
	case '{', '[':
		own := c.spans[0]
		c.i += own.size
		v.Type, v.Raw = gjson.JSON, c.text[start:c.i]
		v.spans, c.spans = c.spans[:1+own.inside], c.spans[1+own.inside:]
	default:
		c.i = skipScalar(c.text, start)
		v.Result = gjson.Parse(c.text[start:c.i])
	}
}
