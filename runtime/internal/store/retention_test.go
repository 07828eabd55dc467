package store_test

import (
	"testing"
	"time"

	"github.com/ganglion-rt/ganglion/runtime/internal/cause"
	"github.com/ganglion-rt/ganglion/runtime/internal/conversation"
	"github.com/ganglion-rt/ganglion/runtime/record"
)

func (r *rig) expireAll() { must(r.t, r.Eraser.Expire(ctx, time.Now().Add(time.Hour))) }

func (r *rig) entries(conversation int64) int {
	history, err := r.History(ctx, conversation, record.Page{})
	must(r.t, err)
	return len(history)
}

func TestExpiryErasesWhatIsFinishedAndStillKnowsARetry(t *testing.T) {
	r := open(t)
	r.route(event("a", "over"))
	r.answer(1)
	r.route(event("a", "stop"))
	r.route(event("b", "live"))
	r.answer(2)
	r.route(event("b", "chatter unread"), event("b", "fault parked"))
	r.admit(event("b", "queued"))
	r.expireAll()

	for id, want := range map[string]string{"over": "", "live": "", "chatter unread": "chatter unread", "fault parked": "fault parked", "queued": "queued"} {
		stories, err := r.Explain(ctx, id)
		must(t, err)
		shows(t, stories[0].Text, want)
	}
	shows(t, r.entries(1), "0")
	shows(t, r.context(2), "live")
	shows(t, r.admit(event("a", "over"))[0].Duplicate, "true")
}

func TestExpirySparesWhatALiveForkReadsOfItsTrunk(t *testing.T) {
	r := open(t)
	r.route(event("", "inherited"))
	r.answer(1)
	r.route(event("a", "own"))
	r.answer(2)
	r.route(event("", "later"))
	r.answer(1, summary("summary", 3))
	r.expireAll()
	shows(t, r.context(2), "inherited, own")

	r.route(event("a", "stop"))
	r.expireAll()
	shows(t, r.entries(1), "1")
	shows(t, r.context(1), "summary")
}

func TestGenerationsGoOnAfterExpiry(t *testing.T) {
	r := open(t)
	r.route(event("a", "chatter 1"), event("a", "stop 1"), event("a", "chatter 2"), event("a", "stop 2"))
	must(t, r.Eraser.Expire(ctx, time.Now().AddDate(1, 0, 0)))
	r.route(event("a", "chatter 3"))
	conversations, err := r.Conversations(ctx, record.ConversationFilter{Stopped: true})
	must(t, err)
	shows(t, []int{len(conversations), conversations[0].Generation}, "[2 3]")
}

func TestExpirySparesTheTextsAndPostsThatALiveConversationCanRead(t *testing.T) {
	r := open(t)
	r.route(event("a", "long"))
	id := got(r.Turns.KeepText(ctx, 1, &r.inbox(1).Waking[0], "WHOLE"))
	r.answer(1)
	must(t, r.Turns.Aside(ctx, "helper", nil, postTo("a", "POSTED")))
	must(t, r.Outbox.Delivered(ctx, got(r.Outbox.Work(ctx, 1)).Reply))
	r.expireAll()
	r.route(event("a", "next"))
	shows(t, textsOf(r.inbox(1).Posted), "[POSTED]")
	text, _, err := r.Turns.ReadText(ctx, 1, id, 0, 9)
	shows(t, []any{text, err}, "[WHOLE <nil>]")

	r.answer(1)
	r.route(event("a", "stop"))
	r.expireAll()
	shows(t, r.copiesOf("WHOLE", "POSTED"), "[0 0]")
}

func TestExpiryKeepsOfATrunkOnlyWhatItsForksInherit(t *testing.T) {
	r := open(t)
	r.route(event("", "skipped"))
	skip := conversation.Step{End: conversation.End{Outcome: record.TurnSilent, Why: cause.Cause{Code: cause.Skipped}}}
	must(t, r.Turns.Commit(ctx, r.begin(r.inbox(1)), &skip))
	r.route(event("", "inherited"))
	r.answer(1)
	r.expireAll()
	r.route(event("a", "chatter unread"), event("b", "own"))
	r.route(event("", "later"))
	r.answer(1, summary("summary", 2))
	r.expireAll()
	shows(t, []any{r.context(2), r.context(3), r.entries(1)}, "[inherited inherited 3]")
}
