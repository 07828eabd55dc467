package runtime

import (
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
	return rt.ask(ctx, "Ask", agent, prompt, nil)
}

// AskFor is [Runtime.Ask] for an answer of type T, which may be any type that has a JSON schema. The schema is drawn
// as for [Func]. An answer that does not fit it is asked for twice more, with what was wrong, and the tools that have
// run do not run again. If none fits, the error is an [*AnswerError]. JSON's null never fits.
func AskFor[T any](ctx context.Context, rt *Runtime, agent, prompt string) (T, error) {
	var zero, value T
	decoder, err := typed.For[T]()
	if err != nil {
		return zero, fmt.Errorf("AskFor: the type has no JSON schema: %w", err)
	}
	form := &turn.Form{Schema: decoder.Schema, Outline: decoder.Outline, Named: decoder.Named, Check: func(answer string) (err error) {
		value, err = decoder.Decode(answer)
		return err
	}}
	answer, err := rt.ask(ctx, "AskFor", agent, prompt, form)
	if unfit, ok := errors.AsType[turn.UnfitError](err); ok {
		return zero, &AnswerError{Answer: answer, Err: unfit.Err}
	} else if err != nil {
		return zero, err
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

func (rt *Runtime) ask(ctx context.Context, call, agent, prompt string, form *turn.Form) (string, error) {
	return get(ctx, rt, call, func(ctx context.Context, c *core) (string, error) {
		if c.holds.state() == StateQuiesced {
			return "", ErrQuiesced
		}
		return c.turns.OneShots.Ask(ctx, agent, prompt, form)
	})
}
