package store_test

import (
	"flag"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/ganglion-rt/ganglion/mcpl"
	"github.com/ganglion-rt/ganglion/runtime/gate"
	"github.com/ganglion-rt/ganglion/runtime/internal/cause"
	"github.com/ganglion-rt/ganglion/runtime/internal/conversation"
	"github.com/ganglion-rt/ganglion/runtime/internal/people"
	"github.com/ganglion-rt/ganglion/runtime/internal/store"
	"github.com/ganglion-rt/ganglion/runtime/record"
)

// crowd returns n messages of n authors, over so many channels.
func crowd(n, channels int) (events []mcpl.Event) {
	for i := range n {
		events = append(events, by(fmt.Sprint("u", i), fmt.Sprint("c", i%channels), fmt.Sprint(i), "wake"))
	}
	return events
}

// forks makes a trunk and n conversations that begin from it, each with a summary.
func (r *rig) forks(n int) {
	r.route(by("owner", "", "trunk", "wake"))
	r.answer(1)
	r.route(crowd(n, n)...)
	for id := range int64(n) {
		entries := slices.Repeat([]conversation.Entry{said(record.EntryAssistant, "old")}, 8)
		must(r.t, r.Turns.Commit(ctx, r.begin(r.inbox(id+2)), &conversation.Step{Entries: entries}))
		r.step(id+2, conversation.Step{Entries: []conversation.Entry{summary("summary", entries[7].ID)}, End: ended})
	}
}

// changes admits n events that are all about one message.
func changes(shape func(e *mcpl.Event, own string)) func(r *rig, n int) func() {
	return func(r *rig, n int) func() {
		events := crowd(n, 1)
		for i := range events {
			e := &events[i]
			e.ID, e.Variant, e.Content[0].Text, e.Tags = "m", e.ID, e.ID, []string{"chat:addressed", "chat:edited"}
			shape(e, e.Variant)
		}
		return func() { r.admit(events...) }
	}
}

