package sdk

import (
	"bytes"
	"context"
	"crypto/rand"
	"io"
	"net/http"
	"net/http/httptrace"
	"strings"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/ganglion-rt/ganglion/mcpl/internal/jsonrpc"
	"github.com/ganglion-rt/ganglion/mcpl/internal/transport"
)

const farewell = time.Second

// httpLink is Streamable HTTP with the operator's headers. The SDK follows redirects only within the origin, so the
// headers reach no other.
type httpLink struct {
	*mcp.StreamableClientTransport
	pool    *http.Transport
	next    http.RoundTripper // the pool, or an Authorizer around it
	headers map[string]string
	streams sync.WaitGroup
	life    context.Context
	end     context.CancelFunc
}

// An Authorizer adds a login's token to requests. Close waits for its goroutines.
type Authorizer interface {
	http.RoundTripper
	Close()
}

// HTTP returns a link over Streamable HTTP. authorize may be nil.
func HTTP(url string, headers map[string]string, authorize func(http.RoundTripper) Authorizer) Link {
	l := &httpLink{pool: transport.NewHTTPTransport(), headers: headers}
	if l.next = l.pool; authorize != nil {
		l.next = authorize(l.pool)
	}
	l.life, l.end = context.WithCancel(context.Background())
	l.StreamableClientTransport = &mcp.StreamableClientTransport{
		Endpoint: url, HTTPClient: &http.Client{Transport: l}, MaxEventSize: transport.MaxFrame,
		MaxRetries: 2, // after that the supervisor takes over, with the operator's backoff
	}
	return l
}

func (l *httpLink) RoundTrip(req *http.Request) (*http.Response, error) {
	if err := l.life.Err(); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(req.Context())
	stop := context.AfterFunc(l.life, cancel)
	release := func() { stop(); cancel() }
	t := tapOf(ctx)
	if t != nil {
		ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { t.sent.Store(true) }})
	}
	req = req.Clone(ctx)
	for name, value := range l.headers {
		req.Header.Set(name, value)
	}
	if t != nil && t.emptyCursor && req.Method == http.MethodPost {
		addEmptyCursor(req)
	}
	if req.Method == http.MethodGet && req.Header.Get(lastEventID) == "" { // with one, it resumes a call's answer
		return l.openSideStream(req, release), nil
	}
	resp, err := l.next.RoundTrip(req)
	// The SDK would fail the calls beside this one too, or, if the answer has an error in it, keep the session for ever.
	if err == nil && l.expired(req, resp) {
		_ = resp.Body.Close()
		err = ErrExpired
	}
	if err != nil {
		release()
		return nil, err
	}
	stream := resp.StatusCode == http.StatusOK && strings.HasPrefix(resp.Header.Get("Content-Type"), "text/event-stream")
	resp.Body = &body{ReadCloser: resp.Body, release: release, stream: stream, tap: t}
	return resp, nil
}

// expired reports whether an answer says that the session is forgotten. The specification has 404 for that, and many
// servers give 400. Some give either to the error of a tool that has run, so a ping on the same session must get it too.
func (l *httpLink) expired(req *http.Request, resp *http.Response) bool {
	if resp.StatusCode != http.StatusNotFound && resp.StatusCode != http.StatusBadRequest ||
		req.Method != http.MethodPost || req.Header.Get("Mcp-Session-Id") == "" {
		return false
	}
	ping := req.Clone(req.Context())
	setBody(ping, []byte(`{"jsonrpc":"2.0","id":"session-`+rand.Text()+`","method":"ping"}`))
	pong, err := l.next.RoundTrip(ping)
	if err != nil {
		return false
	}
	defer pong.Body.Close()
	if pong.StatusCode != resp.StatusCode {
		return false
	}
	answer, _ := io.ReadAll(io.LimitReader(pong.Body, 4096)) // without one, the status decides
	return gjson.GetBytes(answer, "error.code").Int() != jsonrpc.CodeMethodNotFound
}

func addEmptyCursor(req *http.Request) {
	frame, _ := io.ReadAll(req.Body) // the SDK has it in memory
	if gjson.GetBytes(frame, "method").Str == "tools/list" {
		frame, _ = sjson.SetBytes(frame, "params.cursor", "") // the path is sound
	}
	setBody(req, frame)
}

func setBody(req *http.Request, frame []byte) {
	req.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(frame)), nil }
	req.Body, req.ContentLength = io.NopCloser(bytes.NewReader(frame)), int64(len(frame))
}

func (l *httpLink) cut() {
	l.end()
	l.pool.CloseIdleConnections()
}

func (l *httpLink) wait() {
	l.streams.Wait()
	if authorizer, ok := l.next.(Authorizer); ok {
		authorizer.Close()
	}
}

func (l *httpLink) failure() error { return nil }

// body holds a response to the size of a frame, and shows its frames to a tap. In a stream of events, the SDK bounds
// each event instead.
type body struct {
	io.ReadCloser
	release func()
	stream  bool
	size    int
	tap     *tap
	line    []byte // of a stream
	frame   []byte
}

func (b *body) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if b.size += n; b.size > transport.MaxFrame && !b.stream {
		return 0, transport.ErrFrameTooLong
	}
	switch {
	case b.tap == nil:
	case b.stream:
		b.scan(p[:n])
	default:
		if b.frame = append(b.frame, p[:n]...); err == io.EOF {
			b.tap.see(b.frame)
		}
	}
	return n, err
}

// scan gathers the data lines of each event.
func (b *body) scan(chunk []byte) {
	for part := range bytes.Lines(chunk) {
		if b.line = append(b.line, part...); part[len(part)-1] != '\n' {
			return
		}
		if data, ok := bytes.CutPrefix(b.line, []byte("data:")); ok {
			b.frame = append(b.frame, data...)
		} else if len(bytes.TrimSpace(b.line)) == 0 {
			b.tap.see(b.frame)
			b.frame = b.frame[:0]
		}
		b.line = b.line[:0]
	}
}

func (b *body) Close() error {
	defer b.release()
	return b.ReadCloser.Close()
}
