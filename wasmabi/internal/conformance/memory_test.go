//go:build cgo && linux && !race

package conformance

import (
	"fmt"
	"os"
	"runtime/debug"
	"strings"
	"testing"

	"github.com/ganglion-rt/ganglion/guests/builtin"
	"github.com/ganglion-rt/ganglion/wasmabi"
	"github.com/ganglion-rt/ganglion/wasmabi/sandbox"
)

func residentMB(t *testing.T) int {
	debug.FreeOSMemory()
	debug.FreeOSMemory() // for what finalizers have let go
	var size, pages int
	stat, _ := os.ReadFile("/proc/self/statm")
	if _, err := fmt.Sscan(string(stat), &size, &pages); err != nil {
		t.Fatal(err)
	}
	return pages * os.Getpagesize() >> 20
}

// staysFlat compares the process's memory after a tenth of the rounds with that after all.
func staysFlat(t *testing.T, rounds int, round func(int)) {
	var before int
	for i := range rounds {
		if round(i); i == rounds/10 {
			before = residentMB(t)
		}
	}
	after := residentMB(t)
	if t.Logf("from %d MB to %d MB", before, after); after > before+12 {
		t.Fail()
	}
}

func TestMemoryIsFlatOverAMillionCalls(t *testing.T) {
	wasm, _ := builtin.Policy()
	onEachEngine(t, func(t *testing.T, opts sandbox.Options) {
		g, route, d := load(t, sandbox.Source{Wasm: wasm}, opts), event(), new(wasmabi.Decision)
		staysFlat(t, 1_000_000, func(int) {
			if err := g.Route(t.Context(), route, d); err != nil {
				t.Fatal(err)
			}
		})
	})
}

// Each build compiles to some 200 kB and touches a megabyte, so keeping either would show.
func TestMemoryIsFlatOver200ReloadsOfDifferentBuilds(t *testing.T) {
	onEachEngine(t, func(t *testing.T, opts sandbox.Options) {
		staysFlat(t, 200, func(build int) {
			store := fmt.Sprintf(`(i32.store (i32.load (local.get 0)) (i32.const %d))`, build)
			g, err := sandbox.Load(t.Context(), guest{
				funcs: strings.Repeat(`(func (param i32) `+strings.Repeat(store, 50)+`)`, 100),
				init:  `(drop (memory.grow (i32.const 16))) (memory.fill (i32.const 65536) (i32.const 1) (i32.const 1000000))`,
			}.source(t), opts)
			if err != nil {
				t.Fatal(err)
			}
			mustAnswer(t, g, harmless)
			_ = g.Close()
		})
	})
}

func TestMemoryIsFlatOverFaultsThatFillIt(t *testing.T) {
	source := guest{code: `(drop (memory.grow (i32.const 1000))) (memory.fill (i32.const 0) (i32.const 1) (i32.const 60000000)) unreachable`}.source(t)
	onEachEngine(t, func(t *testing.T, opts sandbox.Options) {
		g := load(t, source, opts)
		staysFlat(t, 10, func(int) { mustFault(t, g, "near the limit") })
	})
}
