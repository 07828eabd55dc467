package admin_test

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/ganglion-rt/ganglion/admin"
	"github.com/ganglion-rt/ganglion/internal/adminclient"
	"github.com/ganglion-rt/ganglion/internal/adminwire"
	"github.com/ganglion-rt/ganglion/runtime"
	"github.com/ganglion-rt/ganglion/runtime/model"
	"github.com/ganglion-rt/ganglion/runtime/model/echo"
	"github.com/ganglion-rt/ganglion/runtime/model/scripted"
	"github.com/ganglion-rt/ganglion/runtime/record"
	"github.com/ganglion-rt/ganglion/runtime/trace"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// start returns a running runtime with the local server "app", and its data directory.
func start(t *testing.T) (*runtime.Runtime, string) {
	dir := t.TempDir()
	rt, err := runtime.New(runtime.Config{Dir: dir, Agents: []runtime.Agent{{Name: "helper", Model: echo.New()}}})
	must(t, err)
	rt.Local("app", func(context.Context, runtime.Reply) error { return nil })
	must(t, rt.Start(t.Context()))
	t.Cleanup(func() { must(t, rt.Stop(context.Background())) })
	return rt, dir
}

// serve asks a handler for "METHOD URL", with headers as pairs of name and value.
func serve(handler http.Handler, line string, headers ...string) *httptest.ResponseRecorder {
	method, url, _ := strings.Cut(line, " ")
	request := httptest.NewRequest(method, url, nil)
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	recorder := httptest.NewRecorder()
	handler.ServeHTTP(recorder, request)
	return recorder
}

func TestAClientReachesAnEmbeddedRuntimeOverItsSocket(t *testing.T) {
	rt, dir := start(t)
	ctx, client := t.Context(), adminclient.New(dir)
	if _, err := client.Status(ctx); !errors.Is(err, adminclient.ErrNoHost) {
		t.Errorf("with no socket: %v", err)
	}
	var redactor admin.Redactor
	redactor.Add("hunter2hunter2")
	listener, err := admin.Listen(dir)
	must(t, err)
	server := &http.Server{Handler: admin.API(rt, admin.Options{Redactor: &redactor})}
	go func() { _ = server.Serve(listener) }()
	defer server.Close()

	stream, err := client.Subscribe(ctx, trace.ReplyDelivered)
	must(t, err)
	defer stream.Close()
	sent, err := client.Send(ctx, adminwire.Message{Server: "app", Channel: "c", Text: "it is hunter2hunter2", Mention: true, Wait: true})
	must(t, err)
	if sent.Outcome != record.OutcomeReplied || !strings.Contains(sent.Reply, "it is [redacted]") {
		t.Errorf("sent %+v", sent)
	}
	if e, err := stream.Next(); err != nil || e.Kind != trace.ReplyDelivered || e.Channel != "c" {
		t.Errorf("streamed %+v, %v", e, err)
	}
	if _, err := client.History(ctx, 999, record.Page{}); !errors.Is(err, record.ErrNotFound) {
		t.Errorf("the history of no conversation: %v", err)
	}
	if _, err := client.Reload(ctx); err == nil {
		t.Error("a host with no way to reload did")
	}
	must(t, rt.Stop(ctx))
	if _, err := stream.Next(); !errors.Is(err, io.EOF) {
		t.Errorf("after the stop: %v", err)
	}
}

