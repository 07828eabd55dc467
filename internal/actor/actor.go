// Package actor carries in a context who asks for a change, so that it is recorded with their name.
package actor

import "context"

type key struct{}

// With names who acts through a context.
func With(ctx context.Context, name string) context.Context {
	return context.WithValue(ctx, key{}, name)
}

// From returns that name. With none, it is the embedding program that acts.
func From(ctx context.Context) string {
	if name, named := ctx.Value(key{}).(string); named {
		return name
	}
	return "the program"
}
