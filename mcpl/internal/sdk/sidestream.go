package sdk

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	wire "github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"github.com/ganglion-rt/ganglion/internal/backoff"
	"github.com/ganglion-rt/ganglion/internal/wakeup"
	"github.com/ganglion-rt/ganglion/mcpl/internal/oauth"
	"github.com/ganglion-rt/ganglion/mcpl/internal/transport"
)

const (
	lastEventID = "Last-Event-ID"
	// headerWait is how long the handshake waits for the side stream, so that it misses none of the first events.
	headerWait = 500 * time.Millisecond
	// The pauses before the side stream is opened again. They grow while it fails, or ends as soon as it has begun.
	shortestStreamPause = time.Second
	longestStreamPause  = 30 * time.Second

	toolsChanged = `{"jsonrpc":"2.0","method":"notifications/tools/list_changed"}`
)

// A sideStream is the GET on which a server sends what belongs to no call. The SDK waits for its headers without limit,
// and ends the session when it has closed a few times. Servers close it at will, or send no headers until they have an
// event. So the SDK is given one stream that lasts, and that is fed from as many real ones as it takes.
type sideStream struct {
	pool   http.RoundTripper
	req    *http.Request
	out    *io.PipeWriter
	opened wakeup.Signal // the first try has had its outcome
	lastID string
	retry  time.Duration // the pause that the server asks for
}

func (l *httpLink) openSideStream(req *http.Request, release func()) *http.Response {
	in, out := io.Pipe()
	s := &sideStream{pool: l.next, req: req, out: out, opened: wakeup.New()}
	context.AfterFunc(req.Context(), func() { _ = out.CloseWithError(req.Context().Err()) })
	l.streams.Go(s.keepOpen)
	select {
	case <-s.opened:
	case <-time.After(headerWait):
	}
	return &http.Response{
		StatusCode: http.StatusOK, Header: http.Header{"Content-Type": {"text/event-stream"}}, Request: req,
		Body: &body{ReadCloser: in, release: release, stream: true},
	}
}

func (s *sideStream) keepOpen() {
	for worked, tries := false, 1; ; tries++ {
		began := time.Now()
		streamed, again := s.open()
		if worked && !streamed {
			// The server may have gone or restarted. Listing its tools finds that out, and what has changed.
			s.pass([]byte(toolsChanged))
		}
		if worked = streamed; !again {
			return
		}
		if streamed && time.Since(began) >= shortestStreamPause {
			tries = 1
		}
		select {
		case <-time.After(max(s.retry, backoff.Delay(tries, shortestStreamPause, longestStreamPause))):
		case <-s.req.Context().Done():
			return
		}
	}
}

// open makes one request, and passes on its events until it ends.
func (s *sideStream) open() (streamed, again bool) {
	req := s.req.Clone(s.req.Context())
	if s.lastID != "" {
		req.Header.Set(lastEventID, s.lastID)
	}
	s.lastID = "" // one that the server does not know must not be sent for ever
	resp, err := s.pool.RoundTrip(req)
	s.opened.Raise()
	if err != nil {
		return false, !errors.Is(err, oauth.ErrNeeded)
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK || !strings.HasPrefix(resp.Header.Get("Content-Type"), "text/event-stream") {
		// 409 says that the server has not yet noticed the end of the last one.
		return false, resp.StatusCode >= 500 || resp.StatusCode == http.StatusConflict ||
			resp.StatusCode == http.StatusTooManyRequests || req.Header.Get(lastEventID) != ""
	}
	s.lastID = req.Header.Get(lastEventID)
	s.read(resp.Body)
	return true, true
}

// read passes on whole events only, so that a stream may break anywhere.
func (s *sideStream) read(stream io.Reader) {
	lines := bufio.NewScanner(stream)
	lines.Buffer(nil, transport.MaxFrame)
	var data []byte
	for id := s.lastID; lines.Scan() && len(data) <= transport.MaxFrame; {
		field, value, _ := bytes.Cut(lines.Bytes(), []byte(":"))
		switch value = bytes.TrimSpace(value); {
		case len(lines.Bytes()) == 0:
			s.pass(data)
			s.lastID, data = id, data[:0]
		case string(field) == "data":
			data = append(data, value...)
		case string(field) == "id":
			id = string(value)
		case string(field) == "retry":
			ms, _ := strconv.ParseUint(string(value), 10, 16) // too large a one is cut to about a minute
			s.retry = time.Duration(ms) * time.Millisecond
		}
	}
}

// pass leaves out what is not JSON-RPC, such as a keep-alive, on which the SDK would end the session.
func (s *sideStream) pass(frame []byte) {
	if _, err := wire.DecodeMessage(frame); err == nil {
		_, _ = fmt.Fprintf(s.out, "data: %s\n\n", frame) // it fails only when the session is over
	}
}
