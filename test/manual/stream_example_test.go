package manual_test

import (
	"context"
	"fmt"
	"os"

	"github.com/ganglion-rt/ganglion/mcpl/content"
	"github.com/ganglion-rt/ganglion/runtime"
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
