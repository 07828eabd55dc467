// Package scan checks a JSON text in one pass, and notes on the way where its objects and arrays end.
//
// gjson measures a container before it enters it, and so reads a batch of messages once for each level of nesting. With
// the notes, a [Value] steps over a container without reading it.
package scan

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math/bits"
	"strings"

	"github.com/tidwall/gjson"
)

const (
	// MaxDepth is how deeply a text may nest. Whoever is given a sound one may recurse over it.
	MaxDepth = 200
	// maxSpans bounds the notes on one text. One with more containers gets none, and is read more slowly.
	maxSpans  = 1 << 16
	spanBytes = 16
)

// What can be wrong with a text.
var (
	ErrSyntax  = errors.New("is not valid JSON")
	ErrTooDeep = fmt.Errorf("nests deeper than %d levels", MaxDepth)
)

// A span is the note on one container. Those of the containers inside it follow it, in the order of the text.
type span struct {
	size   int // in bytes
	inside int // how many containers it holds, at any depth
}

// Parse checks text. With an error, the value is still what can be made out of it.
func Parse(text string) (Value, error) {
	guess := min(strings.Count(text, "{")+strings.Count(text, "["), 1024)
	s := scanner{text: text, spans: make([]span, 0, guess), flaw: ErrSyntax}
	start := skipSpace(text, 0)
	end := s.value(start, 0)
	if end == failed || skipSpace(text, end) != len(text) {
		return Of(gjson.Parse(text)), s.flaw
	}
	v := Of(gjson.Parse(text[start:end]))
	if len(s.spans) < maxSpans {
		v.spans = s.spans
	}
	return v, nil
}

// The functions below take the offset at which something begins, and return the one after its end, or failed.
const failed = -1

type scanner struct {
	text  string
	spans []span
	flaw  error // the reason, should it fail
}

func (s *scanner) value(i, depth int) int {
	switch at(s.text, i) {
	case '"':
		end, _ := skipString(s.text, i)
		return end
	case '{', '[':
		if depth == MaxDepth {
			s.flaw = ErrTooDeep
			return failed
		}
		own := len(s.spans)
		if own == maxSpans {
			return s.container(i, depth+1)
		}
		s.spans = append(s.spans, span{})
		end := s.container(i, depth+1)
		s.spans[own] = span{size: end - i, inside: len(s.spans) - own - 1}
		return end
	default:
		return skipScalar(s.text, i)
	}
}

func (s *scanner) container(i, depth int) int {
	text, object, closer := s.text, s.text[i] == '{', byte(']')
	if object {
		closer = '}'
	}
	if i = skipSpace(text, i+1); at(text, i) == closer {
		return i + 1
	}
	for {
		if object {
			if i = skipName(text, i); i == failed {
				return failed
			}
		}
		if i = s.value(i, depth); i == failed {
			return failed
		}
		switch i = skipSpace(text, i); at(text, i) {
		case closer:
			return i + 1
		case ',':
			i = skipSpace(text, i+1)
		default:
			return failed
		}
	}
}

// at returns 0, which nothing accepts, past the end.
func at(text string, i int) byte {
	if i < len(text) {
		return text[i]
	}
	return 0
}

func skipSpace(text string, i int) int {
	for i < len(text) && text[i] <= ' ' && (text[i] == ' ' || text[i] == '\n' || text[i] == '\t' || text[i] == '\r') {
		i++
	}
	return i
}

// skipName steps over a member's name and colon.
func skipName(text string, i int) int {
	if at(text, i) != '"' {
		return failed
	}
	if i, _ = skipString(text, i); i == failed {
		return failed
	}
	if i = skipSpace(text, i); at(text, i) != ':' {
		return failed
	}
	return skipSpace(text, i+1)
}

// skipString also reports whether the string holds an escape.
func skipString(text string, i int) (end int, escaped bool) {
	for i++; ; {
		for len(text)-i >= 8 {
			plain := plainBytes(binary.LittleEndian.Uint64([]byte(text[i : i+8])))
			if i += plain; plain < 8 {
				break
			}
		}
		switch c := at(text, i); {
		case c == '"':
			return i + 1, escaped
		case c < ' ':
			return failed, false
		case c != '\\':
			i++
		case strings.IndexByte(`"\/bfnrt`, at(text, i+1)) >= 0:
			i, escaped = i+2, true
		case at(text, i+1) == 'u' && i+6 <= len(text) && strings.Trim(text[i+2:i+6], "0123456789abcdefABCDEF") == "":
			i, escaped = i+6, true
		default:
			return failed, false
		}
	}
}

// plainBytes counts how many of eight bytes come before the first quote, backslash or control character. It tests them
// all at once: subtracting n from every byte sets the high bit in the first that is less than n.
func plainBytes(w uint64) int {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	quotes, backslashes, controls := (w^ones*'"')-ones, (w^ones*'\\')-ones, w-ones*' '
	return bits.TrailingZeros64((quotes|backslashes|controls)&^w&highs) / 8
}

// skipScalar steps over a number, true, false or null.
func skipScalar(text string, i int) int {
	for _, word := range [...]string{"true", "false", "null"} {
		if strings.HasPrefix(text[i:], word) {
			return i + len(word)
		}
	}
	if at(text, i) == '-' {
		i++
	}
	if at(text, i) == '0' {
		i++
	} else {
		i = skipDigits(text, i)
	}
	if i != failed && at(text, i) == '.' {
		i = skipDigits(text, i+1)
	}
	if i != failed && (at(text, i) == 'e' || at(text, i) == 'E') {
		if i++; at(text, i) == '+' || at(text, i) == '-' {
			i++
		}
		i = skipDigits(text, i)
	}
	return i
}

// skipDigits needs at least one.
func skipDigits(text string, start int) int {
	i := start
	for '0' <= at(text, i) && at(text, i) <= '9' {
		i++
	}
	if i == start {
		return failed
	}
	return i
}
