package sandbox

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/ganglion-rt/ganglion/wasmabi/internal/engine"
	"github.com/ganglion-rt/ganglion/wasmabi/internal/meter"
)

// Limits bound what a guest may cost. They hold for its initialisation as for any call. A zero field means the default.
type Limits struct {
	Work         int           // of one call, in about one unit for each instruction; 2,000,000,000
	Deadline     time.Duration // on one call's running time, behind Work; 10 s
	MemoryBytes  int           // of one instance; 64 MiB
	TableEntries int           // of one instance; 100,000
	StackBytes   int           // call depth, by an estimate of each frame's size; 1 MiB
	Instances    int           // at once, or fewer while they hold much memory; 16
	WasmBytes    int           // of the file; 32 MiB
	CompileBytes int           // of memory, by an estimate, to compile it; 256 MB
	LogBytes     int           // of one call's output that reach the log, and 64 times that in a minute; 16 KiB
	AnswerBytes  int           // of one response or host call; 1 MiB

	// These are told to a policy at Init, and enforced by whoever applies its decisions.
	Actions    int // in one decision; 64
	StateBytes int // on one channel; 64 KiB
	Timers     int // on one channel; 64
	Bindings   int // on one channel; 256
}

// WithDefaults returns l with each zero field set to its default.
func (l Limits) WithDefaults() Limits {
	return Limits{
		Work:         cmp.Or(l.Work, 2_000_000_000),
		Deadline:     cmp.Or(l.Deadline, 10*time.Second),
		MemoryBytes:  cmp.Or(l.MemoryBytes, 64<<20),
		TableEntries: cmp.Or(l.TableEntries, 100_000),
		StackBytes:   cmp.Or(l.StackBytes, 1<<20),
		Instances:    cmp.Or(l.Instances, 16),
		WasmBytes:    cmp.Or(l.WasmBytes, 32<<20),
		CompileBytes: cmp.Or(l.CompileBytes, 256_000_000),
		LogBytes:     cmp.Or(l.LogBytes, 16<<10),
		AnswerBytes:  cmp.Or(l.AnswerBytes, 1<<20),
		Actions:      cmp.Or(l.Actions, 64),
		StateBytes:   cmp.Or(l.StateBytes, 64<<10),
		Timers:       cmp.Or(l.Timers, 64),
		Bindings:     cmp.Or(l.Bindings, 256),
	}
}

// Validate reports each limit that is out of range.
func (l Limits) Validate() error {
	l = l.WithDefaults()
	const gib, unbounded = 1 << 30, 1 << 62
	var problems []error
	for _, limit := range []struct {
		name               string
		value, least, most int64
	}{
		{"work", int64(l.Work), 1, unbounded},
		{"deadline", int64(l.Deadline), 1, unbounded},
		{"memory", int64(l.MemoryBytes), meter.PageBytes, 2*gib - meter.PageBytes},
		{"table entries", int64(l.TableEntries), 1, 10_000_000},
		{"stack", int64(l.StackBytes), 1, 4 << 20},
		{"instances", int64(l.Instances), 1, 4096},
		{"wasm size", int64(l.WasmBytes), 1, gib},
		{"memory to compile", int64(l.CompileBytes), 1, unbounded},
		{"log output", int64(l.LogBytes), 1, 16 << 20},
		{"answer size", int64(l.AnswerBytes), 1, gib},
		{"actions", int64(l.Actions), 1, gib},
		{"state", int64(l.StateBytes), 1, gib},
		{"timers", int64(l.Timers), 1, gib},
		{"bindings", int64(l.Bindings), 1, gib},
	} {
		switch {
		case limit.value < limit.least:
			problems = append(problems, fmt.Errorf("the limit on %s must be at least %d", limit.name, limit.least))
		case limit.value > limit.most:
			problems = append(problems, fmt.Errorf("the limit on %s must be at most %d", limit.name, limit.most))
		}
	}
	return errors.Join(problems...)
}

func (l Limits) builtIn() meter.Limits {
	return meter.Limits{MemoryBytes: l.MemoryBytes, TableEntries: l.TableEntries, StackBytes: l.StackBytes}
}

// admit checks the limits, and the size of a guest against them.
func (l Limits) admit(wasm []byte) error {
	if err := l.Validate(); err != nil {
		return err
	}
	if len(wasm) > l.WasmBytes {
		return fmt.Errorf("it has %d bytes, and the limit is %d", len(wasm), l.WasmBytes)
	}
	return nil
}

// fit chooses the fastest way to compile a program that stays within the limit. Writing the cache takes memory too.
func (l Limits) fit(e Engine, p *engine.Program, cost *meter.Cost) error {
	var need int64
	for _, save := range []func(){func() {}, func() { p.Thrifty = true }, func() { p.Serial = true }, func() { p.CacheDir = "" }} {
		save()
		if need = e.Memory(*p, cost); need <= int64(l.CompileBytes) {
			return nil
		}
	}
	return fmt.Errorf("it may take %d MB of memory to compile on %s, and the limit is %d MB: build it with optimisation or "+
		"with fewer libraries, or raise limits.compile_memory", need/1e6+1, e.Name(), l.CompileBytes/1e6)
}
