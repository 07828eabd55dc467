package runtime_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/ganglion-rt/ganglion/mcpl/content"
	"github.com/ganglion-rt/ganglion/modules"
	"github.com/ganglion-rt/ganglion/runtime"
	"github.com/ganglion-rt/ganglion/runtime/model/scripted"
	"github.com/ganglion-rt/ganglion/runtime/trace"
)

// accounts tells each new conversation who it is with.
type accounts struct{ plans map[string]string }

func (a *accounts) Start(context.Context, modules.Host) (modules.Hooks, error) {
	return modules.Hooks{Seed: func(_ context.Context, spawn modules.Spawn) ([]content.Block, error) {
		return []content.Block{content.Text("Their plan: " + a.plans[spawn.Message.AuthorID])}, nil
	}}, nil
}

func (a *accounts) Stop(context.Context, modules.StopReason) error { return nil }

func Example_module() {
	ctx := context.Background()
	dir, _ := os.MkdirTemp("", "example")
	defer os.RemoveAll(dir)

	model := scripted.New(scripted.Say("Welcome back."))
	rt, err := runtime.New(runtime.Config{
		Dir:     dir,
		Agents:  []runtime.Agent{{Name: "helper", Model: model}},
		Modules: []runtime.Module{{Name: "accounts", Go: &accounts{plans: map[string]string{"user-1": "gold"}}}},
	})
	if err != nil {
		log.Fatal(err)
	}
	app := rt.Local("app", nil)
	replies := rt.Subscribe(trace.ReplyDelivered)
	defer replies.Close()
	if err := rt.Start(ctx); err != nil {
		log.Fatal(err)
	}
	defer rt.Stop(context.WithoutCancel(ctx))

	if _, err := app.Send(ctx, runtime.Message{Channel: "chat-1", AuthorID: "user-1", Text: "Hello"}); err != nil {
		log.Fatal(err)
	}
	event := <-replies.Events()
	fmt.Println(event.Channel, event.Text)
	fmt.Println(model.Requests()[0].Messages[0].Content[0].Text)
	// Output:
	// chat-1 Welcome back.
	// <notice>Their plan: gold</notice>
}
