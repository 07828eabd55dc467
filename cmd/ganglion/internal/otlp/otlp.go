// Package otlp sends spans to a collector by OTLP over HTTP. OpenTelemetry's own exporter for that links gRPC, which
// every host would carry, so this one posts the protocol's messages itself. encode.go makes them.
package otlp

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/sdk/resource"
	sdk "go.opentelemetry.io/otel/sdk/trace"
	"go.uber.org/zap"
	"google.golang.org/protobuf/proto"

	"github.com/ganglion-rt/ganglion/runtime/config"
)

const (
	postTimeout    = 10 * time.Second
	maxAnswerBytes = 64 << 10
)

// NewProvider returns a provider that sends its spans in batches. It never waits for the collector: when its queue is
// full, or a batch is not taken, spans are dropped.
func NewProvider(to config.Tracing, version string, log *zap.Logger) *sdk.TracerProvider {
	service := resource.NewSchemaless(attribute.String("service.name", "ganglion"), attribute.String("service.version", version))
	service, _ = resource.Merge(service, resource.Environment()) // neither has a schema, so they cannot conflict
	return sdk.NewTracerProvider(sdk.WithResource(service), sdk.WithBatcher(&exporter{to: to, log: log, client: &http.Client{
		Transport: &http.Transport{Proxy: http.ProxyFromEnvironment, IdleConnTimeout: 90 * time.Second},
		Timeout:   postTimeout,
		// A redirect would carry the headers to wherever it points.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}))
}

// An exporter is given one batch at a time.
type exporter struct {
	to      config.Tracing
	client  *http.Client
	log     *zap.Logger
	failing bool
}

// ExportSpans logs once for each outage. It returns no error, which the SDK would print outside the log.
func (e *exporter) ExportSpans(ctx context.Context, spans []sdk.ReadOnlySpan) error {
	err := e.post(ctx, spans)
	if err != nil && !e.failing {
		e.log.Warn("spans are dropped until the collector at tracing.endpoint takes them", zap.Error(err))
	} else if err == nil && e.failing {
		e.log.Info("the collector takes spans again")
	}
	e.failing = err != nil
	return nil
}

func (e *exporter) post(ctx context.Context, spans []sdk.ReadOnlySpan) error {
	body, err := proto.Marshal(encode(spans))
	if err != nil {
		return err
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, e.to.Endpoint, bytes.NewReader(body))
	if err != nil {
		return err
	}
	for name, value := range e.to.Headers {
		req.Header.Set(name, value)
	}
	req.Header.Set("Content-Type", "application/x-protobuf")
	resp, err := e.client.Do(req)
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return failure.Err // the URL may hold a key
	} else if err != nil {
		return err
	}
	defer resp.Body.Close()
	_, _ = io.CopyN(io.Discard, resp.Body, maxAnswerBytes) // so that the connection is kept
	if resp.StatusCode >= http.StatusMultipleChoices {
		return fmt.Errorf("it answered with HTTP status %d", resp.StatusCode)
	}
	return nil
}

func (e *exporter) Shutdown(context.Context) error {
	e.client.CloseIdleConnections()
	return nil
}
