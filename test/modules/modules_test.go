//go:build cgo

package modules

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/ganglion-rt/ganglion/guests/builtin"
	"github.com/ganglion-rt/ganglion/mcpl/content"
	"github.com/ganglion-rt/ganglion/modules"
)

const withTimer = `{"timer": true}`

func TestAModuleThatAsksForMoreIsRefusedWithTheLineToAdd(t *testing.T) {
	onEachEngine(t, func(r *rig) {
		for config, want := range map[string]string{
			`{"requires": ["state", "http:API.example"], "timer": true, "hooks": true}`: `probe.wasm: it needs "http:api.example", ` +
				`"timers", "observe", which it is not allowed: to allow that, put this under [modules.probe]: ` +
				`allow = ["state", "http:api.example", "timers", "observe"]`,
			`{"requires": ["servers"]}`: `it requires "servers", which this host does not offer`,
			`{"typo": 1}`:               "typo is an unknown setting",
		} {
			if _, err := r.load(config, allow("state")); err == nil || !strings.Contains(err.Error(), want) {
				r.Errorf("got %v, want %s", err, want)
			}
		}
	})
}

func TestAHostCallIsDeniedUnlessAllowed(t *testing.T) {
	onEachEngine(t, func(r *rig) {
		r.start("", allow())
		for op, permission := range map[string]string{
			"get k": "state", "put k v": "state", "delete k": "state", "list": "state",
			"timer t": "timers", "cancel t": "timers", "emit  hello": "emit", "data []": "policy_data",
		} {
			r.expect(`error: this module is not allowed "`+permission+`"`, general, op)
		}
	})
}

func TestPolicyDataIsCheckedAndCommitsWithItsCall(t *testing.T) {
	onEachEngine(t, func(r *rig) {
		r.start("", allow("policy_data"))
		r.expect("error: the policy's data is not JSON*", general, "data {")
		r.expect("error: failed as asked", general, "data [1]", "fail")
		if data := r.host.TakePolicyData(); data != nil {
			r.Fatalf("a failed call set %s", *data)
		}
		r.expect("", general, "data [2]")
		if data := r.host.TakePolicyData(); data == nil || string(*data) != "[2]" {
			r.Fatalf("the data is %v", data)
		}
	})
}

func TestStateIsItsChannelsAndOutlivesTheModule(t *testing.T) {
	onEachEngine(t, func(r *rig) {
		r.start("", allow("state"))
		r.expect("1|absent", general, "put a 1", "put b 2", "delete b", "get a", "get b")
		r.expect("absent|[]", other, "get a", "list")
		r.expect("absent", modules.Place{}, "get a")
		r.expect("error: a key must have*", general, "get \x00timer")

		r.start("", modules.Wasm{Allow: []string{"state"}, SharedState: true})
		r.expect("", general, "put s 1")
		r.expect("[s]", other, "list")

		r.start("", allow("state"))
		r.expect("[a]", inThread, "list")
	})
}

func TestAListShowsTheStateAsTheCallHasLeftIt(t *testing.T) {
	onEachEngine(t, func(r *rig) {
		r.start(withTimer, allow("state", "timers"))
		var puts, edits, want []string
		for i := range 300 { // several pages, of which the first two are emptied
			key := fmt.Sprintf("k%03d", i)
			if puts = append(puts, "put "+key+" v"); i < 150 {
				edits = append(edits, "delete "+key)
			} else {
				edits, want = append(edits, "put "+key+"+ v"), append(want, key, key+"+")
			}
		}
		r.expect("", general, append(puts, "put j v", "put l v", "timer t")...)
		r.expect("["+strings.Join(want, " ")+"]", general, append(edits, "list k")...)
		r.expect("[j "+strings.Join(want, " ")+" l]", general, "list")
	})
}

func TestACallThatFailsHasNoEffectsAndTheNextIsAnswered(t *testing.T) {
	onEachEngine(t, func(r *rig) {
		w := allow("state", "timers", "emit")
		w.Quota, w.Limits.Work = 1000, 300_000_000
		r.start(withTimer, w)
		r.expect("", other, "put big "+strings.Repeat("x", 600))
		for op, want := range map[string]string{
			"fail":                              "error: failed as asked",
			"panic  out of tea":                 "fault: probe.wasm: *out of tea*",
			"spin":                              "fault: probe.wasm: *units of work*",
			"hoard":                             "fault: probe.wasm: *",
			"attach text/html x":                "fault: probe.wasm: *neither an image nor audio",
			"put b " + strings.Repeat("x", 600): "fault: probe.wasm: quota exceeded*",
			"put b " + strings.Repeat("x", 999): "error: quota exceeded*",
		} {
			r.expect(want, general, "put a 1", "timer t", "emit  hello", op)
			r.expect("[]", general, "list")
		}
		r.expectEvents(time.Hour)
		r.expect("", other, "delete big", "put b "+strings.Repeat("x", 600))
	})
}

func TestCallsOnOneScopeAreSerialized(t *testing.T) {
	onEachEngine(t, func(r *rig) {
		r.start("", allow("state"))
		var calls sync.WaitGroup
		for _, place := range slices.Repeat([]modules.Place{general, inThread, other}, 20) {
			calls.Go(func() { r.expect("", place, "append n x") })
		}
		calls.Wait()
		r.expect(strings.Repeat("x", 40), general, "get n")
		r.expect(strings.Repeat("x", 20), other, "get n")
	})
}

