// A policy that triages to specialists by a rota in the policy's outside data. The default agent answers first. A
// picture or a file goes straight to the specialist for its type. A handover is granted while the specialist is on duty,
// and declined otherwise.
//
//	[policy]
//	data = "rota.json"
//
// The hours are in UTC, and a shift may cross midnight:
//
//	{"shifts": [{"agent": "billing", "days": ["Mon", "Tue"], "from": 9, "to": 17, "attachments": ["application/pdf"]}]}
package main

import (
	"slices"
	"time"

	"github.com/ganglion-rt/ganglion/guests/guest"
	"github.com/ganglion-rt/ganglion/guests/policy"
)

func init() {
	policy.Register("triage", "1", configure, policy.FeatureHandover, policy.FeatureSpawnFrom, policy.FeaturePolicyData)
}

type shift struct {
	agent       string
	days        []string // on which it begins; none means every day
	from, to    int
	attachments []string // patterns of MIME types
}

func (s *shift) covers(now time.Time) bool {
	began := now.UTC().Add(-time.Duration(s.from) * time.Hour)
	hours := (s.to-s.from+23)%24 + 1
	return began.Hour() < hours && (len(s.days) == 0 || slices.Contains(s.days, began.Weekday().String()[:3]))
}

func (s *shift) takes(a policy.Attachment) bool {
	return slices.ContainsFunc(s.attachments, func(pattern string) bool { return guest.Match(pattern, a.MIMEType) })
}

// readRota panics at a mistake. That parks the event with the cause, and it is routed again when the data changes.
func readRota(data string, agents []string) (shifts []shift) {
	rota, err := guest.ParseObject([]byte(data))
	if err != nil {
		panic("the rota: " + err.Error())
	}
	for _, o := range rota.Objects("shifts") {
		o.Require("agent")
		s := shift{o.OneOf("agent", "", agents...), o.Strings("days"), o.Int("from", 0), o.Int("to", 24), o.Strings("attachments")}
		if min(s.from, s.to) < 0 || s.from > 23 || s.to > 24 {
			o.Reject("from", "and to must be hours of the day")
		}
		for _, day := range s.days {
			if !slices.Contains([]string{"Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"}, day) {
				o.Reject("days", "has "+day+", and may have Mon to Sun")
			}
		}
		shifts = append(shifts, s)
	}
	if rota.RejectUnread(); rota.Err() != nil {
		panic("the rota: " + rota.Err().Error())
	}
	return shifts
}

func configure(setup policy.Setup) (policy.Func, error) {
	var read string // shifts is a cache of this
	var shifts []shift
	return func(e policy.Event) policy.Decision {
		if e.Data != read {
			shifts, read = readRota(e.Data, setup.Agents), e.Data
		}
		return route(&e, slices.DeleteFunc(slices.Clone(shifts), func(s shift) bool { return !s.covers(e.Now) }))
	}, nil
}

func route(e *policy.Event, onDuty []shift) policy.Decision {
	if h := e.Handover; h != nil {
		if !slices.ContainsFunc(onDuty, func(s shift) bool { return s.agent == h.Agent }) {
			return policy.Because(h.Agent + " is off duty").Wake(h.Key).WithText(h.Agent + " is off duty.")
		}
		return giveTo(e, h.Agent, h.Agent+" is on duty")
	}
	if e.FromSelf() || !e.Addressed() || e.Channel.Kind == policy.KindNone {
		return policy.Because("not for us")
	}
	for _, s := range onDuty {
		if slices.ContainsFunc(e.Message.Attachments, s.takes) {
			return giveTo(e, s.agent, "an attachment for "+s.agent)
		}
	}
	return policy.Because("addressed").Spawn("", "").Wake("")
}

// giveTo wakes the channel's conversation, which an agent first takes over unless it has it.
func giveTo(e *policy.Event, agent, reason string) policy.Decision {
	d := policy.Because(reason)
	if b, bound := e.Binding(""); bound && b.Agent != agent {
		return d.Stop("", "").Spawn("", agent).From("").Wake("")
	}
	return d.Spawn("", agent).Wake("")
}

func main() {}
