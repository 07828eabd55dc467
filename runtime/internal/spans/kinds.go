package spans

import (
	"context"
	"errors"
	"strconv"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"

	"github.com/ganglion-rt/ganglion/mcpl"
	"github.com/ganglion-rt/ganglion/runtime/internal/text"
	"github.com/ganglion-rt/ganglion/runtime/model"
)

// The conventions' names are written out, so that their large package need not be initialised in every program.
const (
	keyOperation    attribute.Key = "gen_ai.operation.name"
	keyAgent        attribute.Key = "gen_ai.agent.name"
	keyConversation attribute.Key = "gen_ai.conversation.id"
	keyProvider     attribute.Key = "gen_ai.provider.name"
	keyModel        attribute.Key = "gen_ai.request.model"
	keyMaxTokens    attribute.Key = "gen_ai.request.max_tokens"
	keyFinish       attribute.Key = "gen_ai.response.finish_reasons"
	keyInput        attribute.Key = "gen_ai.usage.input_tokens"
	keyOutput       attribute.Key = "gen_ai.usage.output_tokens"
	keyCacheRead    attribute.Key = "gen_ai.usage.cache_read.input_tokens"
	keyCacheWrite   attribute.Key = "gen_ai.usage.cache_creation.input_tokens"
	keyTool         attribute.Key = "gen_ai.tool.name"
	keyCall         attribute.Key = "gen_ai.tool.call.id"
	keyErrorType    attribute.Key = "error.type"
	keyMessage      attribute.Key = "messaging.message.id"
	keyServer       attribute.Key = "ganglion.server"
	keyOutcome      attribute.Key = "ganglion.outcome"
)

// maxID bounds an id that a server or a model chose.
const maxID = 128

func (t *Tracer) start(ctx context.Context, name string, kind trace.SpanKind, attrs ...attribute.KeyValue) (context.Context, Span) {
	ctx, span := t.tracer.Start(ctx, name, trace.WithSpanKind(kind), trace.WithAttributes(attrs...))
	return ctx, Span{span}
}

// A Receipt has the spans of events that are being stored.
type Receipt struct {
	Traces []string // to store with each event; nil with no tracer
	spans  []Span
}

// Receive begins a span for each event, which is the parent of all that the event leads to.
func (t *Tracer) Receive(ctx context.Context, server string, events ...mcpl.Event) (r Receipt) {
	if t == nil {
		return r
	}
	for i := range events {
		ctx, span := t.start(ctx, "receive "+server, trace.SpanKindConsumer, keyServer.String(server), keyMessage.String(text.Clip(events[i].ID, maxID)))
		r.Traces, r.spans = append(r.Traces, t.Stored(ctx)), append(r.spans, span)
	}
	return r
}

// Finish ends the spans.
func (r Receipt) Finish(err error) {
	for _, span := range r.spans {
		span.Finish(err)
	}
}

// Routed records that a policy's decision on an event has been committed. The tracer must not be nil.
func (t *Tracer) Routed(stored, server string, began time.Time, fault error) {
	_, span := t.tracer.Start(t.Within(context.Background(), stored), "route", trace.WithTimestamp(began), trace.WithAttributes(keyServer.String(server)))
	Span{span}.Finish(fault)
}

// Turn begins the span of an agent's work. A one-shot run has the conversation 0.
func (t *Tracer) Turn(ctx context.Context, agent string, of model.Info, conversation int64) (context.Context, Span) {
	if t == nil {
		return ctx, Span{}
	}
	attrs := []attribute.KeyValue{keyOperation.String("invoke_agent"), keyAgent.String(agent), keyProvider.String(of.Provider)}
	if conversation != 0 {
		attrs = append(attrs, keyConversation.String(strconv.FormatInt(conversation, 10)))
	}
	return t.start(ctx, "invoke_agent "+agent, trace.SpanKindInternal, attrs...)
}

// Link ties the span in ctx to a stored one, as for another message that a turn answers.
func (t *Tracer) Link(ctx context.Context, stored string) {
	if t != nil && stored != "" {
		trace.SpanFromContext(ctx).AddLink(trace.LinkFromContext(t.Within(context.Background(), stored)))
	}
}

// Model begins the span of one request. [Span.Answered] ends it.
func (t *Tracer) Model(ctx context.Context, of model.Info, maxTokens int) (context.Context, Span) {
	if t == nil {
		return ctx, Span{}
	}
	return t.start(ctx, "chat "+of.ID, trace.SpanKindClient,
		keyOperation.String("chat"), keyProvider.String(of.Provider), keyModel.String(of.ID), keyMaxTokens.Int(maxTokens))
}

// Answered ends the span of a request.
func (s Span) Answered(stop model.StopReason, used model.Usage, err error) {
	if s.span == nil {
		return
	}
	if used.Total() > 0 { // the conventions count cached tokens among the input
		s.span.SetAttributes(keyInput.Int(used.Total()-used.Output), keyOutput.Int(used.Output), keyCacheRead.Int(used.CacheRead), keyCacheWrite.Int(used.CacheWrite))
	}
	if err != nil {
		s.End(failureCode(err), true)
		return
	}
	if stop != "" {
		s.span.SetAttributes(keyFinish.StringSlice([]string{string(stop)}))
	}
	s.Finish(nil)
}

func failureCode(err error) string {
	failure, classified := errors.AsType[*model.Error](err)
	switch {
	case errors.Is(err, context.Canceled):
		return "cancelled"
	case !classified || failure.Kind == model.Transient:
		return "transient"
	case failure.Kind == model.Unavailable:
		return "unavailable"
	case failure.Kind == model.TooLong:
		return "too_long"
	}
	return "refused"
}

// Tool begins the span of a call. The name must be that of a known tool, and not a model's own words.
func (t *Tracer) Tool(ctx context.Context, name, callID string) (context.Context, Span) {
	if t == nil {
		return ctx, Span{}
	}
	attrs := []attribute.KeyValue{keyOperation.String("execute_tool"), keyTool.String(name)}
	if callID != "" { // an approved call has none
		attrs = append(attrs, keyCall.String(text.Clip(callID, maxID)))
	}
	return t.start(ctx, "execute_tool "+name, trace.SpanKindInternal, attrs...)
}

// Deliver begins the span of one try to post a reply, or a part of one.
func (t *Tracer) Deliver(ctx context.Context, stored, server string) (context.Context, Span) {
	if t == nil {
		return ctx, Span{}
	}
	return t.start(t.Within(ctx, stored), "deliver "+server, trace.SpanKindProducer, keyServer.String(server))
}
