package toolbox

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/ganglion-rt/ganglion/mcpl/content"
	"github.com/ganglion-rt/ganglion/modules"
	"github.com/ganglion-rt/ganglion/runtime/internal/conversation"
)

func TestSchemasAreAdapted(t *testing.T) {
	for schema, want := range map[string]string{
		``:     `{"properties":{},"type":"object"}`,
		`null`: `{"properties":{},"type":"object"}`,
		`{"$schema":"x","type":["object","null"],"properties":null,"required":null}`:                             `{"properties":{},"type":"object"}`,
		`{"oneOf":[{"properties":{"a":{"const":1}},"required":["a"]},{"properties":{"a":{"const":2},"b":{}}}]}`:  `{"properties":{"a":{"anyOf":[{"const":1},{"const":2}]},"b":{}},"type":"object"}`,
		`{"allOf":[{"required":["b"]},{"$ref":"#/$defs/x"}],"$defs":{"x":{"required":["a"]}}}`:                   `{"$defs":{"x":{"required":["a"]}},"properties":{},"required":["a","b"],"type":"object"}`,
		`{"properties":{"list":{"type":"array","required":true},"pair":{"items":[{"type":"array"}]},"$top":{}}}`: `{"properties":{"_top_efd9e15e":{},"list":{"items":{},"type":"array"},"pair":{"items":{"anyOf":[{"items":{},"type":"array"}]}}},"type":"object"}`,

		`[]`:                "not a JSON object",
		`{"type":"string"}`: "arguments are an object",
		`{"$ref":"#/a"}`:    "which is not in it",
		`{"$ref":"#/$defs/a","$defs":{"a":{"$ref":"#/$defs/a"}}}`: "without end",

		`{"properties":{"a":{}},"if":{},"then":{"properties":{"b":{}}},"dependentSchemas":{"a":{"properties":{"c":{}}}}}`: `{"properties":{"a":{},"b":{},"c":{}},"type":"object"}`,
		`{"properties":{"a":{"$ref":"#/components/x%20y"}},"components":{"x y":{"items":{"$ref":"#/components/x%20y"}}}}`: `{"$defs":{"ref_0":{"items":{"$ref":"#/$defs/ref_0"}}},"properties":{"a":{"$ref":"#/$defs/ref_0"}},"type":"object"}`,
		`{"anyOf":[{"properties":{"a":{"const":1},"b":{"$ref":"#/anyOf/0/properties/a"}}}]}`:                              `{"$defs":{"ref_0":{"const":1}},"properties":{"a":{"const":1},"b":{"$ref":"#/$defs/ref_0"}},"type":"object"}`,
		`{"properties":{"a":{"$ref":"#it"},"b":{"$ref":"#/gone"}},"$defs":{"x":{"$anchor":"it","const":1}}}`:              `{"$defs":{"ref_0":{"const":1},"x":{"const":1}},"properties":{"a":{"$ref":"#/$defs/ref_0"},"b":{}},"type":"object"}`,
	} {
		if got, err := adaptSchema([]byte(schema)); err == nil && string(got.json) != want || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s\ngot  %s %v\nwant %s", schema, got.json, err, want)
		}
	}
}

func from(server string, t content.Tool) tool {
	return tool{Tool: modules.Tool{Tool: t}, server: server, lane: server}
}

func TestAwkwardNamesGetDistinctAliasesThatMapBack(t *testing.T) {
	var tools []tool
	for _, name := range []string{"a.b", "a_b", "a b", "", "天气", "天空", strings.Repeat("x", 100), strings.Repeat("x", 101), "same", "same"} {
		tools = append(tools, from("s"+strings.Repeat("s", len(tools)), content.Tool{Name: name}))
	}
	box := new(adapter).pack(tools, 10_000, nil)
	for i, tool := range tools {
		alias := box.Offered[i].Name
		if found := box.byAlias[alias]; found.server != tool.server || !regexp.MustCompile(`^[\w-]{1,64}$`).MatchString(alias) {
			t.Errorf("%q became %q, which maps to %q", tool.Name, alias, found.Name)
		}
	}
}

