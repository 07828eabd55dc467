package transport

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptrace"
	"sync/atomic"
	"time"

	"github.com/coder/websocket"
)

// A Socket says how to open a [WebSocket].
type Socket struct {
	URL       string
	Headers   map[string]string
	KeepAlive time.Duration // the time between pings, and the time that a pong may take
}

// A WebSocket carries one frame in each text message.
type WebSocket struct {
	conn    *websocket.Conn
	raw     net.Conn
	life    context.Context
	end     context.CancelCauseFunc
	stopped chan struct{}
	heard   atomic.Int64
	reading atomic.Bool // otherwise a pong would not be seen
}

// NewHTTPTransport returns a transport whose connections are shared with nothing else in the process.
func NewHTTPTransport() *http.Transport {
	return &http.Transport{Proxy: http.ProxyFromEnvironment, ForceAttemptHTTP2: true, IdleConnTimeout: 90 * time.Second}
}

// Dial opens a WebSocket. It follows no redirect, which would hand the headers to a server that nobody named.
func Dial(ctx context.Context, s Socket) (*WebSocket, error) {
	pool := NewHTTPTransport()
	defer pool.CloseIdleConnections()
	options := &websocket.DialOptions{HTTPHeader: http.Header{}, HTTPClient: &http.Client{
		Transport:     pool,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
	for name, value := range s.Headers {
		options.HTTPHeader.Set(name, value)
	}
	w := &WebSocket{stopped: make(chan struct{})}
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(c httptrace.GotConnInfo) { w.raw = c.Conn }})
	var err error
	if w.conn, _, err = websocket.Dial(ctx, s.URL, options); err != nil { //nolint:bodyclose // the library owns the body
		return nil, err
	}
	w.conn.SetReadLimit(MaxFrame)
	w.life, w.end = context.WithCancelCause(context.Background())
	go w.keepAlive(s.KeepAlive)
	return w, nil
}

func (w *WebSocket) keepAlive(interval time.Duration) {
	defer close(w.stopped)
	for !within(interval, w.life.Done()) {
		ctx, cancel := context.WithTimeout(w.life, interval)
		// The pong of a server that is being slowed down waits behind its data, so data counts as an answer too.
		heard := w.heard.Load()
		if err := w.conn.Ping(ctx); err != nil && ctx.Err() != nil && w.heard.Load() == heard && w.reading.Load() {
			w.end(fmt.Errorf("the server did not answer a WebSocket ping within %s", interval))
		}
		cancel()
	}
}

// Read returns the next text message. Binary ones have no meaning in MCPL, and are skipped.
func (w *WebSocket) Read() ([]byte, error) {
	w.heard.Add(1) // the pause that ends here was not the server's silence
	w.reading.Store(true)
	defer w.reading.Store(false)
	for {
		kind, frame, err := w.conn.Read(w.life)
		w.heard.Add(1)
		switch {
		case errors.Is(err, websocket.ErrMessageTooBig):
			return nil, ErrFrameTooLong
		case err != nil && w.life.Err() != nil:
			return nil, context.Cause(w.life)
		case err != nil:
			return nil, fmt.Errorf("the WebSocket closed: %w", err)
		case kind == websocket.MessageText:
			return frame, nil
		}
	}
}

// Write sends each frame as one text message.
func (w *WebSocket) Write(frames ...[]byte) error {
	for _, frame := range frames {
		if err := w.conn.Write(w.life, websocket.MessageText, frame); err != nil {
			return err
		}
	}
	return nil
}

// Close gives the closing handshake a second, and then cuts the connection.
func (w *WebSocket) Close() error {
	cut := time.AfterFunc(time.Second, func() { _ = w.raw.Close() })
	defer cut.Stop()
	_ = w.conn.Close(websocket.StatusNormalClosure, "") // the socket is closed whether or not the server replies
	w.end(net.ErrClosed)
	<-w.stopped
	return nil
}
