package store_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/ganglion-rt/ganglion/mcpl"
	"github.com/ganglion-rt/ganglion/modules"
	"github.com/ganglion-rt/ganglion/runtime/gate"
	"github.com/ganglion-rt/ganglion/runtime/internal/conversation"
	"github.com/ganglion-rt/ganglion/runtime/internal/store"
	"github.com/ganglion-rt/ganglion/runtime/internal/wake"
	"github.com/ganglion-rt/ganglion/runtime/model"
	"github.com/ganglion-rt/ganglion/runtime/record"
)

// released unpacks the store that testdata/README.md describes, and returns its directory.
func released(t *testing.T) string {
	dir := t.TempDir()
	data := got(io.ReadAll(got(gzip.NewReader(bytes.NewReader(got(os.ReadFile("testdata/release1.db.gz")))))))
	must(t, os.WriteFile(filepath.Join(dir, fileName), data, 0o600))
	return dir
}

// migrated opens a store, and leaves its policy in force.
func migrated(t *testing.T, dir string) *rig {
	s := got(store.Open(ctx, dir, nil))
	t.Cleanup(func() { _ = s.Close() })
	return &rig{Store: s, t: t}
}

func selectText(t *testing.T, dir, query string, args ...any) (text string) {
	t.Helper()
	db := openSQL(dir)
	defer db.Close()
	must(t, db.QueryRow(query, args...).Scan(&text))
	return text
}

// releasedContexts are the entries that the release's own store gives as each conversation's context.
var releasedContexts = map[int64][]int64{
	1:  {1, 2, 7, 8},
	2:  {3, 4, 5, 6},
	3:  {9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 78, 79},
	4:  {25, 23, 24, 26, 27, 28},
	5:  {29, 30},
	6:  {32, 33},
	7:  {35, 36, 38, 39},
	8:  {40, 41, 42, 43, 44, 45},
	9:  {46, 47, 48, 49},
	10: {50, 51},
	11: {52, 53},
	12: {},
	13: {},
	14: {54, 55},
	15: {56, 57, 58, 59, 60, 61},
	16: {62, 63},
	17: {64, 65},
	19: {68, 69, 116, 117, 118},
	20: {70, 71, 120},
	21: {72, 73, 119},
	22: {74, 75},
	23: {76, 77, 114, 115},
	24: {80, 81, 82, 83, 84, 89, 90, 91, 92, 93, 94, 95, 96},
	25: {85, 86},
	26: {87, 88},
	27: {},
	28: {100, 98, 99, 101, 102, 103, 112, 113},
	29: {100, 98, 99, 101, 102, 103, 104, 105},
	30: {110, 107, 108, 111},
}

func TestMigratedContextsAreWhatTheReleaseWouldHaveSent(t *testing.T) {
	t.Parallel()
	original, dir := released(t), released(t)
	r := migrated(t, dir)
	for id, want := range releasedContexts {
		var ids []int64
		for _, e := range r.history(id) {
			var message model.Message
			must(t, json.Unmarshal([]byte(selectText(t, original, `SELECT message FROM history WHERE id = ?`, e.ID)), &message))
			if ids = append(ids, e.ID); !reflect.DeepEqual(e.Message, message) {
				t.Errorf("entry %d is %+v, want %+v", e.ID, e.Message, message)
			}
		}
		shows(t, ids, fmt.Sprint(want))
	}
	png := r.history(8)[4].Message.Results[0].Content[1].Data
	shows(t, string(png[1:4]), "PNG")
	shows(t, r.copiesOf(string(png), "iVBORw0KGgo"), "[1 0]")
	shows(t, selectText(t, dir, `SELECT count(*) FROM file_uses`), "3")
	got(r.Eraser.Forget(ctx, store.Target{Conversation: 8}))
	shows(t, r.copiesOf(string(png)), "[0]")
}

