package otlp

import (
	"strings"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	sdk "go.opentelemetry.io/otel/sdk/trace"
	commonpb "go.opentelemetry.io/proto/slim/otlp/common/v1"
	resourcepb "go.opentelemetry.io/proto/slim/otlp/resource/v1"
	tracepb "go.opentelemetry.io/proto/slim/otlp/trace/v1"
)

// encode returns a message that has the wire form of an export request. The spans are those of the runtime's one tracer.
func encode(spans []sdk.ReadOnlySpan) *tracepb.TracesData {
	if len(spans) == 0 {
		return &tracepb.TracesData{}
	}
	scope := spans[0].InstrumentationScope()
	all := &tracepb.ScopeSpans{Scope: &commonpb.InstrumentationScope{Name: scope.Name}, SchemaUrl: scope.SchemaURL}
	for _, span := range spans {
		all.Spans = append(all.Spans, encodeSpan(span))
	}
	return &tracepb.TracesData{ResourceSpans: []*tracepb.ResourceSpans{{
		Resource: &resourcepb.Resource{Attributes: encodeAttributes(spans[0].Resource().Attributes())}, ScopeSpans: []*tracepb.ScopeSpans{all},
	}}}
}

func encodeSpan(s sdk.ReadOnlySpan) *tracepb.Span {
	own := s.SpanContext()
	traceID, spanID := own.TraceID(), own.SpanID()
	out := &tracepb.Span{
		TraceId: traceID[:], SpanId: spanID[:], TraceState: own.TraceState().String(), Flags: uint32(own.TraceFlags()),
		Name: valid(s.Name()), Kind: tracepb.Span_SpanKind(s.SpanKind()), Attributes: encodeAttributes(s.Attributes()),
		StartTimeUnixNano: uint64(s.StartTime().UnixNano()), EndTimeUnixNano: uint64(s.EndTime().UnixNano()),
	}
	if parent := s.Parent().SpanID(); parent.IsValid() {
		out.ParentSpanId = parent[:]
	}
	if s.Status().Code == codes.Error {
		out.Status = &tracepb.Status{Code: tracepb.Status_STATUS_CODE_ERROR}
	}
	for _, link := range s.Links() {
		traceID, spanID := link.SpanContext.TraceID(), link.SpanContext.SpanID()
		out.Links = append(out.Links, &tracepb.Span_Link{TraceId: traceID[:], SpanId: spanID[:]})
	}
	return out
}

func encodeAttributes(attrs []attribute.KeyValue) []*commonpb.KeyValue {
	out := make([]*commonpb.KeyValue, len(attrs))
	for i, a := range attrs {
		out[i] = &commonpb.KeyValue{Key: valid(string(a.Key)), Value: encodeValue(a.Value)}
	}
	return out
}

func encodeValue(v attribute.Value) *commonpb.AnyValue {
	switch v.Type() {
	case attribute.INT64:
		return &commonpb.AnyValue{Value: &commonpb.AnyValue_IntValue{IntValue: v.AsInt64()}}
	case attribute.STRINGSLICE:
		list := new(commonpb.ArrayValue)
		for _, s := range v.AsStringSlice() {
			list.Values = append(list.Values, encodeValue(attribute.StringValue(s)))
		}
		return &commonpb.AnyValue{Value: &commonpb.AnyValue_ArrayValue{ArrayValue: list}}
	default:
		return &commonpb.AnyValue{Value: &commonpb.AnyValue_StringValue{StringValue: valid(v.String())}}
	}
}

// valid keeps one id that is not UTF-8 from failing its whole batch.
func valid(s string) string { return strings.ToValidUTF8(s, "\uFFFD") }
