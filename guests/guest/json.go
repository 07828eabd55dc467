package guest

import (
	"errors"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

type kind uint8

const (
	kindNull kind = iota
	kindBool
	kindNumber
	kindString
	kindArray
	kindObject
)

type value struct {
	kind  kind
	text  string   // a string's content, or else the value as written
	keys  []string // of an object's items
	items []value
}

const maxDepth = 100

// A parser stops at its first mistake by moving to the end of its input.
type parser struct {
	src    string
	pos    int
	failed error
}

func parse(src string) (value, error) {
	p := parser{src: src}
	v := p.value(0)
	if p.skipSpace(); p.pos < len(src) {
		p.fail()
	}
	return v, p.failed
}

func (p *parser) fail() {
	if p.failed == nil {
		p.failed = errors.New("invalid JSON at byte " + strconv.Itoa(p.pos))
	}
	p.pos = len(p.src)
}

func (p *parser) skip(set string) bool {
	start := p.pos
	for p.pos < len(p.src) && strings.IndexByte(set, p.src[p.pos]) >= 0 {
		p.pos++
	}
	return p.pos > start
}

func (p *parser) skipSpace() {
	if p.pos < len(p.src) && p.src[p.pos] <= ' ' {
		p.skip(" \t\r\n")
	}
}

func (p *parser) take(s string) bool {
	ok := p.pos < len(p.src) && p.src[p.pos] == s[0] && (len(s) == 1 || strings.HasPrefix(p.src[p.pos:], s))
	if ok {
		p.pos += len(s)
	}
	return ok
}

func (p *parser) token(s string) bool {
	p.skipSpace()
	return p.take(s)
}

func (p *parser) expect(s string) {
	if !p.token(s) {
		p.fail()
	}
}

func (p *parser) value(depth int) (v value) {
	p.skipSpace()
	start := p.pos
	switch {
	case depth > maxDepth:
		p.fail()
	case p.take(`"`):
		return value{kind: kindString, text: p.restOfString()}
	case p.take("null"):
	case p.take("true"), p.take("false"):
		v.kind = kindBool
	case p.take("["):
		v.kind = kindArray
		for p.another("]", len(v.items)) {
			v.items = append(v.items, p.value(depth+1))
		}
	case p.take("{"):
		v.kind = kindObject
		for p.another("}", len(v.items)) {
			p.expect(`"`)
			v.keys = append(v.keys, p.restOfString())
			p.expect(":")
			v.items = append(v.items, p.value(depth+1))
		}
	default:
		v.kind = kindNumber
		p.number()
	}
	v.text = p.src[start:p.pos]
	return v
}

// another reports whether an item follows the given number of them.
func (p *parser) another(end string, items int) bool {
	if p.token(end) {
		return false
	}
	if items > 0 {
		p.expect(",")
	}
	return p.failed == nil
}

func (p *parser) number() {
	const digits = "0123456789"
	p.take("-")
	ok := p.take("0") || p.skip(digits)
	if p.take(".") {
		ok = ok && p.skip(digits)
	}
	if p.take("e") || p.take("E") {
		_ = p.take("+") || p.take("-")
		ok = ok && p.skip(digits)
	}
	if !ok {
		p.fail()
	}
}

func (p *parser) restOfString() string {
	start := p.pos
	for p.pos < len(p.src) && p.src[p.pos] >= ' ' && p.src[p.pos] != '"' && p.src[p.pos] != '\\' {
		p.pos++
	}
	if p.take(`"`) { // most strings have no escape, and need no copy
		return p.src[start : p.pos-1]
	}
	text := []byte(p.src[start:p.pos])
	for p.pos < len(p.src) && p.src[p.pos] >= ' ' {
		c := p.src[p.pos]
		p.pos++
		switch {
		case c == '"':
			return string(text)
		case c != '\\':
			text = append(text, c)
		case p.take("u"):
			text = utf8.AppendRune(text, p.codePoint())
		default:
			i := strings.IndexAny(`"\/bfnrt`, p.src[p.pos:min(p.pos+1, len(p.src))])
			if i < 0 {
				p.fail()
				return ""
			}
			text = append(text, "\"\\/\b\f\n\r\t"[i])
			p.pos++
		}
	}
	p.fail()
	return ""
}

// codePoint reads what follows \u, and the second half of a surrogate pair if that comes next.
func (p *parser) codePoint() rune {
	r := p.hex()
	if after := p.pos; utf16.IsSurrogate(r) && p.take(`\u`) {
		if pair := utf16.DecodeRune(r, p.hex()); pair != utf8.RuneError || p.failed != nil {
			return pair
		}
		p.pos = after
	}
	return r
}

func (p *parser) hex() rune {
	digits := p.src[p.pos:min(p.pos+4, len(p.src))]
	n, err := strconv.ParseUint(digits, 16, 16)
	if p.pos += len(digits); err != nil || len(digits) < 4 {
		p.fail()
	}
	return rune(n)
}
