// Support is an HTTP service with one agent for many tenants. It streams replies as server-sent events, and a refund
// waits for an operator, across restarts too. docs/embedding.md says how to run it.
package main

import (
	"cmp"
	"context"
	"crypto/subtle"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/ganglion-rt/ganglion/runtime"
	"github.com/ganglion-rt/ganglion/runtime/model/anthropic"
	"github.com/ganglion-rt/ganglion/runtime/record"
)

// tenants stands for your database.
var tenants = map[string]struct{ token, prompt string }{
	"acme":   {os.Getenv("ACME_TOKEN"), "You answer for Acme, which sells anvils."},
	"globex": {os.Getenv("GLOBEX_TOKEN"), "You answer for Globex, which sells lamps."},
}

func systemPrompt(ctx context.Context) (string, error) {
	tenant, found := tenants[runtime.TurnFrom(ctx).Message.Metadata["tenant"]]
	if !found {
		return "", errors.New("the message has no known tenant")
	}
	return tenant.prompt, nil
}

type order struct {
	Number string `json:"number" jsonschema:"the order's number"`
}

// refund takes the tenant and the customer from the message, so the model cannot name others.
func refund(ctx context.Context, o order) (string, error) {
	m := runtime.TurnFrom(ctx).Message
	log.Printf("refunded order %q of customer %q of %s, for message %q", o.Number, m.AuthorID, m.Metadata["tenant"], m.ID)
	return "The refund is on its way.", nil
}

func hasToken(w http.ResponseWriter, r *http.Request, token string) bool {
	ok := token != "" && subtle.ConstantTimeCompare([]byte(r.Header.Get("Authorization")), []byte("Bearer "+token)) == 1
	if !ok {
		http.Error(w, "the token is wrong", http.StatusUnauthorized)
	}
	return ok
}

type service struct {
	rt  *runtime.Runtime
	app *runtime.Local
}

// chat streams the answer to a message. The same Idempotency-Key streams it again, as after an approval or a restart.
func (s service) chat(w http.ResponseWriter, r *http.Request) {
	tenant, customer := r.PathValue("tenant"), r.PathValue("customer")
	if !hasToken(w, r, tenants[tenant].token) {
		return
	}
	text, err := io.ReadAll(http.MaxBytesReader(w, r.Body, 64<<10))
	if err != nil || len(text) == 0 {
		http.Error(w, "the body must be a message of at most 64 KiB", http.StatusBadRequest)
		return
	}
	sent, err := s.app.Send(r.Context(), runtime.Message{
		Channel: tenant + ":" + customer, AuthorID: customer, Text: string(text),
		ID: r.Header.Get("Idempotency-Key"), Metadata: map[string]string{"tenant": tenant},
	})
	if err != nil {
		http.Error(w, err.Error(), http.StatusServiceUnavailable)
		return
	}
	w.Header().Set("Content-Type", "text/event-stream")
	for update, err := range sent.Stream(r.Context()) {
		if err != nil {
			update = runtime.Update{Kind: "error", Text: "Send the message again with the same Idempotency-Key."}
		}
		data, _ := json.Marshal(cmp.Or(update.Text, update.Tool, string(update.Outcome.Kind))) // JSON keeps it on one line
		_, err = fmt.Fprintf(w, "event: %s\ndata: %s\n\n", update.Kind, data)
		if err != nil || http.NewResponseController(w).Flush() != nil {
			return // the turn goes on
		}
	}
}

func (s service) approvals(w http.ResponseWriter, r *http.Request) {
	if !hasToken(w, r, os.Getenv("OPERATOR_TOKEN")) {
		return
	}
	waiting, err := s.rt.Approvals(r.Context())
	if err != nil {
		http.Error(w, err.Error(), http.StatusServiceUnavailable)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(waiting)
}

func (s service) approve(w http.ResponseWriter, r *http.Request) {
	if !hasToken(w, r, os.Getenv("OPERATOR_TOKEN")) {
		return
	}
	switch err := s.rt.Approve(r.Context(), r.PathValue("id")); {
	case errors.Is(err, record.ErrNotFound), errors.Is(err, record.ErrSettled):
		http.Error(w, err.Error(), http.StatusConflict)
	case err != nil:
		http.Error(w, err.Error(), http.StatusServiceUnavailable)
	}
}

func run() error {
	ctx, cancel := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer cancel()
	if os.Getenv("ANTHROPIC_API_KEY") == "" || os.Getenv("MODEL") == "" {
		return errors.New("set ANTHROPIC_API_KEY, and MODEL to a model's id")
	}
	rt, err := runtime.New(runtime.Config{Dir: "data", Agents: []runtime.Agent{{
		Name:         "support",
		Model:        anthropic.New(os.Getenv("ANTHROPIC_API_KEY"), os.Getenv("MODEL"), anthropic.WithBaseURL(os.Getenv("MODEL_URL"))),
		System:       "Be brief.",
		SystemFunc:   systemPrompt,
		Tools:        []runtime.Tool{runtime.Func("refund", "Refunds an order", refund)},
		ApproveTools: []string{"refund"},
	}}})
	if err != nil {
		return err
	}
	s, mux := service{rt: rt, app: rt.Local("web", nil)}, http.NewServeMux()
	mux.HandleFunc("POST /chat/{tenant}/{customer}", s.chat)
	mux.HandleFunc("GET /approvals", s.approvals)
	mux.HandleFunc("POST /approvals/{id}", s.approve)
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", cmp.Or(os.Getenv("LISTEN"), "127.0.0.1:8080"))
	if err != nil {
		return err
	}
	if err := rt.Start(ctx); err != nil {
		return err
	}
	log.Printf("listening on http://%s", listener.Addr())
	server, failed := &http.Server{Handler: mux, ReadHeaderTimeout: 10 * time.Second}, make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err = <-failed:
	case <-ctx.Done():
	}

	// Open streams get ten seconds to finish. A turn that the stop then cuts off goes on at the next start.
	draining, cancelDrain := context.WithTimeout(context.Background(), 10*time.Second)
	defer cancelDrain()
	_ = server.Shutdown(draining)
	stopping, cancelStop := context.WithTimeout(context.Background(), 10*time.Second)
	defer cancelStop()
	return errors.Join(err, rt.Stop(stopping))
}

func main() {
	if err := run(); err != nil {
		log.Fatal(err)
	}
}
