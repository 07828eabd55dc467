package store_test

import (
	"testing"

	"github.com/ganglion-rt/ganglion/runtime/internal/cause"
	"github.com/ganglion-rt/ganglion/runtime/internal/people"
)

func TestRetryHoldsTheParkedMessagesOfSomeoneWhoHasBecomeAStranger(t *testing.T) {
	r := open(t)
	r.route(by("u1", "a", "input", "wake"))
	must(t, r.Turns.ParkWakes(ctx, r.inbox(1), cause.Stated.With("no")))
	r.route(by("u1", "a", "event", "fault"))
	must(t, r.People.SetRules(ctx, new(people.Rules)))
	shows(t, got(r.Retry(ctx)), "2")
	shows(t, []int{r.Journal.Backlog("chat"), len(r.inbox(1).Waking)}, "[0 0]")
	shows(t, got(r.People.Pair(ctx, "chat", "u1", people.Admitted)).Waiting, "2")
}
