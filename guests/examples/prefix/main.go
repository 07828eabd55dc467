// A policy that gives a message to the agent that its prefix names, without the prefix. Each agent has its own
// conversation on a channel, and an addressed message with no prefix goes to the default agent.
//
//	[policy.config]
//	prefixes = { "!ops" = "oncall", "!legal" = "counsel" }
package main

import (
	"strings"
	"unicode"

	"github.com/ganglion-rt/ganglion/guests/policy"
)

func init() { policy.Register("prefix", "1", configure) }

func configure(setup policy.Setup) (policy.Func, error) {
	agents := map[string]string{}
	table := setup.Config.Object("prefixes")
	for _, prefix := range table.Keys() {
		agents[strings.ToLower(prefix)] = table.OneOf(prefix, "", setup.Agents...)
	}
	return func(e policy.Event) policy.Decision {
		prefix, rest := firstWord(e.Message.Text)
		if e.Addressed() && (strings.HasPrefix(prefix, "@") || strings.HasPrefix(prefix, "<@")) {
			prefix, rest = firstWord(rest) // the mention itself
		}
		agent := agents[strings.ToLower(prefix)]
		switch {
		case e.FromSelf():
			return policy.Because("the agent's own message")
		case e.Channel.Kind == policy.KindNone:
			return policy.Because("an event of no channel").SpawnTrunk("", "").Wake("")
		case agent != "" && rest == "":
			return policy.Because("a prefix alone").Reply("Write your message after " + prefix + ".")
		case agent != "":
			return policy.Because("the prefix "+prefix).Spawn(agent, agent).Wake(agent).WithText(rest)
		case e.Addressed():
			agent = setup.Agents[0]
			return policy.Because("addressed, with no prefix").Spawn(agent, agent).Wake(agent)
		}
		return policy.Because("no prefix, and not addressed")
	}, nil
}

func firstWord(text string) (word, rest string) {
	text = strings.TrimSpace(text)
	if end := strings.IndexFunc(text, unicode.IsSpace); end >= 0 {
		return text[:end], strings.TrimSpace(text[end:])
	}
	return text, ""
}

func main() {}
