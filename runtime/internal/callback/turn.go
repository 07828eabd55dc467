package callback

import (
	"context"
	"maps"

	"github.com/ganglion-rt/ganglion/modules"
)

type turnKey struct{}

// WithTurn tells the callbacks that run under the new context on whose behalf they do.
func WithTurn(ctx context.Context, turn modules.Turn) context.Context {
	return context.WithValue(ctx, turnKey{}, turn)
}

// TurnFrom returns a copy of what [WithTurn] was given, or the zero turn.
func TurnFrom(ctx context.Context) modules.Turn {
	turn, _ := ctx.Value(turnKey{}).(modules.Turn)
	turn.Message.Metadata = maps.Clone(turn.Message.Metadata)
	return turn
}
