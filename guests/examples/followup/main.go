// A policy under which whoever addresses the agent can go on talking to it without a new mention, until they have been
// silent for a while. What others say meanwhile is only context.
//
//	[policy.config]
//	window = "10m"
package main

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/ganglion-rt/ganglion/guests/policy"
)

// maxTalkers keeps the state small on a busy channel.
const maxTalkers = 50

func init() { policy.Register("followup", "1", configure) }

func configure(setup policy.Setup) (policy.Func, error) {
	window := setup.Config.Duration("window", 10*time.Minute)
	return func(e policy.Event) policy.Decision { return route(&e, window) }, nil
}

func route(e *policy.Event, window time.Duration) policy.Decision {
	who := strconv.Quote(e.Message.Thread) + strconv.Quote(e.Message.AuthorID)
	others, talking := talkers(e, who)
	reason := "addressed"
	switch _, live := e.Binding(""); {
	case e.FromSelf():
		return policy.Because("the agent's own message")
	case e.Channel.Kind == policy.KindNone:
		return policy.Because("an event of no channel").SpawnTrunk("", "").Wake("")
	case e.Addressed():
	case talking && !e.Tagged(policy.TagFromBot):
		reason = "a follow-up"
	case live:
		return policy.Because("kept as context").Deliver("")
	default:
		return policy.Because("not addressed")
	}
	lines := append(others[max(0, len(others)-maxTalkers):], strconv.FormatInt(e.Now.Add(window).UnixMilli(), 10)+" "+who+"\n")
	return policy.Because(reason).Spawn("", "").Wake("").Remember([]byte(strings.Join(lines, "")))
}

// talkers reads the state, which has a line for each person in a thread: when their window ends, and who they are.
func talkers(e *policy.Event, who string) (others []string, talking bool) {
	others = slices.DeleteFunc(slices.Collect(strings.Lines(string(e.State))), func(line string) bool {
		end, person, _ := strings.Cut(strings.TrimSpace(line), " ")
		endMS, _ := strconv.ParseInt(end, 10, 64)
		open := endMS > e.Now.UnixMilli()
		talking = talking || open && person == who
		return !open || person == who
	})
	return others, talking
}

func main() {}