func TestAModuleEmitsOnlyToAPlaceThatItWasGiven(t *testing.T) {
	onEachEngine(t, func(r *rig) {
		r.start("", allow("emit"))
		given := r.do(inThread, "place")
		if given != r.do(inThread, "place") || given == r.do(general, "place") || strings.Contains(given, "general") {
			r.Errorf("%q is not one opaque token for one place", given)
		}
		r.start("", allow("emit"))
		r.expect("", other, "emit  here", "emit "+given+" there")
		for _, madeUp := range []string{"chat/general", given[:len(given)-4], "AAAA" + given[4:]} {
			r.expect("error: a module can emit only to a place that it was given", other, "emit "+madeUp+" hello")
		}
		r.expect("error: one call may emit 64 events", other, slices.Repeat([]string{"emit  flood"}, 65)...)
		r.expectEvents(0, "work#- here", "chat#t1 there")
	})
}

func TestATimerFiresOnceWhereItWasSetEvenAfterASwap(t *testing.T) {
	onEachEngine(t, func(r *rig) {
		w := allow("timers", "emit")
		r.start(withTimer, w)
		r.expect("", general, "timer a old", "timer b")
		r.expect("", inThread, "timer a new", "cancel b")
		r.expect("", other, "timer a own")
		w.SharedState = true
		r.start(withTimer, w)
		r.expectEvents(time.Minute - time.Millisecond)
		r.expectEvents(time.Millisecond, "chat#t1 fired a new", "work#- fired a own")
		r.expectEvents(time.Hour)
	})
}

func TestATimerThatIsChangedOrRepeatedAsItFallsDueDoesNotFire(t *testing.T) {
	onEachEngine(t, func(r *rig) {
		r.start(withTimer, allow("timers", "emit"))
		r.expect("", general, "timer a old", "timer b", "timer c once")
		r.check(r.host.Advance(r.Context(), time.Minute, func(ctx context.Context, due modules.Timer) error {
			r.do(general, map[string]string{"a": "timer a new", "b": "cancel b", "c": "place"}[due.Name])
			r.check(r.hooks.Timer(ctx, due))
			return r.hooks.Timer(ctx, due)
		}))
		r.expectEvents(time.Minute, "chat#- fired c once", "chat#- fired a new")
	})
}

func TestEachHookReachesTheGuest(t *testing.T) {
	onEachEngine(t, func(r *rig) {
		r.start(`{"hooks": true}`, allow("state", "observe"))
		ctx, said := r.Context(), modules.Message{Place: general, AuthorID: "U1", AuthorName: "User1", Text: "hi\xff"}
		seed, err := r.hooks.Seed(ctx, modules.Spawn{Key: "k", Trunk: true})
		r.check(err)
		added, err := r.hooks.BeforeTurn(ctx, modules.Turn{Agent: "ops", Message: said})
		r.check(err)
		result, err := r.hooks.Tools[0].Run(ctx, modules.Turn{}, input("attach image/png data"))
		r.check(err)
		want := []content.Block{
			content.Text("k true"), content.Text("ops U1 User1 hi"), {Type: content.TypeImage, MIMEType: "image/png", Data: []byte("data")},
		}
		if got := slices.Concat(seed, added, result.Content); !reflect.DeepEqual(got, want) || r.hooks.Timer != nil {
			r.Errorf("got %+v", got)
		}
		r.check(r.hooks.Observe(ctx, modules.Observation{Kind: modules.ObservedReply, Message: said}))
		r.expect("hi", general, "get reply")

		if err := r.module.Stop(ctx, modules.StopReplaced); err == nil || !strings.Contains(err.Error(), "cannot change its state") {
			r.Errorf("a replaced module wrote under its successor: %v", err)
		}
		r.check(r.module.Stop(ctx, modules.StopRemoved))
		r.expect("[started stopped]|removed", modules.Place{}, "list", "get stopped")
	})
}

func TestAnEventThatATurnSetsOffCountsAsABots(t *testing.T) {
	onEachEngine(t, func(r *rig) {
		r.start(`{"echo": true}`, allow("emit", "observe"))
		said := modules.Message{Place: general}
		_, err := r.hooks.BeforeTurn(r.Context(), modules.Turn{Message: said})
		r.check(err)
		r.check(r.hooks.Observe(r.Context(), modules.Observation{Kind: modules.ObservedReply, Message: said}))
		r.check(r.hooks.Observe(r.Context(), modules.Observation{Kind: modules.ObservedMessage, Message: said}))
		var got []string
		for _, e := range r.host.TakeEvents() {
			got = append(got, strings.Join(append(e.Tags, content.JoinText(e.Content)), " "))
		}
		if !slices.Equal(got, []string{"chat:from-bot turn", "chat:from-bot reply", "message"}) {
			r.Errorf("got %q", got)
		}
	})
}

func TestTheBundledModulesKeepNotesAndRemindersAcrossARestart(t *testing.T) {
	onEachEngine(t, func(r *rig) {
		start := func(name string, permissions ...string) {
			w := allow(permissions...)
			w.Source.Wasm, w.Source.Entry, _ = builtin.Module(name)
			r.start("", w)
		}
		const save, read, set = 0, 1, 0
		start("notes", "state")
		r.call(save, general, []byte(`{"name": "a", "text": "kept"}`))
		start("notes", "state")
		if here, there := r.call(read, inThread, []byte(`{"name": "a"}`)), r.call(read, other, []byte(`{"name": "a"}`)); here != "kept" || there == "kept" {
			r.Errorf("got %q here, and %q there", here, there)
		}
		start("reminders", "state", "timers", "emit")
		r.call(set, inThread, []byte(`{"text": "tea", "in": "2d"}`))
		start("reminders", "state", "timers", "emit")
		r.expectEvents(47 * time.Hour)
		r.expectEvents(time.Hour, "chat#t1 Reminder: tea")
	})
}