func TestOnlyTheToolThatCannotBeOfferedIsLeftOutWithOneWarning(t *testing.T) {
	core, logs := observer.New(zap.WarnLevel)
	tb := New(Options{}, nil)
	for range 2 {
		tools := []tool{
			from("s", content.Tool{Name: "broken", InputSchema: []byte(`{`)}),
			from("s", content.Tool{Name: "wordy", Description: strings.Repeat("word ", 1000)}),
			from("s", content.Tool{Name: "fine"}),
		}
		box := tb.adapter.pack(tools, 500, nil)
		tb.omissions.note("helper", tools, zap.New(core))
		if fmt.Sprint(box.Names) != "[fine]" || logs.Len() != 2 || len(tb.LeftOut("s")) != 2 || tb.LeftOut("other") != nil {
			t.Fatal(box.Names, logs.All(), tb.LeftOut("s"))
		}
	}
}

func TestNoServerCrowdsOutAnothersTools(t *testing.T) {
	for name, pack := range map[string]func([]tool) *Box{
		"by tokens": func(tools []tool) *Box { return new(adapter).pack(tools, 600, nil) },
		"by number": func(tools []tool) *Box {
			return new(adapter).pack(tools, 1_000_000, map[string]conversation.RefusedTools{"": {Limit: 8}})
		},
	} {
		var tools []tool
		for n := range 100 {
			tools = append(tools, from("a", content.Tool{Name: fmt.Sprint("a", n)}))
		}
		box := pack(append(tools, from("z", content.Tool{Name: "z0"}), from("z", content.Tool{Name: "z1"})))
		if got := fmt.Sprint(box.Names); !strings.HasPrefix(got, "[a0 a1 a2 ") || !strings.HasSuffix(got, " z0 z1]") || len(box.Names) > 20 {
			t.Errorf("%s: %s", name, got)
		}
	}
}

