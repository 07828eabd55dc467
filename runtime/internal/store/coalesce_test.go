package store_test

import (
	"testing"

	"github.com/ganglion-rt/ganglion/mcpl"
	"github.com/ganglion-rt/ganglion/mcpl/content"
)

func version(text string, c mcpl.Coalesce) mcpl.Event {
	e := event("a", text)
	c.Subject, c.Key, e.Coalesce = "subject", "key", &c
	return e
}

func (r *rig) outcome(e mcpl.Event) mcpl.CoalesceOutcome { return r.route(e)[0].Outcome }

func TestVersionThatIsReplacedAfterItWasReadIsStillNotSealed(t *testing.T) {
	r := open(t)
	shows(t, r.outcome(version("draft", mcpl.Coalesce{Initial: true})), "first")
	stale := r.inbox(1)
	shows(t, r.outcome(version("final", mcpl.Coalesce{})), "replaced")
	shows(t, r.begin(stale), "<nil>")
	r.answer(1)
	shows(t, r.outcome(version("edit", mcpl.Coalesce{})), "appended")
	r.answer(1)
	shows(t, r.context(1), "final, edit")
}

func TestRetryHasTheOutcomeOfItsFirstTryAfterARestart(t *testing.T) {
	r := open(t)
	r.admit(version("draft", mcpl.Coalesce{Initial: true}), version("final", mcpl.Coalesce{}))
	r = r.restart()
	shows(t, r.route(version("final", mcpl.Coalesce{}))[0].Receipt, "{replaced draft}")
	r.answer(1)
	shows(t, r.context(1), "final")
}

func TestReplacementReachesNoWiderAudience(t *testing.T) {
	r := open(t)
	r.route(version("ignore this", mcpl.Coalesce{Initial: true}), version("louder", mcpl.Coalesce{}))
	shows(t, len(r.inbox(1).Waking), "0")
}

func TestRetractionIsToldOnlyToThoseWhoSawTheSubject(t *testing.T) {
	r := open(t)
	r.route(version("draft", mcpl.Coalesce{Initial: true}))
	shows(t, r.outcome(version("deleted", mcpl.Coalesce{Retract: true})), "retracted")
	r.route(version("again", mcpl.Coalesce{}))
	r.answer(1)
	shows(t, r.outcome(version("deleted too", mcpl.Coalesce{Retract: true})), "noted")
	shows(t, len(r.inbox(1).Waking), "0")
	r.route(event("a", "next"))
	r.answer(1)
	shows(t, r.context(1), "again, deleted too, next")
}

func TestNoticeDuringARenderOpensANewBatch(t *testing.T) {
	r := open(t)
	deferred := mcpl.Coalesce{Deferred: true}
	last := r.route(version("n1", deferred), version("n2", deferred))[1].Event
	req, err := r.Turns.BeginRender(ctx, last)
	must(t, err)
	shows(t, []any{len(req.Notices), req.EventID}, "[2 n2]")
	next := r.route(version("n3", deferred))[0].Event
	must(t, r.Turns.EndRender(ctx, last, []content.Block{content.Text("rendered")}, false))

	req, err = r.Turns.BeginRender(ctx, next)
	must(t, err)
	shows(t, len(req.Notices), "1")
	req, err = r.Turns.BeginRender(ctx, next) // as after a crash
	must(t, err)
	shows(t, req, "<nil>")
	r.answer(1)
	shows(t, r.context(1), "rendered, n3")
}
