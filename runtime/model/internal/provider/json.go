package provider

import (
	"bytes"
	"encoding/json"
	"unicode/utf8"
)

// Clean returns valid JSON without broken UTF-8 or halves of surrogate pairs, for which a provider refuses the whole
// request. JSON that has neither comes back as it is.
func Clean(data json.RawMessage) json.RawMessage {
	if utf8.Valid(data) && !bytes.Contains(data, []byte(`\ud`)) && !bytes.Contains(data, []byte(`\uD`)) {
		return data
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	var value any // of a shape that only the tool knows
	if decoder.Decode(&value) != nil {
		return data
	}
	cleaned, _ := json.Marshal(value)
	return cleaned
}

// Schema returns a tool's input schema, or that of a tool with no arguments.
func Schema(schema json.RawMessage) json.RawMessage {
	if len(schema) == 0 {
		return json.RawMessage(`{"type":"object","properties":{}}`)
	}
	return Clean(schema)
}
