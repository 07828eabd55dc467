package runtime_test

import (
	"testing"
	"time"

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
