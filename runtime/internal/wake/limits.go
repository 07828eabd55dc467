package wake

import (
	"fmt"
	"slices"
	"time"

	"github.com/ganglion-rt/ganglion/runtime/internal/cause"
	"github.com/ganglion-rt/ganglion/runtime/internal/conversation"
)

// BotQuiet is how long after its last answer to a bot a conversation begins to count those afresh.
const BotQuiet = 10 * time.Minute

// Spending is what has been used today.
type Spending struct {
	Tokens int
	Cost   float64
	// ByAuthor returns the tokens that the turns for an author have used. It is called only if there is a budget of those.
	ByAuthor func(author string) int
}

// An Admission says whether a turn may begin. It may if no wake is held. Those that are not held get the next turn.
type Admission struct {
	Held    []Hold
	ForBots bool // only bots woke it
}

// A Hold is the verdict on a wake that gets no turn now.
type Hold struct {
	Wake *conversation.Arrival
	Verdict
}

// Admit applies the limits to the wakes of a turn, after so many answers to bots in a row. A spent budget refuses a
// message, whose author can write again. It only delays a module's event, which would otherwise be lost.
func (g *Gate) Admit(wakes []*conversation.Arrival, spent Spending, botAnswers int, nowMS int64) Admission {
	a := Admission{ForBots: !slices.ContainsFunc(wakes, func(w *conversation.Arrival) bool { return !w.Bot })}
	for _, w := range wakes {
		wait := g.Budget(spent, w.Author(), time.UnixMilli(nowMS))
		v := Verdict{Why: wait.For}
		if wait.For.IsZero() && a.ForBots {
			v.Why = g.BotLimit(botAnswers)
		} else if w.Module != "" {
			v.DueMS = wait.Until.UnixMilli()
		}
		if !v.Why.IsZero() {
			a.Held = append(a.Held, Hold{w, v})
		}
	}
	return a
}

// BotLimit says why bots get no more answers after so many in a row, or returns the zero cause.
func (g *Gate) BotLimit(answers int) cause.Cause {
	if g.maxBotTurns < 0 || answers < g.maxBotTurns {
		return cause.Cause{}
	}
	return cause.BotLimit.WithFigure(g.maxBotTurns)
}

// HasBudget reports whether [Gate.Budget] can ever be spent.
func (g *Gate) HasBudget() bool { return g.dailyTokens > 0 || g.dailyCost > 0 || g.authorTokens > 0 }

// Budget returns the wait for the next day, if a budget of this one is spent. An empty author has none of their own.
func (g *Gate) Budget(spent Spending, author string, now time.Time) conversation.Wait {
	var limit string
	switch {
	case g.dailyTokens > 0 && spent.Tokens >= g.dailyTokens:
		limit = fmt.Sprint(g.dailyTokens, " tokens")
	case g.dailyCost > 0 && spent.Cost >= g.dailyCost:
		limit = fmt.Sprint(g.dailyCost, " in cost")
	case g.authorTokens > 0 && author != "" && spent.ByAuthor(author) >= g.authorTokens:
		limit = fmt.Sprint(g.authorTokens, " tokens for each author")
	default:
		return conversation.Wait{}
	}
	return conversation.Wait{For: cause.Budget.With(limit), Until: nextDay(now)}
}

// nextDay returns the midnight UTC that follows a time.
func nextDay(t time.Time) time.Time { return t.Truncate(24 * time.Hour).Add(24 * time.Hour) }
