package main

import (
	"slices"
	"strings"
	"time"

	"github.com/ganglion-rt/ganglion/guests/policy"
)

// idleTimer is the one timer of a channel. It is armed for the first moment at which a conversation could be idle,
// and looks again when it fires, so that a message never has to move it.
const idleTimer = "idle"

// sharedPrefix begins the key of a conversation that channels share.
const sharedPrefix = "agent:"

func (s *settings) route(e policy.Event) policy.Decision {
	switch {
	case e.Timer != "":
		return s.closeIdle(&e)
	case e.Handover != nil:
		return s.handOver(&e)
	case e.Message.Module != "":
	case s.deny.wrote(&e):
		return policy.Because("the author is on the deny list")
	case e.Channel.Kind == policy.KindNone && e.Message.AuthorID == "":
	case !s.allowAll && !s.allow.wrote(&e):
		return policy.Because("the author is not on the allow list")
	}
	agent := s.agents.choose(&e.Channel, s.defaultAgent)
	if e.Channel.Kind != policy.KindNone {
		return s.toConversation(&e, agent)
	}
	key, d := "trunk:"+agent, policy.Because("an event of no channel goes to the trunk")
	if _, bound := e.Binding(key); !bound {
		d = d.SpawnTrunk(key, agent)
	}
	if e.FromSelf() {
		return d.Deliver(key)
	}
	return d.Wake(key)
}

// place returns the key of a message's conversation, and its agent. That is the one that the settings choose, unless
// the conversation or its channel has been handed over.
func (s *settings) place(e *policy.Event, chosen string) (key, agent string) {
	if s.scope == "thread" && e.Message.Thread != "" {
		key = "thread:" + e.Message.Thread
	}
	b, bound := e.Binding(key)
	if key != "" && (!bound || s.isIdle(&b, e.Now)) {
		b, _ = e.Binding("")
	}
	switch {
	case b.HandedOver && !s.isIdle(&b, e.Now):
		return key, b.Agent
	case s.scope == "agent":
		return sharedPrefix + chosen, chosen
	}
	return key, chosen
}

// handOver gives a conversation to the agent that it asks for. One that channels share goes on for the others.
func (s *settings) handOver(e *policy.Event) policy.Decision {
	from, key := e.Handover.Key, e.Handover.Key
	if b, _ := e.Binding(from); b.Scope == policy.ScopeShared {
		key = ""
	}
	var d policy.Decision
	if _, bound := e.Binding(key); bound {
		d = d.Stop(key, "")
	}
	d = d.Spawn(key, e.Handover.Agent).From(from).Wake(key)
	d.Reason = "handed over to " + e.Handover.Agent
	return s.arm(e, d, true)
}

func (s *settings) toConversation(e *policy.Event, chosen string) policy.Decision {
	key, agent := s.place(e, chosen)
	if name := s.command(e); name != "" {
		return s.obey(e, name, key, agent)
	}
	own := e.FromSelf()
	wake := !own && s.wake.fires(e)

	// The timer may be behind this message in the queue, and a reload may have given the channel to another agent.
	var d policy.Decision
	b, bound := e.Binding(key)
	live := bound && !s.isIdle(&b, e.Now) && (b.Agent == agent || agent == "")
	switch {
	case live:
	case own:
		return s.arm(e, policy.Because("the agent's own message"), false)
	case !s.bind.fires(e) && e.Addressed():
		return s.arm(e, policy.Because("no conversation here, and the bind setting starts none"), false)
	case !s.bind.fires(e):
		return s.arm(e, policy.Because("not addressed, and no conversation here"), false)
	default:
		d = s.spawn(e, key, agent, bound)
	}

	switch {
	case wake && e.Message.Module != "":
		d.Reason = "an event from a module"
	case wake && e.Channel.Kind == policy.KindDM:
		d.Reason = "a direct message"
	case wake && e.Addressed():
		d.Reason = "addressed"
	case wake:
		d.Reason = "every message wakes here"
	case own:
		d.Reason = "the agent's own message, kept as context"
	case e.Addressed():
		d.Reason = "the wake setting asks for no turn, kept as context"
	default:
		d.Reason = "not addressed, kept as context"
	}
	if wake {
		return s.arm(e, d.Wake(key), !live)
	}
	return s.arm(e, d.Deliver(key), !live)
}

// spawn starts a conversation at key, after stopping the one that is there, or else the oldest if the channel is full.
func (s *settings) spawn(e *policy.Event, key, agent string, bound bool) policy.Decision {
	var d policy.Decision
	if bound {
		d = d.Stop(key, s.closingPrompt)
	}
	if excess := len(e.Bindings) + 1 - s.maxBindings - len(d.Actions); excess > 0 {
		oldest := slices.DeleteFunc(slices.Clone(e.Bindings), func(b policy.Binding) bool { return b.Key == key })
		slices.SortStableFunc(oldest, func(a, b policy.Binding) int { return a.LastWake.Compare(b.LastWake) })
		for _, b := range oldest[:min(excess, s.maxStops-len(d.Actions))] {
			d = d.Stop(b.Key, s.closingPrompt)
		}
	}
	d = s.spawnPlain(d, key, agent)
	if s.carryOver {
		d = d.NoteFrom(key)
	}
	// A thread's first message, and the answer to it, are in the conversation of its channel.
	if b, bound := e.Binding(""); bound && s.scope == "thread" && key != "" && b.Agent == agent {
		d = d.From("")
	}
	return d
}

func (s *settings) spawnPlain(d policy.Decision, key, agent string) policy.Decision {
	if strings.HasPrefix(key, sharedPrefix) {
		d = d.SpawnShared(key, agent)
	} else {
		d = d.Spawn(key, agent)
	}
	if s.blank {
		d = d.Blank()
	}
	return d
}

func (s *settings) isIdle(b *policy.Binding, now time.Time) bool {
	return s.idle > 0 && b.Scope != policy.ScopeTrunk && now.UnixMilli()-b.LastWake.UnixMilli() >= s.idle.Milliseconds()
}

// arm sets the idle timer if there is none, or if a shorter idle_ttl has made it late. It takes the bindings as this
// event found them, which at worst makes the timer fire early.
func (s *settings) arm(e *policy.Event, d policy.Decision, spawned bool) policy.Decision {
	if s.idle == 0 || len(e.Bindings) == 0 && !spawned {
		return d
	}
	if at, armed := e.Armed(idleTimer); armed && at.UnixMilli()-e.Now.UnixMilli() <= s.idle.Milliseconds() {
		return d
	}
	first := e.Now
	for i := range e.Bindings {
		if b := &e.Bindings[i]; b.LastWake.Before(first) {
			first = b.LastWake
		}
	}
	return d.SetTimer(idleTimer, first.Add(s.idle))
}

func (s *settings) closeIdle(e *policy.Event) policy.Decision {
	d := policy.Because("no conversation is idle yet")
	var first time.Time // the earliest last wake of those that stay
	for i := range e.Bindings {
		switch b := &e.Bindings[i]; {
		case s.idle == 0 || b.Scope == policy.ScopeTrunk:
		case s.isIdle(b, e.Now) && len(d.Actions) < s.maxStops:
			d = d.Stop(b.Key, s.closingPrompt)
			d.Reason = "idle for " + s.idle.String()
		case first.IsZero() || b.LastWake.Before(first):
			first = b.LastWake
		}
	}
	if first.IsZero() {
		return d
	}
	return d.SetTimer(idleTimer, first.Add(s.idle))
}
