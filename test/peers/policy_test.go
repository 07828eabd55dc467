package peers

import (
	"testing"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/traits"
	extism "github.com/extism/go-sdk"
	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/open-policy-agent/opa/v1/metrics"
	"github.com/open-policy-agent/opa/v1/rego"

	"github.com/ganglion-rt/ganglion/guests"
	"github.com/ganglion-rt/ganglion/wasmabi"
	"github.com/ganglion-rt/ganglion/wasmabi/sandbox"
)

type verdict struct {
	reason  string
	actions int
}

type decider func(*wasmabi.Route) (verdict, error)

func event(kind wasmabi.ChannelKind, key string, tags ...string) *wasmabi.Route {
	const now = 1_900_000_000_000
	return &wasmabi.Route{
		NowMS: now, Seed: 0x1e3779b97f4a7c15,
		Channel:  wasmabi.Channel{Server: "discord", ID: "discord:1187423:1190022871", Kind: kind, Label: "#on-call", Platform: "discord"},
		Bindings: []wasmabi.Binding{{Key: key, Agent: "assistant", Generation: 1, LastDeliveryMS: now - 4000, LastWakeMS: now - 9000}},
		Message: &wasmabi.Message{
			ID: "1290033417781234567", AuthorID: "80351110224678912", AuthorName: "user1", AcceptedMS: now, Tags: tags,
			Text:     "The deploy of the billing service failed again. Can you look at the logs?",
			Metadata: []wasmabi.Pair{{Key: "guildId", Value: "1187423"}, {Key: "isBot", Value: "false"}},
		},
	}
}

var cases = []struct {
	event *wasmabi.Route
	want  verdict
}{
	{event(wasmabi.KindChannel, "", "chat:addressed", "chat:from-human", "chat:mention"), verdict{"addressed", 2}},
	{event(wasmabi.KindChannel, "", "chat:ambient", "chat:from-human"), verdict{"kept as context", 1}},
	{event(wasmabi.KindChannel, "other", "chat:ambient", "chat:from-human"), verdict{"not addressed", 0}},
	{event(wasmabi.KindDM, "", "chat:addressed", "chat:from-self"), verdict{"the agent's own message", 0}},
	{event(wasmabi.KindNone, ""), verdict{"an event of no channel", 2}},
}

var contenders = map[string]func(*testing.B) decider{
	"ganglion-go":   func(b *testing.B) decider { return withGanglion(b, "go") },
	"ganglion-rust": func(b *testing.B) decider { return withGanglion(b, "rust") },
	"extism-go":     withExtism, "opa": withOPA, "cel-go": withCEL,
}

