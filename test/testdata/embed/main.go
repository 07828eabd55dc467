// Embed is a program of another module. It asks an agent one thing, and prints the reply.
package main

import (
	"context"
	"fmt"
	"log"

	"github.com/ganglion-rt/ganglion/runtime"
	"github.com/ganglion-rt/ganglion/runtime/model/echo"
)

func main() {
	ctx := context.Background()
	rt, err := runtime.New(runtime.Config{Dir: "data", Agents: []runtime.Agent{{Name: "helper", Model: echo.New()}}})
	check(err)
	app := rt.Local("app", func(_ context.Context, r runtime.Reply) error {
		_, err := fmt.Println(r.Text)
		return err
	})
	check(rt.Start(ctx))
	sent, err := app.Send(ctx, runtime.Message{Channel: "user-1", Text: "Will it rain?"})
	check(err)
	_, err = sent.Wait(ctx)
	check(err)
	check(rt.Stop(ctx))
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
