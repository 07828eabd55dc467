package runtime_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/ganglion-rt/ganglion/mcpl"
	"github.com/ganglion-rt/ganglion/modules"
	"github.com/ganglion-rt/ganglion/runtime"
	"github.com/ganglion-rt/ganglion/runtime/record"
	"github.com/ganglion-rt/ganglion/runtime/trace"
	"github.com/ganglion-rt/ganglion/wasmabi/sandbox"
)

func connecting(servers ...*fake) func(context.Context, modules.Host) error {
	return func(ctx context.Context, host modules.Host) (err error) {
		for _, f := range servers {
			err = errors.Join(err, host.Connect(ctx, f.Server))
		}
		return err
	}
}

func TestThreeReloadsKeepEveryConnectionAndGuest(t *testing.T) {
	r, m := newRig(t), new(probe)
	chat := r.server("chat")
	r.module("m", m)
	r.start()
	chat.link()
	for range 3 {
		changes := r.reload()
		same(t, changes.Kept, "agents.helper", "gate", "modules.m", "policy", "servers.chat")
		same(t, slices.Concat(changes.Changed, changes.Added, changes.Removed))
	}
	equal(t, r.status().Servers[0].Attempts, 1)
	equal(t, r.status().Policy.Epoch, 1)
	same(t, m.life.all(), "started")
}

func TestReloadSaysWhatItChangedAddedAndRemoved(t *testing.T) {
	r := newRig(t)
	changed, removed := r.server("changed"), r.server("removed")
	r.start()
	changed.link()
	removed.link()
	r.config.Servers = r.config.Servers[:1]
	r.config.Servers[0].Headers = map[string]string{"Mode": "new"}
	r.server("added")
	r.agent.System = "Be brief."
	r.policy(`{"scope": "thread"}`)
	changes := r.reload()
	same(t, changes.Changed, "agents.helper", "policy", "servers.changed")
	same(t, changes.Added, "servers.added")
	same(t, changes.Removed, "servers.removed")
	changed.links.nth(t, 2)
	receive(t, removed.link().gone)
	r.say("dm", "hello")
	holds(t, r.seen(), "Be brief.")
}

func TestReloadLeavesAloneWhatTheProgramAdded(t *testing.T) {
	r, m := newRig(t).start(), new(probe)
	own := newFake(t, "own")
	must(t, errors.Join(r.Connect(background, own.Server), r.AddModule(background, runtime.Module{Name: "own", Go: m})))
	same(t, r.reload().Removed)

	r.config.Servers = []mcpl.Server{own.Server}
	_, err := r.Reload(background, r.snapshot())
	wantErr(t, err, mcpl.ErrExists, "nothing was reloaded")
	r.config.Servers = nil
	r.module("own", new(probe))
	_, err = r.Reload(background, r.snapshot())
	wantErr(t, err, nil, "nothing was reloaded", "module own was added by the program")
	same(t, m.life.all(), "started")
	same(t, r.serverIDs(), "own")
}

func TestGuestThatDoesNotLoadChangesNothing(t *testing.T) {
	r, m := newRig(t), new(probe)
	r.server("chat")
	r.module("m", m)
	r.start()
	r.config.Servers, r.config.Modules = nil, nil
	r.config.Policy.Source.Name, r.config.Policy.Source.Wasm = "broken.wasm", []byte("not wasm")
	_, err := r.Reload(background, r.snapshot())
	wantErr(t, err, nil, "nothing was reloaded", "broken.wasm")
	wantErr(t, runtime.Check(background, r.snapshot()), nil, "broken.wasm")
	same(t, m.life.all(), "started")
	same(t, r.serverIDs(), "chat")
	r.say("dm", "hello")
}

func TestRemovedModuleIsToldAndLosesItsServersEvenWhenALaterStepFails(t *testing.T) {
	r := newRig(t)
	owned := newFake(t, "owned")
	m := &probe{onStart: connecting(owned), onStop: func(context.Context) error { return errors.New("untidy") }}
	r.module("m", m)
	r.start()
	link := owned.link()
	r.config.Modules = nil
	r.module("bad", &probe{onStart: func(context.Context, modules.Host) error { return errors.New("no key") }})
	changes, err := r.Reload(background, r.snapshot())
	wantErr(t, err, nil, "untidy", "no key")
	same(t, changes.Removed, "modules.m")
	same(t, m.life.all(), "started", "removed")
	same(t, r.serverIDs())
	receive(t, link.gone)
}

func TestStopClosesTheServersOfModules(t *testing.T) {
	r := newRig(t)
	owned := newFake(t, "owned")
	r.module("m", &probe{onStart: connecting(owned)})
	r.start().reload()
	link := owned.link()
	must(t, r.Stop(background))
	receive(t, link.gone)
}

