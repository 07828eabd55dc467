package config

import (
	"regexp"
	"slices"
	"time"

	"github.com/ganglion-rt/ganglion/runtime/gate"
)

// readGateFile reads the gate.json of the original agent framework. What this gate lacks is named: in a warning when
// doing without it can only cost a wake, and as a mistake when it could let more through.
func readGateFile(root *table, onlyAddressed bool) []gate.Rule {
	root.require("policies")
	var rules []gate.Rule
	for _, t := range root.rows("policies") {
		rule := gate.Rule{Name: t.text("name")}
		match, possible := readForeignMatch(t.table("match"))
		rule.Match = match
		readBehavior(t, &rule)
		if t.flag("passthrough", false) {
			t.warn("passthrough", "not supported: a wake that this rule refuses does not go on to later rules")
		}
		if len(t.list("resets")) > 0 {
			t.warn("resets", "not supported: the other rules keep their counts")
		}
		t.has("description")
		rejectForeign(t)
		if possible {
			rules = append(rules, rule)
		}
		if possible && onlyAddressed && wakesUnaddressed(rule) {
			t.warn("behavior", "in a channel this rule wakes the agent only for messages that address it, since the policy asks "+
				`for no other wakes; to leave the choice to the gate, put bind.channel = "always" and wake.channel = "always" `+
				"under [policy.config]")
		}
	}
	if fallback := root.choice("default", "always", "defer", "skip"); fallback == "defer" || fallback == "skip" {
		rules = append(rules, gate.Rule{Name: "default", Action: gate.Skip})
	}
	for _, key := range root.unread() {
		root.warn(key, "this key is not supported, and is ignored")
	}
	return rules
}

// wakesUnaddressed reports whether a rule would wake the original framework for a channel's message that does not
// address the agent.
func wakesUnaddressed(r gate.Rule) bool {
	unaddressed := func(s string) bool { return !addressing.MatchString(s) }
	mayBeUnaddressed := func(anyOf []string) bool { return len(anyOf) == 0 || slices.ContainsFunc(anyOf, unaddressed) }
	m := r.Match
	return r.Action != gate.Skip && (len(m.Kinds) == 0 || slices.Contains(m.Kinds, gate.KindMessage)) &&
		mayBeUnaddressed(m.TagsAny) && mayBeUnaddressed(m.FlagsAny) && !slices.ContainsFunc(m.TagsAll, addressing.MatchString)
}

// addressing matches the tags and flags of messages that address the agent, such as chat:mention and isDM.
var addressing = regexp.MustCompile(`(?i)addressed|mention|reply|dm$`)

func rejectForeign(t *table) {
	for _, key := range t.unread() {
		t.fail(key, "this gate lacks %q, and ignoring it could let more through%s", key, suggest(key, t.known.first))
	}
}

func readBehavior(t *table, rule *gate.Rule) {
	t.require("behavior")
	if _, isObject := t.values["behavior"].(map[string]any); !isObject {
		rule.Action = gate.Skip
		if t.choice("behavior", "always", "defer", "skip") == "always" {
			rule.Action = gate.Always
		}
		return
	}
	b := t.table("behavior")
	if len(b.values) != 1 {
		t.fail("behavior", "must name exactly one behavior")
	}
	if b.has("debounce") {
		rule.Action, rule.Quiet = gate.Debounce, b.milliseconds("debounce")
	}
	if limit := b.table("rate_limit"); limit.values != nil {
		limit.require("tokens", "refillIntervalMs")
		rule.Action, rule.Limit, rule.By = gate.RateLimit, limit.count("tokens"), readKeyBy(limit)
		rule.Per = time.Duration(rule.Limit) * limit.milliseconds("refillIntervalMs")
		rejectForeign(limit)
	}
	if sample := b.table("passive_sample"); sample.values != nil {
		sample.require("every")
		rule.Action, rule.Every, rule.By = gate.Sample, sample.count("every"), readKeyBy(sample)
		rejectForeign(sample)
	}
	rejectForeign(b)
}

func readKeyBy(t *table) string {
	switch by := t.text("keyBy"); by {
	case "channelId":
		return "channel"
	case "authorId":
		return "author"
	default:
		return by
	}
}

// readForeignMatch also reports whether any event here can meet the match.
func readForeignMatch(t *table) (m gate.Match, possible bool) {
	m = gate.Match{
		TagsAny: t.list("tagsAny"), TagsAll: t.list("tagsAll"), TagsNone: t.list("tagsNone"), FlagsAny: t.list("metadataTrue"),
	}
	if source := t.text("source"); source != "" {
		m.Sources = []string{source}
	}
	if channel := t.text("channel"); channel != "" {
		m.Channels = []string{channel}
	}
	if filter := t.table("filter"); filter.values != nil {
		filter.require("type", "pattern")
		if filter.choice("type", "text", "regex") == "regex" {
			m.Regexp = "(?i)" + filter.regexp("pattern")
		} else {
			m.Contains = filter.text("pattern")
		}
		rejectForeign(filter)
	}
	kinds := map[string]gate.Kind{
		"mcpl:channel-incoming": gate.KindMessage, "external-message": gate.KindMessage, "mcpl:push-event": gate.KindPush,
	}
	scopes := t.list("scope")
	for _, scope := range scopes {
		if kind, ok := kinds[scope]; !ok {
			t.warn("scope", "there are no events of the type %q here", scope)
		} else if !slices.Contains(m.Kinds, kind) {
			m.Kinds = append(m.Kinds, kind)
		}
	}
	possible = len(scopes) == 0 || len(m.Kinds) > 0
	for _, key := range []string{"mount", "pathGlob"} {
		if t.has(key) {
			t.warn(key, "there are no workspace events here, so this rule is left out")
			possible = false
		}
	}
	rejectForeign(t)
	return m, possible
}
