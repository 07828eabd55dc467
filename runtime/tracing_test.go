package runtime_test

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"go.opentelemetry.io/otel/codes"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"
	semconv "go.opentelemetry.io/otel/semconv/v1.41.0"
	oteltrace "go.opentelemetry.io/otel/trace"

	"github.com/ganglion-rt/ganglion/runtime"
	"github.com/ganglion-rt/ganglion/runtime/model"
	"github.com/ganglion-rt/ganglion/runtime/model/scripted"
)

// traced gives a rig a provider, and returns a context that has a span of it.
func traced(r *rig) (context.Context, *tracetest.SpanRecorder) {
	recorder := tracetest.NewSpanRecorder()
	r.config.TracerProvider = sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(recorder))
	ctx, _ := r.config.TracerProvider.Tracer("test").Start(background, "request")
	return ctx, recorder
}

// spansOf checks that all spans are in the trace of ctx and hold no PRIVATE word, and returns the last of each name.
func spansOf(t *testing.T, ctx context.Context, recorder *tracetest.SpanRecorder) map[string]sdktrace.ReadOnlySpan { //nolint:revive // t is first
	named := map[string]sdktrace.ReadOnlySpan{}
	for _, span := range recorder.Ended() {
		equal(t, span.SpanContext().TraceID(), oteltrace.SpanContextFromContext(ctx).TraceID())
		holds(t, describeSpan(span), "!PRIVATE")
		named[span.Name()] = span
	}
	return named
}

func describeSpan(span sdktrace.ReadOnlySpan) string {
	text := fmt.Sprint(span.Name(), span.Status(), span.Events())
	for _, a := range span.Attributes() {
		text += fmt.Sprintf(" %s=%s", a.Key, a.Value.String())
	}
	return text
}

func TestSpansStayInTheSendersTraceAcrossARestartAndHoldNoContent(t *testing.T) {
	r := newRig(t)
	ctx, recorder := traced(r)
	f := r.server("files")
	f.answer("tools/list", object{"tools": []object{{"name": "read", "inputSchema": object{"type": "object"}}}})
	f.answer("tools/call", object{"isError": true, "content": textBlocks("PRIVATE result")})
	r.start().script(calling("files--read", `{"path": "PRIVATE"}`, "PRIVATE_tool", ""))
	must(t, r.Quiesce(background))
	_, err := r.app.Send(ctx, runtime.Message{Channel: "PRIVATE", AuthorID: "PRIVATE", Text: "PRIVATE", Metadata: map[string]string{"k": "PRIVATE"}})
	must(t, err)
	r.restart()
	must(t, r.Resume(background))
	r.replies.nth(t, 1)
	must(t, r.Stop(background))

	spans := spansOf(t, ctx, recorder)
	for child, parent := range map[string]string{
		"route": "receive app", "invoke_agent helper": "receive app", "deliver app": "receive app", "chat scripted": "invoke_agent helper",
		"execute_tool files--read": "invoke_agent helper", "execute_tool unknown": "invoke_agent helper",
	} {
		if spans[child] == nil || spans[parent] == nil {
			t.Fatalf("%s or %s is missing from %v", child, parent, spans)
		}
		if !strings.HasPrefix(child, "execute") { // a wait for the list of tools gives the turn a second span
			equal(t, spans[child].Parent().SpanID(), spans[parent].SpanContext().SpanID())
		}
	}
	holds(t, describeSpan(spans["chat scripted"]), string(semconv.GenAIOperationNameKey)+"=chat", string(semconv.GenAIProviderNameKey),
		string(semconv.GenAIRequestModelKey), string(semconv.GenAIUsageInputTokensKey)+"=10", string(semconv.GenAIUsageOutputTokensKey)+"=5")
	tool := spans["execute_tool files--read"]
	equal(t, tool.Status().Code, codes.Error)
	holds(t, f.await(1, "tools/call").Raw, fmt.Sprintf(`"traceparent":"00-%s-%s-01"`, tool.SpanContext().TraceID(), tool.SpanContext().SpanID()))
}

func TestASpanHasTheKindOfAModelsErrorAndNotItsText(t *testing.T) {
	r := newRig(t)
	ctx, recorder := traced(r)
	r.start().script(scripted.Fail(&model.Error{Kind: model.Unavailable, Err: errors.New("PRIVATE")}))
	_, err := r.Ask(ctx, "", "PRIVATE")
	wantErr(t, err, nil, "PRIVATE")
	spans := spansOf(t, ctx, recorder)
	holds(t, describeSpan(spans["chat scripted"]), "error.type=unavailable")
	equal(t, spans["invoke_agent helper"].Status().Code, codes.Error)
}

func TestRuntimeLinksOnlyTheOpenTelemetryAPI(t *testing.T) {
	out, err := exec.Command("go", "list", "-deps", ".", "./config").Output()
	must(t, err)
	holds(t, string(out), "go.opentelemetry.io/otel/trace\n", "!otel/sdk", "!otel/exporters", "!opentelemetry.io/proto", "!opentelemetry.io/auto")
}
