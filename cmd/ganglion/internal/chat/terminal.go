package chat

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"os"
	"strings"
	"sync"

	"golang.org/x/term"

	"github.com/ganglion-rt/ganglion/cmd/ganglion/internal/screen"
)

const maxLineBytes = 32 << 20

// A Terminal is the user's end of a chat: a line editor when a person is there, and plain streams otherwise. What is
// printed while a line is being edited appears above it.
type Terminal struct {
	Replies *screen.Screen
	Notes   *screen.Screen // everything else

	editor *term.Terminal // nil without a person
	keys   *keyboard      // likewise
	lines  *bufio.Scanner

	mu      sync.Mutex
	cooked  *term.State // set while a line is being edited
	midLine bool        // a streamed reply has left the cursor inside a line
	closed  bool
}

// NewTerminal takes over standard input, and the screens of standard output and standard error.
func NewTerminal(out, errs *screen.Screen) *Terminal {
	t := &Terminal{Replies: out, Notes: errs}
	if !screen.IsTerminal(os.Stdin) || !screen.IsTerminal(os.Stdout) || os.Getenv("TERM") == "dumb" {
		t.lines = bufio.NewScanner(os.Stdin)
		t.lines.Buffer(nil, maxLineBytes)
		return t
	}
	t.keys = newKeyboard(os.Stdin)
	t.editor = term.NewTerminal(struct {
		io.Reader
		io.Writer
	}{t.keys, os.Stdout}, "")
	t.Replies = out.To(writer{t, false})
	if screen.IsTerminal(os.Stderr) {
		t.Notes = errs.To(writer{t, true})
	}
	return t
}

func (t *Terminal) interactive() bool { return t.editor != nil }

type writer struct {
	t       *Terminal
	ownLine bool
}

func (w writer) Write(p []byte) (int, error) {
	t := w.t
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.cooked != nil {
		return t.editor.Write(p)
	}
	if w.ownLine {
		t.endLine()
	}
	if len(p) > 0 {
		t.midLine = !bytes.HasSuffix(p, []byte("\n"))
	}
	return os.Stdout.Write(p)
}

func (t *Terminal) endLine() {
	if t.midLine {
		_, _ = os.Stdout.WriteString("\n")
		t.midLine = false
	}
}

// finishLine ends the line that a streamed reply has left open.
func (t *Terminal) finishLine() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.endLine()
}

// readLine returns the next message. The lines of one paste make one.
func (t *Terminal) readLine(prompt string) (string, error) {
	if !t.interactive() {
		if !t.lines.Scan() {
			if errors.Is(t.lines.Err(), bufio.ErrTooLong) {
				return "", errors.New("a line of the input is longer than 32 MiB")
			} else if t.lines.Err() != nil {
				return "", t.lines.Err()
			}
			return "", io.EOF
		}
		return strings.TrimPrefix(t.lines.Text(), "\ufeff"), nil
	}
	if err := t.beginEditing(); err != nil {
		return "", err
	}
	defer t.endEditing()
	var pasted []string
	for t.editor.SetPrompt(prompt); ; t.editor.SetPrompt("… ") {
		line, err := t.editor.ReadLine()
		if pasted = append(pasted, line); !errors.Is(err, term.ErrPasteIndicator) {
			return strings.Join(pasted, "\n"), err
		}
	}
}

func (t *Terminal) beginEditing() (err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.closed {
		return io.EOF
	}
	t.endLine()
	if width, height, err := term.GetSize(int(os.Stdout.Fd())); err == nil && width > 0 {
		_ = t.editor.SetSize(width, height)
	}
	if t.cooked, err = term.MakeRaw(int(os.Stdin.Fd())); err == nil {
		t.editor.SetBracketedPasteMode(true)
	}
	return err
}

func (t *Terminal) endEditing() {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.cooked != nil {
		t.editor.SetBracketedPasteMode(false)
		_ = term.Restore(int(os.Stdin.Fd()), t.cooked)
		t.cooked = nil
	}
}

// Close gives the terminal back as it was found, even while a line is being read.
func (t *Terminal) Close() {
	t.mu.Lock()
	t.closed = true
	t.mu.Unlock()
	t.endEditing()
	t.finishLine()
}
