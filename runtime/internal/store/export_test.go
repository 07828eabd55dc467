package store

import "context"

// BeginForgetting does what a Forget has done after its first batch: the target is recorded, and one event is erased.
func BeginForgetting(ctx context.Context, s *Store, target Target, event int64) error {
	return s.write(ctx, func(t *tx) {
		eraseTx{t}.doom(s.plan(t.Conn, target))
		eraseTx{t}.forgetEvent(event)
	})
}
