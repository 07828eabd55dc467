package runtime_test

import (
	"crypto/hmac"
	"crypto/sha256"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"net/http/httptest"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ganglion-rt/ganglion/internal/pgtest"
	"github.com/ganglion-rt/ganglion/runtime"
	"github.com/ganglion-rt/ganglion/runtime/record"
	"github.com/ganglion-rt/ganglion/runtime/trace"
)

var ops = runtime.Channel{Server: "app", ID: "ops"}

// restartAfterEdit changes the store while the runtime is down.
func (r *rig) restartAfterEdit(statement string, args ...any) {
	r.t.Helper()
	must(r.t, r.Stop(background))
	defer r.start()
	if r.config.Cluster != nil {
		_, err := pgtest.Connect(r.t, pgtest.URL(r.t)).Exec(background, `SET search_path = ganglion_`+r.shard+`;`+fmt.Sprintf(statement, args...))
		must(r.t, err)
		return
	}
	db, err := sql.Open("sqlite", filepath.Join(r.config.Dir, "ganglion.db"))
	must(r.t, err)
	_, err = db.Exec(fmt.Sprintf(statement, args...))
	must(r.t, errors.Join(err, db.Close()))
}

func TestScheduleKeepsItsTimeAcrossRestartsAndFiresAMissedOneOnce(t *testing.T) {
	r := newRig(t)
	r.config.People = runtime.People{}
	r.config.Schedules = []runtime.Schedule{
		{Name: "late", Cron: "@every 10h", Channel: ops, Text: "within its grace", Grace: 5 * time.Hour},
		{Name: "lost", Cron: "@every 10h", Text: "past its grace"},
	}
	first := r.start().status().Schedules[0].Next
	r.restart()
	r.config.Schedules = slices.Clone(r.config.Schedules)
	r.config.Schedules[0].Text += ", reworded"
	same(t, r.reload().Changed, "schedules")
	equal(t, r.status().Schedules[0].Next, first)

	r.restartAfterEdit(`UPDATE schedules SET next_ms = next_ms - %d`, (32 * time.Hour).Milliseconds())
	equal(t, r.replies.nth(t, 1).Text, "re: within its grace, reworded")
	holds(t, r.seen(), `module="schedule/late"`)
	r.restart()
	equal(t, r.say("dm", "done"), "re: done")
	equal(t, r.status().Schedules[0].Next, first.Add(-2*time.Hour))
	equal(t, len(r.model.Requests()), 2)
}

func TestScheduleThatAWrongClockPutOffIsWorkedOutAgain(t *testing.T) {
	r := newRig(t)
	r.config.Schedules = []runtime.Schedule{{Name: "beat", Cron: "@every 1s", Channel: ops, Text: "beat"}}
	must(t, r.start().Quiesce(background))
	r.restartAfterEdit(`UPDATE schedules SET next_ms = next_ms + 1e10; UPDATE meta SET clock_ms = clock_ms + 1e10, quiesced = false`)
	r.replies.nth(t, len(r.replies.all())+1)
}

// hook sends a request to the webhook alerts, with its token unless the headers have another.
func (r *rig) hook(body string, headers ...string) (status int, answer string) {
	request := httptest.NewRequest("POST", "/alerts", io.MultiReader(strings.NewReader(body))) // of no stated length
	request.Header.Set("Authorization", "Bearer the-token")
	for pair := range slices.Chunk(headers, 2) {
		request.Header.Set(pair[0], pair[1])
	}
	recorder := httptest.NewRecorder()
	r.Webhooks().ServeHTTP(recorder, request)
	return recorder.Code, recorder.Body.String()
}

func (r *rig) hooks(want int, body string, headers ...string) string {
	r.t.Helper()
	status, answer := r.hook(body, headers...)
	if status != want {
		r.t.Fatalf("%.40q got %d %s, want %d", body, status, answer, want)
	}
	return answer
}

func TestWebhookTakesOnlyWhatItShouldAndEachKeyOnce(t *testing.T) {
	r := newRig(t)
	r.config.People.Admins = []string{"*"}
	r.policy(`{"commands":"!"}`)
	r.config.Webhooks = []runtime.Webhook{{Name: "alerts", Channel: ops, Token: "the-token", GitHubSecret: "the-secret"}}
	r.make().hooks(503, "too early")
	must(t, r.Start(background))
	sign := func(body string) string {
		mac := hmac.New(sha256.New, []byte("the-secret"))
		mac.Write([]byte(body))
		return fmt.Sprintf("sha256=%x", mac.Sum(nil))
	}
	r.hooks(401, "no", "Authorization", "Bearer wrong")
	r.hooks(401, "no", "Authorization", "", "X-Hub-Signature-256", sign("another"))
	r.hooks(413, strings.Repeat("x", 1<<20+1))
	for range 2 {
		r.hooks(202, "!new", "Authorization", "", "X-Hub-Signature-256", sign("!new"), "X-GitHub-Delivery", "d1")
	}
	equal(t, r.replies.nth(t, 1).Text, "re: !new")
	story := r.story("d1")
	equal(t, fmt.Sprint(story.AuthorID, story.Tags, r.count(trace.Admitted)), "[chat:addressed] 1")

	r.config.Webhooks = nil
	same(t, r.reload().Changed, "webhooks")
	r.hooks(404, "gone")
}

func TestWebhookPostsItsTemplatesTextWithNoModelAndPingsNoOne(t *testing.T) {
	r := newRig(t)
	r.config.Webhooks = []runtime.Webhook{{
		Name: "alerts", Channel: ops, Token: "the-token", Post: true, Template: `{{if .firing}}{{.id}}: {{.alert.title}}{{end}}`,
	}}
	r.start().say("ops", "hello")
	holds(t, r.hooks(422, "plain words"), "JSON")
	holds(t, r.hooks(422, `{"firing":true,"alert":7}`), "title")
	r.hooks(202, `{"firing":false}`, "Idempotency-Key", "quiet")
	equal(t, r.story("quiet").Outcome, record.OutcomeUnrouted)
	const body = `{"firing":true,"id":12345678901,"alert":{"title":"disk @everyone <!here> {{.id}}"}}`
	r.hooks(202, "\ufeff"+body, "Idempotency-Key", "k")
	r.hooks(202, "payload="+url.QueryEscape(body), "Idempotency-Key", "k", "Content-Type", "application/x-www-form-urlencoded")
	equal(t, r.replies.nth(t, 2).Text, "12345678901: disk @\u200beveryone <\u200b!here> {{.id}}")
	holds(t, r.say("ops", "what was that?"), "12345678901: disk", "what was that?")
	equal(t, fmt.Sprint(len(r.replies.all()), len(r.model.Requests())), "3 2")
}

func TestStatusWarnsOfAChannelThatItsServerLacks(t *testing.T) {
	r := newRig(t)
	chat := r.server("chat")
	r.config.Schedules = []runtime.Schedule{{Name: "tick", Cron: "@daily", Text: "x", Channel: runtime.Channel{Server: "chat", ID: "genral"}}}
	r.start()
	chat.link()
	same(t, r.status().Warnings, `schedule tick: server chat has no channel "genral"; did you mean chat/general?`)
}