func TestSuccessorInheritsStateTimersAndTheServersThatItConnectsAgain(t *testing.T) {
	r := newRig(t)
	kept, dropped := newFake(t, "kept"), newFake(t, "dropped")
	old := &probe{onStart: connecting(kept, dropped)}
	old.onStop = func(ctx context.Context) error { return old.hosts.nth(t, 1).Disconnect(ctx, "kept") }
	r.module("m", old)
	r.start()
	must(t, old.hosts.nth(t, 1).Commit(background, modules.Change{
		Writes: []modules.Write{{Key: "k", Value: []byte("v")}}, Timers: []modules.Timer{{Name: "soon", At: time.Now()}},
	}))

	fired := make(chan string, 1)
	heir := &probe{onStart: connecting(kept), hooks: modules.Hooks{Timer: func(_ context.Context, timer modules.Timer) error {
		fired <- timer.Name
		return nil
	}}}
	r.config.Modules[0].Go = heir
	same(t, r.reload().Changed, "modules.m")
	same(t, old.life.all(), "started", "replaced")
	same(t, r.serverIDs(), "kept")
	equal(t, r.status().Servers[0].Attempts, 1)
	value, _, err := heir.hosts.nth(t, 1).Get(background, modules.Channel{}, "k")
	must(t, err)
	equal(t, string(value), "v")
	equal(t, receive(t, fired), "soon")
	wantErr(t, old.hosts.nth(t, 1).Connect(background, dropped.Server), nil, "has stopped")
}

func TestModuleGoesOnWhenItsSuccessorDoesNotStart(t *testing.T) {
	r := newRig(t)
	shared, extra := newFake(t, "shared"), newFake(t, "extra")
	old := &probe{onStart: connecting(shared), hooks: modules.Hooks{Tools: []modules.Tool{toolOf("who", func(context.Context) string { return "old" })}}}
	r.module("m", old)
	r.script(calling("m--who", ""))
	r.start()
	r.config.Modules[0].Go = &probe{onStart: func(ctx context.Context, host modules.Host) error {
		return errors.Join(connecting(shared, extra)(ctx, host), errors.New("no key"))
	}}
	changes, err := r.Reload(background, r.snapshot())
	wantErr(t, err, nil, "no key")
	same(t, changes.Changed)
	same(t, r.serverIDs(), "shared")
	equal(t, r.say("dm", "who"), "re: old")
}

func TestModuleIsSwappedBetweenTwoCalls(t *testing.T) {
	r, l := newRig(t), newLatch(t)
	var order tape[string]
	r.module("m", &probe{hooks: modules.Hooks{Tools: []modules.Tool{toolOf("who", func(ctx context.Context) string {
		_ = l.pass(ctx)
		order.add("call ended")
		return "old"
	})}}})
	r.script(calling("m--who", ""))
	sent := r.start().send("dm", "who")
	receive(t, l.reached)

	r.config.Modules[0].Go = &probe{
		onStart: func(context.Context, modules.Host) error { order.add("successor started"); return nil },
		hooks:   modules.Hooks{Tools: []modules.Tool{toolOf("who", func(context.Context) string { return "new" })}},
	}
	chat := r.server("chat") // servers are launched just before modules are swapped
	reloaded := async(func() error { _, err := r.Reload(background, r.snapshot()); return err })
	chat.link()
	l.open()
	must(t, receive(t, reloaded))
	equal(t, r.wait(sent, record.OutcomeReplied).Reply, "re: old")
	same(t, order.all(), "call ended", "successor started")
	equal(t, r.say("dm", "who"), "re: new")
}

func TestPolicySwapsLoseDoubleAndReorderNothing(t *testing.T) {
	r := newRig(t).start()
	var words []string
	for swap := range 4 {
		r.policy(fmt.Sprintf(`{"idle_ttl": "%dh"}`, swap+1))
		config := r.snapshot()
		reloaded := async(func() error { _, err := r.Reload(background, config); return err })
		for n := 0; n < 200 && len(reloaded) == 0; n++ {
			words = append(words, fmt.Sprintf("w%d.", len(words)))
			r.send("dm", words[len(words)-1])
		}
		must(t, receive(t, reloaded))
	}
	r.say("dm", "last")
	holds(t, r.seen(), words...)
	equal(t, r.count(trace.Routed), len(words)+1)
}

func TestConversationsOfARemovedAgentStartAfresh(t *testing.T) {
	r := newRig(t).start()
	r.say("dm", "before")
	r.agent.Name = "successor"
	changes := r.reload()
	same(t, changes.Removed, "agents.helper")
	r.say("dm", "after")
	holds(t, r.seen(), "!before", "after")
}

func TestPolicyWithNoBytesIsNotTakenForTheBundledOne(t *testing.T) {
	config := newRig(t).snapshot()
	for _, source := range []sandbox.Source{{Wasm: []byte{}}, {Name: "allowlist.wasm"}} {
		config.Policy.Source = source
		_, err := runtime.New(config)
		holds(t, fmt.Sprint(err), source.Name, "has no bytes")
	}
}
