// Package split cuts a text that is too long for one chat message into parts. It counts UTF-16 units, the strictest of
// the ways in which platforms count characters.
//
// A part ends after a paragraph, a line or a word where it can. A Markdown code block that a cut runs through is closed
// in one part and opened again in the next.
package split

import (
	"cmp"
	"strings"
	"unicode"
	"unicode/utf16"

	"github.com/rivo/uniseg"
)

// MinLimit is the smallest limit that leaves room for text between the fences of a code block.
const MinLimit = 100

// longestFence bounds the opening line of a code block, which is repeated in each part.
const longestFence = 32

// Length counts the UTF-16 units of a text.
func Length(text string) (units int) {
	for _, r := range text {
		units += utf16.RuneLen(r)
	}
	return units
}

// A Cursor is a place in a text, from which the next part begins. Places are byte offsets, so one that is stored leads
// to the same part again.
type Cursor struct {
	text  string
	at    int
	fence string // the line that opened the code block that at is in
}

// At returns the cursor at an offset: 0, or the end of an earlier part.
func At(text string, offset int) Cursor { return Cursor{text: text}.Advance(offset) }

// Offset returns where the cursor is.
func (c Cursor) Offset() int { return c.at }

// Advance returns the cursor at the end of a part.
func (c Cursor) Advance(end int) Cursor {
	for line := range strings.Lines(c.text[c.at:end]) {
		if c.at == 0 || c.text[c.at-1] == '\n' {
			c.fence = fenceAfter(c.fence, strings.TrimSpace(line))
		}
		c.at += len(line)
	}
	return c
}

// End returns where the next part ends if it may have limit units, or [MinLimit] if that is more. After the last part
// that is the length of the text.
func (c Cursor) End(limit int) int {
	limit = max(limit, MinLimit)
	if c.fence != "" {
		limit -= Length(c.fence) + 1
	}
	rest := c.text[c.at:]
	if len(prefix(rest, limit)) == len(rest) {
		return len(c.text)
	}
	// Which fence must be closed depends on the cut, so room for it is made afterwards.
	for reserved := 0; ; {
		end := c.at + cut(rest, limit-reserved)
		closing := len(c.Advance(end).closing())
		if closing <= reserved {
			return end
		}
		reserved = closing
	}
}

// Part returns the text from the cursor to end, as it is to be posted. It is empty if that is only white space between
// two parts.
func (c Cursor) Part(end int) string {
	part := c.text[c.at:end]
	if len(part) == len(c.text) {
		return part
	}
	if strings.TrimSpace(part) == "" {
		return ""
	}
	if end < len(c.text) {
		part = strings.TrimSuffix(part, "\n") + c.Advance(end).closing()
	}
	if c.fence != "" {
		part = c.fence + "\n" + part
	}
	return part
}

func (c Cursor) closing() string {
	if c.fence == "" {
		return ""
	}
	return "\n" + marker(c.fence)
}

// prefix returns the longest start of a text that has at most limit units.
func prefix(text string, limit int) string {
	for i, r := range text {
		if limit -= utf16.RuneLen(r); limit < 0 {
			return text[:i]
		}
	}
	return text
}

// cut returns the length of the first part of a text that has more than limit units.
func cut(text string, limit int) int {
	fits := prefix(text, limit)
	if i := strings.LastIndex(fits, "\n\n"); i >= len(fits)/2 {
		return i + 2
	}
	if i := strings.LastIndexByte(fits, '\n'); i > 0 {
		// A line that opens a code block stays with its code.
		if j := strings.LastIndexByte(fits[:i], '\n'); j > 0 && marker(strings.TrimSpace(fits[j:i])) != "" &&
			At(fits, i+1).fence != "" {
			return j + 1
		}
		if marker(strings.TrimSpace(fits[:i])) == "" || strings.Contains(fits[:i], "\n") {
			return i + 1
		}
	}
	if i := strings.LastIndexAny(fits, " \t"); i >= len(fits)/2 {
		return i + 1
	}
	// An emoji or a letter with accents stays whole. One character past the limit shows whether the last goes on.
	whole := 0
	for clusters := uniseg.NewGraphemes(prefix(text, limit+2)); clusters.Next(); {
		if _, end := clusters.Positions(); end <= len(fits) {
			whole = end
		}
	}
	return cmp.Or(whole, len(fits))
}

// marker returns the run of three or more backticks or tildes with which a line begins, if any.
func marker(line string) string {
	if !strings.HasPrefix(line, "```") && !strings.HasPrefix(line, "~~~") {
		return ""
	}
	return line[:len(line)-len(strings.TrimLeft(line, line[:1]))]
}

// fenceAfter returns the opening line of the code block that is open after a line.
func fenceAfter(open, line string) string {
	m := marker(line)
	switch {
	case m == "" || len(m) > longestFence:
		return open
	case open != "" && m == line && strings.HasPrefix(m, marker(open)):
		return ""
	case open != "" || strings.Contains(line[len(m):], "`"): // code, or a span within the line
		return open
	case len(line) > longestFence || strings.ContainsFunc(line, unicode.IsControl):
		return m
	}
	return line
}
