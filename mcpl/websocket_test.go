package mcpl

import (
	"context"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/coder/websocket"
)

// overWebSocket serves a fake on loopback, to callers that have its token.
func (r *rig) overWebSocket(id string) *fake {
	f := newFake(r, id)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if req.Header.Get("Authorization") != "Bearer right-token" {
			http.Error(w, "who are you?", http.StatusUnauthorized)
			return
		}
		socket, err := websocket.Accept(w, req, nil)
		if err != nil {
			return
		}
		defer func() { _ = socket.CloseNow() }()
		l, _ := f.open()
		defer l.cut()
		go func() {
			defer func() { _ = socket.CloseNow() }()
			_ = socket.Write(context.Background(), websocket.MessageBinary, []byte("no meaning"))
			for frame, err := l.Read(); err == nil; frame, err = l.Read() {
				_ = socket.Write(context.Background(), websocket.MessageText, frame)
			}
		}()
		for _, frame, err := socket.Read(req.Context()); err == nil; _, frame, err = socket.Read(req.Context()) {
			_ = l.Write(frame)
		}
	}))
	r.t.Cleanup(server.Close)
	f.Command, f.URL = "", "ws"+strings.TrimPrefix(server.URL, "http")
	f.Headers, f.ReconnectMin = map[string]string{"Authorization": "Bearer right-token"}, time.Millisecond
	return f
}

func TestWebSocketCarriesMCPLAndIsSupervised(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	f := r.overWebSocket("chat")
	must(t, r.Connect(r.ctx, f.Server))
	list(t, r.toolNames(), "chat--look", "chat--touch")
	f.request("push/event", push(strings.Repeat("x", 1000), `"padding":"`+strings.Repeat("x", 1<<20)+`"`))
	r.host.await(t, "the push", func() bool { return len(r.host.admitted()) == 1 })

	f.link().hangUp()
	r.host.await(t, "the reconnect", func() bool { return r.host.story("chat") == "connected dropped connected" })
	must(t, r.post("chat", Post{Channel: "general"}))
}

func TestWebSocketErrorsNameTheCauseAndNoToken(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	s := r.overWebSocket("chat").Server
	s.URL, s.Headers = s.URL+"/?token=wrong-token", nil
	says(t, r.Connect(r.ctx, s), "401")

	s.URL = strings.Replace(s.URL, "ws://", "mcpl://", 1) // which is never plaintext
	err := r.Connect(r.ctx, s)
	says(t, err, "HTTPS")
	lacks(t, err.Error(), "wrong-token")
}

func TestHeadersFollowNoRedirectToAnotherOrigin(t *testing.T) {
	t.Parallel()
	var reached atomic.Bool
	other := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { reached.Store(true) }))
	defer other.Close()
	named := httptest.NewServer(http.RedirectHandler(other.URL, http.StatusTemporaryRedirect))
	defer named.Close()
	r := newRig(t)
	for _, url := range []string{named.URL, "ws" + strings.TrimPrefix(named.URL, "http")} {
		says(t, r.Connect(r.ctx, Server{ID: "s", URL: url, Headers: map[string]string{"X-Key": "secret"}}), "connect server s")
	}
	same(t, reached.Load(), false)
}

func TestLocatorThatFindsPlainMCPIsReportedOrRefused(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		f := r.offering("")
		f.Command, f.URL, f.Strict = "", "mcpl://LocalHost:443?token=abc", true
		says(t, r.Connect(r.ctx, f.Server), "does not speak MCPL")
		f.Strict = false
		contains(t, f.connect().warnings(), "speaks only MCP")
		s := f.status()
		list(t, []string{s.URL, s.CanonicalURL, s.ResolvedURL}, "mcpl://LocalHost:443", "mcpl://localhost", "wss://localhost")
	})
}
