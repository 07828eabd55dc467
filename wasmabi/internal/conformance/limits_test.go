//go:build cgo

package conformance

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/ganglion-rt/ganglion/wasmabi"
	"github.com/ganglion-rt/ganglion/wasmabi/sandbox"
)

const tooMuchWork, tooDeep = "units of work", "nest deeper"

var runaways = map[string]struct {
	guest
	cause string
}{
	"loop":           {guest{code: spin}, tooMuchWork},
	"loop by br_if":  {guest{code: `(loop $l (br_if $l (i32.const 1)))`}, tooMuchWork},
	"loop by table":  {guest{code: `(block $b (loop $l (br_table $b $l (i32.const 9))))`}, tooMuchWork},
	"loop of values": {guest{code: `(i32.const 1) (loop $l (param i32) (br $l))`}, tooMuchWork},
	"loop as Go writes it": {guest{code: `(loop $l (block $one (block $zero (br_table $zero $one (local.get $i)))
		(local.set $i (i32.const 1)) (br $l)) (local.set $i (i32.const 0)) (br $l))`}, tooMuchWork},
	"work with no loop": {guest{code: `(call $f (i32.const 60))`, funcs: `(func $f (param i32) (if (local.get 0) (then
		(call $f (i32.sub (local.get 0) (i32.const 1))) (call $f (i32.sub (local.get 0) (i32.const 1))))))`}, tooMuchWork},
	"filling memory": {guest{code: `(loop $l (memory.fill (i32.const 8192) (i32.const 1) (i32.const 100000)) (br $l))`}, tooMuchWork},
	"filling a table": {guest{code: `(drop (table.grow $t (ref.null func) (i32.const 90000)))
		(loop $l (table.fill $t (i32.const 0) (ref.func $call) (i32.const 90000)) (br $l))`}, tooMuchWork},
	"printing": {guest{imports: importWrite, code: `(loop $l ` + print + ` (br $l))`}, tooMuchWork},
	"sleeping": {guest{
		imports: `(import "wasi_snapshot_preview1" "poll_oneoff" (func $poll (param i32 i32 i32 i32) (result i32)))`,
		code: `(i64.store (i32.const 24) (i64.const 3600000000000))
			(loop $l (drop (call $poll (i32.const 0) (i32.const 64) (i32.const 1) (i32.const 128))) (br $l))`}, tooMuchWork},
	"recursion": {guest{code: `(call $f)`, funcs: `(func $f (call $f))`}, tooDeep},
	"recursion through a table": {guest{code: `(call $f)`,
		funcs: `(elem (i32.const 0) $f) (func $f (call_indirect (type $void) (i32.const 0)))`}, tooDeep},
	"recursion with large frames": {guest{code: `(call $f)`, funcs: largeFrame()}, tooDeep},
	"exit": {guest{imports: `(import "wasi_snapshot_preview1" "proc_exit" (func $exit (param i32)))`,
		code: `(call $exit (i32.const 0))`}, "exited with status 0"},
	"wild load":        {guest{code: `(drop (i32.load (i32.const -1)))`}, "out of bounds"},
	"division by zero": {guest{code: `(drop (i32.div_u (i32.const 1) (local.get $i)))`}, "divide by zero"},
	"wild answer":      {guest{code: `(return (i64.const -1))`}, "outside its memory"},
	"huge answer":      {guest{code: `(drop (memory.grow (i32.const 40))) (return (i64.const 2000000))`}, "the limit is 1048576"},
	"no answer":        {guest{code: `(return (i64.const 0))`}, "no decision"},
	"garbage":          {guest{code: `(return (i64.const 9))`}, "answer is invalid"},
}

// largeFrame keeps many vectors alive across its call.
func largeFrame() string {
	return `(func $f (local v128) ` + strings.Repeat(`(v128.load (i32.const 0)) (i32.store (i32.const 0) (i32.const 1)) `, 500) +
		`(call $f) ` + strings.Repeat(`v128.xor `, 499) + `local.set 0 (v128.store (i32.const 0) (local.get 0)))`
}

