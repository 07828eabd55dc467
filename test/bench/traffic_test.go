package bench

import (
	"context"
	"crypto/rand"
	"sync"
	"testing"
	"time"

	"github.com/ganglion-rt/ganglion/mcpl/content"
	"github.com/ganglion-rt/ganglion/modules"
	"github.com/ganglion-rt/ganglion/runtime"
	"github.com/ganglion-rt/ganglion/runtime/gate"
	"github.com/ganglion-rt/ganglion/runtime/trace"
	"github.com/ganglion-rt/ganglion/test/internal/harness"
)

const (
	spells    = 9
	batches   = 500
	batchSize = 64
)

// A brake is a module whose accounting never ends, which holds routing and lets one-shot runs go on.
type brake struct{}

func (brake) Start(context.Context, modules.Host) (modules.Hooks, error) {
	return modules.Hooks{Account: func(ctx context.Context) error { <-ctx.Done(); return ctx.Err() }}, nil
}

func (brake) Stop(context.Context, modules.StopReason) error { return nil }

func BenchmarkAcknowledged(b *testing.B) { newRig(b, "feed").acknowledged(bareCommits) }

var several = []string{"feed1", "feed2", "feed3", "feed4"}

func BenchmarkAcknowledgedFromSeveral(b *testing.B) { newRig(b, several...).acknowledged(bareCommits) }

// A reference times commits of so many messages each, without a runtime.
type reference func(b *testing.B, commits, size int) []time.Duration

func (r *rig) acknowledged(bare reference) {
	b := r.b
	r.config.Modules = []runtime.Module{{Name: "brake", Go: brake{}}}
	r.config.Limits = runtime.Limits{Backlog: 1 << 30, HookTimeout: time.Hour}
	r.start()
	for _, server := range r.config.Servers {
		r.feed(ctx, server.ID, 0, 1, 1, "ambient")
	}
	besideBareInserts(b, bare, r.flood)
	if backlog := r.status().Backlog; backlog != spells*batches*batchSize+len(r.config.Servers) {
		b.Fatal("stored: ", backlog)
	}
}

// flood has the servers send a spell's messages between them, all at once.
func (r *rig) flood() {
	var senders sync.WaitGroup
	for _, server := range r.config.Servers {
		senders.Go(func() { r.feed(ctx, server.ID, 0, batches/len(r.config.Servers), batchSize, "ambient") })
	}
	senders.Wait()
}

func BenchmarkRoutedAndDelivered(b *testing.B) { newRig(b, "feed").routedAndDelivered() }

func BenchmarkRoutedFromSeveral(b *testing.B) { newRig(b, several...).routedAndDelivered() }

// The messages are chatter on a bound channel of each server.
func (r *rig) routedAndDelivered() {
	b := r.b
	r.start()
	for _, server := range r.config.Servers {
		r.latencies(server.ID, 1)
	}
	besideBareInserts(b, bareCommits, func() {
		r.flood()
		harness.Await(b, "the backlog to drain", func() bool { return r.status().Backlog == 0 })
	})
	if n := r.status().Counts[trace.Routed]; int(n) != spells*batches*batchSize+len(r.config.Servers) {
		b.Fatal("delivered: ", n)
	}
}

// besideBareInserts compares the median rates of the two, in alternating spells.
func besideBareInserts(b *testing.B, commits reference, spell func()) {
	var ours, bare []time.Duration
	for range spells {
		start := time.Now()
		spell()
		ours = append(ours, time.Since(start))
		var total time.Duration
		for _, lap := range commits(b, batches, batchSize) {
			total += lap
		}
		bare = append(bare, total)
	}
	compare(b, "msg/s", batches*batchSize/quantile(ours, 0.5).Seconds(), batches*batchSize/quantile(bare, 0.5).Seconds())
}

func BenchmarkArrivalToModelRequest(b *testing.B) {
	r := newRig(b, "feed").start()
	r.latencies("feed", 200) // the spawns
	laps, commits := r.latencies("feed", 1000), bareCommits(b, 1000, 1)
	compare(b, "p50-ms", ms(quantile(laps, 0.5)), ms(quantile(commits, 0.5)))
	b.ReportMetric(ms(quantile(laps, 0.99)), "p99-ms")
}

// beside compares a channel's p99 with and without a disturbance, in alternating spells.
func beside(r *rig, disturb func(context.Context)) {
	r.latencies("feed", 200)
	var usual, disturbed []time.Duration
	for range 5 {
		usual = append(usual, r.latencies("feed", 300)...)
		var disturbing sync.WaitGroup
		spell, end := context.WithCancel(ctx)
		disturbing.Go(func() { disturb(spell) })
		disturbed = append(disturbed, r.latencies("feed", 300)...)
		end()
		disturbing.Wait()
	}
	compare(r.b, "p99-ms", ms(quantile(disturbed, 0.99)), ms(quantile(usual, 0.99)))
	compare(r.b, "p50-ms", ms(quantile(disturbed, 0.5)), ms(quantile(usual, 0.5)))
}

// A tarpit is a module in which a spawn on the server "app" sticks until it is let go.
type tarpit struct {
	brake
	letGo chan struct{}
}

func (t tarpit) Start(context.Context, modules.Host) (modules.Hooks, error) {
	return modules.Hooks{Seed: func(_ context.Context, spawn modules.Spawn) (none []content.Block, err error) {
		if spawn.Message.Place.Channel.Server == "app" {
			<-t.letGo
		}
		return nil, nil
	}}, nil
}

func BenchmarkBesideAStuckChannel(b *testing.B) {
	r, pit := newRig(b, "feed"), tarpit{letGo: make(chan struct{})}
	r.config.Modules = []runtime.Module{{Name: "tarpit", Go: pit}}
	r.config.Gate.Rules = []gate.Rule{{Match: gate.Match{Sources: []string{"app"}}, Action: gate.Skip}}
	beside(r.start(), func(spell context.Context) {
		channel, sent := rand.Text(), 0
		for ; spell.Err() == nil; sent++ { // a hundred messages a second pile up behind the spawn
			if _, err := r.app.Send(ctx, runtime.Message{Channel: channel, Text: "waiting"}); err != nil {
				b.Error(err)
			}
			time.Sleep(10 * time.Millisecond)
		}
		if backlog := r.status().Backlog; backlog != sent {
			b.Errorf("%d of %d messages were stuck", backlog, sent)
		}
		pit.letGo <- struct{}{}
		harness.Await(b, "the channel to drain", func() bool { return r.status().Backlog == 0 })
	})
}

func BenchmarkBesideAFloodingServer(b *testing.B) {
	r := newRig(b, "feed", "flood").start()
	r.latencies("flood", 1)
	rate := func(going func() bool) float64 {
		start, flooded := time.Now(), 0
		for ; going(); flooded += 50 * batchSize {
			r.feed(ctx, "flood", 0, 50, batchSize, "ambient")
		}
		harness.Await(b, "the flood to drain", func() bool { return r.status().Backlog == 0 })
		return float64(flooded) / time.Since(start).Seconds()
	}
	var besideTalk, alone []float64
	beside(r, func(spell context.Context) {
		besideTalk = append(besideTalk, rate(func() bool { return spell.Err() == nil }))
		end := time.Now().Add(time.Second)
		alone = append(alone, rate(func() bool { return time.Now().Before(end) }))
	})
	compare(b, "flood-msg/s", quantile(besideTalk, 0.5), quantile(alone, 0.5))
}
