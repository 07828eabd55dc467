// Package spans makes the runtime's OpenTelemetry spans, and is the one place that says what they hold: names, ids,
// counts and codes. It records no content, and no error's text, which may quote some.
//
// This file carries a trace from one step to the next. kinds.go has a method for each kind of span.
package spans

import (
	"context"
	"strings"

	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"
)

const (
	scope  = "github.com/ganglion-rt/ganglion/runtime"
	schema = "https://opentelemetry.io/schemas/1.41.0"
)

// A Tracer is safe for concurrent use. A nil one does nothing, and allocates nothing.
type Tracer struct{ tracer trace.Tracer }

// New returns nil if the provider is nil.
func New(provider trace.TracerProvider) *Tracer {
	if provider == nil {
		return nil
	}
	return &Tracer{provider.Tracer(scope, trace.WithSchemaURL(schema))}
}

// Headers returns the W3C trace context of the span in ctx.
func (t *Tracer) Headers(ctx context.Context) (traceparent, tracestate string) {
	if t == nil {
		return "", ""
	}
	carrier := propagation.MapCarrier{}
	propagation.TraceContext{}.Inject(ctx, carrier)
	return carrier["traceparent"], carrier["tracestate"]
}

// Stored returns the span in ctx as the store keeps it: its traceparent, and after a space any tracestate.
func (t *Tracer) Stored(ctx context.Context) string {
	parent, state := t.Headers(ctx)
	return strings.TrimSpace(parent + " " + state)
}

// Within returns a context whose spans are children of a stored one. If none was stored, it returns ctx.
func (t *Tracer) Within(ctx context.Context, stored string) context.Context {
	if t == nil || stored == "" {
		return ctx
	}
	parent, state, _ := strings.Cut(stored, " ")
	return propagation.TraceContext{}.Extract(ctx, propagation.MapCarrier{"traceparent": parent, "tracestate": state})
}

// A Span is work that has begun. The zero Span records nothing.
type Span struct{ span trace.Span }

// End ends a span with the code of its outcome.
func (s Span) End(outcome string, failed bool) {
	if s.span == nil {
		return
	}
	s.span.SetAttributes(keyOutcome.String(outcome))
	if failed {
		s.span.SetAttributes(keyErrorType.String(outcome))
		s.span.SetStatus(codes.Error, "")
	}
	s.span.End()
}

// Finish ends a span as "ok", or as "failed" if there is an error.
func (s Span) Finish(err error) {
	if err != nil {
		s.End("failed", true)
	} else {
		s.End("ok", false)
	}
}
