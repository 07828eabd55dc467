package store_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/ganglion-rt/ganglion/mcpl"
	"github.com/ganglion-rt/ganglion/runtime/internal/cause"
	"github.com/ganglion-rt/ganglion/runtime/internal/conversation"
	"github.com/ganglion-rt/ganglion/runtime/internal/store"
	"github.com/ganglion-rt/ganglion/wasmabi"
)

func TestDueListsEachLane(t *testing.T) {
	r := open(t)
	for server, channels := range map[string]int{"a": 1, "b": 5, "c": 2, "d": 3} {
		for n := range channels {
			got(r.Journal.Admit(ctx, server, []mcpl.Event{event(fmt.Sprint(n), "hello")}))
		}
		routing := r.router()
		must(t, r.Journal.AwaitRoom(ctx, server, 1))
		routing.Close()
	}
	r.route(event("a", "chatter"))
	r.policy.Guest = policy(func(*wasmabi.Route) wasmabi.Decision {
		return wasmabi.Decision{Actions: []wasmabi.Action{{Kind: wasmabi.ActionStop, Text: "Write your note.", HasText: true}}}
	})
	r.route(event("a", "stop"))

	for limit, want := range map[int]string{
		1:  "map[closing:1 server/a:1 server/b:1 server/c:1 server/d:1]",
		3:  "map[closing:1 server/a:1 server/b:3 server/c:2 server/d:3]",
		20: "map[closing:1 server/a:1 server/b:5 server/c:2 server/d:3]",
	} {
		lanes, latest := map[string]int{}, map[string]int64{}
		for _, item := range got(r.Turns.Due(ctx, limit)) {
			shows(t, item.Last, fmt.Sprint(item.Lane == "closing"))
			shows(t, item.AtMS >= latest[item.Lane], "true")
			lanes[item.Lane], latest[item.Lane] = lanes[item.Lane]+1, item.AtMS
		}
		shows(t, lanes, want)
	}
}

// dueNow lists the conversations that wait for nothing but a worker.
func (r *rig) dueNow() (ids []int64) {
	for _, item := range got(r.Turns.Due(ctx, 100)) {
		if item.AtMS <= time.Now().UnixMilli() {
			ids = append(ids, item.ID)
		}
	}
	slices.Sort(ids)
	return ids
}

func TestHurryEndsOnlyTheWaitsForItsCause(t *testing.T) {
	r := open(t)
	later := time.Now().Add(time.Hour)
	for i, why := range []cause.Cause{
		cause.Provider.With("down"), cause.Provider.With("slow"), cause.Provider.With("down"), cause.ServerBusy.With("x"), cause.ServerBusy.With("y"),
	} {
		r.route(event(fmt.Sprint(i), "hello"))
		r.begin(r.inbox(int64(i + 1)))
		r.step(int64(i+1), conversation.Step{Wait: conversation.Wait{For: why, Until: later}})
	}
	r.route(event("deferred", "hello"))
	must(t, r.Turns.Defer(ctx, r.inbox(6), conversation.Wait{For: cause.Budget.WithFigure(5), Until: later}))
	shows(t, r.dueNow(), "[]")

	hurry := func(why cause.Cause, limit int) []int64 {
		must(t, r.Turns.Hurry(ctx, store.Waiters{For: why}, limit))
		return r.dueNow()
	}
	shows(t, hurry(cause.Cause{Code: cause.Provider}, 2), "[1 2]")
	shows(t, hurry(cause.Cause{Code: cause.Provider}, 2), "[1 2 3]")
	shows(t, hurry(cause.ServerBusy.With("y"), 0), "[1 2 3 5]")
	shows(t, hurry(cause.Cause{Code: cause.Budget}, 0), "[1 2 3 5 6]")
	shows(t, len(r.inbox(6).Waking), "1")
}

func TestPeopleBehindATurnThatWaitsForItsProviderAreToldOnceInTime(t *testing.T) {
	r := open(t)
	r.route(event("a", "first"))
	wait := conversation.Wait{For: cause.Provider.With("down"), Until: time.Now().Add(time.Hour)}
	must(t, r.Turns.Commit(ctx, r.begin(r.inbox(1)), &conversation.Step{Wait: wait}))
	aside, again := event("a", "in a thread"), event("a", "there again")
	aside.Thread, again.Thread = "t", "t"
	r.route(aside, again, event("a", "where the turn is"))
	dueIn := func() time.Duration {
		return time.Until(time.UnixMilli(got(r.Turns.Due(ctx, 1))[0].AtMS)).Round(time.Minute)
	}
	shows(t, []any{len(r.inbox(1).Behind), dueIn() <= time.Minute}, "[0 true]")

	long := conversation.Wait{Until: time.Now().Add(-conversation.Patience)}
	must(t, r.Turns.Defer(ctx, conversation.Inbox{Conversation: r.inbox(1).Conversation, Waking: []conversation.Arrival{{ID: 2}, {ID: 3}, {ID: 4}}}, long))
	must(t, r.Turns.TellBehind(ctx, r.inbox(1), "Sorry."))
	reply := got(r.Outbox.Work(ctx, 1)).Reply
	shows(t, []any{reply.Text, reply.Place.Thread, got(r.Counts(ctx)).Unsent, len(r.inbox(1).Behind), dueIn()}, "[Sorry. t 1 0 1h0m0s]")
}

func TestBegunTurnIsDueAfterARestart(t *testing.T) {
	r := open(t)
	r.route(event("a", "wake"), event("b", "wake"))
	r.begin(r.inbox(1))
	putOff := r.inbox(2) // between the worker's read and its commit
	must(t, r.Turns.Defer(ctx, putOff, conversation.Wait{For: cause.ToolList.With("chat"), Until: time.Now().Add(time.Hour)}))
	shows(t, r.dueNow(), "[1]")
	r.begin(putOff)
	shows(t, r.restart().dueNow(), "[1 2]")
}
