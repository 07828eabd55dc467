package config

import (
	"regexp/syntax"
	"slices"
	"strings"

	"github.com/ganglion-rt/ganglion/runtime/gate"
)

func readGate(root *table) gate.Config {
	t := root.table("gate")
	g := gate.Config{
		DailyTokens: t.number("daily_tokens", 0), DailyCost: t.amount("daily_cost", 0),
		DailyTokensPerAuthor: t.number("daily_tokens_per_author", 0),
	}
	if t.values["max_bot_turns"] == "unlimited" && t.has("max_bot_turns") {
		g.MaxBotTurns = -1
	} else {
		g.MaxBotTurns = t.count("max_bot_turns")
	}
	for _, row := range t.rows("rules") {
		g.Rules = append(g.Rules, readRule(row))
	}
	if file, ok := t.openJSON("file"); ok {
		g.Rules = append(g.Rules, readGateFile(file, wakesOnlyWhenAddressed(root))...)
	}
	return g
}

func readRule(t *table) gate.Rule {
	t.require("action")
	r := gate.Rule{
		Name:    t.text("name"),
		Match:   readMatch(t.table("match")),
		Action:  gate.Action(t.choice("action", "always", "skip", "debounce", "rate_limit", "sample")),
		Quiet:   t.duration("quiet"),
		MaxWait: t.duration("max_wait"),
		Limit:   t.count("limit"),
		Per:     t.duration("per"),
		Every:   t.count("every"),
		By:      t.text("by"),
		Global:  t.choice("scope", "conversation", "global") == "global",
	}
	var required, optional []string
	switch r.Action {
	case "":
		return r
	case gate.Debounce:
		required, optional = []string{"quiet"}, []string{"max_wait"}
	case gate.RateLimit:
		required, optional = []string{"limit", "per"}, []string{"by", "scope"}
	case gate.Sample:
		required, optional = []string{"every"}, []string{"by", "scope"}
	}
	t.require(required...)
	for _, key := range []string{"quiet", "max_wait", "limit", "per", "every", "by", "scope"} {
		if t.has(key) && !slices.Contains(required, key) && !slices.Contains(optional, key) {
			t.fail(key, "has no meaning for the action %q", r.Action)
		}
	}
	if r.MaxWait > 0 && r.MaxWait < r.Quiet {
		t.fail("max_wait", "must not be shorter than quiet")
	}
	return r
}

func readMatch(t *table) gate.Match {
	m := gate.Match{
		Sources:  t.list("sources"),
		Channels: t.list("channels"),
		TagsAny:  t.list("tags_any"),
		TagsAll:  t.list("tags_all"),
		TagsNone: t.list("tags_none"),
		FlagsAny: t.list("flags_any"),
		Metadata: t.pairs("metadata"),
		Contains: t.text("contains"),
		Regexp:   t.regexp("regexp"),
	}
	for _, kind := range t.choices("kinds", "message", "push", "module", "timer") {
		m.Kinds = append(m.Kinds, gate.Kind(kind))
	}
	return m
}

const (
	maxRegexpBytes = 16 << 10
	// instructionBytes is about what one instruction of a regular expression takes while it is compiled.
	instructionBytes = 200
)

func (t *table) regexp(key string) string {
	pattern := t.text(key)
	if len(pattern) > maxRegexpBytes {
		t.fail(key, "a regular expression may have %d KiB", maxRegexpBytes>>10)
		return ""
	}
	if pattern == "" || t.brought > maxBrought {
		return ""
	}
	if parsed, err := syntax.Parse(pattern, syntax.Perl); err != nil {
		t.fail(key, "not a regular expression in RE2's syntax: %s", strings.TrimPrefix(err.Error(), "error parsing regexp: "))
	} else {
		t.bring(key, compiledBytes(parsed))
	}
	return pattern
}

// compiledBytes estimates a regular expression's size once its repeats are written out.
func compiledBytes(re *syntax.Regexp) int {
	size := instructionBytes + 4*len(re.Rune)
	if re.Op == syntax.OpLiteral {
		size = instructionBytes * len(re.Rune)
	}
	for _, sub := range re.Sub {
		size += max(1, re.Min, re.Max) * compiledBytes(sub)
	}
	return size
}
