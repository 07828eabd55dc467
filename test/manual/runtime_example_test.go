package manual_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net/http/httptest"
	"os"
	"strings"

	"go.uber.org/zap"

	"github.com/ganglion-rt/ganglion/mcpl"
	"github.com/ganglion-rt/ganglion/mcpl/content"
	"github.com/ganglion-rt/ganglion/modules"
	"github.com/ganglion-rt/ganglion/runtime"
	"github.com/ganglion-rt/ganglion/runtime/model"
	"github.com/ganglion-rt/ganglion/runtime/model/anthropic"
	"github.com/ganglion-rt/ganglion/runtime/model/echo"
	"github.com/ganglion-rt/ganglion/runtime/model/openai"
	"github.com/ganglion-rt/ganglion/runtime/model/scripted"
	"github.com/ganglion-rt/ganglion/runtime/record"
)

func must(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

// strict is a provider of the program's own, which refuses everything.
type strict struct{}

func (strict) Info() model.Info { return model.Info{Provider: "own", ID: "strict"} }

func (strict) Generate(context.Context, model.Request) (model.Response, error) {
	return model.Response{}, &model.Error{Kind: model.Refused, Err: errors.New("no")}
}

func Example_models() {
	for _, m := range []model.Model{anthropic.New("key", "claude"), openai.New("key", "gpt"), echo.New(), scripted.New(), strict{}} {
		fmt.Println(m.Info().Provider)
	}
	// Output:
	// anthropic
	// openai
	// echo
	// scripted
	// own
}

func Example_chooseAnAPI() {
	official := openai.New("key", "gpt", openai.WithAPI(openai.Chat))
	gateway := openai.New("", "local", openai.WithBaseURL("http://127.0.0.1:8080/v1"), openai.WithAPI(openai.Responses))
	fmt.Println(official.Info().ID, gateway.Info().ID)
	// Output: gpt local
}

// A provider of the program's own may allow a longer answer after one that was cut off.
func Example_answerLimit() {
	limit := func(req model.Request) int {
		if req.CutOff {
			return 4096 + min(req.SpareTokens, 4096)
		}
		return 4096
	}
	fmt.Println(limit(model.Request{SpareTokens: 1000}), limit(model.Request{CutOff: true, SpareTokens: 1000}))
	// Output: 4096 5096
}

func Example_readOnlyTool() {
	look := runtime.Func("look", "Looks a word up", func(_ context.Context, in struct{ Word string }) (string, error) {
		return in.Word, nil
	})
	look.ReadOnly = true
	fmt.Println(look.Name, look.ReadOnly)
	// Output: look true
}

// ledger is a module that takes part in accounting.
type ledger struct{}

func (ledger) Start(context.Context, modules.Host) (modules.Hooks, error) {
	return modules.Hooks{Account: func(context.Context) error { return nil }}, nil
}

func (ledger) Stop(context.Context, modules.StopReason) error { return nil }

func Example_whileItRuns() {
	ctx := context.Background()
	dir, _ := os.MkdirTemp("", "example")
	defer os.RemoveAll(dir)
	config := runtime.Config{
		Secrets: []string{"the database's password"},
		Dir:     dir, CacheDir: "", Logger: zap.NewNop(), Version: "1.0", Servers: []mcpl.Server{},
		Agents: []runtime.Agent{{Name: "helper", Model: scripted.Always(scripted.Say("Done."))}},
		ApproveTool: func(_ context.Context, call runtime.ToolCall) error {
			return fmt.Errorf("%s is not allowed", call.Name)
		},
	}
	rt, err := runtime.New(config)
	must(err)
	var sent *runtime.Sent
	app := rt.Local("app", func(ctx context.Context, _ runtime.Reply) error {
		_, err := sent.Wait(ctx)
		fmt.Println("a reply handler cannot wait:", errors.Is(err, runtime.ErrReentrant))
		return nil
	})
	must(rt.Start(ctx))

	must(rt.AddModule(ctx, runtime.Module{Name: "ledger", Go: ledger{}}))
	must(rt.Reconcile(ctx))
	must(rt.RemoveModule(ctx, "ledger"))
	fmt.Println(rt.Ask(ctx, "helper", "Tidy up."))

	must(rt.Quiesce(ctx))
	sent, err = app.Send(ctx, runtime.Message{Channel: "chat-1", ID: "m1", Content: []content.Block{content.Text("Hello")}})
	must(err)
	must(rt.Resume(ctx))
	outcome, err := sent.Wait(ctx)
	must(err)
	fmt.Println(outcome.Kind, outcome.Why != "")

	config.Agents = append([]runtime.Agent{{Name: "second", Model: echo.New()}}, config.Agents...)
	config.DefaultAgent = "helper"
	changes, err := rt.Reload(ctx, config)
	fmt.Println(changes.Added, err)
	status, err := rt.Status(ctx)
	fmt.Println(status.State, status.Conversations, err)

	must(rt.Stop(ctx))
	_, err = rt.Retry(ctx)
	fmt.Println(errors.Is(err, runtime.ErrStopped), errors.Is(err, runtime.ErrStopping))
	// Output:
	// Done. <nil>
	// a reply handler cannot wait: true
	// replied true
	// [agents.second] <nil>
	// running 1 <nil>
	// true false
}

var rt *runtime.Runtime // one that has started

func Example_servers() {
	ctx := context.Background()
	must(rt.Connect(ctx, mcpl.Server{ID: "files", Command: "mcp-server-filesystem", Args: []string{"docs"}}))
	must(rt.Reconnect(ctx, "files"))
	must(rt.Disconnect(ctx, "files"))
}

func Example_whatIsStuck() {
	ctx := context.Background()
	records, err := rt.Records()
	must(err)
	parked, err := records.Parked(ctx, record.Page{})
	must(err)
	for _, item := range parked {
		must(rt.Discard(ctx, item.ID))
		must(rt.Abort(ctx, item.Conversation))
	}
}

func Example_forget() {
	ctx := context.Background()
	remnants, err := rt.ForgetWithReport(ctx, runtime.ForgetTarget{Author: "chat/u1"})
	must(err)
	for _, left := range remnants {
		if left.Conversation != 0 {
			must(rt.Forget(ctx, runtime.ForgetTarget{Conversation: left.Conversation}))
		}
	}
}

func Example_people() {
	ctx := context.Background()
	dir, err := os.MkdirTemp("", "example")
	must(err)
	defer os.RemoveAll(dir)
	rt, err := runtime.New(runtime.Config{
		Dir: dir, Agents: []runtime.Agent{{Name: "helper", Model: echo.New()}},
		People: runtime.People{Allow: []string{"slack/*"}}, Secrets: []string{"a value to keep in"},
	})
	must(err)
	must(rt.Start(ctx))
	defer func() { must(rt.Stop(ctx)) }()
	_, err = rt.Pair(ctx, "7KQ2M9XW", false)
	fmt.Println(errors.Is(err, record.ErrNotFound), errors.Is(rt.Unpair(ctx, "discord/42"), record.ErrNotFound))
	// Output: true true
}

func Example_approval() {
	ctx := context.Background()
	dir, err := os.MkdirTemp("", "example")
	must(err)
	defer os.RemoveAll(dir)
	refund := runtime.Func("refund", "Pays money back", func(context.Context, struct{ Amount int }) (string, error) { return "paid", nil })
	rt, err := runtime.New(runtime.Config{
		Dir: dir, ApproveTool: func(context.Context, runtime.ToolCall) error { return runtime.ErrAwaitApproval },
		Agents: []runtime.Agent{{
			Name: "helper", Tools: []runtime.Tool{refund}, Model: scripted.New(scripted.Call("refund", `{"Amount": 5}`), scripted.Say("Refunded.")),
		}},
	})
	must(err)
	app := rt.Local("app", nil)
	must(rt.Start(ctx))
	defer func() { must(rt.Stop(ctx)) }()
	sent, err := app.Send(ctx, runtime.Message{Channel: "chat-1", Text: "My money back, please."})
	must(err)
	outcome, err := sent.Wait(ctx)
	must(err)
	waiting, err := rt.Approvals(ctx)
	must(err)
	fmt.Println(outcome.Kind, waiting[0].Tool, string(waiting[0].Input))

	must(rt.Approve(ctx, waiting[0].ID))
	outcome, err = sent.Wait(ctx)
	fmt.Println(outcome.Reply, err, errors.Is(rt.Deny(ctx, waiting[0].ID, "too late"), record.ErrSettled))
	// Output:
	// awaiting refund {"Amount":5}
	// Refunded. <nil> true
}

func Example_schedulesAndWebhooks() {
	ctx := context.Background()
	dir, err := os.MkdirTemp("", "example")
	must(err)
	defer os.RemoveAll(dir)
	ops := runtime.Channel{Server: "app", ID: "ops"}
	rt, err := runtime.New(runtime.Config{
		Dir: dir, Agents: []runtime.Agent{{Name: "helper", Model: echo.New()}},
		Schedules: []runtime.Schedule{{Name: "standup", Cron: "0 9 * * MON-FRI", Text: "Start the stand-up."}},
		Webhooks:  []runtime.Webhook{{Name: "alerts", Channel: ops, Token: "a-long-token", Post: true}},
	})
	must(err)
	posts := make(chan string, 1)
	rt.Local("app", func(_ context.Context, reply runtime.Reply) error { posts <- reply.Text; return nil })
	must(rt.Start(ctx))
	defer func() { must(rt.Stop(ctx)) }()
	must(rt.CheckChannel(ctx, ops))

	request, answer := httptest.NewRequest("POST", "/alerts", strings.NewReader("The disk is full.")), httptest.NewRecorder()
	request.Header.Set("Authorization", "Bearer a-long-token")
	rt.Webhooks().ServeHTTP(answer, request)
	fmt.Println(answer.Code, <-posts)
	// Output: 202 The disk is full.
}
