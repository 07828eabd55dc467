package store_test

import (
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ganglion-rt/ganglion/mcpl"
	"github.com/ganglion-rt/ganglion/runtime/internal/cause"
	"github.com/ganglion-rt/ganglion/runtime/internal/conversation"
	"github.com/ganglion-rt/ganglion/runtime/internal/store"
)

var (
	// unbounded matches a step of a plan that reads a table, or all of it on one side of a row.
	unbounded = regexp.MustCompile(`^SCAN |AUTOMATIC|\(rowid[<>]\?\)`)
	// bounded matches those that read a row, a query's own rows, what is parked, or an index of only what is in progress.
	bounded = regexp.MustCompile(`^SCAN json_each |^SCAN (CONSTANT ROW|meta|p|path|parked)$|INDEX (turns_running|turns_waiting)$|^SEARCH journal .*\(rowid>\?\)`)
)

func TestQueriesOfATurnScanNoTable(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	r := start(t, inDir(dir))
	r.route(version("chatter", mcpl.Coalesce{}), withPicture("a", "look", "pixels"))
	r = r.restart()
	others := store.Statements(r.Store)

	r.admit(version("chatter again", mcpl.Coalesce{}))
	must(t, r.Turns.Aside(ctx, "helper", nil, postTo("a", "from elsewhere")))
	wait := conversation.Wait{For: cause.Budget.WithFigure(1), Until: time.Now().Add(time.Hour)}
	must(t, r.Turns.Defer(ctx, r.inbox(1), wait))
	must(t, r.Turns.Hurry(ctx, store.Waiters{For: wait.For}, 0))
	opened := store.Statements(r.Store)
	r.route(replyTo("chatter"))
	others = append(others, slices.DeleteFunc(store.Statements(r.Store), func(s string) bool { return slices.Contains(opened, s) })...)
	got(r.Turns.Due(ctx, 10))
	got(r.Turns.DueBegun(ctx, 10))
	channel := r.begin(r.inbox(1)).Wake.ChannelRow
	r.step(1, proposing("tool"))
	r.step(1, conversation.Step{
		Entries: []conversation.Entry{resultWith("more pixels")}, Spent: &conversation.Spent{}, Posts: postTo("a", "reply"), End: ended,
	})
	r.history(1)
	must(t, r.Outbox.Park(ctx, got(r.Outbox.Work(ctx, channel)).Reply, cause.Cause{Code: cause.NoServer}))
	must(t, r.Outbox.RetryFor(ctx, "chat"))
	_, _, _, err := r.Turns.Unfinished(ctx)
	must(t, err)

	db := openSQL(dir)
	defer db.Close()
	var all string
	for _, statement := range store.Statements(r.Store) {
		if slices.Contains(others, statement) {
			continue
		}
		rows := got(db.Query("EXPLAIN QUERY PLAN "+statement, make([]any, 30)...))
		for rows.Next() {
			var step string
			must(t, rows.Scan(new(int), new(int), new(int), &step))
			if all += step + "\n"; unbounded.MatchString(step) && !bounded.MatchString(step) {
				t.Errorf("%s in %s", step, statement)
			}
		}
		must(t, rows.Err())
	}
	for _, index := range []string{"conversations_due", "turns_waiting", "deliveries_deferred", "outbox_elsewhere", "versions_open", "deliveries_reply"} {
		if !strings.Contains(all, index) {
			t.Errorf("no plan uses %s", index)
		}
	}
}

func TestConversationsThatTakeTurnsCompileNoStatementAgain(t *testing.T) {
	t.Parallel()
	r := start(t, inDir(t.TempDir()))
	talk := func(text string) {
		for i, channel := range []string{"a", "b", "c"} {
			id := int64(i + 1)
			r.route(event(channel, text))
			turn := r.begin(r.inbox(id))
			got(r.Turns.Steers(ctx, turn))
			r.step(id, proposing("tool"))
			r.step(id, conversation.Step{Spent: &conversation.Spent{}, Posts: postTo(channel, "reply"), End: ended})
			must(t, r.Outbox.Delivered(ctx, got(r.Outbox.Work(ctx, turn.Wake.ChannelRow)).Reply))
		}
	}
	talk("one")
	talk("two")
	store.Recompilations(r.Store)
	talk("three")
	shows(t, store.Recompilations(r.Store), "0")
}