// records returns all that a reader shows of the released store.
func records(t *testing.T, r *store.Reader) string {
	conversations := got(r.Conversations(ctx, record.ConversationFilter{Stopped: true}))
	shows(t, len(conversations), "29")
	all := []any{conversations, got(r.Parked(ctx, record.Page{})), got(r.Usage(ctx, time.Time{})), got(r.Policies(ctx))}
	for _, c := range conversations {
		all = append(all, got(r.History(ctx, c.ID, record.Page{})))
	}
	for _, id := range strings.Fields(selectText(t, released(t), `SELECT group_concat(coalesce(message_id, event_id), ' ') FROM journal`)) {
		stories := got(r.Explain(ctx, id))
		shows(t, len(stories) > 0, "true")
		all = append(all, stories)
	}
	routings, total, err := r.Routings(ctx)
	must(t, err)
	for routing, err := range routings {
		must(t, err)
		all, total = append(all, routing), total-1
	}
	shows(t, total, "0")
	return string(got(json.Marshal(all)))
}

func TestReaderShowsTheSameBeforeAndAfterAMigrationUnderIt(t *testing.T) {
	t.Parallel()
	dir := released(t)
	reader := got(store.OpenReader(dir))
	defer reader.Close()
	before := records(t, reader)
	r := migrated(t, dir)
	shows(t, records(t, r.Reader), before)
	shows(t, records(t, reader), before)

	execSQL(t, dir, `PRAGMA user_version = 99`)
	_, err := reader.Parked(ctx, record.Page{})
	shows(t, strings.Contains(fmt.Sprint(err), "from a newer release"), "true")
}

func TestMigratedStoreKeepsWhatWasInProgress(t *testing.T) {
	t.Parallel()
	dir := released(t)
	execSQL(t, dir, `UPDATE meta SET quiesced = 1; UPDATE module_timers SET due_ms = 1`)
	r := migrated(t, dir)
	counts := got(r.Counts(ctx))
	shows(t, []int{counts.Conversations, counts.Parked, counts.Backlog, counts.Turns, counts.Unsent}, "[28 4 1 3 2]")
	shows(t, got(r.Quiesced(ctx)), "true")
	shows(t, r.inbox(19).Turn.Wake.MessageID, "cut-2")
	shows(t, r.calls(19), "[call-quick{}:done:ok call-slow{}:running:]")
	shows(t, r.inbox(20).Turn.Wait.For, "the model's provider: overloaded")
	shows(t, len(got(r.Turns.Due(ctx, 10))), "5")
	again := event("plain", "plain-1")
	shows(t, got(r.Journal.Admit(ctx, "app", []mcpl.Event{again}))[0].Duplicate, "true")
	final := event("general", "chatter final")
	final.Coalesce = &mcpl.Coalesce{Subject: `channel "general" draft`}
	shows(t, r.admit(final)[0].Receipt, "{replaced draft-2}")

	unsent := got(r.Outbox.Work(ctx, 27)).Reply
	shows(t, []any{unsent.Place, unsent.Text}, "[{{app stuck} } re: hello stuck]")
	shows(t, got(r.Explain(ctx, "unspawned-1"))[0].Outcome, "parked")
	shows(t, got(r.Usage(ctx, time.Time{}))[0].Usage, "{580 290 116 58}")
	text, size, err := r.Turns.ReadText(ctx, 9, 1, 0, 9)
	must(t, err)
	shows(t, []any{text, size}, "[BIG-START 105017]")
	value, _, err := r.Modules.Value(ctx, "memo", modules.Channel{Server: "app", ID: "plain"}, "colour")
	must(t, err)
	timer, _, err := r.Modules.Timer(ctx, 2)
	must(t, err)
	shows(t, []string{string(value), string(timer.Data)}, "[blue plain data]")
	shows(t, bytes.Contains(got(r.ServerState(ctx, "chat", "chat")), []byte(`{"notes":["milk"]}`)), "true")

	r.adopt("assistant")
	r.route(event("general", "wake"))
	r.answer(26)
	shows(t, strings.HasSuffix(r.context(26), ", chatter final, wake") && !strings.Contains(r.context(26), "second draft"), "true")
}

