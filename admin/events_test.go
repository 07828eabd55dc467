package admin_test

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/ganglion-rt/ganglion/admin"
	"github.com/ganglion-rt/ganglion/runtime"
	"github.com/ganglion-rt/ganglion/runtime/model/echo"
)

// A pipeListener gives the connections that are sent to it, whose deadlines follow synctest's clock.
type pipeListener chan net.Conn

func (l pipeListener) Accept() (net.Conn, error) {
	if conn, open := <-l; open {
		return conn, nil
	}
	return nil, net.ErrClosed
}

func (l pipeListener) Close() error   { close(l); return nil }
func (l pipeListener) Addr() net.Addr { return &net.UnixAddr{} }

func TestAStreamOfEventsEndsCleanlyAfterALongSilence(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		rt, err := runtime.New(runtime.Config{Dir: t.TempDir(), Agents: []runtime.Agent{{Name: "helper", Model: echo.New()}}})
		must(t, err)
		app := rt.Local("app", nil)
		must(t, rt.Start(t.Context()))
		near, far := net.Pipe()
		listener := make(pipeListener, 1)
		listener <- far
		server := &http.Server{Handler: admin.API(rt, admin.Options{})}
		go func() { _ = server.Serve(listener) }()
		defer server.Close()
		client := http.Client{Transport: &http.Transport{DialContext: func(context.Context, string, string) (net.Conn, error) { return near, nil }}}
		response, err := client.Get("http://host/api/events?kind=routed")
		must(t, err)
		defer response.Body.Close()

		_, err = app.Send(t.Context(), runtime.Message{Channel: "c", Text: "hello"})
		must(t, err)
		stopped := make(chan error)
		time.AfterFunc(10*time.Minute, func() { stopped <- rt.Stop(t.Context()) })
		events, err := io.ReadAll(response.Body)
		if err = errors.Join(err, <-stopped); err != nil || !strings.Contains(string(events), `"routed"`) {
			t.Errorf("read %q, and then %v", events, err)
		}
	})
}
