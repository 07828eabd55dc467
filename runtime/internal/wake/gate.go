// Package wake evaluates the wake gate. It keeps nothing itself: a conversation's [State] is stored with the delivery
// that changed it, so that pending wakes and counts survive a restart.
package wake

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/ganglion-rt/ganglion/runtime/gate"
	"github.com/ganglion-rt/ganglion/wasmabi"
)

const defaultBotTurns = 10

// A Gate is a compiled [gate.Config]. It is immutable.
type Gate struct {
	rules       []Rule
	maxBotTurns int
	dailyTokens int
}

// A Rule is a compiled [gate.Rule].
type Rule struct {
	gate.Rule
	matcher
}

// A Request is a delivery that asks for a turn.
type Request struct {
	Source  string
	Channel string
	Kind    gate.Kind
	Message *wasmabi.Message
}

// Compile checks a configuration, and reports every mistake in it.
func Compile(config gate.Config) (*Gate, error) {
	g := &Gate{maxBotTurns: cmp.Or(config.MaxBotTurns, defaultBotTurns), dailyTokens: config.DailyTokens}
	var errs []error
	if config.DailyTokens < 0 {
		errs = append(errs, errors.New("gate: the daily token budget is negative"))
	}
	for i, rule := range config.Rules {
		rule.Name = cmp.Or(rule.Name, fmt.Sprintf("rule %d", i+1))
		m, err := compileMatch(rule.Match)
		if slices.ContainsFunc(g.rules, func(r Rule) bool { return r.Name == rule.Name }) {
			err = errors.New("another rule has this name")
		}
		if err = cmp.Or(err, checkAction(rule)); err != nil {
			errs = append(errs, fmt.Errorf("gate rule %q: %w", rule.Name, err))
		}
		rule.MaxWait = cmp.Or(rule.MaxWait, 10*rule.Quiet)
		g.rules = append(g.rules, Rule{rule, m})
	}
	return g, errors.Join(errs...)
}

func checkAction(r gate.Rule) error {
	switch r.Action {
	case gate.Always, gate.Skip:
	case gate.Debounce:
		if r.Quiet < time.Millisecond || r.MaxWait < 0 {
			return errors.New("a debounce needs a positive quiet time, and a longest wait that is not negative")
		}
	case gate.RateLimit:
		if r.Limit < 1 || r.Per < time.Millisecond {
			return errors.New("a rate limit needs a positive limit and period")
		}
	case gate.Sample:
		if r.Every < 1 {
			return errors.New("a sample needs to know one in how many to let through")
		}
	default:
		return fmt.Errorf("the action is %q, and must be always, skip, debounce, rate_limit or sample", r.Action)
	}
	return nil
}

// HasRules reports whether [Gate.Match] can ever match.
func (g *Gate) HasRules() bool { return len(g.rules) > 0 }

// Match returns the first rule that matches, or nil.
func (g *Gate) Match(req Request) *Rule {
	for i := range g.rules {
		if g.rules[i].matches(req) {
			return &g.rules[i]
		}
	}
	return nil
}

// BotLimit says why bots get no more answers after so many in a row, or returns "".
func (g *Gate) BotLimit(answers int) string {
	if g.maxBotTurns < 0 || answers < g.maxBotTurns {
		return ""
	}
	return fmt.Sprintf("the limit of %d answers in a row to bots", g.maxBotTurns)
}

// Budget says why there are no more turns on a day that has used so many tokens, or returns "".
func (g *Gate) Budget(tokens int) string {
	if g.dailyTokens == 0 || tokens < g.dailyTokens {
		return ""
	}
	return fmt.Sprintf("the daily budget of %d tokens", g.dailyTokens)
}

// FromBot reports whether a message with these tags was written by a bot or an agent, our own included.
func FromBot(tags []string) bool {
	return slices.ContainsFunc(tags, func(tag string) bool {
		return tag == "chat:from-bot" || tag == "chat:from-agent" || tag == "chat:from-self"
	})
}
