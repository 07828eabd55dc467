package screen

import (
	"fmt"
	"strings"
	"unicode"

	"github.com/rivo/uniseg"
)

// A Style is a way to set text off on a terminal.
type Style string

// The styles.
const (
	Plain  Style = ""
	Bold   Style = "1"
	Dim    Style = "2"
	Red    Style = "31"
	Green  Style = "32"
	Yellow Style = "33"
	Cyan   Style = "36"
)

// A Text is a string with a way to show it.
type Text struct {
	text   string
	style  Style
	limit  int
	block  bool
	indent string
}

// Text returns text in this style.
func (s Style) Text(text string) Text { return Text{text: text, style: s} }

// Block returns text that keeps its lines. Each after the first begins with indent.
func Block(text, indent string) Text { return Text{text: text, block: true, indent: indent} }

// Clip returns text that is cut short after so many columns.
func Clip(text string, limit int) Text { return Text{text: text, limit: limit} }

// In returns t in another style.
func (t Text) In(style Style) Text {
	t.style = style
	return t
}

// State returns one of the runtime's words for a state or an outcome, in the colour of what it means.
func State[S ~string](state S) Text {
	switch state {
	case "running", "connected", "replied", "delivered", "live":
		return Green.Text(string(state))
	case "parked", "retrying", "needs-login", "aborted":
		return Red.Text(string(state))
	case "quiesced", "connecting", "pending", "awaiting", "stopping", "busy", "sent", "skipped", "unrouted":
		return Yellow.Text(string(state))
	}
	return Plain.Text(string(state))
}

// acts reports whether a terminal would obey r, or let it reorder the text around it, and not just show it.
func acts(r rune) bool {
	return unicode.IsControl(r) || r == '\u2028' || r == '\u2029' ||
		'\u202a' <= r && r <= '\u202e' || '\u2066' <= r && r <= '\u2069'
}

// escape spells out the characters that act. Line breaks and tabs become spaces, unless they are to be kept.
func escape(text string, keepLines bool) string {
	var b strings.Builder
	for _, r := range strings.ReplaceAll(text, "\r\n", "\n") {
		switch spacing := r == '\n' || r == '\t'; {
		case !acts(r), spacing && keepLines:
			b.WriteRune(r)
		case spacing:
			b.WriteByte(' ')
		case r <= unicode.MaxASCII:
			fmt.Fprintf(&b, `\x%02x`, r)
		default:
			fmt.Fprintf(&b, `\u%04x`, r)
		}
	}
	return b.String()
}

// escapeJSON escapes the characters that act and that JSON lets stand. The document means the same.
func escapeJSON(document string) string {
	var b strings.Builder
	for _, r := range document {
		if r >= unicode.MaxASCII && acts(r) {
			fmt.Fprintf(&b, `\u%04x`, r)
		} else {
			b.WriteRune(r)
		}
	}
	return b.String()
}

func clip(text string, limit int) string {
	if limit == 0 || uniseg.StringWidth(text) <= limit {
		return text
	}
	var columns int
	for characters := uniseg.NewGraphemes(text); characters.Next(); {
		if columns += characters.Width(); columns >= limit {
			start, _ := characters.Positions()
			return text[:start] + "…"
		}
	}
	return text
}
