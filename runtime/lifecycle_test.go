package runtime_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/ganglion-rt/ganglion/mcpl"
	"github.com/ganglion-rt/ganglion/mcpl/content"
	"github.com/ganglion-rt/ganglion/modules"
	"github.com/ganglion-rt/ganglion/runtime"
	"github.com/ganglion-rt/ganglion/runtime/gate"
	"github.com/ganglion-rt/ganglion/runtime/record"
	"github.com/ganglion-rt/ganglion/runtime/trace"
)

// calls has each call that a stop refuses.
func (r *rig) calls(ctx context.Context, late *probe) map[string]func() error {
	return map[string]func() error{
		"Start":        func() error { return r.Start(ctx) },
		"AddModule":    func() error { return r.AddModule(ctx, runtime.Module{Name: "late", Go: late}) },
		"RemoveModule": func() error { return r.RemoveModule(ctx, "m") },
		"Connect":      func() error { return r.Connect(ctx, mcpl.Server{ID: "s", Command: "none"}) },
		"Reconnect":    func() error { return r.Reconnect(ctx, "s") },
		"Disconnect":   func() error { return r.Disconnect(ctx, "s") },
		"Quiesce":      func() error { return r.Quiesce(ctx) },
		"Resume":       func() error { return r.Resume(ctx) },
		"Reconcile":    func() error { return r.Reconcile(ctx) },
		"Reload":       func() error { _, err := r.Reload(ctx, r.snapshot()); return err },
		"Ask":          func() error { _, err := r.Ask(ctx, "", "hi"); return err },
		"Send":         func() error { _, err := r.app.Send(ctx, message("dm", "hi")); return err },
	}
}

// stopSlowly begins a stop, and returns while a module's Stop is running.
func stopSlowly(r *rig) (release func(), stopped <-chan error) {
	l := newLatch(r.t)
	r.module("m", &probe{onStop: l.pass})
	r.start()
	stopped = async(func() error { return r.Stop(background) })
	receive(r.t, l.reached)
	return l.open, stopped
}

func TestStartOnARunningRuntimeDoesNothing(t *testing.T) {
	r, m := newRig(t), new(probe)
	r.module("m", m)
	must(t, r.start().Start(background))
	same(t, m.life.all(), "started")
	equal(t, r.say("dm", "hello"), "re: hello")
}

func TestStartRightAfterStopIsRefused(t *testing.T) {
	r, l := newRig(t), newLatch(t)
	r.module("m", &probe{onStop: l.pass})
	r.start()
	over, cancel := context.WithCancel(background)
	cancel()
	wantErr(t, r.Stop(over), context.Canceled)
	wantErr(t, r.Start(background), runtime.ErrStopping, "Start refused: the runtime is stopping")
}

func TestStartInTheFirstStepsOfAStopIsRefused(t *testing.T) {
	r, l, refusal := newRig(t), newLatch(t), make(chan error, 1)
	r.module("m", &probe{hooks: modules.Hooks{Seed: func(ctx context.Context, _ modules.Spawn) ([]content.Block, error) {
		_ = l.pass(ctx) // until the stop cancels it
		refusal <- r.Start(ctx)
		return nil, nil
	}}})
	r.start().send("dm", "hello")
	receive(t, l.reached)
	must(t, r.Stop(background))
	wantErr(t, receive(t, refusal), runtime.ErrStopping)
}

func TestEveryCallIsRefusedWhileAModuleStops(t *testing.T) {
	r, late := newRig(t), new(probe)
	release, stopped := stopSlowly(r)
	for name, call := range r.calls(background, late) {
		wantErr(t, call(), runtime.ErrStopping, name+" refused: the runtime is stopping")
	}
	release()
	must(t, receive(t, stopped))
	same(t, late.life.all())
}