func TestARunawayFailsOneCallAndTheNextIsAnswered(t *testing.T) {
	onEachEngine(t, func(t *testing.T, opts sandbox.Options) {
		opts.Limits.Work = 10_000_000
		for name, c := range runaways {
			t.Run(name, func(t *testing.T) {
				g := load(t, c.source(t), opts)
				mustAnswer(t, g, harmless)
				mustFault(t, g, c.cause)
				mustAnswer(t, g, harmless)
			})
		}
	})
}

func TestTheLargestStackStillEndsInAFault(t *testing.T) {
	onEachEngine(t, func(t *testing.T, opts sandbox.Options) {
		opts.Limits.StackBytes = 4 << 20
		mustFault(t, load(t, runaways["recursion"].source(t), opts), tooDeep)
		mustFault(t, load(t, runaways["recursion with large frames"].source(t), opts), "")
		// These 400 frames of 8 kB need more than the 2 MiB that wasmtime has by itself.
		ending := strings.Replace(largeFrame(), "(call $f)",
			"(global.set $left (i32.sub (global.get $left) (i32.const 1))) (if (global.get $left) (then (call $f)))", 1)
		mustAnswer(t, load(t, guest{code: `(call $f)`, funcs: `(global $left (mut i32) (i32.const 400))` + ending}.source(t), opts), trigger)
	})
}

func TestLimitsHoldForInitialisation(t *testing.T) {
	onEachEngine(t, func(t *testing.T, opts sandbox.Options) {
		opts.Limits.Work = 1_000_000
		for _, g := range []guest{
			{init: spin}, {funcs: `(func $s ` + spin + `) (start $s)`}, {funcs: `(func (export "_initialize") ` + spin + `)`},
		} {
			_, err := sandbox.Load(t.Context(), g.source(t), opts)
			if err == nil || !strings.Contains(err.Error(), "test.wasm: it did not initialise") || !strings.Contains(err.Error(), tooMuchWork) {
				t.Errorf("%+v: got %v", g, err)
			}
		}
	})
}

func TestMemoryAndTablesGrowToTheirLimitsAndNoFurther(t *testing.T) {
	const code = `
		(loop $l (br_if $l (i32.ne (memory.grow (i32.const 1)) (i32.const -1))))
		(loop $l (br_if $l (i32.ne (table.grow $t (ref.null func) (i32.const 1)) (i32.const -1))))
		(if (i32.ne (memory.size) (i32.const 16)) (then unreachable))
		(if (i32.ne (table.size $t) (i32.const 50)) (then unreachable))`
	onEachEngine(t, func(t *testing.T, opts sandbox.Options) {
		opts.Limits = sandbox.Limits{MemoryBytes: 1 << 20, TableEntries: 50}
		mustAnswer(t, load(t, guest{code: code}.source(t), opts), trigger)
	})
}

func TestWorkIsCountedForEachCall(t *testing.T) {
	source := guest{code: `(loop $l (br_if $l (i32.lt_u (local.tee $i (i32.add (local.get $i) (i32.const 1))) (i32.const 200000))))`}.source(t)
	onEachEngine(t, func(t *testing.T, opts sandbox.Options) {
		opts.Limits.Work = 16_000_000
		g := load(t, source, opts)
		for range 20 {
			mustAnswer(t, g, trigger)
		}
		opts.Limits.Work = 2_000_000
		mustFault(t, load(t, source, opts), tooMuchWork)
	})
}

func TestTheDeadlineStandsBehindWork(t *testing.T) {
	onEachEngine(t, func(t *testing.T, opts sandbox.Options) {
		opts.Limits = sandbox.Limits{Work: 1 << 60, Deadline: 200 * time.Millisecond}
		mustFault(t, load(t, guest{code: spin}.source(t), opts), "longer than")
	})
}

func TestASpinningGuestLetsTheCollectorRunAndCanBeCancelled(t *testing.T) {
	onEachEngine(t, func(t *testing.T, opts sandbox.Options) {
		opts.Limits = sandbox.Limits{Work: 1 << 60, Deadline: time.Hour}
		g := load(t, guest{code: spin}.source(t), opts)
		ctx, cancel := context.WithCancel(t.Context())
		ended := make(chan error)
		go func() { ended <- g.Route(ctx, trigger, new(wasmabi.Decision)) }()
		for range 5 {
			runtime.GC()
		}
		mustAnswer(t, g, harmless)
		cancel()
		if err := <-ended; !errors.Is(err, context.Canceled) {
			t.Errorf("got %v", err)
		}
	})
}

