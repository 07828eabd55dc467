package provider

import (
	"encoding/json"

	"github.com/tidwall/gjson"
)

// answerSchema returns the schema that the server is to hold its answer to, or nil. A server that only copies an API
// often does that with a grammar, which leaves the model no way to call a tool, so it gets none while one may be called.
func answerSchema(x *Exchange, api API) json.RawMessage {
	if x.Habits.Has(noSchema) || !api.Original && len(x.Tools) > 0 && !x.ForbidTools {
		return nil
	}
	return x.Schema
}

// IsClosed reports whether a schema gives every value a type, and names all the members of each object.
func IsClosed(schema json.RawMessage) bool { return closed(gjson.ParseBytes(schema), false) }

// IsStrict reports whether a schema is closed, and has no optional member.
func IsStrict(schema json.RawMessage) bool { return closed(gjson.ParseBytes(schema), true) }

func closed(schema gjson.Result, allRequired bool) bool {
	kind := schema.Get("type")
	if items := schema.Get("items"); !kind.Exists() || items.Exists() && !closed(items, allRequired) {
		return false
	}
	if kind.Str != "object" && !kind.Get(`#(=="object")`).Exists() {
		return true
	}
	members := schema.Get("properties").Map()
	for _, member := range members {
		if !closed(member, allRequired) {
			return false
		}
	}
	return schema.Get("additionalProperties").Type == gjson.False &&
		(!allRequired || len(schema.Get("required").Array()) == len(members))
}
