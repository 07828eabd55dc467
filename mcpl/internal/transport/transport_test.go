package transport

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/coder/websocket"
)

type endless struct{ read int }

func (e *endless) Read(p []byte) (int, error) {
	e.read += len(p)
	return len(p), nil
}

func TestEndlessLineIsGivenUpAtTheLimit(t *testing.T) {
	var source endless
	if _, err := readLine(bufio.NewReaderSize(&source, 16), 1000); !errors.Is(err, ErrFrameTooLong) || source.read > 1016 {
		t.Errorf("got %v after %d bytes", err, source.read)
	}
}

func FuzzReadLine(f *testing.F) {
	f.Add([]byte("a\r\n\n"+strings.Repeat("b", 40)+"\nlast"), uint8(40))
	f.Add([]byte(strings.Repeat("b", 32)), uint8(31))
	f.Fuzz(func(t *testing.T, input []byte, limit uint8) {
		r := bufio.NewReaderSize(bytes.NewReader(input), 16)
		for want := range bytes.Lines(input) {
			want = bytes.TrimSuffix(want, []byte("\n"))
			got, err := readLine(r, int(limit))
			if len(want) > int(limit) && errors.Is(err, ErrFrameTooLong) {
				return
			}
			if err != nil || !bytes.Equal(got, want) || len(got) > int(limit) {
				t.Fatalf("got %q, %v; want %q", got, err, want)
			}
		}
		if _, err := readLine(r, int(limit)); !errors.Is(err, io.EOF) {
			t.Errorf("at the end: %v", err)
		}
	})
}

// dial connects to a server that runs serve, and then neither reads nor answers until the test is over.
func dial(t *testing.T, keepAlive time.Duration, serve func(context.Context, *websocket.Conn)) *WebSocket {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if conn, err := websocket.Accept(w, req, nil); err == nil {
			defer func() { _ = conn.CloseNow() }()
			serve(t.Context(), conn)
			<-t.Context().Done()
		}
	}))
	t.Cleanup(server.Close)
	w, err := Dial(t.Context(), Socket{URL: server.URL, KeepAlive: keepAlive})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = w.Close() })
	return w
}

func TestWebSocketThatAnswersNoPingEnds(t *testing.T) {
	t.Parallel()
	w := dial(t, 10*time.Millisecond, func(context.Context, *websocket.Conn) {})
	if _, err := w.Read(); err == nil || !strings.Contains(err.Error(), "did not answer a WebSocket ping") {
		t.Errorf("got %v", err)
	}
}

func TestWebSocketMessageHasTheSameLimitAsALine(t *testing.T) {
	t.Parallel()
	w := dial(t, time.Minute, func(ctx context.Context, conn *websocket.Conn) {
		_ = conn.Write(ctx, websocket.MessageText, make([]byte, MaxFrame+1))
	})
	if _, err := w.Read(); !errors.Is(err, ErrFrameTooLong) {
		t.Errorf("got %v", err)
	}
}
