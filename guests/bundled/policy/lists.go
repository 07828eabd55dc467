package main

import (
	"strings"

	"github.com/ganglion-rt/ganglion/guests/guest"
	"github.com/ganglion-rt/ganglion/guests/policy"
)

// A long list names mostly single channels or people. Those are looked up, so that only patterns cost each message time.

type agentRule struct{ server, channel, agent string }

type agentRules struct {
	rules    []agentRule
	named    map[string][]int // the rules of one channel, by its id or label
	patterns []int            // the other rules
}

func (a *agentRules) add(rule agentRule) {
	if a.named == nil {
		a.named = map[string][]int{}
	}
	if rule.channel == "" || strings.Contains(rule.channel, "*") {
		a.patterns = append(a.patterns, len(a.rules))
	} else {
		a.named[rule.channel] = append(a.named[rule.channel], len(a.rules))
	}
	a.rules = append(a.rules, rule)
}

// choose returns the agent of the first rule that matches. A channel is matched by its id or its label.
func (a *agentRules) choose(c *policy.Channel, agent string) string {
	first := len(a.rules)
	if first == 0 {
		return agent
	}
	for _, candidates := range [...][]int{a.named[c.ID], a.named[c.Label], a.patterns} {
		for _, i := range candidates {
			if i >= first {
				break
			}
			if rule := &a.rules[i]; guest.Match(rule.server, c.Server) &&
				(rule.channel == "" || guest.Match(rule.channel, c.ID) || c.Label != "" && guest.Match(rule.channel, c.Label)) {
				first, agent = i, rule.agent
			}
		}
	}
	return agent
}

// authors are patterns of the form ID or SERVER/ID. Names are not matched, since anyone can take one.
type authors struct {
	servers  map[string][]string // the patterns of servers, by an id that is no pattern
	patterns [][2]string         // the rest, as server and id
}

func newAuthors(list []string) authors {
	a := authors{servers: make(map[string][]string, len(list))}
	for _, pattern := range list {
		server, id, ok := strings.Cut(pattern, "/")
		if !ok {
			server, id = "*", pattern
		}
		if strings.Contains(id, "*") {
			a.patterns = append(a.patterns, [2]string{server, id})
		} else {
			a.servers[id] = append(a.servers[id], server)
		}
	}
	return a
}

// wrote reports whether one of them is the author of an event.
func (a *authors) wrote(e *policy.Event) bool {
	for _, server := range a.servers[e.Message.AuthorID] {
		if guest.Match(server, e.Channel.Server) {
			return true
		}
	}
	for _, pattern := range a.patterns {
		if guest.Match(pattern[0], e.Channel.Server) && guest.Match(pattern[1], e.Message.AuthorID) {
			return true
		}
	}
	return false
}
