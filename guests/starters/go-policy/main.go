// A routing policy: each channel gets a conversation once the agent is addressed there.
package main

import "github.com/ganglion-rt/ganglion/guests/policy"

func init() { policy.Register("starter", "1", configure) }

// configure runs once on each instance. Read your [policy.config] here, from setup.Config.
func configure(setup policy.Setup) (policy.Func, error) {
	return route, nil
}

// key names a conversation on its channel. With one key, a channel has one conversation.
const key = ""

func route(e policy.Event) policy.Decision {
	_, live := e.Binding(key)
	switch {
	case e.FromSelf():
		return policy.Because("the agent's own message")
	case e.Channel.Kind == policy.KindNone:
		return policy.Because("an event of no channel").SpawnTrunk(key, "").Wake(key)
	case e.Addressed():
		return policy.Because("addressed").Spawn(key, "").Wake(key)
	case live:
		return policy.Because("kept as context").Deliver(key)
	}
	return policy.Because("not addressed")
}

func main() {} // never runs
