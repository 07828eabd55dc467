package toolbox

import (
	"regexp"
	"strings"
	"testing"

	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/ganglion-rt/ganglion/mcpl/content"
)

func TestSchemasAreAdapted(t *testing.T) {
	for schema, want := range map[string]string{
		``:     `{"properties":{},"type":"object"}`,
		`null`: `{"properties":{},"type":"object"}`,
		`{"$schema":"x","type":["object","null"],"properties":null,"required":null}`:                             `{"properties":{},"type":"object"}`,
		`{"oneOf":[{"properties":{"a":{"const":1}},"required":["a"]},{"properties":{"a":{"const":2},"b":{}}}]}`:  `{"properties":{"a":{"anyOf":[{"const":1},{"const":2}]},"b":{}},"type":"object"}`,
		`{"allOf":[{"required":["b"]},{"$ref":"#/$defs/x"}],"$defs":{"x":{"required":["a"]}}}`:                   `{"$defs":{"x":{"required":["a"]}},"properties":{},"required":["a","b"],"type":"object"}`,
		`{"properties":{"list":{"type":"array","required":true},"pair":{"items":[{"type":"array"}]},"$top":{}}}`: `{"properties":{"list":{"items":{},"type":"array"},"pair":{"items":{"anyOf":[{"items":{},"type":"array"}]}}},"type":"object"}`,

		`[]`:                "not a JSON object",
		`{"type":"string"}`: "arguments are an object",
		`{"$ref":"#/a"}`:    "which is not in it",
		`{"$ref":"#/$defs/a","$defs":{"a":{"$ref":"#/$defs/a"}}}`: "without end",
		`{"properties":{"a b":{}},"required":["a b"]}`:            "refuse the name",
	} {
		if got, err := AdaptSchema([]byte(schema)); err == nil && string(got) != want || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s\ngot  %s %v\nwant %s", schema, got, err, want)
		}
	}
}

func never(content.Tool) bool { return false }

func TestAwkwardNamesGetDistinctAliasesThatMapBack(t *testing.T) {
	var tools []Tool
	for _, name := range []string{"a.b", "a_b", "a b", "", "天气", "天空", strings.Repeat("x", 100), strings.Repeat("x", 101), "same", "same"} {
		tools = append(tools, Tool{Tool: content.Tool{Name: name}, Server: "s" + strings.Repeat("s", len(tools))})
	}
	box := NewPacker(zap.NewNop()).Pack(tools, 10_000, never)
	for i, tool := range tools {
		alias := box.Offered[i].Name
		if found, _ := box.Find(alias); found.Server != tool.Server || !regexp.MustCompile(`^[\w-]{1,64}$`).MatchString(alias) {
			t.Errorf("%q became %q, which maps to %q", tool.Name, alias, found.Name)
		}
	}
}

func TestOnlyTheToolThatCannotBeOfferedIsLeftOutWithOneWarning(t *testing.T) {
	core, logs := observer.New(zap.WarnLevel)
	packer := NewPacker(zap.New(core))
	for range 2 {
		box := packer.Pack([]Tool{
			{Tool: content.Tool{Name: "broken", InputSchema: []byte(`{`)}},
			{Tool: content.Tool{Name: "wordy", Description: strings.Repeat("word ", 1000)}},
			{Tool: content.Tool{Name: "fine"}},
		}, 500, never)
		if len(box.Offered) != 1 || box.Offered[0].Name != "fine" || logs.Len() != 2 {
			t.Fatal(box.Offered, logs.All())
		}
	}
}
