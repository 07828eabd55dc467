package runtime

import (
	"context"
	"errors"

	"github.com/ganglion-rt/ganglion/runtime/internal/store"
)

// Ask runs an agent once, with its tools and an empty history, and returns its answer. Nothing is posted, and only the
// usage is stored. An empty name means the default agent.
func (rt *Runtime) Ask(ctx context.Context, agent, prompt string) (string, error) {
	return get(ctx, rt, "Ask", func(ctx context.Context, c *core) (string, error) {
		if c.holds.state() == StateQuiesced {
			return "", ErrQuiesced
		}
		return c.turns.Ask(ctx, agent, prompt)
	})
}

// Abort ends a conversation's turn, with no reply. What its tools have done stays done.
func (rt *Runtime) Abort(ctx context.Context, conversation int64) error {
	return rt.do(ctx, "Abort", func(ctx context.Context, c *core) error { return c.turns.Abort(ctx, conversation) })
}

// Retry gives everything that is parked another try, and returns how many items that is. Turns that wait for their
// provider try it at once.
func (rt *Runtime) Retry(ctx context.Context) (int, error) {
	return get(ctx, rt, "Retry", func(ctx context.Context, c *core) (int, error) {
		n, err := c.store.Retry(ctx)
		return n, errors.Join(err, c.store.HurryTurns(ctx))
	})
}

// Discard gives up on parked items, by their ids. If one of them is not parked, none is discarded.
func (rt *Runtime) Discard(ctx context.Context, ids ...int64) error {
	return rt.do(ctx, "Discard", func(ctx context.Context, c *core) error { return c.store.Discard(ctx, ids) })
}

// A Target is what to forget: either a conversation, or all that came from a channel or went to it.
type Target struct {
	Conversation int64
	Channel      Channel
}

// Forget erases a target for good. It rewrites the store's file, and other writes wait meanwhile.
func (rt *Runtime) Forget(ctx context.Context, target Target) error {
	return rt.do(ctx, "Forget", func(ctx context.Context, c *core) error {
		return target.forget(ctx, c.store, c.turns.Interrupt)
	})
}

// Forget is [Runtime.Forget] for a data directory on which no runtime runs.
func Forget(ctx context.Context, dir string, target Target) error {
	r, err := store.OpenReader(dir) // so that a wrong directory is not made into a store
	if err != nil {
		return err
	}
	s, err := store.Open(dir, nil)
	if err = errors.Join(err, r.Close()); err != nil {
		return err
	}
	return errors.Join(target.forget(ctx, s, func(int64) {}), s.Close())
}

func (t Target) forget(ctx context.Context, s *store.Store, interrupt func(conversation int64)) (err error) {
	touched := []int64{t.Conversation}
	switch {
	case (t.Conversation == 0) == (t.Channel == Channel{}):
		return errors.New("name either a conversation or a channel to forget")
	case t.Conversation != 0:
		err = s.ForgetConversation(ctx, t.Conversation)
	default:
		touched, err = s.ForgetChannel(ctx, t.Channel)
	}
	if err != nil {
		return err
	}
	for _, conversation := range touched {
		interrupt(conversation)
	}
	return s.Scrub(context.WithoutCancel(ctx))
}
