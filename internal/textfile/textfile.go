// Package textfile reads the files that people write, however they were saved, and within bounds.
//
// The TOML and JSON parsers have no limits of their own, and their memory grows with a file's shape more than with its
// size. So toml.go and json.go measure the shape first. lines.go remembers where each value stands, for messages.
package textfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"unicode/utf8"

	"github.com/dustin/go-humanize"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// A Mistake is what is wrong on one line of a file.
type Mistake struct {
	Line    int // from 1
	Message string
}

func (m *Mistake) Error() string { return fmt.Sprintf("line %d: %s", m.Line, m.Message) }

func tooLarge(limit int) error {
	return fmt.Errorf("it is larger than its limit of %s", humanize.IBytes(uint64(limit)))
}

// Read reads a regular file of at most limit bytes, and so never waits for a pipe. Its errors leave the path to the caller.
func Read(path string, limit int) ([]byte, error) {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, errors.New("it is not a regular file")
	}
	return ReadAny(path, limit)
}

// ReadAny is like [Read], but also takes a pipe.
func ReadAny(path string, limit int) (data []byte, err error) {
	defer func() {
		if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
			err = pathErr.Err
		}
	}()
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if info, err := file.Stat(); err == nil && info.Size() > int64(limit) {
		return nil, tooLarge(limit)
	}
	if data, err = io.ReadAll(io.LimitReader(file, int64(limit)+1)); len(data) > limit {
		return nil, tooLarge(limit)
	}
	return data, err
}

var lineEndings = strings.NewReplacer("\r\r\n", "\n", "\r\n", "\n", "\r", "\n")

// Decode returns a file as UTF-8 with plain line endings, however an editor or a shell's redirection saved it.
func Decode(data []byte) (string, *Mistake) {
	data, _, _ = transform.Bytes(unicode.BOMOverride(transform.Nop), data) // neither decoder fails
	text := lineEndings.Replace(string(bytes.TrimRight(bytes.TrimLeft(data, "\ufeff"), "\x1a")))
	n := 0
	for line := range strings.Lines(text) {
		switch n++; {
		case strings.ContainsRune(line, 0):
			return "", &Mistake{n, "this line has a NUL byte, as UTF-16 with no byte-order mark does; save the file as UTF-8"}
		case !utf8.ValidString(line):
			return "", &Mistake{n, "this line is neither UTF-8 nor UTF-16; save the file as UTF-8"}
		}
	}
	return text, nil
}

// Hint names the likely cause of a syntax error on a line, counted from 1, when the line shows one.
func Hint(text string, line int) string {
	for at := range strings.Lines(text) {
		switch line--; {
		case line != 0:
		case strings.ContainsAny(at, "“”‘’"):
			return ` (the line has curly quotes; use straight ones)`
		case strings.ContainsAny(at, "\u00a0\u200b\ufeff"):
			return " (the line has a no-break or invisible space; type it again)"
		case strings.HasPrefix(at, "```"):
			return " (take out the lines of a Markdown fence)"
		case strings.Contains(at, `:\`):
			return ` (write a Windows path with / or \\)`
		}
	}
	return ""
}