func check(b *testing.B, err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

func withGanglion(b *testing.B, language string) decider {
	wasm, err := guests.Build(b.Context(), "../../guests/starters/"+language+"-policy")
	check(b, err)
	g, err := sandbox.Load(b.Context(), sandbox.Source{Wasm: wasm}, sandbox.Options{})
	check(b, err)
	b.Cleanup(func() { _ = g.Close() })
	ctx, d := b.Context(), new(wasmabi.Decision)
	return func(r *wasmabi.Route) (verdict, error) {
		err := g.Route(ctx, r, d)
		return verdict{d.Reason, len(d.Actions)}, err
	}
}

func withExtism(b *testing.B) decider {
	wasm, err := guests.Build(b.Context(), "extism")
	check(b, err)
	manifest := extism.Manifest{Wasm: []extism.Wasm{extism.WasmData{Data: wasm}}, Timeout: 1000}
	plugin, err := extism.NewPlugin(b.Context(), manifest, extism.PluginConfig{EnableWasi: true}, nil)
	check(b, err)
	b.Cleanup(func() { _ = plugin.Close(b.Context()) })
	var input []byte
	var d wasmabi.Decision
	return func(r *wasmabi.Route) (verdict, error) {
		input = (&wasmabi.Request{Route: r}).AppendTo(input[:0])
		_, output, err := plugin.Call("route", input)
		if err == nil {
			err = d.Unmarshal(output)
		}
		return verdict{d.Reason, len(d.Actions)}, err
	}
}

// document is an event in the form that OPA and cel-go take.
func document(r *wasmabi.Route) map[string]any {
	bindings, metadata, c, m := make([]any, len(r.Bindings)), map[string]any{}, r.Channel, r.Message
	for i, b := range r.Bindings {
		bindings[i] = map[string]any{
			"key": b.Key, "agent": b.Agent, "generation": int(b.Generation), "last_delivery": b.LastDeliveryMS, "last_wake": b.LastWakeMS,
		}
	}
	for _, p := range m.Metadata {
		metadata[p.Key] = p.Value
	}
	return map[string]any{
		"now": r.NowMS, "seed": r.Seed, "bindings": bindings,
		"channel": map[string]any{"server": c.Server, "id": c.ID, "kind": c.Kind.String(), "label": c.Label, "platform": c.Platform},
		"message": map[string]any{
			"id": m.ID, "author_id": m.AuthorID, "author_name": m.AuthorName, "text": m.Text, "module": m.Module,
			"accepted": m.AcceptedMS, "tags": m.Tags, "metadata": metadata,
		},
	}
}

const regoPolicy = `package route

addressed if input.message.module != ""
addressed if "chat:addressed" in input.message.tags

decision := {"reason": "the agent's own message", "actions": []} if "chat:from-self" in input.message.tags
else := {"reason": "an event of no channel", "actions": ["spawn trunk", "wake"]} if input.channel.kind == "none"
else := {"reason": "addressed", "actions": ["spawn", "wake"]} if addressed
else := {"reason": "kept as context", "actions": ["deliver"]} if input.bindings[_].key == ""
else := {"reason": "not addressed", "actions": []}`

// The input is handed over parsed, which spares OPA its round trip through JSON, and its timers are off.
func withOPA(b *testing.B) decider {
	ctx := b.Context()
	query, err := rego.New(rego.Query("data.route.decision"), rego.Module("route.rego", regoPolicy)).PrepareForEval(ctx)
	check(b, err)
	return func(r *wasmabi.Route) (verdict, error) {
		input, err := ast.InterfaceToValue(document(r))
		if err != nil {
			return verdict{}, err
		}
		results, err := query.Eval(ctx, rego.EvalParsedInput(input), rego.EvalMetrics(metrics.NoOp()))
		if err != nil {
			return verdict{}, err
		}
		d := results[0].Expressions[0].Value.(map[string]any)
		return verdict{d["reason"].(string), len(d["actions"].([]any))}, nil
	}
}

const celPolicy = `
	"chat:from-self" in message.tags ? {"reason": "the agent's own message", "actions": []} :
	channel.kind == "none" ? {"reason": "an event of no channel", "actions": ["spawn trunk", "wake"]} :
	message.module != "" || "chat:addressed" in message.tags ? {"reason": "addressed", "actions": ["spawn", "wake"]} :
	bindings.exists(b, b.key == "") ? {"reason": "kept as context", "actions": ["deliver"]} :
	{"reason": "not addressed", "actions": []}`

func withCEL(b *testing.B) decider {
	object := cel.MapType(cel.StringType, cel.DynType)
	env, err := cel.NewEnv(cel.Variable("message", object), cel.Variable("channel", object), cel.Variable("bindings", cel.ListType(object)))
	check(b, err)
	checked, issues := env.Compile(celPolicy)
	check(b, issues.Err())
	program, err := env.Program(checked, cel.EvalOptions(cel.OptOptimize))
	check(b, err)
	return func(r *wasmabi.Route) (verdict, error) {
		value, _, err := program.Eval(document(r))
		if err != nil {
			return verdict{}, err
		}
		d := value.(traits.Mapper)
		actions := d.Get(types.String("actions")).(traits.Sizer).Size().(types.Int)
		return verdict{string(d.Get(types.String("reason")).(types.String)), int(actions)}, nil
	}
}
