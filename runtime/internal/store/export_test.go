package store

import "context"

// BeginForgetting does what a Forget has done after its first batch: the target is recorded, and one event is erased.
func BeginForgetting(ctx context.Context, s *Store, target Target, event int64) error {
	return s.write(ctx, func(t *tx) {
		eraseTx{t}.doom(s.plan(t.Conn, target))
		eraseTx{t}.forgetEvent(event)
	})
}

// CachedChannelBytes measures the names of the channels that the writer has in memory.
func CachedChannelBytes(s *Store) (bytes int) {
	_ = s.writer.submit(context.Background(), &change{alone: true, apply: func(t *tx) {
		for key := range t.channels.rows {
			bytes += len(key.name)
		}
	}})
	return bytes
}
