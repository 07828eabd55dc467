package runtime_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/ganglion-rt/ganglion/runtime"
	"github.com/ganglion-rt/ganglion/runtime/gate"
	"github.com/ganglion-rt/ganglion/runtime/record"
	"github.com/ganglion-rt/ganglion/runtime/trace"
)

func TestRefusedWakeStillReachesTheContext(t *testing.T) {
	r := newRig(t)
	r.config.Gate.Rules = []gate.Rule{
		{Name: "urgent", Match: gate.Match{Contains: "urgent"}, Action: gate.Always},
		{Name: "quiet", Match: gate.Match{Sources: []string{"a*"}}, Action: gate.Skip},
	}
	holds(t, r.wait(r.start().send("dm", "hello"), record.OutcomeSkipped).Why, `rule "quiet"`)
	equal(t, r.say("dm", "URGENT"), "re: hello URGENT")
}

func TestDebouncedWakesShareATurnAndSurviveARestart(t *testing.T) {
	r := newRig(t)
	r.config.Gate.Rules = []gate.Rule{{Action: gate.Debounce, Quiet: 2 * time.Second}}
	must(t, r.start().Quiesce(background))
	r.send("dm", "one")
	r.send("dm", "two")
	must(t, r.Resume(background))
	r.await(2, trace.WakeDelayed)
	r.restart()
	equal(t, r.replies.nth(t, 1).Text, "re: one two")
}

func TestRateLimitIsRememberedAcrossARestart(t *testing.T) {
	r := newRig(t)
	r.config.Gate.Rules = []gate.Rule{{Action: gate.RateLimit, Limit: 1, Per: time.Hour}}
	r.start().say("dm", "one")
	r.restart()
	r.wait(r.send("dm", "two"), record.OutcomeSkipped)
	r.say("other", "three")
}

func TestBotsGetTenTurnsInARow(t *testing.T) {
	r := newRig(t).start()
	bot := message("#general", "@ping")
	bot.Tags = []string{"chat:from-bot"}
	for range 10 {
		r.wait(r.post(bot), record.OutcomeReplied)
	}
	holds(t, r.wait(r.post(bot), record.OutcomeSkipped).Why, "10 answers in a row to bots")
	r.send("#general", "a human passes by")
	r.wait(r.post(bot), record.OutcomeReplied)
}

func TestBotsAreAnsweredAgainAfterTenQuietMinutes(t *testing.T) {
	r := newRig(t)
	r.config.Gate.MaxBotTurns = 1
	bot := message("#general", "@alert")
	bot.Tags = []string{"chat:from-bot"}
	r.start()
	r.wait(r.post(bot), record.OutcomeReplied)
	for _, want := range []record.Outcome{record.OutcomeSkipped, record.OutcomeReplied, record.OutcomeSkipped} {
		r.restartAfterEdit(`UPDATE conversations SET last_turn_ms = last_turn_ms - %d`, (6 * time.Minute).Milliseconds())
		r.wait(r.post(bot), want)
	}
}

func TestAnotherAgentCountsAsABot(t *testing.T) {
	r := newRig(t)
	r.config.Gate.MaxBotTurns = 1
	agent := message("#general", "@ping")
	agent.Tags = []string{"chat:from-agent"}
	r.wait(r.start().post(agent), record.OutcomeReplied)
	holds(t, r.wait(r.post(agent), record.OutcomeSkipped).Why, "in a row to bots")
}

func TestDailyBudgetStopsWakesAndSaysSo(t *testing.T) {
	r := newRig(t)
	r.config.Gate.DailyTokens = 15
	r.start().say("dm", "one")
	holds(t, r.wait(r.send("other", "two"), record.OutcomeSkipped).Why, "daily budget of 15 tokens")
	equal(t, r.status().BudgetSpent, true)
	_, err := r.Ask(background, "", "hi")
	wantErr(t, err, nil, "daily budget")
	r.config.Gate.DailyTokens = 0
	same(t, r.reload().Changed, "gate")
	equal(t, r.say("other", "three"), "re: two three")
}

func TestDailyCostStopsWakesAndUsageShowsTheMoney(t *testing.T) {
	r := newRig(t)
	r.config.Gate.DailyCost = 0.5
	_, err := runtime.New(r.snapshot())
	wantErr(t, err, nil, "model scripted needs a price")

	r.config.Models = []runtime.NamedModel{{Name: "main", Model: r.model, Price: &runtime.Price{Input: 12_500, Output: 25_000}}}
	r.start().say("dm", "one")
	_, err = r.Ask(background, "", "two")
	must(t, err)
	holds(t, r.wait(r.send("dm", "three"), record.OutcomeSkipped).Why, "daily budget of 0.5 in cost")
	equal(t, *r.status().CostToday, 0.5)
	equal(t, r.status().BudgetSpent, true)
	for by, want := range map[record.UsageKey]string{
		record.ByAgent: "helper 2 0.5", record.ByModel: "scripted 2 0.5", record.ByAuthor: "app/u1 1 0.25", record.ByChannel: "app/dm 1 0.25",
	} {
		sums, err := r.records().UsageBy(background, by, time.Time{})
		must(t, err)
		u := sums[0]
		equal(t, fmt.Sprint(u.Agent+u.Model+u.Author+u.Channel, " ", u.Requests, " ", *u.Cost), want)
	}
}

func TestAuthorsBudgetHoldsAcrossConversationsAndSparesOthers(t *testing.T) {
	r := newRig(t)
	r.config.Gate.DailyTokensPerAuthor = 15
	r.start().say("dm", "one")
	r.restart()
	must(t, r.Quiesce(background))
	other := message("#general", "@two")
	other.AuthorID = "u2"
	spared, refused := r.post(other), r.send("#general", "@three")
	must(t, r.Resume(background))
	holds(t, r.wait(refused, record.OutcomeSkipped).Why, "15 tokens for each author")
	r.wait(spared, record.OutcomeReplied)
	equal(t, r.status().BudgetSpent, false)

	must(t, r.Forget(background, runtime.ForgetTarget{Channel: runtime.Channel{Server: "app", ID: "#general"}}))
	holds(t, r.onDisk(), "!app/u2")
}

func TestGlobalRuleCountsAcrossConversationsForAnyNumberOfAuthors(t *testing.T) {
	r := newRig(t)
	r.config.Gate.Rules = []gate.Rule{{Action: gate.RateLimit, Limit: 1, Per: time.Hour, By: "author", Global: true}}
	r.start()
	for _, channel := range []string{"dm", "other"} {
		var last *runtime.Sent
		for n := range 300 {
			m := message(channel, "hi")
			m.AuthorID = fmt.Sprint("u", n)
			last = r.post(m)
		}
		r.wait(last, map[string]record.Outcome{"dm": record.OutcomeReplied, "other": record.OutcomeSkipped}[channel])
	}
	equal(t, r.count(trace.WakeRefused), 300)
}
