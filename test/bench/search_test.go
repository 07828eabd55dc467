//go:build unix

package bench

import (
	"testing"
	"time"

	"github.com/ganglion-rt/ganglion/runtime/record"
	"github.com/ganglion-rt/ganglion/test/internal/harness"
)

// BenchmarkSearch searches a million messages for what only the oldest has, or none, so each search reads all of them.
func BenchmarkSearch(b *testing.B) {
	r := newRig(b, "feed").start()
	r.say("the-oldest")
	r.latencies("feed", 50) // half of the channels get a conversation
	for channel := range 100 {
		r.feed(ctx, "feed", channel, 100, 100, "ambient")
	}
	harness.Await(b, "the backlog to drain", func() bool { return r.status().Backlog == 0 })
	records, err := r.Records()
	must(b, err)
	b.ReportMetric(0, "ns/op")
	for name, f := range map[string]record.MessageFilter{
		"text": {Text: "HELLO"}, "channel": {Channel: "app/the-oldest"}, "author": {Author: "nobody"}, "outcome": {Outcome: record.OutcomeParked},
	} {
		var slowest time.Duration
		start, matches := cpuTime(b), 0
		for more := true; more; more = f.Page.Before != 0 {
			stepStart := time.Now()
			found, err := records.Messages(ctx, f)
			must(b, err)
			slowest, matches, f.Page.Before = max(slowest, time.Since(stepStart)), matches+len(found.Messages), found.Next
		}
		if (matches == 1) != (name == "text" || name == "channel") || slowest > time.Second {
			b.Errorf("by %s: %d matches, and a step of %s", name, matches, slowest)
		}
		b.ReportMetric(ms(slowest), name+"-step-ms")
		b.ReportMetric(ms(cpuTime(b)-start), name+"-all-cpu-ms")
	}
}
