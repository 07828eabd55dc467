package bench

import (
	"bufio"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/ganglion-rt/ganglion/runtime"
	"github.com/ganglion-rt/ganglion/runtime/gate"
	"github.com/ganglion-rt/ganglion/runtime/record"
	"github.com/ganglion-rt/ganglion/runtime/trace"
	"github.com/ganglion-rt/ganglion/test/internal/harness"
)

// fill sends many messages, and waits until all are routed.
func (r *rig) fill(n int, message func(int) runtime.Message) {
	var next atomic.Int64
	var senders sync.WaitGroup
	for range 64 {
		senders.Go(func() {
			for i := int(next.Add(1)); i <= n; i = int(next.Add(1)) {
				if _, err := r.app.Send(ctx, message(i)); err != nil {
					r.b.Error(err)
				}
			}
		})
	}
	senders.Wait()
	harness.Await(r.b, "the backlog to drain", func() bool { return r.status().Backlog == 0 })
}

// grow gives a channel's conversation, or the trunk, a history of n messages.
func (r *rig) grow(channel string, n int) {
	for range n / 1000 {
		r.fill(999, func(i int) runtime.Message { return runtime.Message{Channel: channel, Text: fmt.Sprint("filler ", i)} })
		sent, err := r.app.Send(ctx, runtime.Message{Channel: channel, Text: "the last filler"})
		must(r.b, err)
		_, err = sent.Wait(ctx)
		must(r.b, err)
	}
	records, err := r.Records()
	must(r.b, err)
	messages := 0
	for page := (record.Page{Limit: 1000}); ; {
		entries, err := records.History(ctx, 1, page)
		if must(r.b, err); len(entries) == 0 {
			break
		}
		page.Before = entries[0].ID
		messages += len(slices.DeleteFunc(entries, func(e record.Entry) bool { return e.Kind != record.EntryMessage }))
	}
	if messages != n {
		r.b.Fatalf("the history has %d messages of %d", messages, n)
	}
}

// alternate compares the medians of a measure on a large and a small case, taken in turns.
func alternate[Case any](b *testing.B, unit string, n int, large, small Case, measure func(c Case, i int) time.Duration) {
	var larges, smalls []time.Duration
	for i := range n {
		larges, smalls = append(larges, measure(large, i)), append(smalls, measure(small, i))
	}
	compare(b, unit, ms(quantile(larges, 0.5)), ms(quantile(smalls, 0.5)))
}

func BenchmarkSpawnFromALongTrunk(b *testing.B) {
	withTrunk := func(messages int) *rig {
		r := newRig(b)
		r.model.contextTokens = 10_000_000 // so that nothing is compacted
		r.config.Gate.Rules = []gate.Rule{{Match: gate.Match{Contains: "fork"}, Action: gate.Skip}}
		r.start().grow("", messages)
		return r
	}
	alternate(b, "p50-ms", 500, withTrunk(10_000), withTrunk(1000), func(r *rig, i int) time.Duration {
		spawns := r.Subscribe(trace.ConversationSpawned)
		defer spawns.Close()
		start := time.Now()
		_, err := r.app.Send(ctx, runtime.Message{Channel: fmt.Sprint(i), Text: "fork"})
		must(b, err)
		return (<-spawns.Events()).Time.Sub(start)
	})
}

func BenchmarkTurnInALongHistory(b *testing.B) {
	withHistory := func(messages int) *rig {
		r := newRig(b)
		r.model.contextTokens = 16_000
		if r.start().grow("dm", messages); r.status().Counts[trace.Compacted] == 0 {
			b.Fatal("nothing was compacted")
		}
		return r
	}
	alternate(b, "p50-ms", 1000, withHistory(100_000), withHistory(10_000), func(r *rig, _ int) time.Duration { return r.say("dm") })
}

func BenchmarkIdleConversations(b *testing.B) {
	withConversations := func(n int) *rig {
		r := newRig(b)
		r.config.Agents = r.config.Agents[:1]
		r.config.Gate.Rules = []gate.Rule{{Match: gate.Match{Contains: "idle"}, Action: gate.Skip}}
		r.start().fill(n, func(i int) runtime.Message { return runtime.Message{Channel: fmt.Sprint(i), Text: "idle"} })
		if live := r.status().Conversations; live != n {
			b.Fatal("conversations: ", live)
		}
		return r
	}
	large, small := withConversations(100_000), withConversations(1000)
	alternate(b, "latency-ms", 1000, large, small, func(r *rig, i int) time.Duration {
		return r.say(fmt.Sprint(1 + i*97%map[*rig]int{large: 100_000, small: 1000}[r]))
	})

	memory := map[*rig][]int{}
	alternate(b, "start-ms", 9, large, small, func(r *rig, _ int) time.Duration {
		must(b, r.Stop(ctx))
		took, kB := runCLI(b, r.config.Dir)
		memory[r] = append(memory[r], kB)
		return took
	})
	compare(b, "MB", float64(quantile(memory[large], 0.5))/1000, float64(quantile(memory[small], 0.5))/1000)
}

func BenchmarkWarmStart(b *testing.B) {
	dir := b.TempDir()
	runCLI(b, dir)
	var laps []time.Duration
	var memory []int
	for range 9 {
		took, kB := runCLI(b, dir)
		laps, memory = append(laps, took), append(memory, kB)
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(ms(quantile(laps, 0.5)), "start-ms")
	b.ReportMetric(float64(quantile(memory, 0.5))/1000, "MB")
}

// runCLI returns how long "ganglion run" takes to say that it is ready, and its resident memory a second later.
func runCLI(b *testing.B, dataDir string) (took time.Duration, kB int) {
	h := harness.New(b)
	h.Set("servers", nil)
	h.Set("data_dir", dataDir)
	h.Save()
	cmd := h.Command("run")
	stderr, err := cmd.StderrPipe()
	must(b, err)
	start := time.Now()
	must(b, cmd.Start())
	for lines := bufio.NewScanner(stderr); !strings.Contains(lines.Text(), `"msg":"ready"`); {
		if !lines.Scan() {
			b.Fatal("the host ended: ", cmd.Wait())
		}
	}
	took = time.Since(start)
	time.Sleep(time.Second)
	status, statusErr := os.ReadFile(fmt.Sprintf("/proc/%d/status", cmd.Process.Pid))
	must(b, cmd.Process.Signal(syscall.SIGTERM))
	must(b, cmd.Wait())
	if statusErr != nil {
		b.Skip("memory is read from /proc: ", statusErr)
	}
	kibibytes, _ := strconv.Atoi(string(regexp.MustCompile(`VmRSS:\s*(\d+)`).FindSubmatch(status)[1]))
	return took, kibibytes * 1024 / 1000
}
