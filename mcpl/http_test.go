package mcpl

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/tidwall/gjson"
)

// withSideStream serves a tool list that names each listing by its number, and gives the GETs to side.
func withSideStream(t *testing.T, side func(n int32, w http.ResponseWriter, req *http.Request)) Server {
	var gets, lists atomic.Int32
	posts := scriptedHTTP(false, map[string]behaviour{"tools/list": func(gjson.Result) string {
		return result(fmt.Sprintf(`{"tools":[{"name":"t%d"}]}`, lists.Add(1)))
	}})
	return overHTTP(t, http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if req.Method != http.MethodGet {
			posts.ServeHTTP(w, req)
			return
		}
		w.Header().Set("Content-Type", "text/event-stream")
		side(gets.Add(1), w, req)
	}))
}

const listChanged = "data: {\"jsonrpc\":\"2.0\",\ndata: \"method\":\"notifications/tools/list_changed\"}\n\n"

func TestSideStreamThatKeepsClosingIsResumedOnTheSameSession(t *testing.T) {
	t.Parallel()
	s := withSideStream(t, func(n int32, w http.ResponseWriter, req *http.Request) {
		switch {
		case n == 1:
			fmt.Fprint(w, "id: 7\ndata: keep-alive\n\nid: 8\ndata: {\"jsonrpc\":")
		case n == 4 && req.Header.Get("Last-Event-ID") == "7":
			fmt.Fprint(w, listChanged)
		}
	})
	r := newRig(t)
	must(t, r.Connect(r.ctx, s))
	r.host.await(t, "the event", func() bool { return r.host.story("s") != "connected" })
	same(t, r.host.story("s"), "connected tools_changed")
}

func TestSideStreamWithoutHeadersDelaysNothingAndCountsLater(t *testing.T) {
	t.Parallel()
	connected := make(chan struct{})
	s := withSideStream(t, func(n int32, w http.ResponseWriter, req *http.Request) {
		select {
		case <-connected:
			fmt.Fprint(w, listChanged)
		case <-req.Context().Done():
		}
	})
	r := newRig(t)
	must(t, r.Connect(r.ctx, s))
	close(connected)
	r.host.await(t, "the event", func() bool { return strings.HasPrefix(r.host.story("s"), "connected tools_changed") })
}

func TestSessionThatIsForgottenWith400IsOpenedAgain(t *testing.T) {
	t.Parallel()
	var opened, known atomic.Int32
	posts := scriptedHTTP(false, map[string]behaviour{"tools/call": func(gjson.Result) string { return result(`{"content":[]}`) }})
	s := overHTTP(t, http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		switch id := req.Header.Get("Mcp-Session-Id"); id {
		case "":
			known.Store(opened.Add(1))
			w.Header().Set("Mcp-Session-Id", fmt.Sprint(known.Load()))
		case fmt.Sprint(known.Load()):
		default:
			w.WriteHeader(http.StatusBadRequest)
			_, _ = io.WriteString(w, `{"jsonrpc":"2.0","id":null,"error":{"code":-32000,"message":"No valid session ID"}}`)
			return
		}
		posts.ServeHTTP(w, req)
	}))
	r := newRig(t)
	must(t, r.Connect(r.ctx, s))
	known.Store(0)
	_, err := r.CallTool(r.ctx, "s", ToolCall{Name: "look"})
	must(t, err)
	same(t, opened.Load(), 2)
}

func TestErrorsShowOnlyTheHostOfAURL(t *testing.T) {
	t.Parallel()
	hangsUp := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
	defer hangsUp.Close()
	host := strings.TrimPrefix(hangsUp.URL, "http://")
	r := newRig(t)
	for _, scheme := range []string{"http", "ws"} {
		err := r.Connect(r.ctx, Server{ID: "s", URL: scheme + "://ann:pw@" + host + "/s/k%20e/mcp?q=1"})
		says(t, err, host)
		for _, part := range []string{"ann", "/s/k", "q=1"} {
			lacks(t, err.Error()+fmt.Sprint(r.logs.All()), part)
		}
	}
}
