package runtime

import (
	"context"
	"errors"

	"github.com/ganglion-rt/ganglion/runtime/internal/store"
	"github.com/ganglion-rt/ganglion/runtime/record"
)

// A ForgetTarget is what to forget: one of a conversation, a channel, an author and a message.
type ForgetTarget struct {
	Conversation int64
	// Channel is all that came from it or went to it. With Message, it says only where that message is.
	Channel Channel
	// Author is SERVER/AUTHOR: all that they wrote, and their direct messages whole.
	Author string
	// Message is a message's id, and stands for all its edits.
	Message string
}

// Forget erases a target for good, and leaves no copy in the store's files. Other work goes on meanwhile. Once it has
// begun it is finished, even if ctx ends or the process is killed.
func (rt *Runtime) Forget(ctx context.Context, target ForgetTarget) error {
	_, err := rt.ForgetWithReport(ctx, target)
	return err
}

// ForgetWithReport is [Runtime.Forget], and also returns what may still repeat some of the target.
func (rt *Runtime) ForgetWithReport(ctx context.Context, target ForgetTarget) ([]record.Remnant, error) {
	return forget.get(ctx, rt, target)
}

var forget = newCommand("Forget", func(ctx context.Context, c *core, target ForgetTarget) ([]record.Remnant, error) {
	remnants, err := target.forget(ctx, c.store)
	if err != nil && !errors.Is(err, record.ErrNotFound) {
		c.janitor.Hurry()
	}
	return remnants, err
})

// Forget is [Runtime.Forget] for a data directory on which no runtime runs. If it is cut off, the next Forget or start
// finishes it.
func Forget(ctx context.Context, dir string, target ForgetTarget) error {
	_, err := ForgetWithReport(ctx, dir, target)
	return err
}

// ForgetWithReport is [Runtime.ForgetWithReport] for a data directory on which no runtime runs.
func ForgetWithReport(ctx context.Context, dir string, target ForgetTarget) ([]record.Remnant, error) {
	r, err := store.OpenReader(dir) // so that a wrong directory is not made into a store
	if err == nil {
		err = r.Close()
	}
	if err != nil {
		return nil, err
	}
	s, err := store.Open(ctx, dir, nil)
	if err != nil {
		return nil, err
	}
	remnants, err := target.forget(ctx, s)
	return remnants, errors.Join(err, s.Close())
}

func (t ForgetTarget) forget(ctx context.Context, s *store.Store) ([]record.Remnant, error) {
	named := 0
	for _, is := range []bool{t.Conversation != 0, t.Author != "", t.Message != "" || t.Channel != Channel{}} {
		if is {
			named++
		}
	}
	if named != 1 {
		return nil, errors.New("name one thing to forget: a conversation, a channel, an author or a message")
	}
	if _, _, err := parseAuthor(t.Author); t.Author != "" && err != nil {
		return nil, err
	}
	return s.Eraser.Forget(ctx, store.Target{Conversation: t.Conversation, Channel: t.Channel, Author: t.Author, Message: t.Message})
}
