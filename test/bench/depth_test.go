//go:build unix

package bench

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/ganglion-rt/ganglion/internal/pgtest"
	"github.com/ganglion-rt/ganglion/mcpl/content"
	"github.com/ganglion-rt/ganglion/modules"
	"github.com/ganglion-rt/ganglion/runtime"
	"github.com/ganglion-rt/ganglion/runtime/model"
	"github.com/ganglion-rt/ganglion/runtime/record"
	"github.com/ganglion-rt/ganglion/runtime/trace"
)

// sentence is 330 bytes of words.
var sentence = strings.Repeat("has anyone looked at that alert? ", 10)

// A looker is a model that calls a tool once and then replies, at once, and keeps nothing.
type looker struct{}

func (looker) Info() model.Info { return model.Info{ContextTokens: 1_000_000, MaxTokens: 500} }

func (looker) Generate(_ context.Context, req model.Request) (model.Response, error) {
	answer := model.Message{Role: model.Assistant}
	if last := req.Messages[len(req.Messages)-1]; len(last.Results) == 0 {
		answer.Calls = []model.ToolCall{{ID: fmt.Sprint("call", len(req.Messages)), Name: "look", Input: fmt.Appendf(nil, `{"for":%q}`, sentence)}}
	} else {
		answer.Content = []content.Block{content.Text(content.JoinText(last.Results[0].Content))}
	}
	return model.Response{Message: answer}, nil
}

func cpuTime(b *testing.B) time.Duration {
	var usage syscall.Rusage
	must(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

func (r *rig) withLooker() *rig {
	r.config.Agents = []runtime.Agent{{Name: "assistant", Model: looker{}, Tools: []modules.Tool{
		runtime.Func("look", "", func(_ context.Context, in struct {
			For string `json:"for"`
		}) (string, error) {
			return in.For, nil
		}),
	}}}
	return r
}

// converse gives a channel more turns, each of a message, one tool call and a reply.
func (r *rig) converse(channel string, turns int) {
	for range turns {
		sent, err := r.app.Send(ctx, runtime.Message{Channel: channel, Text: sentence})
		if err != nil {
			r.b.Error(err)
			return
		}
		if outcome, err := sent.Wait(ctx); err != nil || outcome.Kind != record.OutcomeReplied || outcome.Reply != strings.TrimSpace(sentence) {
			r.b.Error(outcome, err)
			return
		}
	}
}

// talk has 48 channels converse at once, and returns the wall time and CPU time of one turn, in milliseconds.
func (r *rig) talk(set string, turns int) (wall, cpu float64) {
	const channels = 48
	start, startCPU := time.Now(), cpuTime(r.b)
	var people sync.WaitGroup
	for channel := range channels {
		people.Go(func() { r.converse(fmt.Sprint(set, channel), turns) })
	}
	people.Wait()
	n := float64(channels * turns)
	return ms(time.Since(start)) / n, ms(cpuTime(r.b)-startCPU) / n
}

// BenchmarkTurnsOnPostgres compares whole turns with those on SQLite. The CPU time leaves out the database server's.
func BenchmarkTurnsOnPostgres(b *testing.B) {
	remote, local := newRig(b).withLooker().inShard(pgtest.Start(b).URL).start(), newRig(b).withLooker().start()
	remote.talk("warm", 2)
	local.talk("warm", 2)
	wall, cpu := remote.talk("set", 10)
	localWall, localCPU := local.talk("set", 10)
	compare(b, "turns/s", 1000/wall, 1000/localWall)
	compare(b, "cpu-ms", cpu, localCPU)
}

// BenchmarkTurnsByDepth compares the cost of a turn in conversations of 100 turns with that in conversations of 10:
// over the whole conversation, and for its last 10 turns.
func BenchmarkTurnsByDepth(b *testing.B) {
	r := newRig(b).withLooker().start()
	r.talk("warm", 3)
	shortWall, shortCPU := r.talk("short", 10)
	wall, cpu := r.talk("long", 90)
	lastWall, lastCPU := r.talk("long", 10)
	if r.status().Counts[trace.Compacted] != 0 {
		b.Fatal("a history was summarised")
	}
	compare(b, "wall-ms", 0.9*wall+0.1*lastWall, shortWall)
	compare(b, "cpu-ms", 0.9*cpu+0.1*lastCPU, shortCPU)
	compare(b, "last-cpu-ms", lastCPU, shortCPU)
}
