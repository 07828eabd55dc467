package store

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/ganglion-rt/ganglion/mcpl"
)

func TestBatchIsAdmittedAsItsEventsWouldBeOneByOne(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	events := make([]mcpl.Event, 2*maxWaitingRows+7)
	for i := range events {
		events[i] = event(fmt.Sprint("c", random.IntN(2)), fmt.Sprint("m", random.IntN(300)))
		if i > maxWaitingRows { // so that some runs of rows are alike
			events[i].Channel.ID = "c0"
		}
		switch random.IntN(5) {
		case 0:
			events[i].ID = ""
		case 1:
			events[i].Coalesce = &mcpl.Coalesce{Subject: fmt.Sprint(random.IntN(3)), Initial: true, Retract: random.IntN(4) == 0}
		}
	}
	admitIn := func(size int) (admissions []Admission, backlog int) {
		r := open(t, t.TempDir())
		for batch := range slices.Chunk(events, size) {
			admissions = append(admissions, r.admit(batch...)...)
		}
		counts, err := r.Counts(ctx)
		must(t, err)
		must(t, r.read(ctx, func(c *conn) { backlog = int(c.number(`SELECT count(*) FROM queue`)) }))
		shows(t, counts.Backlog, fmt.Sprint(backlog))
		return admissions, backlog
	}

	want, wantBacklog := admitIn(1)
	if !slices.ContainsFunc(want, func(a Admission) bool { return a.Duplicate && a.Outcome == mcpl.OutcomeReplaced }) {
		t.Fatal("no replacement was retried, so the events test too little")
	}
	for _, size := range []int{5, 2 * rowsAtOnce, len(events)} {
		if got, backlog := admitIn(size); !slices.Equal(got, want) || backlog != wantBacklog {
			t.Errorf("in batches of %d: %d queued of\n%v, want %d of\n%v", size, backlog, got, wantBacklog, want)
		}
	}
}
