package adminclient

import (
	"context"
	"net/url"

	"github.com/ganglion-rt/ganglion/internal/adminwire"
	"github.com/ganglion-rt/ganglion/runtime/record"
)

// Move asks for an undo, a redo, a checkout or a hide.
func (c *Client) Move(ctx context.Context, kind record.MoveKind, m adminwire.Move) (record.Move, error) {
	return ask[record.Move](ctx, c, string(kind), m)
}

// Branches lists a conversation's branches.
func (c *Client) Branches(ctx context.Context, conversation int64) ([]record.Branch, error) {
	return read[[]record.Branch](ctx, c, "branches", url.Values{"conversation": number(conversation)})
}

// MarkRequests lists the requests for awareness marks.
func (c *Client) MarkRequests(ctx context.Context) ([]record.MarkRequest, error) {
	return read[[]record.MarkRequest](ctx, c, "marks", nil)
}

// CancelMarks stops what is unsent of a request.
func (c *Client) CancelMarks(ctx context.Context, id int64) (record.Cancellation, error) {
	return ask[record.Cancellation](ctx, c, "marks/cancel", adminwire.MarkRequest{ID: id})
}

// RetractMarks queues the removal of a batch's marks.
func (c *Client) RetractMarks(ctx context.Context, id int64) (record.Retraction, error) {
	return ask[record.Retraction](ctx, c, "marks/retract", adminwire.MarkRequest{ID: id})
}
