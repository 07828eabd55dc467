// A policy that keeps one conversation for a person's direct messages, whichever platform they write from. Each answer
// goes back to where its question came from. Other channels get a conversation of their own.
//
//	[policy.config.people]
//	user1 = ["discord/80351110", "slack/U024BE7LH"] # SERVER/AUTHOR-ID
package main

import (
	"strings"

	"github.com/ganglion-rt/ganglion/guests/policy"
)

func init() { policy.Register("person", "1", configure) }

type account struct{ server, id string }

func configure(setup policy.Setup) (policy.Func, error) {
	people := map[account]string{}
	table := setup.Config.Object("people")
	for _, person := range table.Keys() {
		for _, written := range table.Strings(person) {
			server, id, _ := strings.Cut(written, "/")
			if other, taken := people[account{server, id}]; taken || id == "" {
				table.Reject(person, "has "+written+", which "+problem(other))
			}
			people[account{server, id}] = person
		}
	}
	return func(e policy.Event) policy.Decision {
		person, known := people[account{e.Channel.Server, e.Message.AuthorID}]
		switch {
		case e.FromSelf():
			return policy.Because("the agent's own message")
		case e.Channel.Kind == policy.KindNone:
			return policy.Because("an event of no channel").SpawnTrunk("", "").Wake("")
		case e.Channel.Kind == policy.KindDM && known:
			return policy.Because("a direct message from "+person).SpawnShared(person, "").Wake(person)
		case e.Message.Module != "" && len(e.Bindings) > 0: // such as a reminder, which has no author
			return policy.Because("an event from a module").Wake(e.Bindings[len(e.Bindings)-1].Key)
		case e.Addressed():
			return policy.Because("addressed").Spawn("", "").Wake("")
		}
		return policy.Because("not addressed")
	}, nil
}

func problem(owner string) string {
	if owner == "" {
		return "is not SERVER/AUTHOR-ID"
	}
	return owner + " has too"
}

func main() {}