func TestEveryCallIsRefusedFromAModulesOwnStop(t *testing.T) {
	r, late := newRig(t), new(probe)
	r.module("m", &probe{onStop: func(ctx context.Context) error {
		for name, call := range r.calls(ctx, late) {
			if err := call(); !errors.Is(err, runtime.ErrStopping) {
				t.Errorf("%s: %v", name, err)
			}
		}
		return r.Stop(ctx)
	}})
	must(t, r.start().Stop(background))
	same(t, late.life.all())
}

func TestEveryCallAfterAStopSaysStopped(t *testing.T) {
	r := newRig(t).start()
	must(t, r.Stop(background))
	for name, call := range r.calls(background, new(probe)) {
		wantErr(t, call(), runtime.ErrStopped, name+" refused")
	}
	equal(t, r.status().State, runtime.StateStopped)
	must(t, r.Stop(background))
}

func TestCallsBeforeTheStartSayNotStarted(t *testing.T) {
	r := newRig(t).make()
	for name, call := range r.calls(background, new(probe)) {
		if name != "Start" {
			wantErr(t, call(), runtime.ErrNotStarted, name)
		}
	}
	must(t, r.Stop(background))
	receive(t, r.Done())
}

func TestStopThatRunsOutOfTimeNamesWhatIsPendingAndCanBeFinished(t *testing.T) {
	r := newRig(t)
	release, first := stopSlowly(r)
	ctx, cancel := context.WithTimeout(background, time.Millisecond)
	defer cancel()
	wantErr(t, r.Stop(ctx), context.DeadlineExceeded, "the stop of module m")
	_, err := r.records().Conversations(background, record.ConversationFilter{})
	must(t, err)
	release()
	must(t, r.Stop(background))
	must(t, receive(t, first))
}

func TestEveryStepOfAStopRunsDespiteErrors(t *testing.T) {
	r, first := newRig(t), new(probe)
	chat := r.server("chat")
	r.module("first", first)
	r.module("panics", &probe{onStop: func(context.Context) error { panic("boom") }})
	r.module("fails", &probe{onStop: func(context.Context) error { return errors.New("cannot") }})
	r.start()
	link := chat.link()
	wantErr(t, r.Stop(background), nil, "cannot", "boom")
	same(t, first.life.all(), "started", "shutdown")
	receive(t, link.gone)
	r.start() // the directory is free
}

func TestStopDuringStartStopsAModuleThatStartsLate(t *testing.T) {
	r, l, never := newRig(t), newLatch(t), new(probe)
	slow := &probe{onStart: func(context.Context, modules.Host) error { return l.pass(background) }}
	r.module("slow", slow)
	r.module("never", never)
	r.make()
	started := async(func() error { return r.Start(background) })
	receive(t, l.reached)
	stopped := async(func() error { return r.Stop(background) })
	wantErr(t, receive(t, started), runtime.ErrStopping)
	l.open()
	must(t, receive(t, stopped))
	same(t, slow.life.all(), "started", "shutdown")
	same(t, never.life.all())
}

func TestFailedStartStopsWhatItStarted(t *testing.T) {
	r, good := newRig(t), new(probe)
	bad := &probe{onStart: func(context.Context, modules.Host) error { return errors.New("no key") }}
	r.module("good", good)
	r.module("bad", bad)
	wantErr(t, r.make().Start(background), nil, "module bad did not start: no key")
	same(t, good.life.all(), "started", "shutdown")
	same(t, bad.life.all())
	equal(t, r.status().State, runtime.StateStopped)
}

func TestSecondRuntimeOnADirectoryStartsNoServer(t *testing.T) {
	r := newRig(t).start()
	chat := r.server("chat")
	wantErr(t, r.make().Start(background), runtime.ErrLocked, r.config.Dir)
	same(t, chat.links.all())
}

func TestRoutingBeginsOnceEveryModuleHasStarted(t *testing.T) {
	r, l := newRig(t), newLatch(t)
	owned := newFake(t, "owned")
	r.module("m", &probe{onStart: func(ctx context.Context, host modules.Host) error {
		return errors.Join(host.Connect(ctx, owned.Server), l.pass(ctx))
	}})
	r.make()
	started := async(func() error { return r.Start(background) })
	receive(t, l.reached)
	owned.say("dm1", "early")
	equal(t, r.status().Backlog, 1)
	l.open()
	must(t, receive(t, started))
	owned.reply("early")
}