func TestMigratedDebounceIsStillExtended(t *testing.T) {
	t.Parallel()
	r := migrated(t, released(t))
	r.adopt("assistant")
	r.SetGate(got(wake.Compile(gate.Config{Rules: []gate.Rule{
		{Name: "settle", Action: gate.Debounce, Quiet: 900_000 * time.Hour, MaxWait: 1_800_000 * time.Hour},
	}})))
	due := func(id string) time.Time { return got(r.Explain(ctx, id))[0].Deliveries[0].Due }
	before := due("debounced-1")
	got(r.Journal.Admit(ctx, "app", []mcpl.Event{event("debounced", "more")}))
	routing := r.router()
	defer routing.Close()
	must(t, r.Journal.AwaitRoom(ctx, "app", 1))
	shows(t, due("debounced-1").After(before), "true")
	shows(t, due("debounced-1"), due("more").String())
}

func TestMigratedRepliesAreRetriedAndTheirNoticesTakenBack(t *testing.T) {
	t.Parallel()
	r := migrated(t, released(t))
	unread := func() (counts []int) {
		for _, id := range []int64{6, 10, 11} {
			counts = append(counts, got(r.Conversations(ctx, record.ConversationFilter{ID: id}))[0].Unread)
		}
		return counts
	}
	must(t, r.Outbox.RetryFor(ctx, "app"))
	shows(t, unread(), "[1 1 1]")
	must(t, r.Outbox.RetryFor(ctx, "gone"))
	shows(t, unread(), "[1 0 1]")
	shows(t, got(r.Outbox.Work(ctx, 13)).Reply.Text, "re: hello orphan")
	got(r.Retry(ctx))
	shows(t, unread(), "[1 0 0]")
	shows(t, got(r.Outbox.Work(ctx, 14)).Reply.Text, "re: hello rejected")
	shows(t, r.inbox(5).Waking[0].Kind, string(conversation.ArrivalMessage))
}

type progressListener struct {
	store.Listener
	report func(done, total int64)
}

func (l progressListener) Upgrading(done, total int64) { l.report(done, total) }

func TestMigrationThatIsCancelledAtAnyReportChangesNothing(t *testing.T) {
	t.Parallel()
	dir := released(t)
	before := got(os.ReadFile(filepath.Join(dir, fileName)))
	for stopAt := 1; stopAt < 100; stopAt++ {
		var reports, last, rows int64
		stopping, stop := context.WithCancel(ctx)
		s, err := store.Open(stopping, dir, progressListener{report: func(done, total int64) {
			shows(t, done >= last && done <= total, "true")
			if reports, last, rows = reports+1, done, total; reports == int64(stopAt) {
				stop()
			}
		}})
		if stop(); err == nil {
			defer s.Close()
			shows(t, stopAt > 7 && last == rows, "true")
			shows(t, len((&rig{Store: s, t: t}).history(29)), "8")
			return
		}
		shows(t, errors.Is(err, context.Canceled), "true")
		shows(t, bytes.Equal(got(os.ReadFile(filepath.Join(dir, fileName))), before), "true")
	}
	t.Fatal("the migration never ended")
}

func TestMigrationPairsThoseAnsweredByAToolOrBeforeTheirMessagesExpired(t *testing.T) {
	t.Parallel()
	const turn = `(SELECT turn FROM deliveries d JOIN journal j ON j.id = d.event WHERE message_id = 'plain-1')`
	const asked = `UPDATE journal SET author_id = 'asker', sent_ms = 1 WHERE message_id = 'plain-1'; DELETE FROM outbox;`
	calls := func(tool string) string {
		return asked + `UPDATE history SET message = '{"role":"assistant","calls":[{"id":"1","name":"` + tool + `","input":{}}]}'
			WHERE kind = 'assistant' AND turn = ` + turn
	}
	for script, want := range map[string]string{
		calls("app--send_message"): "1",
		calls("skip_reply"):        "0",
		asked + `UPDATE history SET message = '{"role":"user","content":[{"type":"text","text":"<message from=\"asker\" channel=\"plain\">"}]}'
			WHERE kind = 'message' AND turn = ` + turn + `; UPDATE journal SET erased = 1, author_id = NULL`: "1",
		`UPDATE journal SET author_id = 'operator' WHERE message_id = 'plain-1'`: "0",
	} {
		dir := released(t)
		execSQL(t, dir, script)
		must(t, migrated(t, dir).Close())
		shows(t, selectText(t, dir, `SELECT count(*) FROM people WHERE author IN ('asker', 'operator')`), want)
	}
}
