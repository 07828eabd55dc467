package runtime

import (
	"context"
	"encoding/json"
	"fmt"
	"strconv"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/ganglion-rt/ganglion/mcpl/content"
	"github.com/ganglion-rt/ganglion/runtime/internal/callback"
	"github.com/ganglion-rt/ganglion/runtime/internal/typed"
)

// TurnFrom tells a tool, a hook, a model, [Config.ApproveTool] or [Agent.SystemFunc] on whose behalf it runs. For an
// approved call, and the turn that its result wakes, the message's ID and Metadata are those of the message that asked.
func TurnFrom(ctx context.Context) Turn { return callback.TurnFrom(ctx) }

// Func makes a tool of a function. In is a struct, from which the tool's schema is drawn: a field is required unless
// its json tag has omitempty, and a jsonschema tag describes it. Arguments are checked against that before fn runs.
//
// The model is given a string or a [content.Result] as it is, any other Out as JSON, and an error as a failed result.
// A type that has no schema is reported by [New].
func Func[In, Out any](name, description string, fn func(context.Context, In) (Out, error)) Tool {
	tool := Tool{Tool: content.Tool{Name: name, Description: description}}
	var resolved *jsonschema.Resolved
	schema, err := typed.Schema[In]()
	if err == nil {
		resolved, err = schema.Resolve(nil)
	}
	if err == nil {
		tool.InputSchema, err = json.Marshal(schema)
	}
	if err != nil {
		tool.InputSchema = json.RawMessage(strconv.Quote(err.Error())) // which is no schema, and is shown as the reason
		return tool
	}

	tool.Run = func(ctx context.Context, turn Turn, input json.RawMessage) (content.Result, error) {
		var untyped any // as the validator wants it
		var in In
		err := json.Unmarshal(input, &untyped)
		if err == nil {
			err = resolved.Validate(untyped)
		}
		if err == nil {
			err = json.Unmarshal(input, &in)
		}
		if err != nil {
			return content.Result{}, fmt.Errorf("the arguments: %w", err)
		}
		out, err := fn(callback.WithTurn(ctx, turn), in)
		if err != nil {
			return content.Result{}, err
		}
		return resultOf(out)
	}
	return tool
}

func resultOf[Out any](out Out) (content.Result, error) {
	switch out := any(out).(type) {
	case string:
		return content.TextResult(out), nil
	case content.Result:
		return out, nil
	}
	data, err := json.Marshal(out)
	return content.TextResult(string(data)), err
}
