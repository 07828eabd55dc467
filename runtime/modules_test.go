package runtime_test

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ganglion-rt/ganglion/guests/builtin"
	"github.com/ganglion-rt/ganglion/mcpl/content"
	"github.com/ganglion-rt/ganglion/modules"
	"github.com/ganglion-rt/ganglion/runtime"
	"github.com/ganglion-rt/ganglion/runtime/model"
	"github.com/ganglion-rt/ganglion/runtime/trace"
)

var appDM = modules.Channel{Server: "app", ID: "dm"}

func TestContextBeforeATurnIsNotKept(t *testing.T) {
	r, turns := newRig(t), new(atomic.Int32)
	r.module("clock", &probe{hooks: modules.Hooks{BeforeTurn: func(context.Context, modules.Turn) ([]content.Block, error) {
		return []content.Block{content.Text(fmt.Sprint("tick", turns.Add(1)))}, nil
	}}})
	r.module("broken", &probe{hooks: modules.Hooks{BeforeTurn: func(context.Context, modules.Turn) ([]content.Block, error) {
		return nil, errors.New("no clock")
	}}})
	r.start().say("dm", "one")
	r.say("dm", "two")
	holds(t, r.lastRequest().Messages[0].Text(), "!tick")
	holds(t, r.lastRequest().Messages[2].Text(), "tick2", "two")
	equal(t, r.await(1, trace.ModuleFailed).Module, "broken")
}

func TestContextThatTheProviderRefusesParksNoMessage(t *testing.T) {
	r := newRig(t)
	r.module("m", &probe{hooks: modules.Hooks{BeforeTurn: func(context.Context, modules.Turn) ([]content.Block, error) {
		return []content.Block{content.Text("POISON")}, nil
	}}})
	r.script(failingOn(model.Refused, poisoned, acknowledge))
	equal(t, r.start().say("dm", "hello"), "re: hello")
}

func TestModuleObservesInOrderButNotWhatModulesEmit(t *testing.T) {
	r := newRig(t)
	var seen tape[string]
	m := &probe{hooks: modules.Hooks{Observe: func(_ context.Context, o modules.Observation) error {
		seen.add(string(o.Kind) + " " + o.Message.Text)
		return nil
	}}}
	r.module("m", m)
	r.start().say("dm", "hello")
	event := modules.Event{Place: modules.Place{Channel: appDM}, Content: []content.Block{content.Text("emitted")}}
	must(t, m.hosts.nth(t, 1).Commit(background, modules.Change{Events: []modules.Event{event}}))
	seen.nth(t, 4)
	same(t, seen.all(), "spawn hello", "message hello", "reply re: hello", "reply re: emitted")
}

func TestChangePastTheQuotaCommitsNothing(t *testing.T) {
	r, m := newRig(t), new(probe)
	r.module("m", m)
	r.start()
	host := m.hosts.nth(t, 1)
	must(t, host.Commit(background, modules.Change{Quota: 200, Writes: []modules.Write{
		{Scope: appDM, Key: "a/1"}, {Scope: appDM, Key: "a/2"}, {Scope: appDM, Key: "b"}, {Key: "a/shared"},
	}}))
	wantErr(t, host.Commit(background, modules.Change{
		Quota: 200, Writes: []modules.Write{{Scope: appDM, Key: "a/3", Value: make([]byte, 100)}},
		Events: []modules.Event{{Content: []content.Block{content.Text("never")}}},
	}), modules.ErrQuota)
	entries, err := host.List(background, appDM, "a/", "a/1", 10)
	must(t, err)
	equal(t, fmt.Sprint(entries), "[{a/2 []}]")
	equal(t, r.count(trace.Admitted), 0)
}

func TestTimerIsCalledAgainUntilItSucceedsAcrossARestart(t *testing.T) {
	r := newRig(t)
	var calls tape[string]
	m := &probe{hooks: modules.Hooks{Timer: func(_ context.Context, timer modules.Timer) error {
		if calls.add(string(timer.Data)); len(calls.all()) == 1 {
			return errors.New("not now")
		}
		return nil
	}}}
	r.module("m", m)
	r.start()
	must(t, m.hosts.nth(t, 1).Commit(background, modules.Change{Timers: []modules.Timer{{Name: "t", At: time.Now(), Data: []byte("data")}}}))
	r.await(1, trace.ModuleFailed)
	r.restart()
	equal(t, calls.nth(t, 2), "data")
}

func TestRemovedModuleLosesItsTimersAndKeepsItsState(t *testing.T) {
	r, old := newRig(t).start(), new(probe)
	must(t, r.AddModule(background, runtime.Module{Name: "m", Go: old}))
	wantErr(t, r.AddModule(background, runtime.Module{Name: "m", Go: new(probe)}), nil, "already")
	must(t, old.hosts.nth(t, 1).Commit(background, modules.Change{
		Writes: []modules.Write{{Key: "k"}}, Timers: []modules.Timer{{Name: "old", At: time.Now()}},
	}))
	must(t, r.RemoveModule(background, "m"))
	wantErr(t, r.RemoveModule(background, "m"), nil, "no such module")

	var fired tape[string]
	again := &probe{hooks: modules.Hooks{Timer: func(_ context.Context, timer modules.Timer) error { fired.add(timer.Name); return nil }}}
	must(t, r.AddModule(background, runtime.Module{Name: "m", Go: again}))
	host := again.hosts.nth(t, 1)
	_, found, err := host.Get(background, modules.Channel{}, "k")
	must(t, err)
	equal(t, found, true)
	must(t, host.Commit(background, modules.Change{Timers: []modules.Timer{{Name: "new", At: time.Now().Add(1200 * time.Millisecond)}}}))
	equal(t, fired.nth(t, 1), "new")
}

func TestWasmModuleKeepsItsStateAcrossASwapAndOutOfOtherChannels(t *testing.T) {
	r := newRig(t)
	notes := modules.Wasm{Allow: []string{"state"}}
	notes.Source.Wasm, notes.Source.Entry, _ = builtin.Module("notes")
	r.config.Modules = []runtime.Module{{Name: "notes", Wasm: &notes}}
	r.script(calling("notes--save", `{"name": "a", "text": "the note"}`))
	r.start().say("dm", "save")
	holds(t, fmt.Sprint(r.reload().Kept), "modules.notes")

	changed := notes
	changed.Quota = 1 << 20
	r.config.Modules[0].Wasm = &changed
	same(t, r.reload().Changed, "modules.notes")
	r.script(calling("notes--read", `{"name": "a"}`))
	holds(t, r.say("dm", "read"), "the note")
	holds(t, r.say("other", "read"), "!the note")
}

func TestModuleMayAskAnAgentWhileItIsSwapped(t *testing.T) {
	r := newRig(t)
	r.config.Limits.HookTimeout = patience / 4
	hooks := modules.Hooks{BeforeTurn: func(context.Context, modules.Turn) ([]content.Block, error) {
		return []content.Block{content.Text("context")}, nil
	}}
	r.module("asker", &probe{hooks: hooks})
	r.start()
	var answer string
	r.config.Modules[0].Go = &probe{onStart: func(ctx context.Context, _ modules.Host) (err error) {
		answer, err = r.Ask(ctx, "", "hello")
		return err
	}}
	same(t, r.reload().Changed, "modules.asker")
	holds(t, answer, "context", "hello")
}
