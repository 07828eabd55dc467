// Package models makes requests to models, and keeps each model's health for all of its turns.
//
// A failure that is the provider's pauses the model. While it is paused, a [Chain] offers its fallbacks, and turns that
// have none are told when to come back. When the pause is over one request goes through as a probe, and its answer
// ends the pause for all. Health is in memory: a new process probes at once, since its key may have been mended.
package models

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"go.uber.org/zap"

	"github.com/ganglion-rt/ganglion/runtime/internal/bus"
	"github.com/ganglion-rt/ganglion/runtime/internal/callback"
	"github.com/ganglion-rt/ganglion/runtime/internal/spans"
	"github.com/ganglion-rt/ganglion/runtime/model"
	"github.com/ganglion-rt/ganglion/runtime/trace"
)

// ErrPaused says that no request was made, since the model is paused.
var ErrPaused = errors.New("the model is paused")

// Options are what models need of the runtime.
type Options struct {
	Bus       *bus.Bus
	Callbacks *callback.Runner
	Log       *zap.Logger
	Spans     *spans.Tracer
	// Recovered is called when a model's pause has ended, on the goroutine of the request that ended it.
	Recovered func(*Model)
}

// A Model is a provider's model with its health. It is safe for concurrent use.
type Model struct {
	Info model.Info // with its defaults filled in

	provider  model.Model
	opts      *Options
	health    health
	Refusals  Refusals
	Reasoning Reasoning
}

// Limits returns a model's description with its defaults filled in.
func Limits(m model.Model) model.Info {
	info := m.Info()
	info.ContextTokens = cmp.Or(info.ContextTokens, model.DefaultContextTokens)
	info.MaxTokens = min(cmp.Or(info.MaxTokens, model.DefaultMaxTokens), info.ContextTokens/2)
	return info
}

// A Request is one attempt.
type Request struct {
	model.Request
	About trace.Event // whose request it is
	// Suspects reports whether a failure may be the request's own fault, and so says nothing of the model's health.
	Suspects func(*model.Error) bool
}

// Generate makes one attempt, unless the model is paused. Its error is [ErrPaused], a [*model.Error], or that of ctx.
// An answer that the provider's classifier stopped is a refusal, and comes with its usage alone.
func (m *Model) Generate(ctx context.Context, req Request) (model.Response, error) {
	start := time.Now()
	attempt, admitted := m.health.admit(start)
	if !admitted {
		return model.Response{}, ErrPaused
	}
	traced, span := m.opts.Spans.Model(ctx, m.Info, cmp.Or(req.MaxTokens, m.Info.MaxTokens))
	resp, err := callback.Run(traced, m.opts.Callbacks, callback.Turn, "the model of agent "+req.About.Agent, 0,
		func(ctx context.Context) (model.Response, error) { return m.provider.Generate(ctx, req.Request) })
	if err == nil && resp.Stop == model.StopRefusal {
		resp, err = model.Response{Usage: resp.Usage}, &model.Error{Kind: model.Refused, Err: errors.New("its classifier stopped the answer")}
	}
	span.Answered(resp.Stop, resp.Usage, err)
	switch {
	case err == nil:
		if m.health.answered(attempt) {
			m.opts.Log.Info("a model answers again", zap.String("model", m.Info.ID))
			m.opts.Recovered(m)
		}
		return resp, nil
	case ctx.Err() != nil:
		m.health.release(attempt)
		return resp, context.Cause(ctx)
	}

	failure, classified := errors.AsType[*model.Error](err)
	if !classified {
		failure = &model.Error{Kind: model.Transient, Err: err}
	}
	e := req.About
	e.Kind, e.Error, e.Duration = trace.ModelFailed, failure.Error(), time.Since(start)
	m.opts.Bus.Emit(&e)
	if req.Suspects(failure) {
		m.health.release(attempt)
	} else if pause := m.health.failed(attempt, failure, time.Now()); pause > 0 {
		m.opts.Log.Warn("a model is paused", zap.String("model", m.Info.ID), zap.Duration("duration", pause), zap.Error(failure))
	}
	return resp, failure
}

// Failure returns why the model is paused and until when, or nil.
func (m *Model) Failure() (*model.Error, time.Time) { return m.health.failure() }

// Recovered returns a channel that is closed once the model is not paused.
func (m *Model) Recovered() <-chan struct{} { return m.health.recovery() }

// A Chain is a model and its fallbacks, in order.
type Chain []*Model

// Pick returns the first model that takes a request now. If none does, it returns the first of all, and false.
func (c Chain) Pick() (*Model, bool) {
	now := time.Now()
	for _, m := range c {
		if !m.health.opensAt().After(now) {
			return m, true
		}
	}
	return c[0], false
}

// Up reports whether one of the models answers, and is not merely due for a probe.
func (c Chain) Up() bool {
	return slices.ContainsFunc(c, func(m *Model) bool {
		failure, _ := m.Failure()
		return failure == nil
	})
}

// Soonest returns the model whose pause ends first, and when that is.
func (c Chain) Soonest() (soonest *Model, at time.Time) {
	for _, m := range c {
		if opens := m.health.opensAt(); soonest == nil || opens.Before(at) {
			soonest, at = m, opens
		}
	}
	return soonest, at
}

// Queue says when a turn that found the chain paused should look again.
func (c Chain) Queue() time.Time {
	m, _ := c.Soonest()
	return m.health.ticket(time.Now())
}
