// Package hostcmd answers the host/command requests of servers that may make them. A command reaches only its own
// server's conversations and marks, and its failure is a result, not a JSON-RPC error.
//
// params.go reads a request. moves.go has undo and hide, wake.go nudge and unstick, and marks.go the ledger's commands.
package hostcmd

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/tidwall/gjson"
	"go.uber.org/zap"

	"github.com/ganglion-rt/ganglion/runtime/internal/bus"
	"github.com/ganglion-rt/ganglion/runtime/internal/marker"
	"github.com/ganglion-rt/ganglion/runtime/internal/store"
	"github.com/ganglion-rt/ganglion/runtime/internal/text"
	"github.com/ganglion-rt/ganglion/runtime/record"
)

// patience is less than the 30 s for which servers wait for an answer.
const patience = 20 * time.Second

// Status is what a server may know of the host. It names nothing of another server's.
type Status struct {
	State    string `json:"state"`
	Quiesced bool   `json:"quiesced"`
	Turns    int    `json:"turns"`
	Backlog  int    `json:"backlog"`
	Unsent   int    `json:"unsent"`
	Parked   int    `json:"parked"`
}

// Options are a desk's parts.
type Options struct {
	Store           *store.Store
	Bus             *bus.Bus
	Log             *zap.Logger
	Call            marker.Caller
	MarksDue        func()
	Quiesce, Resume func(context.Context) error
	Status          func(context.Context) (Status, error)
}

// A Desk is safe for concurrent use.
type Desk struct {
	Options
	life     context.Context
	unsticks sync.WaitGroup
}

// New returns a desk whose background work ends with life.
func New(life context.Context, opts Options) *Desk { return &Desk{Options: opts, life: life} }

// Wait waits for the background work, once life has ended and no command is in progress.
func (d *Desk) Wait() { d.unsticks.Wait() }

// A result is the answer to a command that worked. Each embeds success.
type result interface{ worked() }

type success struct {
	OK bool `json:"ok"`
}

func (success) worked() {}

var ok = success{true}

type failure struct {
	OK    bool   `json:"ok"`
	Error string `json:"error"`
	Code  string `json:"code,omitempty"`
}

// Answer runs a command, and returns its result as JSON.
func (d *Desk) Answer(ctx context.Context, server string, params json.RawMessage) (json.RawMessage, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	r := &request{server: server, params: gjson.ParseBytes(params)}
	answer, err := d.run(ctx, r)
	d.Log.Info("a server gave a host command", zap.String("server", server), zap.String("command", text.Clip(r.params.Get("command").Str, 100)),
		zap.String("requester", text.Clip(r.params.Get("requesterId").String(), 100)), zap.Bool("ok", err == nil))
	if err == nil {
		return json.Marshal(answer)
	}
	failed := failure{Error: d.Store.Secrets.Filter().Text(err.Error())}
	switch {
	case errors.Is(err, record.ErrBusy):
		failed.Code = "agent-busy"
	case errors.Is(err, record.ErrNotFound):
		failed.Code = "not-found"
	case errors.Is(err, r.err):
		failed.Code = "invalid"
	}
	return json.Marshal(failed)
}

func (d *Desk) run(ctx context.Context, r *request) (result, error) {
	command := r.text("command")
	r.text("requesterId")
	if r.text("channelId"); r.err != nil {
		return nil, r.err
	}
	switch command {
	case "undo":
		return d.undo(ctx, r)
	case "hide":
		return d.hide(ctx, r)
	case "nudge":
		return d.nudge(ctx, r)
	case "unstick":
		return d.unstick(ctx, r)
	case "marks":
		return d.marks(ctx, r)
	case "quiesce":
		return d.status(ctx, d.Quiesce(ctx))
	case "resume":
		return d.status(ctx, d.Resume(ctx))
	case "host-status":
		return d.status(ctx, nil)
	}
	return nil, fmt.Errorf("Unknown host command: %q", text.Clip(command, 100)) //nolint:staticcheck // servers look for these very words
}

func (d *Desk) status(ctx context.Context, err error) (result, error) {
	if err != nil {
		return nil, err
	}
	status, err := d.Status(ctx)
	return struct {
		success
		Status
	}{ok, status}, err
}
