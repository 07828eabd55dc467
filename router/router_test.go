package router_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/ganglion-rt/ganglion/internal/routestore"
	"github.com/ganglion-rt/ganglion/router"
	"github.com/ganglion-rt/ganglion/wasmabi"
	"github.com/ganglion-rt/ganglion/wasmabi/sandbox"
)

// A guest is a policy in plain Go.
type guest struct {
	decide func(*wasmabi.Route) (wasmabi.Decision, error)
	fresh  int
}

func (g *guest) Route(_ context.Context, route *wasmabi.Route, d *wasmabi.Decision) (err error) {
	*d, err = g.decide(route)
	return err
}

func (g *guest) DropIdle() { g.fresh++ }

func (g *guest) always(actions ...wasmabi.Action) {
	g.decide = func(*wasmabi.Route) (wasmabi.Decision, error) { return wasmabi.Decision{Actions: actions}, nil }
}

var general = wasmabi.Channel{Server: "chat", ID: "general", Kind: wasmabi.KindChannel}

func newMemory() (*router.Memory, *guest) {
	g := new(guest)
	limits := sandbox.Limits{Actions: 4, Timers: 1, Bindings: 2, StateBytes: 4}
	return router.NewMemory(router.Policy{Guest: g, File: "mine.wasm", Limits: limits, Agents: []string{"main", "other"}}), g
}

func send(t *testing.T, m *router.Memory, channel wasmabi.Channel) router.Outcome {
	t.Helper()
	outcome, err := m.Route(t.Context(), channel, routestore.Event{NowMS: 1000, Message: &wasmabi.Message{Text: "hello"}})
	if err != nil {
		t.Fatal(err)
	}
	return outcome
}

func spawn(key string) wasmabi.Action { return wasmabi.Action{Kind: wasmabi.ActionSpawn, Key: key} }

func deliver(key string) wasmabi.Action { return wasmabi.Action{Kind: wasmabi.ActionDeliver, Key: key} }

func stop(key string) wasmabi.Action { return wasmabi.Action{Kind: wasmabi.ActionStop, Key: key} }

func timer(name string, atMS int64) wasmabi.Action {
	return wasmabi.Action{Kind: wasmabi.ActionSetTimer, Name: name, AtMS: atMS}
}

func TestInvalidDecisionChangesNothing(t *testing.T) {
	for want, actions := range map[string][]wasmabi.Action{
		`key "b" is not bound`:       {deliver("b")},
		`key "a" is not bound`:       {stop("a"), deliver("a")},
		`there is no agent "ghost"`:  {{Kind: wasmabi.ActionSpawn, Key: "b", Agent: "ghost"}},
		"only events of no channel":  {{Kind: wasmabi.ActionSpawn, Key: "b", Scope: wasmabi.ScopeTrunk}},
		`from key "c", which is not`: {{Kind: wasmabi.ActionSpawn, Key: "b", From: "c", HasFrom: true}},
		"of this channel alone":      {{Kind: wasmabi.ActionSpawn, Key: "b", Scope: wasmabi.ScopeShared, From: "a", HasFrom: true}},
		"does not know scope":        {{Kind: wasmabi.ActionSpawn, Key: "b", Scope: 9}},
		"does not know the action":   {{Kind: 99}},
		"has no text":                {{Kind: wasmabi.ActionReply, Text: " "}},
		"would have 3 bindings":      {spawn("b"), spawn("c")},
		"would have 2 timers":        {timer("x", 1), timer("y", 1)},
		"has 5 actions":              {deliver("a"), deliver("a"), deliver("a"), deliver("a")},
		"has 2000 bytes":             {spawn(strings.Repeat("k", 2000))},
	} {
		m, g := newMemory()
		g.always(append([]wasmabi.Action{spawn("a")}, actions...)...)
		if outcome := send(t, m, general); outcome.Fault == nil || !strings.Contains(outcome.Fault.Error(), want) ||
			!strings.Contains(outcome.Fault.Error(), "mine.wasm") {
			t.Errorf("the fault is %v, want %s", outcome.Fault, want)
		}
		g.decide = func(r *wasmabi.Route) (wasmabi.Decision, error) {
			if len(r.Bindings)+len(r.Timers) > 0 {
				t.Errorf("after %s the channel has %+v", want, r)
			}
			return wasmabi.Decision{}, nil
		}
		send(t, m, general)
	}
}