func TestServersToolIsTakenToHavePostedOnlyWhereItNamesThePlace(t *testing.T) {
	root := modules.Place{Channel: modules.Channel{Server: "chat", ID: "discord:1:42"}}
	thread := modules.Place{Channel: root.Channel, Thread: "t"}
	for _, c := range []struct {
		server, name, input string
		to                  modules.Place
		want                string
	}{
		{"chat", "send_message", `{"channelId":"42","content":"hi"}`, root, "[hi]"},
		{"chat", "send_message", `{"channelId":"discord:1:42","thread":"t","content":"hi"}`, thread, "[hi]"},
		{"chat", "send_message", `{"channelId":"42","content":"hi"}`, thread, "[]"},
		{"chat", "send_message", `{"channelId":"43","content":"hi"}`, root, "[]"},
		{"chat", "save_draft", `{"channelId":"42","content":"hi"}`, root, "[]"},
		{"mail", "send_message", `{"channelId":"42","content":"hi"}`, root, "[]"},
	} {
		if got := fmt.Sprint(postedBy(&tool{server: c.server, remoteName: c.name}, []byte(c.input), c.to)); got != c.want {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}

func TestArgumentsAreMendedOnlyWhereTheSchemaLeavesNoDoubt(t *testing.T) {
	s, err := adaptSchema([]byte(`{"$defs": {"id": {"type": "integer"}}, "required": ["must", "a b"], "properties": {
		"n": {"type": "integer"}, "x": {"type": "number"}, "b": {"type": "boolean"}, "s": {"type": "string"}, "any": {},
		"must": {"type": "string"}, "a b": {"type": "integer"}, "e": {"enum": [1, 2]},
		"either": {"type": ["string", "integer"]}, "maybe": {"anyOf": [{"$ref": "#/$defs/id"}, {"type": "null"}]},
		"list": {"type": "array", "items": {"type": "object", "properties": {"id": {"$ref": "#/$defs/id"}}}}}}`))
	alias := argumentAlias("a b")
	if err != nil || !strings.Contains(string(s.json), `"required":["`+alias+`","must"]`) {
		t.Fatal(string(s.json), err)
	}
	for input, want := range map[string]string{
		`{"n": "5", "x": "1.5", "b": "True", "s": 12345678901234567890}`: `{"b":true,"n":5,"s":"12345678901234567890","x":1.5}`,
		`{"n": 5.0, "e": "2", "maybe": "7", "s": null, "must": null}`:    `{"e":2,"maybe":7,"must":null,"n":5}`,
		`{"list": "[{\"id\": \"3\"}]"}`:                                  `{"list":[{"id":3}]}`,
		`"{\"n\": \"5\"}"`:                                               `{"n":5}`,
		`{"` + alias + `": "1"}`:                                         `{"a b":1}`,

		`{"s": "5", "either": "5", "any": "5", "other": "5", "maybe": null}`: "",
		`{"n": "five", "x": "007", "b": "yes", "list": "a, b", "s": [1]}`:    "",
		`{"n": "1.5", "b": 1}`: "",
	} {
		if got := string(s.arguments([]byte(input))); got != cmp.Or(want, input) {
			t.Errorf("%s became %s", input, got)
		}
	}
}

func TestArgumentsAreMendedInTuplesAndUnderAllOf(t *testing.T) {
	const n, s = `{"type":"integer"}`, `{"type":"string"}`
	for _, c := range []struct{ schema, input, want string }{
		{`{"type":"array","prefixItems":[` + n + `,` + s + `],"items":` + n + `}`, `["5","5","5"]`, `[5,"5",5]`},
		{`{"type":"array","prefixItems":[` + n + `]}`, `["5","5"]`, `[5,"5"]`},
		{`{"type":"array","items":[` + n + `,` + s + `]}`, `["5",5,"5"]`, `[5,"5","5"]`},
		{`{"type":"array","items":[` + s + `],"additionalItems":` + n + `}`, `["5","5"]`, `["5",5]`},
		{`{"type":"object","allOf":[{"properties":{"a":` + n + `}},{"properties":{"a":{"minimum":1}}}]}`, `{"a":"5"}`, `{"a":5}`},
		{`{"allOf":[{"type":["string","integer"]},{"type":"number"},true]}`, `"5"`, `5`},
		{`{"type":"object","oneOf":[{"properties":{"a":` + n + `}},{"properties":{"a":` + s + `}}]}`, `{"a":"5"}`, `{"a":"5"}`},
		{`{"anyOf":[{"type":"object","properties":{"a":` + n + `}},{}]}`, `{"a":"5"}`, `{"a":"5"}`},
		{`{"allOf":[{"$ref":"#/properties/v"}]}`, `"5"`, `"5"`},
	} {
		for _, root := range []string{`{"properties":{"v":%s}}`, `{"allOf":[{"properties":{"v":%s}},{"properties":{"v":{"title":"V"}}}]}`} {
			root = fmt.Sprintf(root, c.schema)
			adapted, err := adaptSchema([]byte(root))
			if err != nil {
				t.Fatal(err)
			}
			if got := string(adapted.arguments([]byte(`{"v":` + c.input + `}`))); got != `{"v":`+c.want+`}` {
				t.Errorf("%s: %s became %s", root, c.input, got)
			}
		}
	}
}

func TestWorkOnReferencesGrowsNoFasterThanTheirNumber(t *testing.T) {
	for _, ref := range []string{"#/$defs/d%d", "#a%d", "urn:d%d"} {
		allocations := func(n int) float64 {
			properties, definitions, input := object{}, object{}, object{}
			for i := range n {
				name := fmt.Sprint("d", i)
				properties[name], input[name] = encode(object{"$ref": encode(fmt.Sprintf(ref, i))}), encode("5")
				definitions[name] = fmt.Appendf(nil, `{"$anchor":"a%d","$id":"urn:d%d","type":"integer"}`, i, i)
			}
			root := encode(object{"properties": encode(properties), "$defs": encode(definitions)})
			return testing.AllocsPerRun(1, func() {
				s, err := adaptSchema(root)
				if err != nil || strings.Contains(string(s.arguments(encode(input))), `"5"`) {
					t.Fatalf("%s was not followed: %v", ref, err)
				}
			})
		}
		if few, many := allocations(100), allocations(400); many > 5*few {
			t.Errorf("%s: 100 take %.0f allocations, and 400 take %.0f", ref, few, many)
		}
	}
}

func TestAdapterKeepsABoundedNumberOfBytes(t *testing.T) {
	var a adapter
	listed := func() content.Tool { // each list of a server's tools has new bytes
		return content.Tool{Name: "big", Description: strings.Repeat("x", 1<<20), InputSchema: []byte(`{}`)}
	}
	for range 2 * maxAdaptedBytes >> 20 {
		a.adapt(listed())
	}
	if len(a.known) > maxAdaptedBytes>>20 {
		t.Errorf("it keeps %d tools of a MiB each", len(a.known))
	}
	small := content.Tool{Name: "small"}
	if first := a.adapt(small); a.adapt(small) != first {
		t.Error("it remembers no tool")
	}
}
