package inspect_test

import (
	"context"
	"strings"
	"testing"

	"github.com/ganglion-rt/ganglion/guests"
	"github.com/ganglion-rt/ganglion/inspect"
	"github.com/ganglion-rt/ganglion/runtime"
	"github.com/ganglion-rt/ganglion/runtime/model"
	"github.com/ganglion-rt/ganglion/runtime/model/echo"
	"github.com/ganglion-rt/ganglion/runtime/model/scripted"
	"github.com/ganglion-rt/ganglion/wasmabi/sandbox"
)

func TestReplayGivesAPolicyTheHandoversAndTheDataOfTheTime(t *testing.T) {
	h := start(t, "{}")
	wasm, err := guests.Build(t.Context(), "../guests/examples/triage")
	must(t, err)
	asking := scripted.Always(func(ctx context.Context, req model.Request) (model.Response, error) {
		if strings.Contains(req.Messages[len(req.Messages)-1].Text(), "declined") {
			return scripted.Say("later")(ctx, req)
		}
		return scripted.Call("handover", `{"agent":"billing","note":"yours"}`)(ctx, req)
	})
	h.config.Agents = []runtime.Agent{{Name: "helper", Model: asking, Handover: []string{"billing"}}, {Name: "billing", Model: echo.New()}}
	h.config.DefaultAgent, h.config.Policy.Source = "helper", sandbox.Source{Wasm: wasm}
	_, err = h.Reload(t.Context(), h.config)
	must(t, err)
	h.say("general", "@off duty")
	must(t, h.SetPolicyData(t.Context(), []byte(`{"shifts": [{"agent": "billing"}]}`)))
	h.say("general", "@on duty")
	must(t, h.SetPolicyData(t.Context(), nil))

	agents := []string{"helper", "billing"}
	guest, err := sandbox.Load(t.Context(), h.config.Policy.Source, sandbox.Options{Agents: agents})
	must(t, err)
	defer guest.Close()
	records, err := h.Records()
	must(t, err)
	report, err := inspect.Replay(t.Context(), records, guest, inspect.ReplayOptions{Agents: agents})
	must(t, err)
	if h.differs(report, ""); report.Candidate != (inspect.Totals{Routed: 4, Conversations: 2, Wakes: 4, Stops: 1}) {
		t.Fatalf("%+v", report)
	}
}

func TestReplayTellsCommandsFromMessages(t *testing.T) {
	h := start(t, `{"commands": "!"}`)
	h.say("general", "@hello", "!stop")
	h.differs(h.replay(`{"commands": "!"}`, defaults, false), "")
	h.differs(h.replay(`{}`, defaults, false), "elsewhere 1 !stop")
}
