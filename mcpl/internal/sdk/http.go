package sdk

import (
	"context"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/ganglion-rt/ganglion/mcpl/internal/transport"
)

const farewell = time.Second

// httpLink is Streamable HTTP with the operator's headers. The SDK follows redirects only within the origin, so the
// headers reach no other.
type httpLink struct {
	*mcp.StreamableClientTransport
	pool    *http.Transport
	headers map[string]string
	life    context.Context
	end     context.CancelFunc
}

// HTTP returns a link over Streamable HTTP.
func HTTP(url string, headers map[string]string) Link {
	l := &httpLink{pool: transport.NewHTTPTransport(), headers: headers}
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
	req = req.Clone(ctx)
	for name, value := range l.headers {
		req.Header.Set(name, value)
	}
	resp, err := l.pool.RoundTrip(req)
	if err != nil {
		release()
		return nil, err
	}
	stream := resp.StatusCode == http.StatusOK && strings.HasPrefix(resp.Header.Get("Content-Type"), "text/event-stream")
	resp.Body = &body{ReadCloser: resp.Body, release: release, unbounded: stream}
	return resp, nil
}

func (l *httpLink) cut() {
	l.end()
	l.pool.CloseIdleConnections()
}

func (l *httpLink) failure() error { return nil }

// body holds a response to the size of a frame. In a stream of events, the SDK bounds each event instead.
type body struct {
	io.ReadCloser
	release   func()
	unbounded bool
	size      int
}

func (b *body) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if b.size += n; b.size > transport.MaxFrame && !b.unbounded {
		return 0, transport.ErrFrameTooLong
	}
	return n, err
}

func (b *body) Close() error {
	defer b.release()
	return b.ReadCloser.Close()
}
