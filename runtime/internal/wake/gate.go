// Package wake is the wake gate. [Gate.Pass] applies its rules to a delivery, and [Gate.Admit] its limits to a turn
// that is about to begin. Both are called inside the store's transaction, and return verdicts. The gate keeps nothing
// itself: a [Counter] is stored with the delivery that changed it, so that it survives a restart.
package wake

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/ganglion-rt/ganglion/runtime/gate"
	"github.com/ganglion-rt/ganglion/runtime/internal/cause"
	"github.com/ganglion-rt/ganglion/wasmabi"
)

const defaultBotTurns = 10

// A Gate is a compiled [gate.Config]. It is immutable.
type Gate struct {
	rules                     []rule
	maxBotTurns               int
	dailyTokens, authorTokens int
	dailyCost                 float64
}

// A rule is a compiled [gate.Rule].
type rule struct {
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
	g := &Gate{
		maxBotTurns: cmp.Or(config.MaxBotTurns, defaultBotTurns),
		dailyTokens: config.DailyTokens, authorTokens: config.DailyTokensPerAuthor, dailyCost: config.DailyCost,
	}
	var errs []error
	if config.DailyTokens < 0 || config.DailyTokensPerAuthor < 0 || !(config.DailyCost >= 0) {
		errs = append(errs, errors.New("gate: a daily budget is negative"))
	}
	named := map[string]bool{}
	for i, r := range config.Rules {
		r.Name = cmp.Or(r.Name, fmt.Sprintf("rule %d", i+1))
		m, err := compileMatch(r.Match)
		if named[r.Name] {
			err = errors.New("another rule has this name")
		}
		named[r.Name] = true
		if err = cmp.Or(err, checkAction(r)); err != nil {
			errs = append(errs, fmt.Errorf("gate rule %q: %w", r.Name, err))
		}
		r.MaxWait = cmp.Or(r.MaxWait, 10*r.Quiet)
		g.rules = append(g.rules, rule{r, m})
	}
	return g, errors.Join(errs...)
}

func checkAction(r gate.Rule) error {
	if r.Global && r.Action != gate.RateLimit && r.Action != gate.Sample {
		return errors.New("only a rate limit or a sample can count across conversations")
	}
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

// HasRules reports whether [Gate.Pass] can ever hold a wake back.
func (g *Gate) HasRules() bool { return len(g.rules) > 0 }

func (g *Gate) match(req Request) *rule {
	for i := range g.rules {
		if g.rules[i].matches(req) {
			return &g.rules[i]
		}
	}
	return nil
}

// A Verdict says when a wake is due, and which rule or limit said so.
type Verdict struct {
	DueMS int64 // 0 refuses the wake
	Why   cause.Cause
}

var ruleCodes = map[gate.Action]cause.Code{
	gate.Always: cause.RuleAlways, gate.Skip: cause.RuleSkip, gate.Debounce: cause.RuleDebounce,
	gate.RateLimit: cause.RuleRateLimit, gate.Sample: cause.RuleSample,
}

// Pass applies the first rule that matches a request.
func (g *Gate) Pass(req Request, nowMS int64, counters Counters) Verdict {
	rule := g.match(req)
	if rule == nil {
		return Verdict{DueMS: nowMS}
	}
	v := Verdict{Why: ruleCodes[rule.Action].With(rule.Name)}
	switch rule.Action {
	case gate.Always:
		v.DueMS = nowMS
	case gate.Skip:
	default:
		v.DueMS = rule.count(counters, req, nowMS)
	}
	return v
}

// FromBot reports whether a message with these tags was written by a bot or an agent, our own included.
func FromBot(tags []string) bool {
	return slices.ContainsFunc(tags, func(tag string) bool {
		return tag == "chat:from-bot" || tag == "chat:from-agent" || tag == "chat:from-self"
	})
}
