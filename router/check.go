package router

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/ganglion-rt/ganglion/internal/routestore"
	"github.com/ganglion-rt/ganglion/wasmabi"
)

const maxName = 1024 // bytes of a key, a timer's name or a thread

// A plan is what a valid decision does to the bindings.
type plan struct {
	spawns    []plannedSpawn
	endsBatch bool // it stops, aborts or undoes, which the view cannot follow
}

// A plannedSpawn is a spawn of a key that is not bound when its turn comes.
type plannedSpawn struct {
	action int
	id     routestore.Identity
	fresh  bool // no live conversation can have this identity by then
}

// A checker follows a decision through a copy of the view.
type checker struct {
	policy   *Policy
	channel  wasmabi.Channel
	event    *routestore.Event
	bindings []routestore.Binding
	timers   []routestore.Timer
	stopped  []routestore.Binding
	plan     plan
}

// check says whether a decision may be applied, and changes nothing but to name the default agent in its spawns.
func check(policy *Policy, view *routestore.View, event *routestore.Event, d *wasmabi.Decision) (plan, error) {
	limits := &policy.Limits
	if len(d.Actions) > limits.Actions {
		return plan{}, fmt.Errorf("the decision has %d actions, and the limit is %d", len(d.Actions), limits.Actions)
	}
	if len(d.State) > limits.StateBytes {
		return plan{}, fmt.Errorf("the state has %d bytes, and the limit is %d", len(d.State), limits.StateBytes)
	}

	c := checker{policy: policy, channel: view.Channel, event: event, bindings: view.Bindings, timers: view.Timers}
	if event.Timer != nil {
		c.timers = setTimer(slices.Clone(c.timers), event.Timer.Name, 0)
	}
	for i := range d.Actions {
		if err := c.action(i, &d.Actions[i]); err != nil {
			return plan{}, fmt.Errorf("action %d (%v): %w", i+1, d.Actions[i].Kind, err)
		}
	}

	// A channel that is over a limit, because the limit was lowered, may stay there but not grow.
	if n := len(c.bindings); n > max(limits.Bindings, len(view.Bindings)) {
		return plan{}, fmt.Errorf("the channel would have %d bindings, and the limit is %d", n, limits.Bindings)
	}
	if n := len(c.timers); n > max(limits.Timers, len(view.Timers)) {
		return plan{}, fmt.Errorf("the channel would have %d timers, and the limit is %d", n, limits.Timers)
	}
	return c.plan, nil
}

func (c *checker) action(index int, a *wasmabi.Action) error {
	if n := max(len(a.Key), len(a.Name), len(a.Thread), len(a.From), len(a.NoteFrom)); n > maxName {
		return fmt.Errorf("a key, name or thread has %d bytes, and the limit is %d", n, maxName)
	}
	switch a.Kind {
	case wasmabi.ActionSpawn:
		return c.spawn(index, a)
	case wasmabi.ActionDeliver:
		return c.deliver(a)
	case wasmabi.ActionStop:
		return c.stop(a)
	case wasmabi.ActionSetTimer:
		c.timers = setTimer(slices.Clone(c.timers), a.Name, a.AtMS)
		return nil
	case wasmabi.ActionReply:
		if err := c.mayReply(); err != nil || strings.TrimSpace(a.Text) != "" {
			return err
		}
		return errors.New("the reply has no text")
	case wasmabi.ActionAbort, wasmabi.ActionUndo:
		if c.plan.endsBatch = true; a.Report {
			return c.mayReply()
		}
		return nil
	}
	return errors.New("this host does not know the action")
}

func (c *checker) spawn(index int, a *wasmabi.Action) error {
	if a.Agent == "" && len(c.policy.Agents) > 0 {
		a.Agent = c.policy.Agents[0]
	}
	switch {
	case !slices.Contains(c.policy.Agents, a.Agent):
		return fmt.Errorf("there is no agent %.64q; the agents are %s", a.Agent, strings.Join(c.policy.Agents, ", "))
	case a.Scope < wasmabi.ScopeChannel || a.Scope > wasmabi.ScopeTrunk:
		return fmt.Errorf("this host does not know scope %d", a.Scope)
	case a.Scope == wasmabi.ScopeTrunk && c.channel.Kind != wasmabi.KindNone:
		return errors.New("a trunk takes only events of no channel")
	}
	at, bound := findBinding(c.bindings, a.Key)
	if bound {
		return nil
	}
	if a.HasFrom {
		switch from, found := source(c.bindings, c.stopped, a.From); {
		case !found:
			return fmt.Errorf("it is to start from key %q, which is not bound", a.From)
		case a.Scope != wasmabi.ScopeChannel:
			return errors.New("only a conversation of this channel alone can start from another's context")
		case from.Scope == wasmabi.ScopeTrunk:
			return errors.New("only the agent's share_trunk lets a conversation start from a trunk")
		}
	}
	id := identity(a)
	c.bindings = slices.Insert(slices.Clone(c.bindings), at, routestore.Binding{Key: a.Key, Conversation: routestore.Conversation{Identity: id}})
	fresh := id.Scope == wasmabi.ScopeChannel || slices.ContainsFunc(c.stopped, func(b routestore.Binding) bool { return b.Conversation.Identity == id })
	c.plan.spawns = append(c.plan.spawns, plannedSpawn{action: index, id: id, fresh: fresh})
	return nil
}

func (c *checker) deliver(a *wasmabi.Action) error {
	if _, bound := findBinding(c.bindings, a.Key); !bound {
		return fmt.Errorf("key %q is not bound; spawn it first", a.Key)
	}
	if c.event.Timer != nil && !a.HasText {
		return errors.New("a timer has no message, so its delivery needs text")
	}
	return nil
}

func (c *checker) stop(a *wasmabi.Action) error {
	at, bound := findBinding(c.bindings, a.Key)
	if !bound {
		return nil
	}
	id := c.bindings[at].Conversation.Identity
	if id.Scope == wasmabi.ScopeTrunk {
		return errors.New("a trunk cannot be stopped")
	}
	c.stopped = append(c.stopped, c.bindings[at])
	c.bindings = slices.Delete(slices.Clone(c.bindings), at, at+1)
	c.plan.endsBatch = true
	return nil
}

func (c *checker) mayReply() error {
	switch {
	case c.event.Timer != nil:
		return errors.New("a timer has no message to reply to")
	case c.channel.Kind == wasmabi.KindNone:
		return errors.New("an event of no channel has nowhere to reply to")
	}
	return nil
}

// source finds the conversation that a key points at, or did until the decision stopped it.
func source(bindings, stopped []routestore.Binding, key string) (routestore.Conversation, bool) {
	if at, bound := findBinding(bindings, key); bound {
		return bindings[at].Conversation, true
	}
	for _, b := range slices.Backward(stopped) {
		if b.Key == key {
			return b.Conversation, true
		}
	}
	return routestore.Conversation{}, false
}

// identity returns what a checked spawn asks for.
func identity(spawn *wasmabi.Action) routestore.Identity {
	if spawn.Scope == wasmabi.ScopeTrunk {
		return routestore.Identity{Scope: spawn.Scope, Agent: spawn.Agent}
	}
	return routestore.Identity{Scope: spawn.Scope, Agent: spawn.Agent, Key: spawn.Key}
}
