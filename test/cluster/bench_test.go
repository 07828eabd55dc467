//go:build unix

package cluster

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	goruntime "runtime"
	"runtime/debug"
	"slices"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/ganglion-rt/ganglion/internal/pgtest"
	"github.com/ganglion-rt/ganglion/runtime"
	"github.com/ganglion-rt/ganglion/runtime/model/echo"
	"github.com/ganglion-rt/ganglion/runtime/postgres"
	"github.com/ganglion-rt/ganglion/runtime/record"
	"github.com/ganglion-rt/ganglion/test/internal/harness"
)

// BenchmarkFailover times from a signal to the leader, whose model is working on a message, to the other node's reply.
func BenchmarkFailover(b *testing.B) {
	for name, signal := range map[string]syscall.Signal{"killed": syscall.SIGKILL, "stopped": syscall.SIGTERM} {
		b.Run(name, func(b *testing.B) {
			r := newRig(b, 3*time.Second)
			leader, follower := r.start()
			model := leader.Model
			var laps []time.Duration
			for i := range 10 {
				word := fmt.Sprint("message ", i)
				model.Script(func(req harness.Request) harness.Answer { <-req.Done; return harness.Answer{} })
				leader.Chat.Say("dm1", word)
				harness.Await(b, "the turn", func() bool { return len(model.Saw(word)) > 0 })
				time.Sleep(rand.N(time.Second)) // to anywhere between two heartbeats
				model.Script(harness.Acknowledge)

				began := time.Now()
				harness.Must(b, leader.Process.Signal(signal))
				follower.Chat.Reply("dm1", word)
				laps = append(laps, time.Since(began))
				leader.Process.Wait()
				leader.join()
				leader, follower = follower, leader
			}
			slices.Sort(laps)
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(laps[len(laps)/2].Seconds(), "s-median")
			b.ReportMetric(laps[len(laps)-1].Seconds(), "s-worst")
		})
	}
}

// BenchmarkShards runs many shards in this process, and shares 100 busy conversations among them.
func BenchmarkShards(b *testing.B) {
	for _, shards := range []int{1, 10, 100} {
		b.Run(fmt.Sprint(shards), func(b *testing.B) {
			ctx, db := context.Background(), pgtest.Start(b, "max_connections=1500")
			admin, before := pgtest.Connect(b, db.URL), liveHeap()
			connections := func() (n float64) {
				harness.Must(b, admin.QueryRow(ctx, `SELECT count(*) FROM pg_stat_activity WHERE application_name = 'ganglion'`).Scan(&n))
				return n
			}
			var apps []*runtime.Local
			for i := range shards {
				shard, err := postgres.New(postgres.Options{Database: db.URL, Name: fmt.Sprint("s", i)})
				harness.Must(b, err)
				rt, err := runtime.New(runtime.Config{Cluster: shard, Agents: []runtime.Agent{{Name: "echo", Model: echo.New()}}})
				harness.Must(b, err)
				apps = append(apps, rt.Local("app", nil))
				harness.Must(b, rt.Start(ctx))
				defer rt.Stop(ctx) //nolint:errcheck // the database goes next
			}
			talk(b, apps, 3) // so that statements are prepared
			began := time.Now()
			turns := talk(b, apps, 20)
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(float64(turns)/time.Since(began).Seconds(), "turns/s")
			b.ReportMetric(connections(), "busy-connections")
			time.Sleep(15 * time.Second)
			b.ReportMetric(connections(), "idle-connections")
			b.ReportMetric((liveHeap()-before)/1e6, "MB-heap")
			b.ReportMetric(residentMB(b), "MB-resident")
		})
	}
}

func talk(b *testing.B, apps []*runtime.Local, each int) (turns int) {
	const conversations = 100
	var talkers sync.WaitGroup
	for i := range conversations {
		talkers.Go(func() {
			for range each {
				var outcome runtime.Outcome
				sent, err := apps[i%len(apps)].Send(b.Context(), runtime.Message{Channel: fmt.Sprint("c", i), Text: "hello"})
				if err == nil {
					outcome, err = sent.Wait(b.Context())
				}
				if err != nil || outcome.Kind != record.OutcomeReplied {
					b.Error(outcome, err)
					return
				}
			}
		})
	}
	talkers.Wait()
	return conversations * each
}

func liveHeap() float64 {
	var m goruntime.MemStats
	debug.FreeOSMemory()
	goruntime.ReadMemStats(&m)
	return float64(m.HeapAlloc)
}

func residentMB(b *testing.B) (kB float64) {
	out, err := exec.Command("ps", "-o", "rss=", "-p", fmt.Sprint(os.Getpid())).Output()
	if err == nil {
		_, err = fmt.Sscan(string(out), &kB)
	}
	harness.Must(b, err)
	return kB * 1024 / 1e6
}
