package provider

import "testing"

func TestSchemasWithMapsOrOptionalMembersAreNotStrict(t *testing.T) {
	object := func(member, required string) string {
		return `{"type":["null","object"],"properties":{"a":` + member + `},"required":[` + required + `],"additionalProperties":false}`
	}
	const text = `{"type":"string"}`
	for schema, want := range map[string][2]bool{
		object(text, `"a"`):   {true, true},
		object(text, ``):      {true, false},
		object(`true`, `"a"`): {false, false},
		object(`{"type":"array","items":`+object(text, ``)+`}`, `"a"`):     {true, false},
		object(`{"type":"object","additionalProperties":`+text+`}`, `"a"`): {false, false},
	} {
		if got := [2]bool{IsClosed([]byte(schema)), IsStrict([]byte(schema))}; got != want {
			t.Errorf("%s: closed and strict are %v, want %v", schema, got, want)
		}
	}
}
