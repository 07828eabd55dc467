package runtime_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/ganglion-rt/ganglion/runtime"
	"github.com/ganglion-rt/ganglion/runtime/model/scripted"
)

type place struct {
	City string `json:"city" jsonschema:"the city's name in English"`
}

func weather(ctx context.Context, p place) (string, error) {
	fmt.Println(runtime.TurnFrom(ctx).Message.AuthorID, "asks about", p.City)
	return "rain from noon", nil
}

func Example() {
	ctx := context.Background()
	dir, _ := os.MkdirTemp("", "example")
	defer os.RemoveAll(dir)

	rt, err := runtime.New(runtime.Config{Dir: dir, Agents: []runtime.Agent{{
		Name:  "helper",
		Model: scripted.New(scripted.Call("weather", `{"city": "Oslo"}`), scripted.Say("Yes, from noon.")),
		Tools: []runtime.Tool{runtime.Func("weather", "Today's forecast", weather)},
	}}})
	if err != nil {
		log.Fatal(err)
	}
	app := rt.Local("app", func(_ context.Context, reply runtime.Reply) error {
		fmt.Println(reply.Channel, "is told:", reply.Text)
		return nil
	})
	if err := rt.Start(ctx); err != nil {
		log.Fatal(err)
	}
	defer rt.Stop(context.WithoutCancel(ctx))

	sent, err := app.Send(ctx, runtime.Message{Channel: "chat-1", AuthorID: "user-1", Text: "Will it rain in Oslo?"})
	if err != nil {
		log.Fatal(err)
	}
	outcome, err := sent.Wait(ctx)
	fmt.Println(outcome.Kind, err)
	// Output:
	// user-1 asks about Oslo
	// chat-1 is told: Yes, from noon.
	// replied <nil>
}
