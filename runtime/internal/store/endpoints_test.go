package store_test

import (
	"testing"
	"time"

	"github.com/ganglion-rt/ganglion/mcpl"
	"github.com/ganglion-rt/ganglion/runtime/internal/store"
)

func TestNewEndpointsMessageIsNoRetryOfAnotherWithItsID(t *testing.T) {
	r := open(t)
	hello := func(author, channel string, at int64) mcpl.Event {
		e := by(author, channel, "1", "hello")
		e.Time = time.Unix(at, 0)
		return e
	}
	must(t, r.SetEndpoint(ctx, "chat", "old"))
	r.admit(hello("u1", "same", 1), hello("u1", "author", 1), hello("u1", "time", 1), hello("u1", "forgotten", 1))
	got(r.Eraser.Forget(ctx, store.Target{Channel: chat("forgotten")}))
	must(t, r.SetEndpoint(ctx, "chat", "new"))
	for _, want := range []string{"[true false false false]", "[true true true true]"} {
		var duplicates []bool
		for _, a := range r.admit(hello("u1", "same", 1), hello("u2", "author", 1), hello("u1", "time", 2), hello("u1", "forgotten", 2)) {
			duplicates = append(duplicates, a.Duplicate)
		}
		shows(t, duplicates, want)
	}
}
