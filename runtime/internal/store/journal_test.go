package store_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/ganglion-rt/ganglion/mcpl"
	"github.com/ganglion-rt/ganglion/runtime/internal/store"
)

func TestBatchIsAdmittedAsItsEventsWouldBeOneByOne(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	events := make([]mcpl.Event, 519)
	for i := range events {
		events[i] = event(fmt.Sprint("c", random.IntN(2)), fmt.Sprint("m", random.IntN(300)))
		if i > len(events)/2 { // so that some runs of rows are alike
			events[i].Channel.ID = "c0"
		}
		switch random.IntN(5) {
		case 0:
			events[i].ID = ""
		case 1:
			events[i].Coalesce = &mcpl.Coalesce{Subject: fmt.Sprint(random.IntN(3)), Initial: true, Retract: random.IntN(4) == 0}
		}
	}
	admitIn := func(size int) (admissions []store.Admission, backlog int) {
		r := open(t)
		for batch := range slices.Chunk(events, size) {
			admissions = append(admissions, r.admit(batch...)...)
		}
		counts, err := r.Counts(ctx)
		must(t, err)
		queues, err := r.Routing.Queues(ctx)
		must(t, err)
		for _, queue := range queues {
			_, queued, err := r.Routing.Next(ctx, queue, len(events))
			must(t, err)
			backlog += len(queued)
		}
		shows(t, counts.Backlog, fmt.Sprint(backlog))
		return admissions, backlog
	}

	want, wantBacklog := admitIn(1)
	if !slices.ContainsFunc(want, func(a store.Admission) bool { return a.Duplicate && a.Outcome == mcpl.OutcomeReplaced }) {
		t.Fatal("no replacement was retried, so the events test too little")
	}
	for _, size := range []int{5, 64, len(events)} {
		if got, backlog := admitIn(size); !slices.Equal(got, want) || backlog != wantBacklog {
			t.Errorf("in batches of %d: %d queued of\n%v, want %d of\n%v", size, backlog, got, wantBacklog, want)
		}
	}
}

func TestALargeBatchKeepsEveryByteOfEachMessage(t *testing.T) {
	r := open(t)
	var events []mcpl.Event
	for n := range 70 {
		events = append(events, by([]string{"", "u\x00\"{,}"}[n%2], "a", fmt.Sprint("m", n), fmt.Sprint("wake NULL \\ \x00\x01\xff é ", n)))
	}
	r.route(events...)
	for i, again := range r.admit(events...) {
		story := got(r.Story(ctx, again.Event))
		shows(t, []any{again.Duplicate, story.Text == events[i].Content[0].Text, story.AuthorID == events[i].AuthorID}, "[true true true]")
	}
}
