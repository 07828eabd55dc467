// Package providertest is a loopback endpoint for the providers' tests, and the behaviour that all of them share.
package providertest

import (
	"io"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"

	"github.com/ganglion-rt/ganglion/mcpl/content"
	"github.com/ganglion-rt/ganglion/runtime/model"
)

// PNG begins as a PNG image does.
var PNG = []byte("\x89PNG\r\n\x1a\n pixels")

// An Endpoint answers its requests with its handlers in turn, and with the last from then on.
type Endpoint struct {
	URL string

	mu       sync.Mutex
	requests []Request
}

// A Request is what an [Endpoint] was sent.
type Request struct {
	Path   string
	Header http.Header
	Body   string
}

// Serve starts an endpoint that ends with the test.
func Serve(t *testing.T, handlers ...http.HandlerFunc) *Endpoint {
	e := &Endpoint{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		e.mu.Lock()
		e.requests = append(e.requests, Request{r.URL.Path, r.Header, string(body)})
		handler := handlers[min(len(e.requests), len(handlers))-1]
		e.mu.Unlock()
		handler(w, r)
	}))
	t.Cleanup(server.Close)
	e.URL = server.URL
	return e
}

// Requests returns the requests so far.
func (e *Endpoint) Requests() []Request {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.requests
}

// Stream answers with server-sent events.
func Stream(events ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		for _, event := range events {
			_, _ = io.WriteString(w, event+"\n\n")
		}
	}
}

// Status answers with an error. Its headers are pairs of name and value.
func Status(status int, body string, headers ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		for i := 0; i < len(headers); i += 2 {
			w.Header().Set(headers[i], headers[i+1])
		}
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

// Ask is a request with one message from the user.
func Ask(blocks ...content.Block) model.Request {
	return model.Request{Messages: []model.Message{{Role: model.User, Content: blocks}}}
}
