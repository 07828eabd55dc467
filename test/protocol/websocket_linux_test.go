package protocol

import (
	"bufio"
	"encoding/pem"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/coder/websocket"

	"github.com/ganglion-rt/ganglion/test/internal/harness"
)

// bridge lets callers with a token reach a scripted server through a WebSocket.
func bridge(server *harness.Server) http.HandlerFunc {
	return func(w http.ResponseWriter, req *http.Request) {
		if req.Header.Get("Authorization") != "Bearer right-token" || req.URL.RawQuery != "b=1&a=2" {
			http.Error(w, "who are you?", http.StatusUnauthorized)
			return
		}
		socket, err := websocket.Accept(w, req, nil)
		if err != nil {
			return
		}
		defer func() { _ = socket.CloseNow() }()
		link, err := net.Dial("tcp", server.Args[0])
		if err != nil {
			return
		}
		defer link.Close()
		fmt.Fprintln(link, 0) // in place of a process id
		go func() {
			for lines := bufio.NewScanner(link); lines.Scan(); {
				_ = socket.Write(req.Context(), websocket.MessageText, lines.Bytes())
			}
			_ = socket.CloseNow()
		}()
		for _, frame, err := socket.Read(req.Context()); err == nil; _, frame, err = socket.Read(req.Context()) {
			fmt.Fprintf(link, "%s\n", frame)
		}
	}
}

// Only Linux lets a variable name the certificates to trust.
func TestLocatorCarriesAChatOverTLSAndItsChannelsReopen(t *testing.T) {
	h := newHost(t)
	web := httptest.NewUnstartedServer(bridge(h.Chat))
	web.EnableHTTP2 = true
	web.StartTLS()
	t.Cleanup(web.Close)
	certificate := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: web.Certificate().Raw})
	h.Env = append(h.Env, "SSL_CERT_FILE="+h.Write("trusted.pem", string(certificate)))
	h.Set("servers.chat", object{
		"url": "mcpl://" + web.Listener.Addr().String() + "?b=1&a=2", "headers": object{"Authorization": "Bearer right-token"},
		"reconnect_min": "50ms",
	})
	h.Start()
	opened := func(times int) {
		harness.Await(t, "the channel to be opened", func() bool { return len(h.Received("channels/open")) >= times })
	}
	h.flush("general")
	opened(1)
	h.HangUp()
	h.Ready(2)
	opened(2)
	h.flush("general")
	expect(t, values(h.Received("channels/open"), "channelId"), "general", "general")
}