func TestOutputIsCappedForACallAndForAMinute(t *testing.T) {
	onEachEngine(t, func(t *testing.T, opts sandbox.Options) {
		core, logs := observer.New(zap.InfoLevel)
		opts.Logger, opts.Limits.LogBytes = zap.New(core), 2000
		g := load(t, guest{imports: importWrite, code: `(memory.fill (i32.const 50000) (i32.const 0x78) (i32.const 10000))` + print}.source(t), opts)
		for range 200 {
			mustAnswer(t, g, trigger)
		}
		printed := logs.FilterMessage("guest output").All()
		if len(printed) == 0 || len(printed) > 64 || logs.FilterLevelExact(zap.WarnLevel).Len() != 1 {
			t.Fatalf("%d of %d entries are output", len(printed), logs.Len())
		}
		if text := printed[0].ContextMap()["text"]; text != "…"+strings.Repeat("x", 2000) {
			t.Errorf("got %q", text)
		}
	})
}

func TestAFaultNamesItsFunctionsAndDropsTheInstance(t *testing.T) {
	source := guest{
		funcs: `(global $dirty (mut i32) (i32.const 0)) (func $inner unreachable) (func $outer (call $inner))`,
		code:  `(if (global.get $dirty) (then (return (i64.const 0)))) (global.set $dirty (i32.const 1)) (call $outer)`,
	}.source(t)
	onEachEngine(t, func(t *testing.T, opts sandbox.Options) {
		g := load(t, source, opts)
		for range 2 {
			if stack := mustFault(t, g, "unreachable"); !slices.Equal(stack, []string{"inner", "outer", "call"}) {
				t.Errorf("got %q", stack)
			}
		}
	})
}

func TestOverrunningALimitNamesTheFunctionToo(t *testing.T) {
	onEachEngine(t, func(t *testing.T, opts sandbox.Options) {
		opts.Limits.Work = 1_000_000
		mustFault(t, load(t, guest{funcs: `(func $stuck ` + spin + `)`, code: `(call $stuck)`}.source(t), opts), "(in stuck)")
	})
}

func TestTheWallClockIsTheEventsAndThereAreNoFiles(t *testing.T) {
	source := guest{
		imports: `(import "wasi_snapshot_preview1" "clock_time_get" (func $clock (param i32 i64 i32) (result i32)))
			(import "wasi_snapshot_preview1" "fd_prestat_get" (func $folder (param i32 i32) (result i32)))
			(import "wasi_snapshot_preview1" "environ_sizes_get" (func $variables (param i32 i32) (result i32)))`,
		code: `(drop (call $clock (i32.const 0) (i64.const 0) (i32.const 0)))
			(if (i64.ne (i64.load (i32.const 0)) (i64.const 1000000)) (then unreachable))
			(if (i32.ne (call $folder (i32.const 3) (i32.const 0)) (i32.const 8)) (then unreachable))
			(drop (call $variables (i32.const 0) (i32.const 4)))
			(if (i32.load (i32.const 0)) (then unreachable))`,
	}.source(t)
	onEachEngine(t, func(t *testing.T, opts sandbox.Options) { mustAnswer(t, load(t, source, opts), trigger) })
}

func TestADecisionOfTooManyActionsIsNotDecoded(t *testing.T) {
	// The answer is a decision of 16,000 spawns, in the second page.
	source := guest{code: `(i32.store (i32.const 65536) (i32.const 0x03f4801a))
		(loop $l (i32.store offset=65540 (local.get $i) (i32.const 0x000a020a))
			(br_if $l (i32.lt_u (local.tee $i (i32.add (local.get $i) (i32.const 4))) (i32.const 64000))))
		(return (i64.const 0x100000000fa04))`}.source(t)
	onEachEngine(t, func(t *testing.T, opts sandbox.Options) {
		var d wasmabi.Decision
		err := load(t, source, opts).Route(t.Context(), trigger, &d)
		if err == nil || !strings.Contains(err.Error(), "16000 actions, and the limit is 64") || cap(d.Actions) > 0 {
			t.Errorf("got %v, with room for %d actions", err, cap(d.Actions))
		}
	})
}
