package oauth

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"strings"

	"github.com/ganglion-rt/ganglion/internal/redact"
	"github.com/ganglion-rt/ganglion/mcpl/internal/transport"
)

// A hidingBody takes the token out of an answer, line by line, so that a server that quotes its request shows it to no
// log and no model.
type hidingBody struct {
	io.Closer
	lines  *bufio.Scanner
	filter redact.Filter
	line   strings.Reader
}

func hideToken(body io.ReadCloser, token string) io.ReadCloser {
	lines := bufio.NewScanner(body)
	lines.Buffer(nil, transport.MaxFrame+1)
	searched := 0 // so that a long line is not searched again after each read
	lines.Split(func(data []byte, atEOF bool) (int, []byte, error) {
		end := searched + bytes.IndexAny(data[searched:], "\r\n") + 1
		if end == searched {
			if end = len(data); !atEOF || end == 0 {
				searched = end
				return 0, nil, nil
			}
		}
		searched = 0
		return end, data[:end], nil
	})
	return &hidingBody{Closer: body, lines: lines, filter: redact.NewFilter([]string{token}, redact.MinBytes)}
}

func (h *hidingBody) Read(p []byte) (int, error) {
	if h.line.Len() == 0 && h.lines.Scan() {
		h.line.Reset(h.filter.Text(h.lines.Text()))
	}
	switch err := h.lines.Err(); {
	case h.line.Len() > 0 || err == nil:
		return h.line.Read(p)
	case errors.Is(err, bufio.ErrTooLong):
		return 0, transport.ErrFrameTooLong
	default:
		return 0, err
	}
}
