//go:build unix

package turn

import (
	"context"
	"fmt"
	"testing"

	"github.com/ganglion-rt/ganglion/mcpl/content"
	"github.com/ganglion-rt/ganglion/modules"
	"github.com/ganglion-rt/ganglion/runtime"
	"github.com/ganglion-rt/ganglion/runtime/model"
	"github.com/ganglion-rt/ganglion/runtime/trace"
)

// ourModel calls the tool, and then replies with its result.
type ourModel struct{}

func (ourModel) Info() model.Info { return model.Info{ContextTokens: 1_000_000, MaxTokens: 500} }

func (ourModel) Generate(_ context.Context, req model.Request) (model.Response, error) {
	answer := model.Message{Role: model.Assistant}
	if last := req.Messages[len(req.Messages)-1]; len(last.Results) == 0 {
		answer.Calls = []model.ToolCall{{ID: fmt.Sprint("call", len(req.Messages)), Name: "look", Input: []byte(lookupInput)}}
	} else {
		answer.Content = []content.Block{content.Text(content.JoinText(last.Results[0].Content))}
	}
	return model.Response{Message: answer}, nil
}

// withGanglion has every setting at its default. A turn runs from Send to the end of Wait.
func withGanglion(b *testing.B) talker {
	ctx := context.Background()
	rt, err := runtime.New(runtime.Config{Dir: b.TempDir(), Agents: []runtime.Agent{
		{Name: "assistant", Model: ourModel{}, Tools: []modules.Tool{runtime.Func("look", "Looks something up.", look)}},
	}})
	check(b, err)
	app := rt.Local("app", nil)
	check(b, rt.Start(ctx))
	b.Cleanup(func() {
		if status, err := rt.Status(ctx); err != nil || status.Counts[trace.Compacted] != 0 {
			b.Error("a history was summarised, or the status failed: ", err)
		}
		check(b, rt.Stop(ctx))
	})
	return func(channel string) (string, error) {
		sent, err := app.Send(ctx, runtime.Message{Channel: channel, Text: sentence})
		if err != nil {
			return "", err
		}
		outcome, err := sent.Wait(ctx)
		return outcome.Reply, err
	}
}
