package bench

import (
	"testing"
	"time"

	"github.com/ganglion-rt/ganglion/runtime"
)

// BenchmarkUndo times the undo of a turn that has just been taken, so each one makes a new branch.
func BenchmarkUndo(b *testing.B) {
	withHistory := func(messages int) *rig {
		r := newRig(b)
		r.model.contextTokens = 16_000
		r.start().grow("dm", messages)
		r.say("dm")
		return r
	}
	alternate(b, "p50-ms", 500, withHistory(100_000), withHistory(1000), func(r *rig, _ int) time.Duration {
		r.say("dm")
		start := time.Now()
		move, err := r.Undo(ctx, 1, 1, runtime.MoveOptions{})
		took := time.Since(start)
		if err != nil || len(move.Messages) != 1 {
			b.Fatal(move, err)
		}
		return took
	})
}
