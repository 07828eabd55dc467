// Package redact keeps configured secrets out of text.
//
// names.go says which names are a secret's, and find.go gathers such values from settings. A [Set] holds them while
// they change, and gives a [Filter], which takes them out of a text or of a stream of pieces. log.go filters a logger.
package redact

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"unicode/utf16"
)

// Mark stands where a secret was.
const Mark = "[redacted]"

// MinBytes is the length from which a secret is taken out of what a model or a channel is given. A shorter one could
// be an ordinary word.
const MinBytes = 8

// A Filter takes secrets out of text. It is immutable, and the zero Filter knows none.
type Filter struct {
	forms []string // sorted
	words []string // are taken out only where they stand alone
	most  int      // the length of the longest form
}

// NewFilter returns a filter for the secrets of at least so many bytes.
func NewFilter(secrets []string, minBytes int) Filter {
	var f Filter
	for _, secret := range secrets {
		if len(secret) >= minBytes {
			f.forms = append(f.forms, formsOf(secret)...)
		}
	}
	f.forms = slices.DeleteFunc(f.forms, func(form string) bool { return len(form) < minBytes })
	slices.Sort(f.forms)
	f.forms = slices.Compact(f.forms)
	for _, form := range f.forms {
		f.most = max(f.most, len(form))
	}
	return f
}

// formsOf lists the ways in which a program prints a secret: as it is, in JSON, in a URL, and line by line.
func formsOf(secret string) []string {
	var plain, ascii strings.Builder
	encoder := json.NewEncoder(&plain)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(secret) // a string always encodes
	inJSON := plain.String()[1 : plain.Len()-len("\"\n")]
	for _, unit := range utf16.Encode([]rune(inJSON)) {
		if unit < 0x80 {
			ascii.WriteByte(byte(unit))
		} else {
			fmt.Fprintf(&ascii, `\u%04x`, unit)
		}
	}
	forHTML, _ := json.Marshal(secret)
	query := url.QueryEscape(secret)
	forms := []string{
		secret, inJSON, ascii.String(), strings.ReplaceAll(inJSON, "/", `\/`), string(forHTML[1 : len(forHTML)-1]),
		query, strings.ReplaceAll(query, "+", "%20"), url.PathEscape(secret),
	}
	if !strings.HasPrefix(secret, "{") { // the lines of a JSON document are mostly no secret
		for line := range strings.Lines(secret) {
			if !strings.HasPrefix(line, "-----") { // nor is the frame of a PEM key
				forms = append(forms, strings.TrimSpace(line))
			}
		}
	}
	return forms
}

type span struct{ from, to int }

// find returns where secrets stand in text, in order. Those that overlap are one span, so that no part of either stays.
func (f Filter) find(text string) []span {
	var spans []span
	search := func(form string, counts func(span) bool) {
		for from, first := 0, len(spans); ; from++ {
			i := strings.Index(text[from:], form)
			if i < 0 {
				return
			}
			from += i
			switch s, last := (span{from, from + len(form)}), len(spans)-1; {
			case !counts(s):
			case last >= first && from < spans[last].to:
				spans[last].to = s.to
			default:
				spans = append(spans, s)
			}
		}
	}
	for _, form := range f.forms {
		search(form, func(span) bool { return true })
	}
	for _, word := range f.words {
		search(word, func(s span) bool { return !inWord(text, s.from-1) && !inWord(text, s.to) })
	}
	slices.SortFunc(spans, func(a, b span) int { return cmp.Compare(a.from, b.from) })
	merged := spans[:0]
	for _, s := range spans {
		if last := len(merged) - 1; last >= 0 && s.from < merged[last].to {
			merged[last].to = max(merged[last].to, s.to)
		} else {
			merged = append(merged, s)
		}
	}
	return merged
}

func inWord(text string, i int) bool {
	if i < 0 || i >= len(text) {
		return false
	}
	c := text[i]
	return c >= '0' && c <= '9' || c >= 'a' && c <= 'z' || c >= 'A' && c <= 'Z'
}

// Empty reports whether the filter changes no text.
func (f Filter) Empty() bool { return len(f.forms)+len(f.words) == 0 }

// Text returns text without its secrets.
func (f Filter) Text(text string) string {
	spans := f.find(text)
	if len(spans) == 0 {
		return text
	}
	var b strings.Builder
	at := 0
	for _, s := range spans {
		b.WriteString(text[at:s.from])
		b.WriteString(Mark)
		at = s.to
	}
	b.WriteString(text[at:])
	return b.String()
}

// JSON returns a document without the secrets in its string values. Its keys, numbers and layout stay as they are.
func (f Filter) JSON(data []byte) []byte {
	if f.Empty() {
		return data
	}
	out := make([]byte, 0, len(data))
	for {
		start := slices.Index(data, '"')
		if start < 0 {
			return append(out, data...)
		}
		end := start + 1
		for ; end < len(data) && data[end] != '"'; end++ {
			if data[end] == '\\' {
				end++
			}
		}
		end = min(end+1, len(data))
		literal, rest := data[start:end], data[end:]
		var text string
		if (len(rest) == 0 || rest[0] != ':') && json.Unmarshal(literal, &text) == nil {
			if redacted := f.Text(text); redacted != text {
				literal, _ = json.Marshal(redacted)
			}
		}
		out, data = append(append(out, data[:start]...), literal...), rest
	}
}

// A Stream filters a text that comes in pieces, of which a secret may span several.
type Stream struct {
	Filter Filter
	held   string
}

// Add takes the next piece, and returns what may be shown now. It holds back an end that could begin a secret.
func (s *Stream) Add(piece string) string {
	text, forms := s.held+piece, s.Filter.forms
	cut := max(0, len(text)-s.Filter.most)
	for ; cut < len(text); cut++ {
		i, whole := slices.BinarySearch(forms, text[cut:])
		if whole {
			i++
		}
		if i < len(forms) && strings.HasPrefix(forms[i], text[cut:]) {
			break
		}
	}
	for _, found := range s.Filter.find(text) {
		if found.from < cut && cut < found.to {
			cut = found.from
		}
	}
	s.held = text[cut:]
	return s.Filter.Text(text[:cut])
}

// End returns what was held back, once the text is whole.
func (s *Stream) End() string {
	rest := s.Filter.Text(s.held)
	s.held = ""
	return rest
}
