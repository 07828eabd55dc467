package openai

import (
	"encoding/json"

	"github.com/ganglion-rt/ganglion/runtime/model/internal/provider"
)

const typeJSONSchema = "json_schema"

// An answerSchema asks for structured output, as both APIs describe it.
type answerSchema struct {
	Name   string          `json:"name"`
	Schema json.RawMessage `json:"schema"`
	Strict bool            `json:"strict"` // OpenAI refuses it for a schema with a map or an optional member
}

type chatFormat struct {
	Type   string       `json:"type"`
	Schema answerSchema `json:"json_schema"`
}

type responsesFormat struct {
	Type string `json:"type"`
	answerSchema
}

func answerSchemaOf(x *provider.Exchange) answerSchema {
	return answerSchema{Name: "answer", Schema: withProperties(x.Schema), Strict: provider.IsStrict(x.Schema)}
}
