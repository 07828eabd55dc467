//go:build cgo

package conformance

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/ganglion-rt/ganglion/wasmabi"
	"github.com/ganglion-rt/ganglion/wasmabi/sandbox"
)

// A waiter is a module whose every hook makes one host call, so that a test can hold an instance.
var waiter = guest{
	manifest: &wasmabi.Manifest{Name: "waiter", Role: wasmabi.RoleModule},
	imports:  `(import "ganglion_v1" "call" (func $host (param i32 i32) (result i32)))`,
	funcs:    `(data (i32.const 3000) "\0a\00")`,
	code:     `(drop (call $host (i32.const 3000) (i32.const 2))) (return (i64.const 0))`,
}

func hold(ctx context.Context, g *sandbox.Guest, entered chan<- struct{}, release <-chan struct{}) error {
	_, err := g.Call(ctx, "", &wasmabi.Hook{NowMS: 1}, func(context.Context, *wasmabi.HostCall) (wasmabi.HostAnswer, error) {
		entered <- struct{}{}
		<-release
		return wasmabi.HostAnswer{}, nil
	})
	return err
}

func TestThePoolIsBoundedAndCloseWaitsForItsCalls(t *testing.T) {
	onEachEngine(t, func(t *testing.T, opts sandbox.Options) {
		synctest.Test(t, func(t *testing.T) {
			opts.Limits.Instances = 3
			g := load(t, waiter.source(t), opts)
			entered, release := make(chan struct{}, 10), make(chan struct{})
			results := make(chan error, 10)
			var calls sync.WaitGroup
			for range 10 {
				calls.Go(func() { results <- hold(t.Context(), g, entered, release) })
			}
			ctx, cancel := context.WithTimeout(t.Context(), time.Hour) // far past the deadline, which waiting does not count toward
			defer cancel()
			time.Sleep(time.Second)
			if err := hold(ctx, g, entered, release); !errors.Is(err, context.DeadlineExceeded) || len(entered) != 3 {
				t.Fatalf("%d calls run, and one more got %v", len(entered), err)
			}

			closed := make(chan error, 1)
			go func() { closed <- g.Close() }()
			synctest.Wait()
			if len(closed) != 0 || len(results) != 7 {
				t.Fatalf("closed: %d, and %d calls have ended", len(closed), len(results))
			}
			close(release)
			calls.Wait()
			check(t, <-closed)
			for i := range 10 {
				if err := <-results; i < 7 && !errors.Is(err, sandbox.ErrClosed) || i >= 7 && err != nil {
					t.Errorf("call %d got %v", i, err)
				}
			}
		})
	})
}

func TestConcurrentFaultsDisturbNoOtherCall(t *testing.T) {
	onEachEngine(t, func(t *testing.T, opts sandbox.Options) {
		opts.Limits.Instances = 2
		g := load(t, guest{code: "unreachable"}.source(t), opts)
		var calls sync.WaitGroup
		for range 8 {
			calls.Go(func() {
				for range 50 {
					var d wasmabi.Decision
					if g.Route(t.Context(), trigger, &d) == nil || g.Route(t.Context(), harmless, &d) != nil {
						t.Error("a call got the outcome of another")
					}
					g.DropIdle()
				}
			})
		}
		calls.Wait()
	})
}

func TestCallsThatNeedMuchMemoryTakeTurnsAndAllSucceed(t *testing.T) {
	greedy := waiter
	greedy.code = `(if (i32.eq (memory.grow (i32.const 1000)) (i32.const -1)) (then unreachable))` + waiter.code
	onEachEngine(t, func(t *testing.T, opts sandbox.Options) {
		synctest.Test(t, func(t *testing.T) {
			g := load(t, greedy.source(t), opts)
			entered, release := make(chan struct{}, 30), make(chan struct{})
			var calls sync.WaitGroup
			for range 30 {
				calls.Go(func() {
					if err := hold(t.Context(), g, entered, release); err != nil {
						t.Error(err)
					}
				})
			}
			time.Sleep(time.Hour) // far past the deadline
			if n := len(entered); n < 2 || n > 3 {
				t.Errorf("%d calls hold 64 MiB at once", n)
			}
			close(release)
			calls.Wait()
		})
	})
}

func TestAnInstanceServesOneScopeAndNoOtherAfterIt(t *testing.T) {
	// It remembers the time of its first hook, which here stands for the scope, and traps at any other.
	jealous := strings.Replace(guest{manifest: waiter.manifest, funcs: `(global $first (mut i32) (i32.const 0))`}.text(),
		`(if (i32.eq (i32.load8_u offset=3`, `(local.set $i (i32.load8_u offset=3 (i32.const 4096)))
		(if (i32.eqz (global.get $first)) (then (global.set $first (local.get $i))))
		(if (i32.ne (global.get $first) (local.get $i)) (then unreachable))
		(return (i64.const 0))
		(if (i32.eq (i32.load8_u offset=3`, 1)
	onEachEngine(t, func(t *testing.T, opts sandbox.Options) {
		opts.Limits.Instances = 3
		g := load(t, sandbox.Source{Wasm: assemble(t, jealous)}, opts)
		call := func(scope string, mark int64) error {
			_, err := g.Call(t.Context(), scope, &wasmabi.Hook{NowMS: mark}, nil)
			return err
		}
		if call("kept", 1) != nil || call("other", 2) != nil || call("kept", 2) == nil {
			t.Fatal("a scope did not get its own instance again")
		}
		var calls sync.WaitGroup
		for worker := range int64(6) {
			calls.Go(func() {
				for i := range int64(40) {
					if mark := 1 + (worker+i/2)%8; call(fmt.Sprint(mark), mark) != nil {
						t.Error("an instance served two scopes")
					}
				}
			})
		}
		calls.Wait()
	})
}