func TestTheConsoleAnswersOnlyItsOwnPageWithItsToken(t *testing.T) {
	rt, _ := start(t)
	if _, err := admin.Console(rt, admin.ConsoleOptions{}); err == nil {
		t.Error("a console was made with no token")
	}
	console, err := admin.Console(rt, admin.ConsoleOptions{Token: "t0ken", Hosts: []string{"Ops.example.com"}})
	must(t, err)
	handler := http.StripPrefix("/bot", console)
	for _, c := range []struct {
		line, token, origin string
		want                int
	}{
		{"GET http://localhost:7420/bot/", "", "", 200},
		{"GET http://localhost:7420/bot/api/status", "", "", 401},
		{"GET http://localhost:7420/bot/api/status?token=t0ken", "", "", 401},
		{"GET http://localhost:7420/bot/api/events", "wrong", "", 401},
		{"GET http://[::1]:7420/bot/api/status", "t0ken", "", 200},
		{"GET http://ops.example.com/bot/api/parked", "t0ken", "", 200},
		{"GET http://other.example.com/bot/", "", "", 403},
		{"GET http://localhost.example.com/bot/api/status", "t0ken", "", 403},
		{"POST http://localhost:7420/bot/api/retry", "t0ken", "http://localhost:7420", 200},
		{"POST http://localhost:7420/bot/api/retry", "t0ken", "http://localhost:8000", 403},
		{"POST http://localhost:7420/bot/api/retry", "t0ken", "null", 403},
		{"GET http://localhost:7420/bot/api/retry", "t0ken", "", 405},
		{"POST http://localhost:7420/bot/api/forget", "t0ken", "", 404},
		{"GET http://localhost:7420/bot/api/parked?limit=-1", "t0ken", "", 400},
	} {
		if got := serve(handler, c.line, "Authorization", "Bearer "+c.token, "Origin", c.origin); got.Code != c.want {
			t.Errorf("%+v: got %d %s", c, got.Code, got.Body)
		}
	}
}

func TestHealthAndReadinessFollowTheRuntime(t *testing.T) {
	rt, _ := start(t)
	monitor := admin.Monitor(rt)
	expect := func(when string, health, ready int, metric string) {
		t.Helper()
		h, r, m := serve(monitor, "GET /healthz"), serve(monitor, "GET /readyz"), serve(monitor, "GET /metrics")
		if h.Code != health || r.Code != ready || !strings.Contains(m.Body.String(), "\n"+metric+"\n") {
			t.Errorf("%s: health %d, readiness %d, and metrics:\n%s", when, h.Code, r.Code, m.Body)
		}
	}
	expect("running", 200, 200, `ganglion_events_total{kind="parked"} 0`)
	must(t, rt.Quiesce(t.Context()))
	expect("quiesced", 200, 503, "ganglion_quiesced 1")
	must(t, rt.Stop(t.Context()))
	expect("stopped", 503, 503, "ganglion_up 0")
}

func TestFailedModelCallsAreTimedToo(t *testing.T) {
	failing := scripted.Always(scripted.Fail(&model.Error{Kind: model.Unavailable, Err: errors.New("bad key")}))
	rt, err := runtime.New(runtime.Config{Dir: t.TempDir(), Agents: []runtime.Agent{{Name: "helper", Model: failing}}})
	must(t, err)
	monitor := admin.Monitor(rt)
	must(t, rt.Start(t.Context()))
	t.Cleanup(func() { must(t, rt.Stop(context.Background())) })
	if _, err := rt.Ask(t.Context(), "", "hi"); err == nil {
		t.Fatal("the model answered")
	}
	const counted = `ganglion_call_duration_seconds_count{callee="model",result="error"} 1`
	for deadline := time.Now().Add(time.Minute); !strings.Contains(serve(monitor, "GET /metrics").Body.String(), counted); {
		if time.Now().After(deadline) { // the monitor follows events on a goroutine of its own
			t.Fatal("the call was never counted")
		}
	}
}

func TestConsolesTokenControlsOnlyIfThatIsTurnedOn(t *testing.T) {
	rt, _ := start(t)
	for _, control := range []bool{false, true} {
		console, err := admin.Console(rt, admin.ConsoleOptions{Token: "t", Control: control})
		must(t, err)
		for route, always := range map[string]bool{"approve": false, "deny": false, "pair": false, "abort": false, "undo": false, "retry": true} {
			answer := serve(console, "POST http://localhost/api/"+route, "Authorization", "Bearer t")
			if served := answer.Header().Get("Content-Type") == "application/json"; served != (always || control) {
				t.Errorf("with control %v, %s answers %d %s", control, route, answer.Code, answer.Body)
			}
		}
		if answer := serve(console, "POST http://localhost/api/forget", "Authorization", "Bearer t"); strings.Contains(answer.Body.String(), "error") {
			t.Errorf("forget is served: %s", answer.Body)
		}
	}
}
