// A policy under which /new ends a channel's conversation, and says so with no model call. The next message starts a
// fresh one.
package main

import (
	"strings"

	"github.com/ganglion-rt/ganglion/guests/policy"
)

func init() {
	policy.Register("reset", "1", func(policy.Setup) (policy.Func, error) { return route, nil })
}

func route(e policy.Event) policy.Decision {
	switch _, live := e.Binding(""); {
	case e.FromSelf():
		return policy.Because("the agent's own message")
	case e.Channel.Kind == policy.KindNone:
		return policy.Because("an event of no channel").SpawnTrunk("", "").Wake("")
	case isReset(&e) && live:
		return policy.Because("/new").Stop("", "").Reply("Starting afresh.")
	case isReset(&e):
		return policy.Because("/new").Reply("There is nothing to forget.")
	case e.Addressed():
		return policy.Because("addressed").Spawn("", "").Wake("")
	case live:
		return policy.Because("kept as context").Deliver("")
	}
	return policy.Because("not addressed")
}

// isReset takes the command alone or after a mention, and only from a person.
func isReset(e *policy.Event) bool {
	words := strings.Fields(e.Message.Text)
	if len(words) == 2 && e.Addressed() && strings.Contains(words[0], "@") {
		words = words[1:]
	}
	return len(words) == 1 && words[0] == "/new" && e.Message.Module == "" && !e.Tagged(policy.TagFromBot)
}

func main() {}
