//go:build unix

package bench

import (
	"context"
	"fmt"
	goruntime "runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/ganglion-rt/ganglion/mcpl/content"
	"github.com/ganglion-rt/ganglion/modules"
	"github.com/ganglion-rt/ganglion/runtime"
	"github.com/ganglion-rt/ganglion/runtime/model"
	"github.com/ganglion-rt/ganglion/runtime/record"
)

// A spender is a model that calls a tool for a message that says so, and otherwise replies at once.
type spender struct{}

func (spender) Info() model.Info { return model.Info{} }

func (spender) Generate(_ context.Context, req model.Request) (model.Response, error) {
	answer := model.Message{Role: model.Assistant, Content: []content.Block{content.Text("Noted.")}}
	if strings.Contains(req.Messages[len(req.Messages)-1].Text(), "\npay\n") {
		answer.Calls = []model.ToolCall{{ID: "call", Name: "pay", Input: []byte(`{}`)}}
	}
	return model.Response{Message: answer}, nil
}

// BenchmarkWaitingCalls compares a turn's latency and the goroutines with 10,000 calls waiting for approval, and with none.
func BenchmarkWaitingCalls(b *testing.B) {
	const senders, each = 50, 200
	r := newRig(b)
	r.config.Agents = []runtime.Agent{{Name: "assistant", Model: spender{}, ApproveTools: []string{"pay"}, Tools: []modules.Tool{
		runtime.Func("pay", "", func(context.Context, struct{}) (string, error) { return "paid", nil }),
	}}}
	r.start()
	turn := func(channel, text string, want record.Outcome) {
		sent, err := r.app.Send(ctx, runtime.Message{Channel: channel, Text: text})
		if err != nil {
			b.Error(err)
		} else if outcome, err := sent.Wait(ctx); err != nil || outcome.Kind != want {
			b.Error(outcome, err)
		}
	}
	measure := func(set string) (medianMS, goroutines float64) {
		var laps []time.Duration
		for n := range 500 {
			start := time.Now()
			turn(fmt.Sprint(set, n%50), "hello", record.OutcomeReplied)
			laps = append(laps, time.Since(start))
		}
		time.Sleep(time.Second)
		return ms(quantile(laps, 0.5)), float64(goruntime.NumGoroutine())
	}

	measure("warm")
	idleMS, idleGoroutines := measure("before")
	var people sync.WaitGroup
	for sender := range senders {
		people.Go(func() {
			for n := range each {
				turn(fmt.Sprint("payer", sender, "-", n), "pay", record.OutcomeAwaiting)
			}
		})
	}
	people.Wait()
	if waiting := r.status().Approvals; waiting != senders*each {
		b.Fatalf("%d calls wait", waiting)
	}
	time.Sleep(time.Second) // for their notices to be delivered
	busyMS, goroutines := measure("after")
	compare(b, "turn-ms", busyMS, idleMS)
	compare(b, "goroutines", goroutines, idleGoroutines)
}
