package store_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/ganglion-rt/ganglion/mcpl"
	"github.com/ganglion-rt/ganglion/mcpl/content"
	"github.com/ganglion-rt/ganglion/modules"
	"github.com/ganglion-rt/ganglion/runtime/gate"
	"github.com/ganglion-rt/ganglion/runtime/internal/cause"
	"github.com/ganglion-rt/ganglion/runtime/internal/conversation"
	"github.com/ganglion-rt/ganglion/runtime/internal/people"
	"github.com/ganglion-rt/ganglion/runtime/internal/store"
	"github.com/ganglion-rt/ganglion/runtime/internal/wake"
	"github.com/ganglion-rt/ganglion/runtime/record"
)

// inFiles returns those of some texts that the files of a store hold.
func inFiles(dir string, texts ...string) (found []string) {
	var all []byte
	for _, file := range got(filepath.Glob(filepath.Join(dir, fileName+"*"))) {
		if !strings.HasSuffix(file, "-shm") { // it holds no rows
			all = append(all, got(os.ReadFile(file))...)
		}
	}
	for _, text := range texts {
		if bytes.Contains(all, []byte(text)) {
			found = append(found, text)
		}
	}
	return found
}

const phone = "+4755501234"

// spread has a person's words reach every table. They write in a direct message, which is conversation 1, and on a
// channel, which is 2.
func spread(r *rig) {
	r.SetGate(got(wake.Compile(gate.Config{Rules: []gate.Rule{{Action: gate.RateLimit, Limit: 99, Per: time.Hour, By: "author"}}})))
	private := by("PERSON", phone, phone+":1", "wake DM-WORDS")
	private.Channel.Kind, private.Channel.Label, private.AuthorName = mcpl.KindDM, "LABEL", "NAME"
	private.Content = append(private.Content, picture("PIXELS"))
	private.Coalesce = &mcpl.Coalesce{Subject: phone + " draft", Key: "k", ChannelID: phone}
	r.route(private)
	r.answerAloud(1, phone, "re: DM-WORDS")
	must(r.t, r.Modules.Commit(ctx, "memo", modules.Change{Writes: []modules.Write{{Scope: chat(phone), Key: "k", Value: []byte("MODULE-STATE")}}}))

	r.route(by("PERSON", "a", "m", "wake WORDS"))
	in := r.inbox(2)
	got(r.Turns.KeepText(ctx, 2, &in.Waking[0], "whole WORDS"))
	turn := r.begin(in)
	got(r.Turns.KeepResult(ctx, turn.ID, "result for WORDS"))
	r.step(2, conversation.Step{
		Entries: []conversation.Entry{said(record.EntryAssistant, "re: WORDS")}, Posts: postTo("a", "re: WORDS"), Spent: &conversation.Spent{}, End: ended,
	})
	must(r.t, r.Outbox.Park(ctx, got(r.Outbox.Work(ctx, turn.Wake.ChannelRow)).Reply, cause.Stated.With("refused: WORDS")))
	r.route(by("other", "a", "n", "wake KEPT"))
	r.answer(2, summary("summary of WORDS", r.history(2)[1].ID))
	r.route(by("PERSON", "a", "parked", "fault WORDS"), by("PERSON", "a", "unread", "chatter WORDS"))
	r.admit(by("PERSON", "a", "queued", "wake WORDS"))
}

var personal = []string{"WORDS", "PERSON", phone, "LABEL", "NAME", "PIXELS", "MODULE-STATE"}

func TestForgottenAuthorLeavesNoByteInTheFiles(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	r := start(t, inDir(dir))
	spread(r)
	shows(t, inFiles(dir, personal...), fmt.Sprint(personal))
	got(r.Eraser.Forget(ctx, store.Target{Author: "chat/PERSON"}))
	shows(t, inFiles(dir, personal...), "[]")
	shows(t, r.context(2), "wake KEPT")
	shows(t, []any{r.Journal.Backlog("chat"), got(r.Parked(ctx, record.Page{}))}, "[0 []]")

	r = r.restart()
	shows(t, r.admit(by("PERSON", phone, phone+":1", "wake DM-WORDS"))[0].Duplicate, "true")
	shows(t, inFiles(dir, personal...), "[]")
	r.route(by("PERSON", phone, phone+":2", "wake afresh"))
	shows(t, textsOf(r.inbox(3).Waking), "[wake afresh]")
}

