package runtime

import (
	"context"
	"errors"
	"fmt"

	"github.com/ganglion-rt/ganglion/mcpl"
	"github.com/ganglion-rt/ganglion/mcpl/content"
	"github.com/ganglion-rt/ganglion/runtime/internal/store"
	"github.com/ganglion-rt/ganglion/runtime/record"
)

// MoveOptions are the choices of an undo or a hide. The zero value marks nothing.
type MoveOptions struct {
	Marks   record.MarkScope // which of the messages that leave the context get an awareness mark
	Only    []string         // unless it is nil, only the messages with these ids are marked
	Preview bool             // say what would happen, and change nothing
}

// A move is the input of the commands that change a conversation's context.
type move struct {
	Conversation int64
	Number       int // of the turns to undo, or of the branch
	Hide         HideTarget
	Options      MoveOptions
	Picked       bool // Options.Only is not nil, which gob does not keep for an empty list
}

func (m move) with(opts MoveOptions) move {
	m.Options, m.Picked = opts, opts.Only != nil
	return m
}

func (m move) order(ctx context.Context) store.Order {
	order := store.Order{By: actor(ctx), Marks: m.Options.Marks, Preview: m.Options.Preview}
	if m.Picked {
		order.Only = append([]string{}, m.Options.Only...)
	}
	return order
}

// Undo takes back a conversation's last turns, on a new branch. Like every move it erases nothing, is all or nothing, and
// returns [record.ErrBusy] while a turn runs. [WithActor] says who asks.
func (rt *Runtime) Undo(ctx context.Context, conversation int64, turns int, opts MoveOptions) (record.Move, error) {
	return undo.get(ctx, rt, move{Conversation: conversation, Number: turns}.with(opts))
}

var undo = newCommand("Undo", func(ctx context.Context, c *core, m move) (record.Move, error) {
	defer c.marker.Kick()
	return c.store.Moves.Undo(ctx, m.Conversation, m.Number, m.order(ctx))
})

// Redo returns to the branch that the last undo left, unless the conversation has had a turn since.
func (rt *Runtime) Redo(ctx context.Context, conversation int64) (record.Move, error) {
	return redo.get(ctx, rt, move{Conversation: conversation})
}

var redo = newCommand("Redo", func(ctx context.Context, c *core, m move) (record.Move, error) {
	return c.store.Moves.Redo(ctx, m.Conversation, m.order(ctx))
})

// Checkout goes to another of a conversation's branches.
func (rt *Runtime) Checkout(ctx context.Context, conversation int64, branch int) (record.Move, error) {
	return checkout.get(ctx, rt, move{Conversation: conversation, Number: branch})
}

var checkout = newCommand("Checkout", func(ctx context.Context, c *core, m move) (record.Move, error) {
	return c.store.Moves.Checkout(ctx, m.Conversation, m.Number, m.order(ctx))
})

// A HideTarget is a message, or a range of one conversation's messages.
type HideTarget struct {
	Message string  // its id
	To      string  // the other end of a range, which may be the earlier
	Channel Channel // where they are, if their ids are not enough
}

// Hide takes messages out of every context and branch, with their edits, their quotes and the answers of the turns that
// read them. A summary that absorbed one is made again. No move brings them back.
func (rt *Runtime) Hide(ctx context.Context, target HideTarget, opts MoveOptions) (record.Move, error) {
	return hide.get(ctx, rt, move{Hide: target}.with(opts))
}

var hide = newCommand("Hide", func(ctx context.Context, c *core, m move) (record.Move, error) {
	if m.Hide.Message == "" {
		return record.Move{}, errors.New("name the message to hide")
	}
	defer c.marker.Kick()
	return c.store.Moves.Hide(ctx, store.Span{From: m.Hide.Message, To: m.Hide.To, On: m.Hide.Channel}, m.order(ctx))
})

// CancelMarks stops what is unsent of a [record.MarkRequest]. It removes no mark.
func (rt *Runtime) CancelMarks(ctx context.Context, request int64) (record.Cancellation, error) {
	return cancelMarks.get(ctx, rt, request)
}

var cancelMarks = newCommand("CancelMarks", func(ctx context.Context, c *core, request int64) (record.Cancellation, error) {
	return c.store.Marks.Cancel(ctx, request, "")
})

// AllMarks stands for every batch, in [Runtime.RetractMarks].
const AllMarks = -1

// RetractMarks queues the removal of a batch's awareness marks.
func (rt *Runtime) RetractMarks(ctx context.Context, batch int64) (record.Retraction, error) {
	return retractMarks.get(ctx, rt, batch)
}

var retractMarks = newCommand("RetractMarks", func(ctx context.Context, c *core, batch int64) (record.Retraction, error) {
	if batch < 1 && batch != AllMarks {
		return record.Retraction{}, fmt.Errorf("request %d for marks: %w", batch, record.ErrNotFound)
	}
	defer c.marker.Kick()
	return c.store.Marks.Retract(ctx, max(batch, 0), "")
})

// callTool is how marks and reports reach a server.
func (c *core) callTool(ctx context.Context, server string, call mcpl.ToolCall) (content.Result, error) {
	if c.fleet.IsLocal(server) {
		return content.Result{}, fmt.Errorf("server %s is in-process, and has no tool %s: %w", server, call.Name, mcpl.ErrRefused)
	}
	return c.fleet.Registry().CallTool(ctx, server, call)
}
