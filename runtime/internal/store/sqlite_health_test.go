package store_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/ganglion-rt/ganglion/mcpl"
	"github.com/ganglion-rt/ganglion/modules"
	"github.com/ganglion-rt/ganglion/runtime/gate"
	"github.com/ganglion-rt/ganglion/runtime/internal/cause"
	"github.com/ganglion-rt/ganglion/runtime/internal/conversation"
	"github.com/ganglion-rt/ganglion/runtime/internal/pump"
	"github.com/ganglion-rt/ganglion/runtime/internal/store"
	"github.com/ganglion-rt/ganglion/runtime/internal/wake"
	"github.com/ganglion-rt/ganglion/wasmabi"
)

func TestFullDiskShowsUntilThereIsRoomAgain(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		r := start(t, inDir(t.TempDir()))
		_, err := r.Eraser.Forget(ctx, store.Target{Conversation: 9})
		shows(t, []any{err != nil, r.WriteFailure()}, "[true <nil>]")
		must(t, store.Pragma(r.Store, "max_page_count = 1"))
		_, err = r.Journal.Admit(ctx, "chat", []mcpl.Event{withPicture("a", "look", strings.Repeat("p", 100_000))})
		shows(t, err != nil, "true")
		must(t, r.SetQuiesced(ctx, true)) // a write that needs no room proves nothing
		time.Sleep(time.Minute)
		shows(t, strings.Contains(fmt.Sprint(r.WriteFailure()), "disk is full"), "true")

		must(t, store.Pragma(r.Store, "max_page_count = 100000"))
		time.Sleep(2 * time.Second)
		must(t, r.WriteFailure())
	})
}

func (r *rig) rule(rule gate.Rule) {
	r.SetGate(got(wake.Compile(gate.Config{Rules: []gate.Rule{rule}})))
}

// inYear runs a test whose clock starts at a year.
func inYear(t *testing.T, year int, test func(*testing.T)) {
	synctest.Test(t, func(t *testing.T) {
		time.Sleep(time.Until(time.Date(year, 1, 1, 0, 0, 0, 0, time.UTC)))
		test(t)
	})
}

func waits(items []pump.Item, err error) (waits []time.Duration) {
	for _, item := range got(items, err) {
		waits = append(waits, time.Until(time.UnixMilli(item.AtMS)))
	}
	return waits
}

func (r *rig) remindAt(name string, at time.Time) {
	must(r.t, r.Modules.Commit(ctx, "memo", modules.Change{Timers: []modules.Timer{{Name: name, At: at}}}))
}

func TestClockThatWasFarAheadStopsNothing(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	inYear(t, 2030, func(t *testing.T) {
		start(t, inDir(dir)).remindAt("set by the right clock", time.Now().Add(100*time.Hour))
	})
	inYear(t, 2090, func(t *testing.T) {
		r := start(t, inDir(dir))
		r.policy.Guest = policy(func(route *wasmabi.Route) wasmabi.Decision {
			d := byText(route)
			d.Actions = append(d.Actions, wasmabi.Action{Kind: wasmabi.ActionSetTimer, Name: "idle", AtMS: route.NowMS + 3_600_000})
			return d
		})
		r.remindAt("set by the wrong clock", time.Now().Add(2*time.Hour))
		r.route(event("a", "waits for its provider"))
		r.begin(r.inbox(1))
		r.step(1, conversation.Step{
			Posts: postTo("a", "unsent"), Wait: conversation.Wait{For: cause.Provider.With("down"), Until: time.Now().Add(time.Hour)},
		})
		r.rule(gate.Rule{Action: gate.Debounce, Quiet: time.Minute})
		r.route(event("b", "debounced"))
		r.rule(gate.Rule{Action: gate.RateLimit, Limit: 1, Per: time.Hour})
		r.route(event("b", "limited"))
	})
	for range 2 { // a second start moves nothing again
		inYear(t, 2030, func(t *testing.T) {
			r := migrated(t, dir)
			shows(t, waits(r.Routing.NextTimer(ctx, 9)), "[1h0m0s]")
			shows(t, waits(r.Modules.DueTimers(ctx, "memo", 9)), "[2h0m0s 100h0m0s]")
			shows(t, waits(r.Turns.Due(ctx, 9)), "[0s 0s]")
			shows(t, time.Until(got(r.Explain(ctx, "debounced"))[0].Deliveries[0].Due), "1m0s")
			shows(t, got(r.Outbox.Work(ctx, 1)).Reply.Text, "unsent")
		})
	}
	inYear(t, 2030, func(t *testing.T) {
		r := start(t, inDir(dir))
		r.rule(gate.Rule{Action: gate.RateLimit, Limit: 1, Per: time.Hour})
		time.Sleep(time.Hour)
		r.route(event("b", "next"))
		story := got(r.Explain(ctx, "next"))[0]
		shows(t, []any{time.Since(story.Admitted), story.Deliveries[0].Woke}, "[0s true]")
	})
}

func TestClockThatWasBehindFiresNoTimerEarlyAfterwards(t *testing.T) {
	t.Parallel()
	for _, wrong := range []int{2001, 2029} {
		dir := t.TempDir()
		inYear(t, 2030, func(t *testing.T) { start(t, inDir(dir)).remindAt("tomorrow", time.Now().Add(24*time.Hour)) })
		inYear(t, wrong, func(t *testing.T) {
			r := start(t, inDir(dir))
			r.route(event("a", "wake"))
			shows(t, waits(r.Turns.Due(ctx, 9)), "[0s]")
		})
		inYear(t, 2030, func(t *testing.T) {
			shows(t, waits(migrated(t, dir).Modules.DueTimers(ctx, "memo", 9)), "[24h0m0s]")
		})
	}
}

func TestBackupHasItsNameOnlyOnceItIsWhole(t *testing.T) {
	t.Parallel()
	r := open(t)
	r.admit(withPicture("a", "look", strings.Repeat("p", 16<<20)))
	dir := t.TempDir()
	file := filepath.Join(dir, "copy.db")
	cancelled, cancel := context.WithCancel(ctx)
	cancel()
	shows(t, []any{r.Backup(cancelled, file) != nil, got(os.ReadDir(dir))}, "[true []]")

	done := make(chan error, 1)
	go func() { done <- r.Backup(ctx, file) }()
	for i := 0; i < 1e7 && len(done) == 0; i++ {
		if info, err := os.Stat(file); err == nil && info.Size() < 16<<20 {
			t.Fatalf("it has its name at %d bytes", info.Size())
		}
	}
	must(t, <-done)
	shows(t, len(got(os.ReadDir(dir))), "1")
}
