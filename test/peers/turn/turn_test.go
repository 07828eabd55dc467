//go:build unix

package turn

import (
	"context"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

const channels = 48

// sentence is the 330 bytes of each message, tool input, result and reply.
var sentence = strings.Repeat("has anyone looked at that alert? ", 10)[:329] + "!"

type lookup struct {
	For string `json:"for"`
}

var lookupInput = fmt.Sprintf(`{"for":%q}`, sentence)

func look(_ context.Context, in lookup) (string, error) { return in.For, nil }

// A talker takes one turn of a channel's conversation, and returns the reply. A channel has one turn at a time.
type talker func(channel string) (string, error)

// BenchmarkTurns has the two take turns in spells, each of which is a new set of conversations, and compares medians.
func BenchmarkTurns(b *testing.B) {
	for _, size := range []struct{ depth, spells int }{{10, 7}, {100, 1}} {
		b.Run(fmt.Sprint(size.depth, "-deep"), func(b *testing.B) {
			ours, theirs := withGanglion(b), withEino(b)
			spell(b, ours, "warm", 2)
			spell(b, theirs, "warm", 2)
			var our, their costs
			for n := range size.spells {
				for range size.depth / 10 { // so that a machine whose speed drifts slows both
					our.add(n, spell(b, ours, fmt.Sprint(n), 10))
					their.add(n, spell(b, theirs, fmt.Sprint(n), 10))
				}
			}
			turns := float64(channels * size.depth)
			b.ReportMetric(0, "ns/op")
			report := func(unit string, of func(cost) float64) {
				b.ReportMetric(our.median(of), unit)
				b.ReportMetric(their.median(of), unit+"-ref")
				b.ReportMetric(our.median(of)/their.median(of), unit+"-ratio")
			}
			report("turns/s", func(c cost) float64 { return turns / c.wall.Seconds() })
			report("cpu-ms", func(c cost) float64 { return 1000 * c.cpu.Seconds() / turns })
			report("allocations", func(c cost) float64 { return float64(c.allocations) / turns })
		})
	}
}

type cost struct {
	wall, cpu   time.Duration
	allocations uint64
}

// costs has the cost of each set of conversations.
type costs []cost

func (cs *costs) add(set int, c cost) {
	if set == len(*cs) {
		*cs = append(*cs, cost{})
	}
	sum := (*cs)[set]
	(*cs)[set] = cost{sum.wall + c.wall, sum.cpu + c.cpu, sum.allocations + c.allocations}
}

func (cs *costs) median(of func(cost) float64) float64 {
	var values []float64
	for _, c := range *cs {
		values = append(values, of(c))
	}
	slices.Sort(values)
	return values[len(values)/2]
}

// spell gives each of a set of channels more turns.
func spell(b *testing.B, talk talker, set string, turns int) cost {
	runtime.GC() // or each would collect the other's garbage
	start, before := time.Now(), spent(b)
	var people sync.WaitGroup
	for channel := range channels {
		people.Go(func() {
			for range turns {
				if reply, err := talk(fmt.Sprint(set, "/", channel)); err != nil || reply != sentence {
					b.Errorf("the reply is %q, with the error %v", reply, err)
					return
				}
			}
		})
	}
	people.Wait()
	wall, after := time.Since(start), spent(b)
	return cost{wall, after.cpu - before.cpu, after.allocations - before.allocations}
}

func spent(b *testing.B) cost {
	var usage syscall.Rusage
	var memory runtime.MemStats
	check(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	runtime.ReadMemStats(&memory)
	return cost{cpu: time.Duration(usage.Utime.Nano() + usage.Stime.Nano()), allocations: memory.Mallocs}
}

func check(b *testing.B, err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}
