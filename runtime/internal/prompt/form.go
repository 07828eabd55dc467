package prompt

import (
	"encoding/json"

	"github.com/ganglion-rt/ganglion/mcpl/content"
	"github.com/ganglion-rt/ganglion/runtime/internal/text"
	"github.com/ganglion-rt/ganglion/runtime/model"
)

// Form follows a question whose answer must be JSON.
func Form(schema json.RawMessage) []content.Block {
	return note("A program reads your final text. Write it as JSON and nothing else, to fit this JSON Schema:\n" + string(schema))
}

// Unfit tells a model what was wrong with its JSON.
func Unfit(wrong error) model.Message {
	return fromUser(note("Your answer could not be used: " + text.Clip(wrong.Error(), 500) +
		"\nAnswer again, with JSON that fits the schema and nothing else."))
}