func TestFaultIsTriedOnceMoreOnAFreshInstance(t *testing.T) {
	m, g := newMemory()
	g.decide = func(*wasmabi.Route) (wasmabi.Decision, error) {
		if g.fresh == 0 {
			return wasmabi.Decision{}, errors.New("trap")
		}
		return wasmabi.Decision{Reason: "second try"}, nil
	}
	if outcome := send(t, m, general); outcome.Fault != nil || outcome.Reason != "second try" {
		t.Fatalf("%+v", outcome)
	}
}

func TestStopAndSpawnInOneDecisionStartTheNextGeneration(t *testing.T) {
	m, g := newMemory()
	g.always(stop("a"), spawn("a"), deliver("a"))
	send(t, m, general)
	outcome := send(t, m, general)
	if outcome.Stopped[0].Conversation.Generation != 1 || outcome.Deliveries[0].Conversation.Generation != 2 {
		t.Fatalf("%+v", outcome)
	}
}

func TestStopUnbindsASharedConversationEverywhere(t *testing.T) {
	m, g := newMemory()
	random := wasmabi.Channel{Server: "chat", ID: "random", Kind: wasmabi.KindChannel}
	g.always(wasmabi.Action{Kind: wasmabi.ActionSpawn, Key: "a", Scope: wasmabi.ScopeShared}, deliver("a"))
	if a, b := send(t, m, general), send(t, m, random); a.Deliveries[0].Conversation != b.Deliveries[0].Conversation {
		t.Fatalf("%+v and %+v", a, b)
	}
	g.always(stop("a"))
	send(t, m, general)
	g.always(deliver("a"))
	if send(t, m, random).Fault == nil {
		t.Fatal("the other channel is still bound")
	}
}

func TestTimerThatKeepsRearmingFiresOnceASecond(t *testing.T) {
	m, g := newMemory()
	g.always(timer("spin", 1))
	send(t, m, general)
	var times []int64
	for range 10 {
		due, found := m.PopTimer(4500)
		if !found {
			break
		}
		outcome, err := m.Route(t.Context(), due.Channel, routestore.Event{NowMS: due.DueMS, Timer: &wasmabi.Timer{Name: due.Name}})
		if err != nil {
			t.Fatal(err)
		}
		times = append(times, outcome.NowMS)
	}
	if fmt.Sprint(times) != "[1000 2000 3000 4000]" {
		t.Fatal(times)
	}
}

func TestFollowTakesADecisionThatThePolicyCouldNotMakeAndLeavesItInForce(t *testing.T) {
	m, g := newMemory()
	event := routestore.Event{NowMS: 1000, Message: &wasmabi.Message{Text: "hello"}}
	past := wasmabi.Decision{Actions: []wasmabi.Action{{Kind: wasmabi.ActionSpawn, Key: "a", Agent: "retired"}}, SetState: true, State: []byte("too long")}
	if outcome, err := m.Follow(t.Context(), general, event, &past); err != nil || len(outcome.Spawned) != 1 {
		t.Fatalf("%+v, %v", outcome, err)
	}
	if outcome, err := m.Follow(t.Context(), general, event, nil); err != nil || outcome.Fault == nil {
		t.Fatalf("%+v, %v", outcome, err)
	}
	g.always(deliver("a"))
	if outcome := send(t, m, general); outcome.Deliveries[0].Conversation.Agent != "retired" {
		t.Fatalf("%+v", outcome)
	}
}
