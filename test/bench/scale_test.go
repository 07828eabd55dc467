package bench

import (
	"bufio"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"path/filepath"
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

// idleCopies copies the first conversation, with its channel, binding and timer, until there are so many. Sending a
// million first messages would take minutes.
const idleCopies = `PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA cache_size = -200000; BEGIN;
	CREATE TEMP TABLE n AS WITH RECURSIVE n (i) AS (SELECT 2 UNION ALL SELECT i + 1 FROM n WHERE i < %d) SELECT i FROM n;
	INSERT INTO channels (id, server, name, description, open) SELECT i, server, i, i, open FROM channels CROSS JOIN n WHERE id = 1;
	INSERT INTO descriptions SELECT i, i, kind, label, platform FROM descriptions CROSS JOIN n WHERE id = 1;
	INSERT INTO timers (channel, name, at_ms, due_ms) SELECT i, name, at_ms, due_ms FROM timers CROSS JOIN n WHERE channel = 1;
	INSERT INTO conversations (id, scope, owner, key, generation, agent, created_ms, parent, parent_upto, last_delivery_ms, last_wake_ms)
		SELECT i, scope, i, key, generation, agent, created_ms, 0, 0, last_delivery_ms, last_wake_ms FROM conversations CROSS JOIN n WHERE id = 1;
	INSERT INTO bindings (conversation, channel, key) SELECT i, i, key FROM bindings CROSS JOIN n WHERE conversation = 1;
	COMMIT; PRAGMA journal_mode = WAL`

func BenchmarkIdleConversations(b *testing.B) {
	const many, few = 1_000_000, 1000
	withConversations := func(n int) *rig {
		r := newRig(b)
		r.config.Agents = r.config.Agents[:1]
		r.start().say("1")
		must(b, r.Stop(ctx))
		db, err := sql.Open("sqlite", filepath.Join(r.config.Dir, "ganglion.db"))
		must(b, err)
		_, err = db.Exec(fmt.Sprintf(idleCopies, n))
		must(b, errors.Join(err, db.Close()))
		if r.start().say(fmt.Sprint(n)); r.status().Conversations != n {
			b.Fatal("conversations: ", r.status().Conversations)
		}
		return r
	}
	large, small := withConversations(many), withConversations(few)
	alternate(b, "latency-ms", 500, large, small, func(r *rig, i int) time.Duration {
		return r.say(fmt.Sprint(1 + i*1999%map[*rig]int{large: many, small: few}[r]))
	})

	memory := map[*rig][]int{}
	alternate(b, "start-ms", 5, large, small, func(r *rig, _ int) time.Duration {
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
