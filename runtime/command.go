package runtime

import (
	"context"
	"errors"
)

// maxSends bounds how often a repeatable command is sent to leaders that are lost before they answer.
const maxSends = 3

// A command is a call that needs the core. In a cluster it runs on the leader, whichever node it is made on, so In must
// suit gob, and Out JSON.
type command[In, Out any] struct {
	name string
	run  func(context.Context, *core, In) (Out, error)
	// repeatable says that running it twice does what running it once does, so it is sent again if its outcome is unknown.
	repeatable bool
}

// none is the input or output of a command that has none.
type none struct{}

// newCommand is for the initialization of a package variable, since it adds to served.
func newCommand[In, Out any](name string, run func(context.Context, *core, In) (Out, error)) *command[In, Out] {
	cmd := &command[In, Out]{name: name, run: run}
	served[name] = cmd.serve
	return cmd
}

// newAction is newCommand for a command with no output.
func newAction[In any](name string, run func(context.Context, *core, In) error) *command[In, none] {
	return newCommand(name, func(ctx context.Context, c *core, in In) (none, error) { return none{}, run(ctx, c, in) })
}

func (cmd *command[In, Out]) mayRepeat() *command[In, Out] {
	cmd.repeatable = true
	return cmd
}

// get runs the command here if this runtime leads, and otherwise sends it to the leader.
func (cmd *command[In, Out]) get(ctx context.Context, rt *Runtime, in In) (out Out, err error) {
	for range maxSends {
		if c := rt.coreFor(ctx); c != nil {
			out, err = cmd.on(ctx, c, in)
		} else {
			err = rt.do(ctx, cmd.name, func(ctx context.Context) (err error) {
				out, err = cmd.forward(ctx, rt, in)
				return err
			})
		}
		if !cmd.repeatable || !errors.Is(err, ErrLeaderLost) || ctx.Err() != nil {
			break
		}
	}
	return out, err
}

func (cmd *command[In, Out]) do(ctx context.Context, rt *Runtime, in In) error {
	_, err := cmd.get(ctx, rt, in)
	return err
}

func (cmd *command[In, Out]) on(ctx context.Context, c *core, in In) (out Out, err error) {
	err = c.do(ctx, cmd.name, func(ctx context.Context) (err error) {
		out, err = cmd.run(ctx, c, in)
		return err
	})
	return out, err
}

// coreFor returns the core that is to run a call, or nil. While a node takes over or steps down, only callbacks get its
// core: other calls wait in the database for whoever leads next.
func (rt *Runtime) coreFor(ctx context.Context) (chosen *core) {
	rt.withCore(func(c *core) {
		if c != nil && (c.term == nil || c.leads() || rt.callbacks.Within(ctx)) {
			chosen = c
		}
	})
	return chosen
}
