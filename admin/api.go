package admin

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"

	"github.com/ganglion-rt/ganglion/internal/adminwire"
	"github.com/ganglion-rt/ganglion/mcpl"
	"github.com/ganglion-rt/ganglion/runtime"
	"github.com/ganglion-rt/ganglion/runtime/record"
)

const maxBodyBytes = 4 << 20

// API returns the whole admin API, under /api/. It checks nobody: serve it only where whoever can reach it may do
// anything, as on the socket of [Listen].
func API(rt *runtime.Runtime, opts Options) http.Handler {
	s := newServer(rt, opts)
	post(s, "reload", s.reload)
	post(s, "send", s.send)
	act(s, "quiesce", func(ctx context.Context, _ adminwire.None) error { return rt.Quiesce(ctx) })
	act(s, "resume", func(ctx context.Context, _ adminwire.None) error { return rt.Resume(ctx) })
	act(s, "reconnect", func(ctx context.Context, b adminwire.Server) error { return rt.Reconnect(ctx, b.Server) })
	act(s, "discard", func(ctx context.Context, b adminwire.Discard) error { return rt.Discard(ctx, b.IDs...) })
	act(s, "unpair", func(ctx context.Context, b adminwire.Pairing) error { return rt.Unpair(ctx, b.Who) })
	post(s, "forget", func(ctx context.Context, b adminwire.Forget) (adminwire.Forgotten, error) {
		remnants, err := rt.ForgetWithReport(ctx, runtime.ForgetTarget{
			Conversation: b.Conversation, Channel: runtime.Channel{Server: b.Server, ID: b.Channel}, Author: b.Author, Message: b.Message,
		})
		return adminwire.Forgotten{Remnants: remnants}, err
	})
	s.routeControl()
	s.routeMoves()
	act(s, "rollback", func(ctx context.Context, b adminwire.Rollback) error {
		return rt.Rollback(ctx, b.Server, b.FeatureSet, b.Checkpoint)
	})
	get(s, "channel", func(ctx context.Context, q *query) (problem adminwire.Error, _ error) {
		// A server that the host lacks may be in a configuration that it has yet to load.
		if err := rt.CheckChannel(ctx, runtime.Channel{Server: q.Get("server"), ID: q.Get("id")}); err != nil && !errors.Is(err, mcpl.ErrUnknownServer) {
			problem.Error = err.Error()
		}
		return problem, nil
	})
	get(s, "checkpoints", func(ctx context.Context, q *query) ([]mcpl.Checkpoint, error) {
		checkpoints, err := rt.Checkpoints(ctx, q.Get("server"))
		return orEmpty(checkpoints), err
	})
	return s.mux
}

type server struct {
	rt   *runtime.Runtime
	opts Options
	mux  *http.ServeMux
	name string // under which its callers act, whoever they say that they are
}

// as names who is recorded as having asked for a change.
func (s *server) as(ctx context.Context, claimed string) context.Context {
	return runtime.WithActor(ctx, cmp.Or(s.name, claimed, "an operator"))
}

// newServer has the routes that the console shares with the API: those that read, and retry.
func newServer(rt *runtime.Runtime, opts Options) *server {
	s := &server{rt: rt, opts: opts, mux: http.NewServeMux()}
	get(s, "status", func(ctx context.Context, _ *query) (runtime.Status, error) { return rt.Status(ctx) })
	post(s, "retry", func(ctx context.Context, _ adminwire.None) (adminwire.Retried, error) {
		n, err := rt.Retry(ctx)
		return adminwire.Retried{Retried: n}, err
	})
	s.routeRecords()
	s.mux.HandleFunc("GET /api/events", s.events)
	return s
}

// routeControl adds the routes that a console has only with [ConsoleOptions].Control.
func (s *server) routeControl() {
	rt := s.rt
	act(s, "abort", func(ctx context.Context, b adminwire.Target) error { return rt.Abort(ctx, b.Conversation) })
	post(s, "pair", func(ctx context.Context, b adminwire.Pairing) (record.Person, error) {
		return rt.Pair(ctx, b.Who, b.Admin)
	})
	act(s, "approve", func(ctx context.Context, b adminwire.Verdict) error {
		return rt.Approve(s.as(ctx, b.By), b.ID)
	})
	act(s, "deny", func(ctx context.Context, b adminwire.Verdict) error {
		return rt.Deny(s.as(ctx, b.By), b.ID, b.Why)
	})
	post(s, "undo", s.undo)
}

