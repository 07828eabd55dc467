package bench

import (
	"context"
	"encoding/json"
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/ganglion-rt/ganglion/mcpl"
	"github.com/ganglion-rt/ganglion/runtime"
	"github.com/ganglion-rt/ganglion/runtime/model"
	"github.com/ganglion-rt/ganglion/runtime/model/scripted"
	"github.com/ganglion-rt/ganglion/runtime/record"
	"github.com/ganglion-rt/ganglion/runtime/trace"
	"github.com/ganglion-rt/ganglion/test/internal/harness"
)

var (
	ctx  = context.Background()
	must = harness.Must
)

// template is a chat message of about 330 bytes. It takes a channel, an id, a time and a tag.
const template = `{"channelId":"c%d","messageId":"m%012d","author":{"id":"u1042","name":"someone"},` +
	`"timestamp":"2026-01-01T10:00:00Z","content":[{"type":"text","text":"%d has anyone looked at the alert on the ` +
	`second cluster? It has been firing since the deploy this morning."}],"tags":["chat:%s","chat:from-human"]}`

// A stopwatch is a model that answers at once, and reports how long ago the last message was sent.
type stopwatch struct {
	contextTokens int
	laps          chan time.Duration
}

var sentAt = regexp.MustCompile(`>\n(\d{19}) `)

func (s *stopwatch) Info() model.Info {
	return model.Info{ContextTokens: s.contextTokens, MaxTokens: 500}
}

func (s *stopwatch) Generate(ctx context.Context, req model.Request) (model.Response, error) {
	now, blocks := time.Now(), req.Messages[len(req.Messages)-1].Content
	if found := sentAt.FindStringSubmatch(blocks[len(blocks)-1].Text); found != nil && len(req.Tools) > 0 {
		nanoseconds, _ := strconv.ParseInt(found[1], 10, 64)
		select {
		case s.laps <- now.Sub(time.Unix(0, nanoseconds)):
		default:
		}
	}
	return scripted.Say("noted")(ctx, req)
}

// A caller is a model that makes the one tool call that its prompt spells out.
type caller struct{}

func (caller) Info() model.Info { return model.Info{} }

func (caller) Generate(ctx context.Context, req model.Request) (model.Response, error) {
	if last := req.Messages[len(req.Messages)-1]; len(last.Results) > 0 {
		return scripted.Say(fmt.Sprint(last.Results[0].IsError))(ctx, req)
	}
	lines := strings.Split(req.Messages[0].Text(), "\n")
	return scripted.Call(lines[1], lines[2])(ctx, req)
}

type rig struct {
	*runtime.Runtime
	b       *testing.B
	config  runtime.Config
	model   *stopwatch
	app     *runtime.Local
	onReply func(context.Context, runtime.Reply) error
}

func newRig(b *testing.B, feeds ...string) *rig {
	r := &rig{b: b, model: &stopwatch{laps: make(chan time.Duration, 1)}}
	r.config = runtime.Config{
		Dir: b.TempDir(), DefaultAgent: "assistant", People: runtime.People{Allow: []string{"*"}},
		Agents: []runtime.Agent{{Name: "assistant", Model: r.model}, {Name: "caller", Model: caller{}}},
	}
	program := filepath.Join(b.TempDir(), "feed")
	for i, id := range feeds {
		if i == 0 {
			must(b, exec.Command("go", "build", "-o", program, "./feed").Run())
		}
		r.config.Servers = append(r.config.Servers, mcpl.Server{ID: id, Command: program, RequestTimeout: time.Hour})
	}
	return r
}

func (r *rig) start() *rig {
	rt, err := runtime.New(r.config)
	must(r.b, err)
	r.Runtime, r.app = rt, rt.Local("app", r.onReply)
	must(r.b, rt.Start(ctx))
	r.b.Cleanup(func() { must(r.b, rt.Stop(ctx)) })
	return r
}

// feed has a server send batches of messages on a channel, and returns when all are acknowledged.
func (r *rig) feed(ctx context.Context, server string, channel, batches, size int, tag string) {
	job, _ := json.Marshal(map[string]any{"template": template, "channel": channel, "batches": batches, "size": size, "tag": tag})
	if failed, err := r.Ask(ctx, "caller", server+"--send\n"+string(job)); ctx.Err() == nil && failed != "false" {
		r.b.Error("the feed failed: ", err)
	}
}

// latencies times mentions from a server's write to the model's request, one at a time, on 200 channels in turn.
func (r *rig) latencies(server string, n int) (laps []time.Duration) {
	replies := r.Subscribe(trace.ReplyDelivered)
	defer replies.Close()
	for i := range n {
		r.feed(ctx, server, i%200, 1, 1, "mention")
		laps = append(laps, <-r.model.laps)
		<-replies.Events()
	}
	return laps
}

// say times a direct message from its sending to the model's request, and waits for its outcome.
func (r *rig) say(channel string) time.Duration {
	sent, err := r.app.Send(ctx, runtime.Message{Channel: channel, Text: fmt.Sprint(time.Now().UnixNano(), " hello")})
	must(r.b, err)
	if outcome, err := sent.Wait(ctx); err != nil || outcome.Kind != record.OutcomeReplied {
		r.b.Fatal(outcome, err)
	}
	return <-r.model.laps
}

func (r *rig) status() runtime.Status {
	status, err := r.Status(ctx)
	must(r.b, err)
	return status
}

func quantile[T time.Duration | int | float64](values []T, q float64) T {
	return slices.Sorted(slices.Values(values))[int(q*float64(len(values)-1))]
}

func ms(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }

// compare reports a figure, its reference and their ratio. Each benchmark fixes its own amount of work.
func compare(b *testing.B, unit string, figure, reference float64) {
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(figure, unit)
	b.ReportMetric(reference, unit+"-ref")
	b.ReportMetric(figure/reference, unit+"-ratio")
}