// Each job prepares n of something, and returns the work on them that is measured.
var jobs = map[string]func(r *rig, n int) func(){
	"edits of one message":           changes(func(*mcpl.Event, string) {}),
	"edits that have ids":            changes(func(e *mcpl.Event, own string) { e.EventID = own }),
	"edits that replace one another": changes(func(e *mcpl.Event, _ string) { e.Coalesce = &mcpl.Coalesce{Subject: "m"} }),
	"reactions to one message":       changes(func(e *mcpl.Event, _ string) { e.Tags = []string{"chat:reaction"} }),
	"holding what strangers have left unread": func(r *rig, n int) func() {
		r.route(crowd(n, 1)...)
		return func() { must(r.t, r.People.SetRules(ctx, new(people.Rules))) }
	},
	"a debounced burst": func(r *rig, n int) func() {
		r.rule(gate.Rule{Action: gate.Debounce, Quiet: time.Hour})
		return func() { r.route(crowd(n, 1)...) }
	},
	"a rate limit by author": func(r *rig, n int) func() {
		r.rule(gate.Rule{Action: gate.RateLimit, Limit: 1, Per: time.Hour, By: "author"})
		return func() { r.route(crowd(n, 1)...) }
	},
	"a retry of parked replies": func(r *rig, n int) func() {
		r.route(event("a", "wake"))
		r.begin(r.inbox(1))
		r.step(1, conversation.Step{Posts: postTo("a", make([]string, n)...), End: ended})
		for range n {
			must(r.t, r.Outbox.Park(ctx, got(r.Outbox.Work(ctx, 1)).Reply, cause.Stated.With("no")))
		}
		return func() { shows(r.t, got(r.Retry(ctx)), fmt.Sprint(n)) }
	},
	"a retry of parked messages": func(r *rig, n int) func() {
		r.route(crowd(n, 1)...)
		must(r.t, r.Turns.ParkWakes(ctx, r.inbox(1), cause.Stated.With("no")))
		return func() { shows(r.t, got(r.Retry(ctx)), fmt.Sprint(n)) }
	},
	"waking the turns that wait for a provider, two at a time": func(r *rig, n int) func() {
		r.route(crowd(n, n)...)
		for id := range int64(n) {
			r.begin(r.inbox(id + 1))
			r.step(id+1, conversation.Step{Wait: conversation.Wait{For: cause.Provider.With("down"), Until: time.Now().Add(time.Hour)}})
		}
		return func() {
			for range n / 2 {
				must(r.t, r.Turns.Hurry(ctx, store.Waiters{For: cause.Cause{Code: cause.Provider}, Agent: "helper"}, 2))
				got(r.Turns.Due(ctx, 8))
			}
		}
	},
	"stopping each conversation": func(r *rig, n int) func() {
		r.route(crowd(n, n)...)
		stops := crowd(n, n)
		for i := range stops {
			stops[i].ID, stops[i].Content[0].Text = "stop", "stop"
		}
		return func() { r.route(stops...) }
	},
	"a turn for each thread of one conversation": func(r *rig, n int) func() {
		r.route(inThreads(n)...)
		return func() {
			for range n {
				r.answer(1)
			}
		}
	},
	"reading an inbox beside the wakes of other threads": func(r *rig, n int) func() {
		r.route(inThreads(n)...)
		return func() {
			for range n {
				shows(r.t, len(r.inbox(1).Waking), "1")
			}
		}
	},
	"a post on each channel": func(r *rig, n int) func() {
		r.route(crowd(n, n)...)
		return func() {
			for i := range n {
				must(r.t, r.Turns.Aside(ctx, "helper", nil, postTo(fmt.Sprint("c", i), "post")))
				got(r.Outbox.Due(ctx, "chat", 8))
			}
		}
	},
	"explaining each queued message": func(r *rig, n int) func() {
		admissions := r.admit(crowd(n, 1)...)
		return func() {
			for _, a := range admissions {
				shows(r.t, got(r.Story(ctx, a.Event)).Outcome, string(record.OutcomePending))
			}
		}
	},
	"retention across conversations": func(r *rig, n int) func() {
		r.forks(n)
		return r.expireAll
	},
	"forgetting what all forks inherit": func(r *rig, n int) func() {
		r.forks(n)
		return func() { got(r.Eraser.Forget(ctx, store.Target{Author: "chat/owner"})) }
	},
	"hiding what all forks inherit": func(r *rig, n int) func() {
		r.forks(n)
		return func() { r.hide("trunk", "") }
	},
	"hiding a range, and sending its marks": func(r *rig, n int) func() {
		r.route(crowd(n, 1)...)
		r.answer(1)
		return func() {
			got(r.Moves.Hide(ctx, store.Span{From: "0", To: fmt.Sprint(n - 1)}, store.Order{Marks: record.MarkAll}))
			shows(r.t, len(r.sendMarks(store.MarkConfirmed)), fmt.Sprint(n))
		}
	},
	"forgetting a channel": func(r *rig, n int) func() {
		r.route(crowd(n, 1)...)
		r.answer(1)
		return func() { got(r.Eraser.Forget(ctx, store.Target{Channel: chat("c0")})) }
	},
}

var growthSize = flag.Int("growth.size", 25, "the smaller input of TestWorkGrowsNoFasterThanItsInput")

func TestWorkGrowsNoFasterThanItsInput(t *testing.T) {
	t.Parallel()
	if onPostgres {
		t.Skip("PostgreSQL has a test of its own")
	}
	for name, prepare := range jobs {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			cost := func(n int) int {
				r := start(t, engine(t))
				must(t, store.Pragma(r.Store, "synchronous = OFF"))
				work := prepare(r, n)
				store.Steps(r.Store)
				work()
				return store.Steps(r.Store)
			}
			n := *growthSize
			small, large := cost(n), cost(10*n)
			t.Logf("%d steps for %d, and %d for %d", small, n, large, 10*n)
			// A quadratic term adds less to a smaller input, so the allowance shrinks with it.
			most := 10 + min(2, float64(n)/50)
			if ratio := float64(large) / float64(small); small < n || ratio > most {
				t.Errorf("ten times the input costs %.1f times as much", ratio)
			}
		})
	}
}

// inThreads returns n messages on one channel, each in a thread of its own.
func inThreads(n int) []mcpl.Event {
	events := crowd(n, 1)
	for i := range events {
		events[i].Thread = events[i].ID
	}
	return events
}