func (s *server) reload(ctx context.Context, _ adminwire.None) (Reloaded, error) {
	if s.opts.Reload == nil {
		return Reloaded{}, errors.New("this host has no configuration to reload")
	}
	return s.opts.Reload(ctx)
}

func (s *server) send(ctx context.Context, m adminwire.Message) (adminwire.Sent, error) {
	sent, err := s.rt.Send(ctx, m.Server, runtime.Message{
		Channel: m.Channel, Thread: m.Thread, AuthorID: m.Author, AuthorName: m.Author, Text: m.Text, Mention: m.Mention,
	})
	if err != nil {
		return adminwire.Sent{}, err
	}
	if !m.Wait {
		return adminwire.Sent{ID: sent.ID, Outcome: record.OutcomePending}, nil
	}
	outcome, err := sent.Wait(ctx)
	if err != nil {
		return adminwire.Sent{}, fmt.Errorf("message %s is stored, but the wait for its outcome ended: %w", sent.ID, err)
	}
	return adminwire.Sent{ID: sent.ID, Outcome: outcome.Kind, Reply: outcome.Reply, Why: outcome.Why}, nil
}

func get[Out any](s *server, name string, do func(context.Context, *query) (Out, error)) {
	s.mux.HandleFunc("GET /api/"+name, func(w http.ResponseWriter, r *http.Request) {
		q := &query{Values: r.URL.Query()}
		out, err := do(r.Context(), q)
		if q.err != nil {
			s.refuse(w, http.StatusBadRequest, q.err)
			return
		}
		s.answer(w, out, err)
	})
}

func post[In, Out any](s *server, name string, do func(context.Context, In) (Out, error)) {
	s.mux.HandleFunc("POST /api/"+name, func(w http.ResponseWriter, r *http.Request) {
		var in In
		decoder := json.NewDecoder(http.MaxBytesReader(w, r.Body, maxBodyBytes))
		decoder.DisallowUnknownFields()
		if err := decoder.Decode(&in); err != nil && !errors.Is(err, io.EOF) {
			s.refuse(w, http.StatusBadRequest, fmt.Errorf("the body of %s: %w", name, err))
			return
		}
		out, err := do(r.Context(), in)
		s.answer(w, out, err)
	})
}

// act routes an action that has nothing to say but whether it worked.
func act[In any](s *server, name string, do func(context.Context, In) error) {
	post(s, name, func(ctx context.Context, in In) (adminwire.None, error) { return adminwire.None{}, do(ctx, in) })
}

func (s *server) answer(w http.ResponseWriter, body any, err error) {
	switch {
	case err == nil:
		s.write(w, http.StatusOK, body)
	case errors.Is(err, record.ErrNotFound), errors.Is(err, mcpl.ErrUnknownServer):
		s.refuse(w, http.StatusNotFound, err)
	case errors.Is(err, runtime.ErrNotStarted), errors.Is(err, runtime.ErrStopping), errors.Is(err, runtime.ErrStopped):
		s.refuse(w, http.StatusServiceUnavailable, err)
	default:
		s.refuse(w, http.StatusUnprocessableEntity, err)
	}
}

func (s *server) refuse(w http.ResponseWriter, status int, err error) {
	s.write(w, status, adminwire.Error{Error: err.Error()})
}

func (s *server) write(w http.ResponseWriter, status int, body any) {
	line, err := s.encode(body)
	if err != nil {
		s.refuse(w, http.StatusInternalServerError, err)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = w.Write(line)
}

// encode is the one way out for what the runtime knows.
func (s *server) encode(body any) ([]byte, error) {
	data, err := json.Marshal(body)
	return append(s.opts.Redactor.JSON(data), '\n'), err
}

// orEmpty keeps a list from being encoded as null.
func orEmpty[T any](list []T) []T {
	if list == nil {
		return []T{}
	}
	return list
}
