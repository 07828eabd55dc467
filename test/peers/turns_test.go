package peers

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"testing"
	"time"
)

const (
	rounds = 100
	spell  = 100 * time.Millisecond // long enough to hold several collections, in the host or in a guest
)

// BenchmarkDecision has the contenders take turns in short spells, so that a machine whose speed drifts slows them
// all. Each runs in a process of its own, since the size of a heap changes what an allocation costs.
func BenchmarkDecision(b *testing.B) {
	if name := os.Getenv("CONTENDER"); name != "" {
		contend(b, contenders[name](b))
		return
	}
	var processes []*process
	for _, name := range slices.Sorted(maps.Keys(contenders)) {
		p := launch(b, name)
		p.spell(b) // to warm up
		processes = append(processes, p)
	}
	totals := make([]tally, len(processes))
	for range rounds {
		for i, p := range processes {
			t, sum := p.spell(b), totals[i]
			totals[i] = tally{sum.calls + t.calls, sum.nanoseconds + t.nanoseconds, sum.allocations + t.allocations}
		}
	}
	for i, t := range totals {
		b.Run(processes[i].name, func(b *testing.B) {
			b.ReportMetric(t.nanoseconds/t.calls, "ns/op")
			b.ReportMetric(t.allocations/t.calls, "allocations")
		})
	}
}

type tally struct{ calls, nanoseconds, allocations float64 }

// contend checks every case. Then, for each line of its input, it decides the first for a spell and reports a tally.
func contend(b *testing.B, decide decider) {
	answer := func(i int) {
		if got, err := decide(cases[i].event); err != nil || got != cases[i].want {
			b.Fatalf("got %v, %v; want %v", got, err, cases[i].want)
		}
	}
	for i := range cases {
		answer(i)
	}
	for cues := bufio.NewScanner(os.Stdin); cues.Scan(); {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		calls, start := 0, time.Now()
		for ; calls%50 != 0 || time.Since(start) < spell; calls++ {
			answer(0)
		}
		took := time.Since(start)
		runtime.ReadMemStats(&after)
		fmt.Fprintln(os.Stderr, calls, took.Nanoseconds(), after.Mallocs-before.Mallocs)
	}
}

type process struct {
	name    string
	cues    io.WriteCloser
	tallies *bufio.Reader
}

func launch(b *testing.B, name string) *process {
	cmd := exec.Command(os.Args[0], "-test.run=^$", "-test.bench=Decision", "-test.benchtime=1x")
	var output bytes.Buffer
	cmd.Env, cmd.Stdout = append(os.Environ(), "CONTENDER="+name), &output
	cues, err := cmd.StdinPipe()
	check(b, err)
	tallies, err := cmd.StderrPipe()
	check(b, err)
	check(b, cmd.Start())
	b.Cleanup(func() {
		if _ = cues.Close(); cmd.Wait() != nil {
			b.Errorf("%s failed:\n%s", name, &output)
		}
	})
	return &process{name, cues, bufio.NewReader(tallies)}
}

func (p *process) spell(b *testing.B) (t tally) {
	_, err := fmt.Fprintln(p.cues)
	check(b, err)
	_, err = fmt.Fscanln(p.tallies, &t.calls, &t.nanoseconds, &t.allocations)
	check(b, err)
	return t
}
