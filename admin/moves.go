package admin

import (
	"cmp"
	"context"
	"errors"

	"github.com/ganglion-rt/ganglion/internal/adminwire"
	"github.com/ganglion-rt/ganglion/runtime"
	"github.com/ganglion-rt/ganglion/runtime/record"
)

var errNoPreview = errors.New("only undo and hide have marks and a preview")

func moveOptions(b adminwire.Move) runtime.MoveOptions {
	return runtime.MoveOptions{Marks: b.Marks, Only: b.Only, Preview: b.Preview}
}

func (s *server) undo(ctx context.Context, b adminwire.Move) (record.Move, error) {
	return s.rt.Undo(s.as(ctx, b.By), b.Conversation, *cmp.Or(b.Turns, new(1)), moveOptions(b))
}

// routeMoves adds the routes that take turns and messages back, but for undo, which is among those of control.
func (s *server) routeMoves() {
	post(s, "redo", func(ctx context.Context, b adminwire.Move) (record.Move, error) {
		if b.Preview || b.Marks != "" {
			return record.Move{}, errNoPreview
		}
		return s.rt.Redo(s.as(ctx, b.By), b.Conversation)
	})
	post(s, "checkout", func(ctx context.Context, b adminwire.Move) (record.Move, error) {
		if b.Preview || b.Marks != "" {
			return record.Move{}, errNoPreview
		}
		return s.rt.Checkout(s.as(ctx, b.By), b.Conversation, b.Branch)
	})
	post(s, "hide", func(ctx context.Context, b adminwire.Move) (record.Move, error) {
		return s.rt.Hide(s.as(ctx, b.By), runtime.HideTarget{Message: b.Message, To: b.To, Channel: runtime.Channel{Server: b.Server, ID: b.Channel}}, moveOptions(b))
	})
	post(s, "marks/cancel", func(ctx context.Context, b adminwire.MarkRequest) (record.Cancellation, error) {
		return s.rt.CancelMarks(ctx, b.ID)
	})
	post(s, "marks/retract", func(ctx context.Context, b adminwire.MarkRequest) (record.Retraction, error) {
		return s.rt.RetractMarks(ctx, b.ID)
	})
}
