// Package screen prints for people and for programs. Whatever it is given as a value stays text: no secret, no escape
// sequence and no forged line gets through it.
package screen

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/rivo/uniseg"
	"golang.org/x/term"

	"github.com/ganglion-rt/ganglion/admin"
)

// A Screen is one output. Each call makes one write.
type Screen struct {
	w        io.Writer
	redactor *admin.Redactor
	colour   bool
}

// New returns a screen over w, in colour when that is a terminal and the user has not said otherwise.
func New(w io.Writer, redactor *admin.Redactor) *Screen {
	colour := IsTerminal(w) && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb" && enableEscapes(w.(*os.File))
	return &Screen{w: w, redactor: redactor, colour: colour}
}

// To returns a screen like s that writes to w.
func (s *Screen) To(w io.Writer) *Screen {
	return &Screen{w: w, redactor: s.redactor, colour: s.colour}
}

// IsTerminal reports whether a reader or a writer is a terminal.
func IsTerminal(stream any) bool {
	file, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// Printf prints format as it is, and each argument as safe text on one line, unless it is a [Block].
func (s *Screen) Printf(format string, args ...any) {
	_, _ = io.WriteString(s.w, s.Sprintf(format, args...))
}

// Sprintf returns what Printf would print.
func (s *Screen) Sprintf(format string, args ...any) string {
	guarded := make([]any, len(args))
	for i, arg := range args {
		guarded[i] = guard{s, arg}
	}
	return fmt.Sprintf(format, guarded...)
}

type guard struct {
	s     *Screen
	value any
}

func (g guard) Format(f fmt.State, verb rune) {
	text, ok := g.value.(Text)
	if !ok {
		text = Text{text: fmt.Sprintf(fmt.FormatString(f, verb), g.value)}
	}
	_, _ = io.WriteString(f, g.s.paint(text.style, g.s.plain(text)))
}

func (s *Screen) plain(t Text) string {
	text := s.redactor.Text(t.text) // before it is cut, which could leave half of a secret
	if !t.block {
		return clip(escape(text, false), t.limit)
	}
	return strings.ReplaceAll(escape(text, true), "\n", "\n"+t.indent)
}

func (s *Screen) paint(style Style, text string) string {
	if !s.colour || style == Plain || text == "" {
		return text
	}
	return "\x1b[" + string(style) + "m" + text + "\x1b[0m"
}

// RedactJSON returns a document without its secrets, which in their escaped form Printf would not know.
func (s *Screen) RedactJSON(document []byte) []byte { return s.redactor.JSON(document) }

// JSON prints value as an indented document.
func (s *Screen) JSON(value any) error { return s.encode(value, "  ") }

// JSONLine prints value on one line.
func (s *Screen) JSONLine(value any) error { return s.encode(value, "") }

func (s *Screen) encode(value any, indent string) error {
	var b strings.Builder
	encoder := json.NewEncoder(&b)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", indent)
	if err := encoder.Encode(value); err != nil {
		return err
	}
	_, err := io.WriteString(s.w, escapeJSON(string(s.redactor.JSON([]byte(b.String())))))
	return err
}

// Table prints rows in aligned columns, under a header unless that is nil. A cell is a [Text], or any value.
func (s *Screen) Table(header []string, rows [][]any) {
	if header != nil {
		cells := make([]any, len(header))
		for i, name := range header {
			cells[i] = Dim.Text(name)
		}
		rows = append([][]any{cells}, rows...)
	}
	widths := map[int]int{}
	for _, row := range rows {
		for i, cell := range row {
			widths[i] = max(widths[i], uniseg.StringWidth(s.plain(asText(cell))))
		}
	}
	var b strings.Builder
	for _, row := range rows {
		var line string
		for i, cell := range row {
			text := asText(cell)
			plain := s.plain(text)
			line += s.paint(text.style, plain) + strings.Repeat(" ", widths[i]-uniseg.StringWidth(plain)+2)
		}
		b.WriteString(strings.TrimRight(line, " ") + "\n")
	}
	_, _ = io.WriteString(s.w, b.String())
}

// List prints a table, or the sentence empty where it has no rows.
func (s *Screen) List(empty string, header []string, rows [][]any) {
	if len(rows) == 0 {
		s.Printf("%s\n", empty)
		return
	}
	s.Table(header, rows)
}

func asText(cell any) Text {
	if text, ok := cell.(Text); ok {
		return text
	}
	return Text{text: fmt.Sprint(cell)}
}