// stopAfter is a context that ends when it has been asked so often whether it has.
type stopAfter struct {
	context.Context
	left atomic.Int64
}

func (c *stopAfter) Err() error {
	if c.left.Add(-1) < 0 {
		return context.Canceled
	}
	return nil
}

func TestForgettingThatIsCutOffAtAnyBatchIsFinishedAfterARestart(t *testing.T) {
	t.Parallel()
	for batches := range int64(100) {
		dir := emptyStore(t)
		r := start(t, inDir(dir))
		spread(r)
		stopping := &stopAfter{Context: ctx}
		stopping.left.Store(batches)
		_, err := r.Eraser.Forget(stopping, store.Target{Author: "chat/PERSON"})
		r = r.restart()
		r.admit(by("other", "b", "later", "wake LATER"))
		must(t, r.Eraser.FinishForgetting(ctx))
		shows(t, inFiles(dir, append(personal, "KEPT", "LATER")...), "[KEPT LATER]")
		if !errors.Is(err, context.Canceled) {
			shows(t, []any{err, batches > 8}, "[<nil> true]")
			return
		}
	}
	t.Fatal("it never ended")
}

func TestForgettingThatWasCutOffCanBeAskedForAgain(t *testing.T) {
	t.Parallel()
	for _, target := range []store.Target{{Conversation: 1}, {Channel: chat(phone)}} {
		dir := emptyStore(t)
		r := start(t, inDir(dir))
		spread(r)
		_, err := r.Eraser.Forget(&stopAfter{Context: ctx}, target)
		shows(t, err, context.Canceled.Error())
		got(r.restart().Eraser.Forget(ctx, target))
		shows(t, inFiles(dir, "DM-WORDS"), "[]")
	}
}

// SQLite zeroes the rows that it deletes, but not the copies that it leaves when it moves rows between pages.
func TestForgettingLeavesNoCopyOfRowsThatHaveMovedBetweenPages(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	r := start(t, inDir(dir))
	random := rand.New(rand.NewPCG(1, 2))
	var events []mcpl.Event
	for i := range 3000 {
		author := random.IntN(6)
		words := strings.Repeat(fmt.Sprintf("<%d>said ", author), 1+random.IntN(60))
		events = append(events, by(fmt.Sprint("u", author), fmt.Sprint("c", author%2, author), fmt.Sprint(random.Int(), "<", author, ">id", i), "ignore "+words))
	}
	r.route(events...)
	for author := range 6 {
		got(r.Eraser.Forget(ctx, store.Target{Channel: chat(fmt.Sprint("c", author%2, author))}))
		shows(t, inFiles(dir, fmt.Sprintf("<%d>said", author), fmt.Sprintf("<%d>id", author)), "[]")
	}
	shows(t, selectText(t, dir, `PRAGMA integrity_check`), "ok")
}

func TestWhatTheReleaseDeletedIsGoneFromAMigratedStore(t *testing.T) {
	t.Parallel()
	dir := released(t)
	execSQL(t, dir, `INSERT INTO texts VALUES (99, 1, 1, 1, replace(hex(zeroblob(900000)), '00', 'DELETED')); DELETE FROM texts WHERE id = 99`)
	shows(t, inFiles(dir, "DELETED"), "[DELETED]")
	migrated(t, dir)
	shows(t, inFiles(dir, "DELETED"), "[]")
}

func TestMigratedEntryIsForgottenThoughItsEventHadExpired(t *testing.T) {
	t.Parallel()
	for _, expired := range []string{`false`, `true`} {
		dir := released(t)
		words := selectText(t, dir, `SELECT text FROM journal WHERE message_id = 'plain-1'`)
		execSQL(t, dir, `DELETE FROM deliveries WHERE `+expired+`; DELETE FROM journal WHERE message_id = 'plain-1' AND `+expired)
		r := migrated(t, dir)
		shows(t, len(inFiles(dir, words)), "1")
		got(r.Eraser.Forget(ctx, store.Target{Message: "plain-1"}))
		shows(t, inFiles(dir, words), "[]")
	}
}

