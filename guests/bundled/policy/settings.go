package main

import (
	"cmp"
	"math"
	"strings"
	"time"

	"github.com/ganglion-rt/ganglion/guests/guest"
	"github.com/ganglion-rt/ganglion/guests/policy"
)

const defaultClosingPrompt = "This conversation has been idle and is now closing. If anything in it should be " +
	"remembered or handed on, do that now with your tools. What you write in this turn is posted nowhere."

const carryOverPrompt = "This conversation has been idle and is now closing. Write a short note of what is worth " +
	"remembering from it and from any earlier note: the next conversation here starts from that text alone."

// A trigger says which messages bind or wake.
type trigger string

const (
	always  trigger = "always"
	mention trigger = "mention"
	never   trigger = "never"
)

// triggers holds one for each kind of channel.
type triggers [policy.KindChannel + 1]trigger

type settings struct {
	scope         string
	idle          time.Duration // 0: conversations never close
	bind, wake    triggers
	agents        agentRules
	defaultAgent  string
	allow, deny   authors
	allowAll      bool
	closingPrompt string
	blank         bool
	carryOver     bool
	commands      string // their prefix; empty: there are none
	maxBindings   int
	maxStops      int // in one decision, with room for a spawn, a delivery and the timer
}

func configure(setup policy.Setup) (policy.Func, error) {
	c := setup.Config
	s := &settings{
		scope:         c.OneOf("scope", "channel", "channel", "thread", "agent"),
		idle:          c.Duration("idle_ttl", 12*time.Hour),
		bind:          readTriggers(c.Object("bind"), always),
		wake:          readTriggers(c.Object("wake"), mention),
		allow:         newAuthors(c.Strings("allow")),
		allowAll:      !c.Has("allow"),
		deny:          newAuthors(c.Strings("deny")),
		closingPrompt: defaultClosingPrompt,
		carryOver:     c.Bool("carry_over", false),
		commands:      c.String("commands", ""),
		blank:         !c.Bool("fork_from_trunk", true),
		maxBindings:   cmp.Or(setup.Limits.Bindings, math.MaxInt32),
		maxStops:      max(1, cmp.Or(setup.Limits.Actions, math.MaxInt32)-3),
	}
	if s.carryOver {
		s.closingPrompt = carryOverPrompt
	}
	if s.closingPrompt = c.String("closing_prompt", s.closingPrompt); s.carryOver && strings.TrimSpace(s.closingPrompt) == "" {
		c.Reject("carry_over", "needs a closing turn, so closing_prompt must not be empty")
	}
	if strings.ContainsAny(s.commands, " \t\r\n") {
		c.Reject("commands", `must be a prefix with no spaces, such as "!"`)
	}
	if len(setup.Agents) > 0 {
		s.defaultAgent = setup.Agents[0]
	}
	for _, rule := range c.Objects("agents") {
		rule.Require("agent")
		s.agents.add(agentRule{
			server:  rule.String("server", "*"),
			channel: rule.String("channel", ""),
			agent:   rule.OneOf("agent", s.defaultAgent, setup.Agents...),
		})
	}
	return s.route, nil
}

func readTriggers(table *guest.Object, groupDM trigger) triggers {
	read := func(key string, fallback trigger) trigger {
		return trigger(table.OneOf(key, string(fallback), string(always), string(mention), string(never)))
	}
	return triggers{
		policy.KindDM:      read("dm", always),
		policy.KindGroupDM: read("group_dm", groupDM),
		policy.KindChannel: read("channel", mention),
	}
}

func (t *triggers) fires(e *policy.Event) bool {
	switch t[min(e.Channel.Kind, policy.KindChannel)] {
	case always:
		return true
	case mention:
		return e.Addressed()
	}
	return false
}