func TestCallbacksCannotDeadlockByCallingBack(t *testing.T) {
	r := newRig(t)
	r.module("m", &probe{hooks: modules.Hooks{Tools: []modules.Tool{toolOf("call", func(ctx context.Context) string {
		sent, err := r.app.Send(ctx, message("#quiet", "hi"))
		if err != nil {
			return err.Error()
		}
		_, waitErr := sent.Wait(ctx)
		_, reloadErr := r.Reload(ctx, r.snapshot())
		for _, err := range []error{waitErr, reloadErr, r.RemoveModule(ctx, "m")} {
			if !errors.Is(err, runtime.ErrReentrant) {
				return "not refused"
			}
		}
		if err := errors.Join(r.Quiesce(ctx), r.Resume(ctx), r.Start(ctx)); err != nil {
			return err.Error()
		}
		return "fine"
	})}}})
	r.script(calling("m--call", ""))
	equal(t, r.start().say("dm", "go"), "re: fine")
}

func TestStopFromAToolBeginsAndReturnsAtOnce(t *testing.T) {
	r := newRig(t)
	r.tool("quit", func(ctx context.Context) (string, error) { return "bye", r.Stop(ctx) })
	r.script(calling("quit", ""))
	r.start().send("dm", "go")
	receive(t, r.Done())
	r.start()
	equal(t, r.replies.nth(t, 1).Text, "re: bye")
}

func TestQuiesceLetsATurnFinishStartsNoneAndSurvivesARestart(t *testing.T) {
	r, l := newRig(t), newLatch(t)
	r.script(after(l, acknowledge))
	running := r.start().send("dm", "first")
	receive(t, l.reached)
	quiesced := async(func() error { return r.Quiesce(background) })
	r.events.await(t, 1, func(e trace.Event) bool { return e.Outcome == "quiesced" })
	r.send("dm", "second")
	equal(t, len(quiesced), 0)
	l.open()
	must(t, receive(t, quiesced))
	r.wait(running, record.OutcomeReplied)

	r.restart()
	status := r.status()
	equal(t, status.State, runtime.StateQuiesced)
	equal(t, status.Backlog, 1)
	_, err := r.Ask(background, "", "hi")
	wantErr(t, err, runtime.ErrQuiesced)
	must(t, r.Resume(background))
	equal(t, r.replies.nth(t, 2).Text, "re: second")
}

func TestSlowSubscriberHoldsNothingUp(t *testing.T) {
	r := newRig(t).start()
	unread := r.Subscribe()
	for range 600 {
		r.send("#general", "chatter")
	}
	r.wait(r.send("#general", "last"), record.OutcomeUnrouted)
	if unread.Dropped() == 0 {
		t.Fatal("nothing was dropped")
	}
}

func TestNewNamesEveryMistake(t *testing.T) {
	type callback struct{ F func() }
	r := newFileRig(t)
	r.config.Dir = ""
	r.agent.Tools = []runtime.Tool{
		runtime.Func("odd", "", func(context.Context, callback) (string, error) { return "", nil }),
		runtime.Func("bare", "", func(context.Context, string) (string, error) { return "", nil }),
		runtime.Func("skip_reply", "", func(context.Context, struct{}) (string, error) { return "", nil }),
	}
	r.config.Agents = append(r.config.Agents, runtime.Agent{Name: "mute"})
	r.config.Servers = []mcpl.Server{{ID: "s"}}
	r.config.Modules = []runtime.Module{{Name: "empty"}}
	r.config.Gate.Rules = []gate.Rule{{Action: "sometimes"}}
	_, err := runtime.New(r.config)
	wantErr(t, err, nil, "tool odd", "func()", "tool bare", "skip_reply is taken", "mute: it has no model", "default agent",
		"sometimes", "no data directory", "module empty")
}
