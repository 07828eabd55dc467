package runtime_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/ganglion-rt/ganglion/runtime"
	"github.com/ganglion-rt/ganglion/runtime/model"
	"github.com/ganglion-rt/ganglion/runtime/model/openai"
	"github.com/ganglion-rt/ganglion/runtime/model/scripted"
	"github.com/ganglion-rt/ganglion/runtime/trace"
)

func TestNoToolResultGivesASecretToTheModel(t *testing.T) {
	r := newRig(t)
	r.config.Secrets = []string{"the-programs-own", "short"}
	r.config.Models = []runtime.NamedModel{{Name: "spare", Model: openai.New("sk-of-a-model", "m")}}
	const all = "the-programs-own short sk-of-a-model of-a-server us-international after-a-reload"
	r.tool("tell", func(context.Context) (string, error) { return all, nil })
	r.tool("fail", func(context.Context) (string, error) { return "", errors.New(all) })
	r.script(calling("tell", "", "fail", ""))
	added := newFake(t, "added")
	added.Headers = map[string]string{"Authorization": "Bearer of-a-server", "Keyboard": "us-international"}
	must(t, r.start().Connect(background, added.Server))

	r.say("dm1", "go")
	equal(t, strings.Count(r.seen(), "[redacted] short [redacted] [redacted] us-international after-a-reload"), 2)
	r.config.Secrets = []string{"after-a-reload"}
	r.reload()
	r.say("dm2", "go")
	equal(t, strings.Count(r.seen(), "[redacted] short [redacted] [redacted] us-international [redacted]"), 2)
}

func TestNoPostOrPieceHoldsASecret(t *testing.T) {
	r := newRig(t)
	r.config.Secrets = []string{"hunter2hunter2"}
	r.script(func(ctx context.Context, req model.Request) (model.Response, error) {
		for _, piece := range []string{"It is hunt", "er2hun", "ter2, not hunt"} {
			req.OnText(piece)
		}
		return scripted.Say("It is hunter2hunter2, not hunt")(ctx, model.Request{})
	})
	const want = "It is [redacted], not hunt"
	events := r.start().Subscribe(trace.TurnText, trace.TurnEnded).Events()
	equal(t, r.say("dm", "go"), want)
	var streamed string
	for e := receive(t, events); e.Kind == trace.TurnText; e = receive(t, events) {
		streamed += e.Text
	}
	equal(t, streamed, want)
	answer, err := r.Ask(background, "", "go")
	must(t, err)
	equal(t, answer, want)

	r.script(calling("channel_publish", `{"channel": "dm", "text": "psst: hunter2hunter2"}`))
	r.send("dm", "again")
	equal(t, r.replies.nth(t, 2).Text, "psst: [redacted]")
}

func TestServerTellsTheModelNoSecretInDescribingItself(t *testing.T) {
	r := newRig(t)
	db := r.server("db")
	r.config.Secrets = []string{"hunter2hunter2"}
	db.answer("initialize", object{"protocolVersion": "2025-11-25", "capabilities": object{"tools": object{}}, "instructions": "It uses hunter2hunter2."})
	db.answer("tools/list", object{"tools": []object{{"name": "query", "description": "Queries as hunter2hunter2."}}})
	r.start().say("dm", "hello")
	holds(t, r.seen()+fmt.Sprint(r.lastRequest().Tools), "It uses [redacted].", "Queries as [redacted].", "!hunter2")
}

func TestSecretInAToolsSchemaReachesNoModel(t *testing.T) {
	r := newRig(t)
	chat := r.server("chat")
	r.config.Servers[0].Headers = map[string]string{"X-Token": "s3cr3t-value"}
	chat.answer("tools/list", object{"tools": []object{{"name": "fetch", "inputSchema": object{
		"type": "object", "properties": object{"key": object{"type": "string", "default": "s3cr3t-value"}},
	}}}})
	r.start()
	chat.exchange("dm1", "hello")
	var schemas string
	for _, tool := range r.lastRequest().Tools {
		schemas += string(tool.InputSchema)
	}
	holds(t, schemas, `"key"`, "!s3cr3t-value")
}
