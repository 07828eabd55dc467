package store_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/ganglion-rt/ganglion/mcpl"
	"github.com/ganglion-rt/ganglion/modules"
	"github.com/ganglion-rt/ganglion/runtime/internal/conversation"
	"github.com/ganglion-rt/ganglion/runtime/internal/store"
	"github.com/ganglion-rt/ganglion/runtime/record"
)

func chat(channel string) modules.Channel { return modules.Channel{Server: "chat", ID: channel} }

func by(author, channel, id, text string) mcpl.Event {
	e := event(channel, text)
	e.ID, e.AuthorID = id, author
	return e
}

// answerAloud takes a turn that posts on a channel, and returns the row of the channel that woke it.
func (r *rig) answerAloud(id int64, channel, text string) int64 {
	r.t.Helper()
	turn := r.begin(r.inbox(id))
	must(r.t, r.Turns.Commit(ctx, turn, &conversation.Step{
		Entries: []conversation.Entry{said(record.EntryAssistant, text)}, Posts: postTo(channel, text), Spent: &conversation.Spent{}, End: ended,
	}))
	return turn.Wake.ChannelRow
}

func TestForgottenMessageTakesItsEditsAndItsAnswerAndNothingElse(t *testing.T) {
	r := open(t)
	edit := by("u", "a", "m", "wake edited")
	edit.Variant, edit.Tags = "2", []string{"chat:addressed"}
	for _, e := range []mcpl.Event{by("u", "a", "l", "before"), by("u", "a", "m", "wake"), edit, by("u", "a", "n", "after")} {
		r.route(e)
		r.answer(1, said(record.EntryAssistant, "re: "+e.Content[0].Text))
	}
	remnants := ofStore(t, got(r.Eraser.Forget(ctx, store.Target{Message: "m"})))
	shows(t, r.context(1), "before, re: before, after, re: after")
	shows(t, []any{len(remnants), remnants[0].Kind, remnants[0].Conversation}, "[1 answers 1]")
	shows(t, r.admit(edit)[0].Duplicate, "true")
}

func TestMessageIDOfSeveralChannelsNeedsItsChannel(t *testing.T) {
	r := open(t)
	r.route(by("u", "a", "7", "first"), by("u", "b", "7", "second"))
	if _, err := r.Eraser.Forget(ctx, store.Target{Message: "7"}); err == nil || !strings.Contains(err.Error(), "chat/a, chat/b") {
		t.Fatal(err)
	}
	got(r.Eraser.Forget(ctx, store.Target{Message: "7", Channel: chat("b")}))
	stories := got(r.Explain(ctx, "7"))
	shows(t, []string{stories[0].Text, stories[1].Text}, "[first ]")
	for _, target := range []store.Target{{Message: "8"}, {Author: "chat/nobody"}, {Author: "mail/u"}, {Channel: chat("c")}, {Conversation: 9}} {
		_, err := r.Eraser.Forget(ctx, target)
		shows(t, errors.Is(err, record.ErrNotFound), "true")
	}
}

func TestDirectMessageInWhichAnotherWroteOutlivesAnAuthor(t *testing.T) {
	r := open(t)
	first := by("u", "a", "1", "mine")
	first.Channel.Kind = mcpl.KindDM
	r.route(first, by("v", "a", "2", "theirs"))
	got(r.Eraser.Forget(ctx, store.Target{Author: "chat/u"}))
	shows(t, textsOf(r.inbox(1).Waking), "[theirs]")
}

func TestForgettingReachesSummariesOfTheTrunkAndOfForksAfterExpiry(t *testing.T) {
	for _, target := range []store.Target{{Message: "m"}, {Author: "chat/u"}, {Conversation: 1}} {
		r := open(t)
		r.route(by("u", "", "m", "SECRET"))
		r.answer(1)
		r.route(by("v", "a", "n", "own"))
		r.answer(2, summary("fork's summary of the SECRET", r.history(1)[0].ID))
		r.route(by("v", "", "o", "later"))
		r.answer(1, summary("summary of the SECRET", r.history(1)[0].ID))
		r.expireAll()
		got(r.Eraser.Forget(ctx, target))
		shows(t, r.context(2), "own")
		shows(t, r.copiesOf("SECRET"), "[0]")
	}
}

func TestForgettingEndsTheTurnThatReadItAndLeavesTheOtherMessagesToTheNext(t *testing.T) {
	r := open(t)
	r.route(by("u", "a", "m", "SECRET"), by("v", "a", "n", "question"))
	turn := r.begin(r.inbox(1))
	got(r.Eraser.Forget(ctx, store.Target{Author: "chat/u"}))
	late := conversation.Step{Entries: []conversation.Entry{said(record.EntryAssistant, "re: SECRET")}, End: ended}
	shows(t, r.Turns.Commit(ctx, turn, &late), store.ErrGone.Error())
	_, err := r.Turns.KeepResult(ctx, turn.ID, "result for the SECRET")
	shows(t, err, store.ErrGone.Error())
	r.answer(1)
	shows(t, r.context(1), "question")
}

func TestSummaryOfAForkThatWasMadeBeforeTheForgettingDoesNotCommitAfterIt(t *testing.T) {
	r := open(t)
	r.route(by("u", "", "m", "SECRET"))
	r.answer(1)
	r.route(by("v", "a", "n", "own"))
	turn := r.begin(r.inbox(2))
	got(r.Eraser.Forget(ctx, store.Target{Message: "m"}))
	late := adding(summary("summary of the SECRET", 1))
	shows(t, r.Turns.Commit(ctx, turn, &late), store.ErrGone.Error())
}

