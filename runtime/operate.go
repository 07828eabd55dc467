package runtime

import (
	"context"
)

// Abort ends a conversation's turn, with no reply, and cancels its calls that wait for approval. What its tools have done
// stays done. With neither a turn nor such a call, it fails with [record.ErrNotFound].
func (rt *Runtime) Abort(ctx context.Context, conversation int64) error {
	return abort.do(ctx, rt, conversation)
}

var abort = newAction("Abort", func(ctx context.Context, c *core, conversation int64) error { return c.turns.Abort(ctx, conversation) })

// Retry gives everything that is parked another try, and returns how many items that is. A paused model is probed
// at once, and tools and entries that a provider refused are sent to it again.
func (rt *Runtime) Retry(ctx context.Context) (int, error) {
	return retry.get(ctx, rt, none{})
}

var retry = newCommand("Retry", func(ctx context.Context, c *core, _ none) (int, error) {
	defer c.turns.Hurry()
	return c.store.Retry(ctx)
})

// Discard gives up on parked items, by their ids. If one of them is not parked, none is discarded.
func (rt *Runtime) Discard(ctx context.Context, ids ...int64) error {
	return discard.do(ctx, rt, ids)
}

var discard = newAction("Discard", func(ctx context.Context, c *core, ids []int64) error { return c.store.Discard(ctx, ids) })

// SetPolicyData replaces the policy's outside data with JSON of at most 256 KiB, from its next decision on. Empty data
// removes it. It is stored, and stands until something replaces it, as a [Policy].Data does at each start.
func (rt *Runtime) SetPolicyData(ctx context.Context, json []byte) error {
	return setPolicyData.do(ctx, rt, json)
}

var setPolicyData = newAction("SetPolicyData", func(ctx context.Context, c *core, json []byte) error {
	return c.store.Routing.SetPolicyData(ctx, json)
}).mayRepeat()
