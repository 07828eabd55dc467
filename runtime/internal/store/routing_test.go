package store_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"

	"github.com/ganglion-rt/ganglion/internal/routestore"
	"github.com/ganglion-rt/ganglion/mcpl"
	"github.com/ganglion-rt/ganglion/router"
	"github.com/ganglion-rt/ganglion/wasmabi"
)

// The store commits decisions in batches, and router.Memory one by one. A policy must not be able to tell.
func TestPolicySeesTheSameInBatchesAsOneByOne(t *testing.T) {
	erratic := func(seen *[]string) policy {
		return func(r *wasmabi.Route) (d wasmabi.Decision) {
			*seen = append(*seen, fmt.Sprintf("%v %s %v %v %x", r.NowMS, r.Message.Text, r.Bindings, r.Timers, r.State))
			random := rand.New(rand.NewPCG(r.Seed, 0))
			for range random.IntN(4) {
				a := wasmabi.Action{Kind: []wasmabi.ActionKind{1, 2, 2, 2, 2, 3, 4, 4}[random.IntN(8)], Key: fmt.Sprint(random.IntN(2))}
				a.Name, a.Wake, a.Scope = a.Key, random.IntN(2) == 0, wasmabi.Scope(random.IntN(2))
				a.AtMS = int64(random.IntN(3)) << 50
				d.Actions = append(d.Actions, a)
			}
			d.State, d.SetState = []byte{byte(r.Seed)}, random.IntN(3) == 0
			return d
		}
	}
	var live, replayed []string
	r := open(t)
	r.policy.Guest = erratic(&live)
	for batch := range 4 {
		var events []mcpl.Event
		for n := range 150 {
			events = append(events, event("general", fmt.Sprint(batch, n)))
		}
		r.route(events...)
	}

	r.policy.Guest = erratic(&replayed)
	memory := router.NewMemory(r.policy)
	routings, total, err := r.Routings(ctx)
	must(t, err)
	shows(t, total, "600")
	for routing, err := range routings {
		must(t, err)
		_, err = memory.Route(ctx, routing.Channel, routestore.Event{NowMS: routing.NowMS, Seed: routing.Seed, Message: routing.Message})
		must(t, err)
	}
	for i := range live {
		shows(t, replayed[i], live[i])
	}
}

func TestStopOfASharedConversationIsAskedAgainAfterADeliveryElsewhere(t *testing.T) {
	r := open(t)
	deciding, delivered := make(chan struct{}), make(chan struct{})
	var asked int
	r.policy.Guest = policy(func(route *wasmabi.Route) wasmabi.Decision {
		d := byText(route)
		d.Actions[0].Scope = wasmabi.ScopeShared
		if route.Message.Text == "stop" {
			if asked++; asked == 1 {
				close(deciding)
				<-delivered
			}
		}
		return d
	})
	r.route(event("a", "one"), event("b", "two"))
	r.admit(event("a", "stop"))
	routing := r.router()
	defer routing.Close()
	<-deciding
	r.admit(event("b", "meanwhile"))
	routing.Notify(2)
	must(t, r.Journal.AwaitRoom(ctx, "chat", 2))
	close(delivered)
	must(t, r.Journal.AwaitRoom(ctx, "chat", 1))
	shows(t, asked, "2")
}

func TestTimerFiresBehindWhatIsQueuedAndCanStillBeCancelled(t *testing.T) {
	r := open(t)
	var order []string
	r.policy.Guest = policy(func(route *wasmabi.Route) wasmabi.Decision {
		if route.Timer != nil {
			order = append(order, "timer "+route.Timer.Name)
			return wasmabi.Decision{}
		}
		order = append(order, route.Message.Text)
		if route.Message.Text == "arm" {
			return wasmabi.Decision{Actions: []wasmabi.Action{
				{Kind: wasmabi.ActionSetTimer, Name: "kept", AtMS: 1}, {Kind: wasmabi.ActionSetTimer, Name: "cancelled", AtMS: 1},
			}}
		}
		return wasmabi.Decision{Actions: []wasmabi.Action{{Kind: wasmabi.ActionSetTimer, Name: "cancelled"}}}
	})
	r.route(event("a", "arm"))
	r.admit(event("a", "ahead"))
	must(t, r.Routing.FireTimers(ctx, 0))
	r.route(event("a", "behind"))
	shows(t, order, "[arm ahead timer kept behind]")
}

func TestParkedEventsRejoinTheEndOfTheirQueueInOrder(t *testing.T) {
	r := open(t)
	r.route(event("a", "fault 1"), event("a", "fine"), event("a", "fault 2"))
	r.admit(event("a", "queued"))
	var order []string
	r.policy.Guest = policy(func(route *wasmabi.Route) (d wasmabi.Decision) { order = append(order, route.Message.Text); return d })
	_, err := r.Retry(ctx)
	must(t, err)
	r.route()
	shows(t, order, "[queued fault 1 fault 2]")
}

func TestChangeThatFailsTakesNoOtherOfItsGroupWithIt(t *testing.T) {
	r := open(t)
	var writers sync.WaitGroup
	for n := range 50 {
		writers.Go(func() { r.admit(event(fmt.Sprint("new", n), "hello")) })
		writers.Go(func() { _ = r.Discard(ctx, []int64{99}) })
	}
	writers.Wait()
	stories, err := r.Explain(ctx, "hello")
	must(t, err)
	shows(t, []int{len(stories), r.Journal.Backlog("chat")}, "[50 50]")
}

func TestPolicyIsShownMetadataAsBoundedSortedPairs(t *testing.T) {
	r := open(t)
	shown := func(metadata string) (pairs []wasmabi.Pair) {
		r.policy.Guest = policy(func(route *wasmabi.Route) (d wasmabi.Decision) { pairs = route.Message.Metadata; return d })
		e := event("a", "")
		e.Metadata = []byte(metadata)
		r.route(e)
		return pairs
	}
	shows(t, shown(`{"b": [1, true], "a": {"x": "y", "n": null}}`), "[{a.x y} {b 1} {b true}]")
	shows(t, shown(strings.Repeat(`{"k":`, 500)+"1"+strings.Repeat("}", 499)+`,"z":2}`), "[{z 2}]")
	shows(t, len(shown(`{"k":[`+strings.Repeat("1,", 1000)+`1]}`)), "256")
}

func TestBulkIsNotStarvedBySmallChanges(t *testing.T) {
	r := open(t)
	var bulk []mcpl.Event
	for n := range 64 {
		bulk = append(bulk, event("flood", fmt.Sprint(n)))
	}
	var writers sync.WaitGroup
	defer writers.Wait()
	done := make(chan struct{})
	for writer := range 4 {
		writers.Go(func() {
			for n := range 10_000 {
				select {
				case <-done:
					return
				default:
					r.admit(event("small", fmt.Sprint(writer, n)))
				}
			}
			t.Error("the bulk was still waiting")
		})
	}
	r.admit(event("small", "first"))
	r.admit(bulk...)
	close(done)
}
