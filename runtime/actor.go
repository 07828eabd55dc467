package runtime

import (
	"cmp"
	"context"
)

type actorKey struct{}

// WithActor names who asks for the verdicts and moves that are made with a context. The name is recorded with them, and
// explain shows it. Without one, that is "the program".
func WithActor(ctx context.Context, name string) context.Context {
	return context.WithValue(ctx, actorKey{}, name)
}

func actor(ctx context.Context) string {
	name, _ := ctx.Value(actorKey{}).(string)
	return cmp.Or(name, "the program")
}
