package transport

import (
	"bufio"
	"bytes"
	"io"
)

// Lines carries one frame a line, as a server does on its standard input and output.
type Lines struct {
	in  *bufio.Reader
	out io.Writer
}

// NewLines returns a stream whose reader and writer stay the caller's to close.
func NewLines(in io.Reader, out io.Writer) Lines { return Lines{bufio.NewReader(in), out} }

// Read returns the next line.
func (l Lines) Read() ([]byte, error) { return readLine(l.in, MaxFrame) }

// Write writes each frame as one line.
func (l Lines) Write(frames ...[]byte) error {
	_, err := l.out.Write(append(bytes.Join(frames, []byte("\n")), '\n'))
	return err
}
