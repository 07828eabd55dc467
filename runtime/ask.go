package runtime

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/ganglion-rt/ganglion/runtime/internal/text"
	"github.com/ganglion-rt/ganglion/runtime/internal/turn"
	"github.com/ganglion-rt/ganglion/runtime/internal/typed"
)

// Ask runs an agent once, with its tools and an empty history, and returns its answer. No history is stored, and the
// answer is posted nowhere, though the agent may post within its reach by calling a tool. An empty name means the
// default agent. It fails where it has no whole answer: when the model writes none, is cut off, or stays down. A quiesced
// runtime returns [ErrQuiesced].
func (rt *Runtime) Ask(ctx context.Context, agent, prompt string) (string, error) {
	a, err := ask.get(ctx, rt, question{Agent: agent, Prompt: prompt})
	return a.Text, err
}

// AskFor is [Runtime.Ask] for an answer of type T, which may be any type that has a JSON schema. The schema is drawn
// as for [Func]. An answer that does not fit it is asked for twice more, with what was wrong, and the tools that have
// run do not run again. If none fits, the error is an [*AnswerError]. JSON's null never fits.
func AskFor[T any](ctx context.Context, rt *Runtime, agent, prompt string) (T, error) {
	var zero T
	decoder, err := typed.For[T]()
	if err != nil {
		return zero, fmt.Errorf("AskFor: the type has no JSON schema: %w", err)
	}
	var value T
	var good string // the answer that value was read from
	decode := func(answer string) (err error) {
		if good == "" || answer != good {
			good = ""
			if value, err = decoder.Decode(answer); err == nil {
				good = answer
			}
		}
		return err
	}
	a, err := askFor.get(ctx, rt, question{Agent: agent, Prompt: prompt, Shape: &decoder.Shape, check: decode})
	if err != nil {
		return zero, err
	}
	var wrong error
	if a.Unfit != "" {
		wrong = cmp.Or(a.unfit, errors.New(a.Unfit))
	} else {
		wrong = decode(a.Text) // it has work to do only if another node has checked the answer
	}
	if wrong != nil {
		return zero, &AnswerError{Answer: a.Text, Err: wrong}
	}
	return value, nil
}

// An AnswerError says that a model gave [AskFor] no answer that fits the type.
type AnswerError struct {
	Answer string // the last that it wrote
	Err    error  // what is wrong with that
}

// Error says what is wrong, and quotes the first 2,000 bytes of the answer.
func (e *AnswerError) Error() string {
	return fmt.Sprintf("the answer does not fit the type: %v; it was: %s", e.Err, text.Clip(e.Answer, 2000))
}

// Unwrap returns what is wrong.
func (e *AnswerError) Unwrap() error { return e.Err }

// A question and its answer lose their unexported fields between nodes. The leader then checks an answer by its schema alone.
type question struct {
	Agent, Prompt string
	Shape         *typed.Shape // nil for an answer in words
	check         func(answer string) error
}

type answer struct {
	Text  string
	Unfit string // what is wrong with Text
	unfit error
}

var ask, askFor = newCommand("Ask", answerQuestion), newCommand("AskFor", answerQuestion)

func answerQuestion(ctx context.Context, c *core, q question) (answer, error) {
	if c.holds.state() == StateQuiesced {
		return answer{}, ErrQuiesced
	}
	var form *turn.Form
	if shape := q.Shape; shape != nil {
		form = &turn.Form{Schema: shape.Schema, Outline: shape.Outline, Named: shape.Named, Check: shape.Check}
		if q.check != nil {
			form.Check = q.check
		}
	}
	text, err := c.turns.OneShots.Ask(ctx, q.Agent, q.Prompt, form)
	if unfit, ok := errors.AsType[turn.UnfitError](err); ok {
		return answer{Text: text, Unfit: unfit.Error(), unfit: unfit.Err}, nil
	}
	return answer{Text: text}, err
}