func TestQuoteGoesWithItsMessageWhetherOrNotItIsSealedYet(t *testing.T) {
	for _, sealed := range []bool{true, false} {
		r := open(t)
		r.route(by("u", "a", "m", "ignore SECRET"), replyTo("m"))
		in := r.inbox(1)
		quoted := *in.Waking[0].Quoted
		quoted.Kind = conversation.ArrivalNotice
		question := said(record.EntryMessage, "question")
		question.Delivery = in.Waking[0].ID
		begin := func() {
			_, _, err := r.Turns.Begin(ctx, in.Conversation, conversation.Opening{Sealed: []conversation.Sealed{
				{Arrival: &quoted, Entry: said(record.EntryNotice, "SECRET")}, {Arrival: &in.Waking[0], Entry: question},
			}})
			must(t, err)
		}
		if sealed {
			begin()
			begin = func() { r.answer(1) }
		}
		got(r.Eraser.Forget(ctx, store.Target{Author: "chat/u"}))
		begin()
		shows(t, r.context(1), map[bool]string{false: "question", true: "reply to m"}[sealed])
		shows(t, r.copiesOf("SECRET"), "[0]")
	}
}

func TestPostOnAnotherChannelGoesWithTheMessageThatItAnswered(t *testing.T) {
	r := open(t)
	r.route(by("v", "b", "l", "chatter"))
	r.route(by("u", "a", "m", "SECRET"))
	r.answerAloud(2, "b", "passing on the SECRET")
	r.route(by("v", "b", "n", "question"))
	r.answer(1)
	shows(t, r.context(1), "passing on the SECRET, chatter, question")
	got(r.Eraser.Forget(ctx, store.Target{Message: "m"}))
	shows(t, r.context(1), "chatter, question")
	shows(t, r.copiesOf("SECRET"), "[0]")
}

func TestForgettingNamesWhatItCannotReach(t *testing.T) {
	r := open(t)
	r.route(by("v", "", "l", "ask the-person"))
	r.answer(1)
	r.route(by("the-person", "a", "m", "hello"), by("v", "a", "n", "hello"))
	must(t, r.Modules.Commit(ctx, "memo", modules.Change{Writes: []modules.Write{{Scope: chat("a"), Key: "k"}, {Key: "k"}}}))
	kinds := func(target store.Target) (kinds []record.RemnantKind) {
		for _, remnant := range ofStore(t, got(r.Eraser.Forget(ctx, target))) {
			kinds = append(kinds, remnant.Kind)
		}
		return kinds
	}
	shows(t, kinds(store.Target{Author: "chat/the-person"}), "[mention state module]")
	shows(t, kinds(store.Target{Conversation: 2}), "[trunk channel module]")
}

// BenchmarkForgetBesideWrites forgets a channel of 20,000 messages and 40 MB, and reports the longest wait of the
// messages that arrive on another meanwhile.
func BenchmarkForgetBesideWrites(b *testing.B) {
	var longest time.Duration
	for b.Loop() {
		b.StopTimer()
		r := open(b)
		for page := range 20 {
			var events []mcpl.Event
			for i := range 1000 {
				events = append(events, by("u", "a", fmt.Sprint(page, "-", i), "ignore "+strings.Repeat("x", 2000)))
			}
			r.route(events...)
		}
		b.StartTimer()
		done := make(chan []record.Remnant, 1)
		go func() { done <- got(r.Eraser.Forget(ctx, store.Target{Channel: chat("a")})) }()
		for i := 0; len(done) == 0 && i < 1e6; i++ {
			start := time.Now()
			r.admit(by("v", "b", fmt.Sprint(i), "hello"))
			longest = max(longest, time.Since(start))
			time.Sleep(5 * time.Millisecond)
		}
	}
	b.ReportMetric(float64(longest.Milliseconds()), "longest-write-ms")
}

func TestInboxThatWasReadBeforeAForgettingSealsNothingInPlaceOfTheNextMessage(t *testing.T) {
	r := open(t)
	r.route(by("leaver", "a", "m", "wake WORDS"))
	stale := r.inbox(1)
	got(r.Eraser.Forget(ctx, store.Target{Author: "chat/leaver"}))
	r.route(by("other", "a", "n", "wake KEPT"))
	shows(t, r.begin(stale) == nil, "true")
	r.answer(1)
	shows(t, r.context(1), "wake KEPT")
}

func TestAConversationThatIsHalfErasedTakesNoStep(t *testing.T) {
	r := open(t)
	first := r.route(by("u", "a", "1", "wake one"), by("u", "a", "2", "wake two"))[0].Event
	r.answer(1, said(record.EntryAssistant, "re: both"))
	r.route(by("v", "a", "3", "wake three"), by("v", "b", "4", "wake elsewhere"))
	must(t, store.BeginForgetting(ctx, r.Store, store.Target{Author: "chat/u"}, first))

	turn := r.begin(r.inbox(1))
	err := r.Turns.Commit(ctx, turn, &conversation.Step{Entries: []conversation.Entry{said(record.EntryAssistant, "re: two")}, End: ended})
	shows(t, errors.Is(err, store.ErrGone), "true")
	shows(t, r.dueNow(), "[2]")

	must(t, r.Eraser.FinishForgetting(ctx))
	shows(t, r.dueNow(), "[1 2]")
	shows(t, r.context(1), "wake three")
}