func TestExpiryLeavesNoByteOfAChannelThatIsOver(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	r := start(t, inDir(dir))
	e := by("PERSON", phone, "m", "wake WORDS")
	e.Channel.Label, e.Coalesce = "LABEL", &mcpl.Coalesce{Subject: phone + " draft", Key: "k", ChannelID: phone}
	r.route(e)
	channel := r.answerAloud(1, phone, "re: WORDS")
	must(t, r.Outbox.Delivered(ctx, got(r.Outbox.Work(ctx, channel)).Reply))
	must(t, r.Outbox.Reschedule(ctx, channel, true))
	r.route(by("PERSON", phone, "n", "stop"), by("other", "b", "o", "chatter KEPT"))
	must(t, r.Eraser.Expire(ctx, time.Now().Add(48*time.Hour)))
	shows(t, inFiles(dir, append(personal, "KEPT")...), "[KEPT]")
	shows(t, r.admit(e)[0].Duplicate, "true")
	shows(t, inFiles(dir, personal...), "[]")
}

func TestStrangerIsForgottenOrExpiresWithTheirWaitingMessage(t *testing.T) {
	t.Parallel()
	for _, erase := range []func(*rig){
		func(r *rig) { got(r.Eraser.Forget(ctx, store.Target{Author: "chat/PERSON"})) },
		func(r *rig) { time.Sleep(2 * time.Hour); r.expireAll() },
	} {
		synctest.Test(t, func(t *testing.T) {
			dir := emptyStore(t)
			r := start(t, inDir(dir))
			must(t, r.People.SetRules(ctx, got(people.Compile(nil, nil, nil))))
			e := by("PERSON", "a", "m", "wake WORDS")
			e.AuthorName, e.Tags = "NAME", []string{"chat:addressed"}
			r.admit(e)
			shows(t, got(r.Reader.People(ctx))[0].Waiting, "1")
			erase(r)
			shows(t, inFiles(dir, personal...), "[]")
		})
	}
}

func TestReaderThatKeepsTheLogDelaysTheScrubButNoWrite(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	r := start(t, inDir(dir))
	r.route(by("u", "a", "m", "wake WORDS"))
	db := openSQL(dir)
	defer db.Close()
	reading := got(db.Begin())
	must(t, reading.QueryRow(`SELECT count(*) FROM journal`).Scan(new(int)))
	forgotten := make(chan error, 1)
	go func() {
		_, err := r.Eraser.Forget(ctx, store.Target{Message: "m"})
		forgotten <- err
	}()
	for i := 0; i < 10_000 && !got(r.Explain(ctx, "m"))[0].Erased; i++ {
		r.admit(mcpl.Event{Channel: mcpl.Channel{ID: "b"}, Content: []content.Block{content.Text("more")}})
	}
	r.admit(event("b", "last"))
	shows(t, len(forgotten), "0")
	must(t, reading.Rollback())
	must(t, <-forgotten)
	shows(t, inFiles(dir, "WORDS"), "[]")
}

func TestErasedChannelsIDStaysInNoRefusalAndNoMessagesID(t *testing.T) {
	t.Parallel()
	for name, erase := range map[string]func(*rig){
		"forget":    func(r *rig) { got(r.Eraser.Forget(ctx, store.Target{Channel: chat(phone)})) },
		"retention": func(r *rig) { must(r.t, r.Eraser.Expire(ctx, time.Now().Add(time.Hour))) },
	} {
		t.Run(name, func(t *testing.T) {
			dir := emptyStore(t)
			r := start(t, inDir(dir))
			must(t, r.Channels.NoteRefusals(ctx, "chat", []mcpl.Refusal{{ID: "early", Channel: phone, Why: "it is not registered"}}))
			said := by("PERSON", phone, phone+":1", "ignore")
			r.route(said)
			erase(r)
			shows(t, inFiles(dir, phone), "[]")
			shows(t, r.admit(said)[0].Duplicate, "true")
		})
	}
}
