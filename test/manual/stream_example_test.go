package manual_test

import (
	"context"
	"errors"
	"fmt"
	"os"

	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"

	"github.com/ganglion-rt/ganglion/mcpl/content"
	"github.com/ganglion-rt/ganglion/runtime"
	"github.com/ganglion-rt/ganglion/runtime/model"
	"github.com/ganglion-rt/ganglion/runtime/model/echo"
)

func Example_stream() {
	ctx, app := context.Background(), rt.Local("app", nil)
	sent, err := app.Send(ctx, runtime.Message{Channel: "acme:u-1", Text: "Where is it?", Metadata: map[string]string{"tenant": "acme"}})
	must(err)
	reply := ""
	for update, err := range sent.Stream(ctx) {
		if err != nil {
			return // ctx has ended, or the runtime is stopping
		}
		switch update.Kind {
		case "text":
			reply += update.Text
		case "reset":
			reply = ""
		case "tool":
			fmt.Println("calling", update.Tool)
		case "done":
			fmt.Println(update.Outcome.Kind, reply == update.Outcome.Reply, update.Outcome.Usage.Total())
		}
	}
}

func Example_attachments() {
	ctx, app := context.Background(), rt.Local("app", nil)
	photo, _ := os.ReadFile("photo.png")
	invoice, _ := os.ReadFile("invoice.pdf")
	sent, err := app.Send(ctx, runtime.Message{Channel: "chat-1", Text: "It came broken.", Content: []content.Block{
		{Type: content.TypeImage, MIMEType: "image/png", Data: photo},
		{Type: content.TypeResource, MIMEType: "application/pdf", Name: "invoice.pdf", Data: invoice},
	}})
	must(err)
	fmt.Println(sent.ID)
}

func Example_checkModels() {
	for _, check := range runtime.CheckModels(context.Background(), []runtime.NamedModel{{Name: "main", Model: echo.New()}}) {
		fmt.Println(check.Name, check.OK)
	}
	// Output: main true
}

type ticket struct {
	Topic  string `json:"topic" jsonschema:"billing, shipping or other"`
	Urgent bool   `json:"urgent"`
	Order  string `json:"order,omitempty"`
}

func Example_askFor() {
	ctx := context.Background()
	filed, err := runtime.AskFor[ticket](ctx, rt, "helper", "Classify this: I was charged twice.")
	if unfit, ok := errors.AsType[*runtime.AnswerError](err); ok {
		fmt.Println("the model wrote", unfit.Answer)
	}
	fmt.Println(filed.Topic, model.Info{}.RawText)
}

func Example_tracing() {
	ctx, exporter, dir, agents := context.Background(), tracetest.NewInMemoryExporter(), "data", []runtime.Agent{{Name: "helper", Model: echo.New()}}
	provider := sdktrace.NewTracerProvider(sdktrace.WithBatcher(exporter))
	defer provider.Shutdown(context.WithoutCancel(ctx)) // after Stop
	rt, err := runtime.New(runtime.Config{Dir: dir, Agents: agents, TracerProvider: provider})
	must(err)
	must(rt.Start(ctx))
	must(rt.Stop(ctx))
}
