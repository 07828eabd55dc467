// Package transport carries frames to and from a server: over the pipes of a child process, or over a WebSocket.
package transport

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"time"
)

// MaxFrame is the size of the largest frame that is read.
const MaxFrame = 32 << 20

// ErrFrameTooLong ends a connection whose server sent more than [MaxFrame] bytes in one frame.
var ErrFrameTooLong = fmt.Errorf("the server sent a frame longer than the limit of %d MiB", MaxFrame>>20)

// A Transport carries whole frames. Read and Write each have one caller at a time; Close may come from another.
type Transport interface {
	// Read returns the next frame, which is valid until the next Read.
	Read() ([]byte, error)
	// Write sends frames in order, and may change them.
	Write(frames ...[]byte) error
	// Close ends the transport in bounded time, and makes Read and Write return. After an error it may be tried again.
	Close() error
}

// readLine returns the next line without its newline. A last line needs none.
func readLine(r *bufio.Reader, limit int) ([]byte, error) {
	var parts [][]byte
	for size := 0; ; {
		part, err := r.ReadSlice('\n')
		part = bytes.TrimSuffix(part, []byte("\n"))
		switch size += len(part); {
		case size > limit:
			return nil, ErrFrameTooLong
		case errors.Is(err, bufio.ErrBufferFull):
			parts = append(parts, bytes.Clone(part))
		case err != nil && (err != io.EOF || size == 0):
			return nil, err
		case parts == nil:
			return part, nil
		default:
			return bytes.Join(append(parts, part), nil), nil
		}
	}
}

// within reports whether done is closed before d has passed.
func within(d time.Duration, done <-chan struct{}) bool {
	select {
	case <-done:
		return true
	case <-time.After(d):
		return false
	}
}
