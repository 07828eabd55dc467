package store_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/ganglion-rt/ganglion/internal/routestore"
	"github.com/ganglion-rt/ganglion/mcpl"
	"github.com/ganglion-rt/ganglion/mcpl/content"
	"github.com/ganglion-rt/ganglion/router"
	"github.com/ganglion-rt/ganglion/runtime/internal/conversation"
	"github.com/ganglion-rt/ganglion/runtime/internal/people"
	"github.com/ganglion-rt/ganglion/runtime/internal/store"
	"github.com/ganglion-rt/ganglion/runtime/model"
	"github.com/ganglion-rt/ganglion/runtime/record"
	"github.com/ganglion-rt/ganglion/wasmabi"
)

var ctx = context.Background()

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// got returns a value that came with no error.
func got[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// shows compares values by how they print.
func shows(t testing.TB, got any, want string) {
	t.Helper()
	if fmt.Sprint(got) != want {
		t.Fatalf("got %v, want %s", got, want)
	}
}

// A policy is a guest in plain Go.
type policy func(*wasmabi.Route) wasmabi.Decision

func (p policy) Route(_ context.Context, route *wasmabi.Route, d *wasmabi.Decision) error {
	if *d = p(route); d.Reason == "fault" {
		return errors.New("trap")
	}
	return nil
}

func (policy) DropIdle() {}

// byText gives every message to its channel's conversation, or the trunk, and does what its first word says.
func byText(r *wasmabi.Route) wasmabi.Decision {
	spawn := wasmabi.Action{Kind: wasmabi.ActionSpawn}
	if r.Channel.ID == "" {
		spawn.Scope = wasmabi.ScopeTrunk
	}
	word, _, _ := strings.Cut(r.Message.Text, " ")
	d := wasmabi.Decision{Reason: word, Actions: []wasmabi.Action{spawn, {Kind: wasmabi.ActionDeliver, Wake: word != "chatter"}}}
	switch word {
	case "stop":
		d.Actions = []wasmabi.Action{{Kind: wasmabi.ActionStop}}
	case "move":
		d.Actions = []wasmabi.Action{{Kind: wasmabi.ActionStop}, {Kind: wasmabi.ActionSpawn, HasFrom: true}, d.Actions[1]}
	case "ignore":
		d.Actions = nil
	}
	return d
}

type rig struct {
	*store.Store
	t      testing.TB
	policy router.Policy
	opener opener
}

// open returns an empty store.
func open(t testing.TB) *rig {
	t.Helper()
	return start(t, engine(t))
}

func (r *rig) restart() *rig {
	r.t.Helper()
	must(r.t, r.Close())
	return start(r.t, r.opener)
}

func start(t testing.TB, opener opener) *rig {
	t.Helper()
	s, err := opener()
	must(t, err)
	t.Cleanup(func() { _ = s.Close() })
	r := &rig{Store: s, t: t, opener: opener}
	must(t, s.People.SetRules(ctx, got(people.Compile([]string{"*"}, nil, nil))))
	s.SetTrunkSharing(func(routestore.Identity, wasmabi.Channel) bool { return true })
	r.adopt("helper")
	return r
}

func (r *rig) adopt(agent string) {
	r.t.Helper()
	adopted, err := r.Routing.Adopt(ctx, record.Policy{Name: "test", Hash: "1"}, []string{agent}, false)
	must(r.t, err)
	r.policy = router.Policy{Guest: policy(byText), Agents: []string{agent}, Epoch: adopted.Epoch}
}

// event is a message whose id is its text.
func event(channel, text string) mcpl.Event {
	return mcpl.Event{ID: text, Channel: mcpl.Channel{ID: channel}, AuthorID: "u1", Content: []content.Block{content.Text(text)}}
}

func (r *rig) admit(events ...mcpl.Event) []store.Admission {
	r.t.Helper()
	admissions, err := r.Journal.Admit(ctx, "chat", events)
	must(r.t, err)
	return admissions
}

// router returns one that routes all that is queued.
func (r *rig) router() *router.Router {
	routing := router.New(r.Routing, r.policy, router.Options{Failed: func(_ wasmabi.Channel, event *routestore.Event, err error) {
		if event == nil {
			r.t.Error(err)
		}
	}})
	queues, err := r.Routing.Queues(ctx)
	must(r.t, err)
	for _, queue := range queues {
		routing.Notify(queue)
	}
	routing.SetPaused(false)
	return routing
}

func (r *rig) route(events ...mcpl.Event) []store.Admission {
	admissions := r.admit(events...)
	for r.Journal.Backlog("chat") > 0 {
		routing := r.router()
		must(r.t, r.Journal.AwaitRoom(ctx, "chat", 1))
		routing.Close()
	}
	return admissions
}

func (r *rig) inbox(id int64) conversation.Inbox {
	r.t.Helper()
	in, err := r.Turns.Inbox(ctx, id, func(string) int { return 50 })
	must(r.t, err)
	return in
}

func (r *rig) begin(in conversation.Inbox) *conversation.Turn {
	r.t.Helper()
	var opening conversation.Opening
	for _, a := range slices.Concat(in.Posted, in.Notices, in.Chatter, in.Waking) {
		e := conversation.Entry{Kind: record.EntryMessage, Woke: a.Waking, Message: model.Message{Role: model.User, Content: a.Content}}
		if a.Kind != conversation.ArrivalPosted {
			e.Delivery = a.ID
		}
		opening.Sealed = append(opening.Sealed, conversation.Sealed{Arrival: &a, Entry: e})
	}
	turn, _, err := r.Turns.Begin(ctx, in.Conversation, opening)
	must(r.t, err)
	return turn
}

func said(kind record.EntryKind, text string) conversation.Entry {
	return conversation.Entry{Kind: kind, Message: model.Message{Content: []content.Block{content.Text(text)}}}
}

func summary(text string, upto int64) conversation.Entry {
	e := said(record.EntrySummary, text)
	e.Upto, e.Since = upto, upto+1
	return e
}

var ended = conversation.End{Outcome: record.TurnSilent}

// answer takes a whole turn.
func (r *rig) answer(id int64, entries ...conversation.Entry) {
	r.t.Helper()
	must(r.t, r.Turns.Commit(ctx, r.begin(r.inbox(id)), &conversation.Step{Entries: entries, End: ended}))
}

func (r *rig) history(id int64) conversation.History {
	r.t.Helper()
	history, err := r.Turns.History(ctx, r.inbox(id).Conversation)
	must(r.t, err)
	return history
}

func (r *rig) context(id int64) string {
	r.t.Helper()
	var texts []string
	for _, e := range r.history(id) {
		texts = append(texts, e.Message.Text())
	}
	return strings.Join(texts, ", ")
}

// ofStore checks that only PostgreSQL names its own files among the remnants, and returns the others.
func ofStore(t testing.TB, remnants []record.Remnant) []record.Remnant {
	t.Helper()
	others := slices.DeleteFunc(slices.Clone(remnants), func(r record.Remnant) bool { return r.Kind == record.RemnantDatabase })
	shows(t, len(others) < len(remnants), fmt.Sprint(onPostgres))
	return others
}

// converse takes a message on a channel through its turn, to the confirmation of its reply.
func (r *rig) converse(id int64, text string) {
	r.t.Helper()
	channel := fmt.Sprint("c", id)
	r.route(event(channel, text))
	got(r.Turns.Due(ctx, 8))
	in := r.inbox(id)
	got(r.Turns.History(ctx, in.Conversation))
	turn := r.begin(in)
	must(r.t, r.Turns.Commit(ctx, turn, &conversation.Step{
		Entries: []conversation.Entry{said(record.EntryAssistant, "reply")}, Spent: &conversation.Spent{}, Posts: postTo(channel, "reply"), End: ended,
	}))
	got(r.Outbox.Due(ctx, "chat", 8))
	reply := got(r.Outbox.Work(ctx, turn.Wake.ChannelRow)).Reply
	must(r.t, r.Outbox.Sending(ctx, reply, len(reply.Text)))
	must(r.t, r.Outbox.Delivered(ctx, reply))
}
