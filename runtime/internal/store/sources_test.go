package store_test

import (
	"testing"

	"github.com/ganglion-rt/ganglion/runtime/internal/conversation"
	"github.com/ganglion-rt/ganglion/runtime/internal/store"
	"github.com/ganglion-rt/ganglion/runtime/record"
)

func TestAConversationStartsFromItsSourcesLastFinishedTurn(t *testing.T) {
	r := open(t)
	r.route(event("a", "first"))
	r.answer(1, said(record.EntryAssistant, "answer"))
	r.route(event("a", "second"))
	running := r.begin(r.inbox(1))
	r.route(event("a", "move"))
	must(t, r.Turns.Commit(ctx, running, &conversation.Step{Entries: []conversation.Entry{said(record.EntryAssistant, "late")}, End: ended}))
	r.answer(2)
	shows(t, r.context(2), "first, answer, move")
}

func TestExpirySparesWhatAConversationHasOfItsSourceUntilItStops(t *testing.T) {
	r := open(t)
	r.route(event("a", "first"))
	r.answer(1)
	r.route(event("a", "move"))
	r.answer(2)
	r.expireAll()
	shows(t, r.context(2), "first, move")

	r.route(event("a", "stop"))
	r.expireAll()
	shows(t, r.context(2), "")
}

func TestForgetReachesASummaryAcrossSourcesThatHaveExpired(t *testing.T) {
	r := open(t)
	r.route(event("a", "secret"))
	r.answer(1)
	r.route(event("a", "move on"))
	r.answer(2)
	r.route(event("a", "move again"))
	r.answer(3, summary("all of it", 3))
	r.expireAll()
	r.expireAll()
	shows(t, r.context(3), "all of it")

	_, err := r.Eraser.Forget(ctx, store.Target{Message: "secret"})
	must(t, err)
	shows(t, r.copiesOf("all of it"), "[0]")
}
