package main

import (
	"strings"
	"testing"
	"time"

	"github.com/ganglion-rt/ganglion/guests/guest"
	"github.com/ganglion-rt/ganglion/guests/policy"
	"github.com/ganglion-rt/ganglion/wasmabi"
)

var now = time.UnixMilli(100_000_000)

func said(kind wasmabi.ChannelKind, edits ...func(*policy.Event)) policy.Event {
	e := policy.Event{
		Now:     now,
		Channel: policy.Channel{Server: "chat", ID: "C1", Label: "#ops-alerts", Kind: kind},
		Message: policy.Message{AuthorID: "U1", AuthorName: "user1"},
	}
	for _, edit := range edits {
		edit(&e)
	}
	return e
}

func addressed(e *policy.Event)  { e.Message.Tags = append(e.Message.Tags, policy.TagAddressed) }
func own(e *policy.Event)        { e.Message.Tags = append(e.Message.Tags, policy.TagFromSelf) }
func fromModule(e *policy.Event) { e.Message = policy.Message{Module: "reminders"} }
func inThread(e *policy.Event)   { e.Message.Thread = "t" }
func fired(e *policy.Event)      { e.Message, e.Timer, e.Timers = policy.Message{}, idleTimer, nil }

func bound(key string, wokenAgo time.Duration) func(*policy.Event) {
	return func(e *policy.Event) {
		e.Bindings = append(e.Bindings, policy.Binding{Key: key, Agent: "assistant", LastWake: now.Add(-wokenAgo), LastDelivery: now})
		e.Timers = []policy.Timer{{Name: idleTimer, At: now}}
	}
}

func TestEachSettingDecidesAsDocumented(t *testing.T) {
	const (
		dm, group, channel, none = policy.KindDM, policy.KindGroupDM, policy.KindChannel, policy.KindNone

		spawn, arm = `spawn "" agent=assistant; `, `; set_timer "idle" at=143200000`
		wakes      = spawn + `deliver "" wake` + arm
	)
	live := bound("", time.Hour)
	for name, c := range map[string]struct {
		settings string
		event    policy.Event
		want     string
	}{
		"a DM wakes":                      {``, said(dm), wakes},
		"a group binds but does not wake": {``, said(group), spawn + `deliver ""` + arm},
		"chatter binds nothing":           {``, said(channel), "nothing"},
		"a mention wakes":                 {``, said(channel, addressed), wakes},
		"a module's event is a mention":   {``, said(channel, fromModule), wakes},
		"chatter is context":              {``, said(channel, live), `deliver ""`},
		"its own message binds nothing":   {``, said(dm, addressed, own), "nothing"},
		"its own message never wakes":     {``, said(dm, addressed, own, live), `deliver ""`},
		"no channel goes to the trunk":    {``, said(none), `spawn "trunk:assistant" agent=assistant trunk; deliver "trunk:assistant" wake`},
		"bind always":                     {`{"bind": {"channel": "always"}}`, said(channel), spawn + `deliver ""` + arm},
		"bind never":                      {`{"bind": {"dm": "never"}}`, said(dm, addressed), "nothing"},
		"wake always":                     {`{"wake": {"channel": "always"}}`, said(channel, live), `deliver "" wake`},
		"wake never":                      {`{"wake": {"dm": "never"}}`, said(dm, addressed, live), `deliver ""`},
		"a thread shares its channel's":   {``, said(channel, addressed, inThread, live), `deliver "" wake`},
		"scope thread":                    {`{"scope": "thread"}`, said(channel, addressed, inThread, live), `spawn "thread:t" agent=assistant from=""; deliver "thread:t" wake`},
		"scope agent":                     {`{"scope": "agent"}`, said(dm), `spawn "agent:assistant" agent=assistant shared; deliver "agent:assistant" wake` + arm},
		"an agent by server":              {`{"agents": [{"server": "work", "agent": "assistant"}, {"server": "ch*", "agent": "ops"}]}`, said(dm), `spawn "" agent=ops; *`},
		"an agent by label":               {`{"agents": [{"channel": "#ops-*", "agent": "ops"}]}`, said(dm), `spawn "" agent=ops; *`},
		"a rule that does not match":      {`{"agents": [{"channel": "C2", "agent": "ops"}]}`, said(dm), wakes},
		"a channel given to another":      {`{"agents": [{"channel": "C1", "agent": "ops"}]}`, said(dm, live), `stop "" closing; spawn "" agent=ops; deliver "" wake`},
		"allowed":                         {`{"allow": ["chat/U*"]}`, said(dm), wakes},
		"allowed on another server":       {`{"allow": ["work/U1"]}`, said(dm, live), "nothing"},
		"a name allows nobody":            {`{"allow": ["user1"]}`, said(dm), "nothing"},
		"an empty list allows nobody":     {`{"allow": []}`, said(dm), "nothing"},
		"a module needs no allowing":      {`{"allow": []}`, said(dm, fromModule), wakes},
		"deny wins":                       {`{"allow": ["*"], "deny": ["U1"]}`, said(dm, live), "nothing"},
		"a blank fork":                    {`{"fork_from_trunk": false}`, said(dm), `spawn "" agent=assistant blank; *`},
		"chatter does not keep it alive":  {``, said(channel, bound("", 12*time.Hour), fired), `stop "" closing`},
		"the timer looks again":           {`{"idle_ttl": "2h"}`, said(channel, live, fired), `set_timer "idle" at=103600000`},
		"no closing turn":                 {`{"idle_ttl": "1h", "closing_prompt": ""}`, said(channel, live, fired), `stop ""`},
		"never idle":                      {`{"idle_ttl": "0"}`, said(dm), spawn + `deliver "" wake`},
		"a message ahead of a late timer": {`{"idle_ttl": "1h"}`, said(dm, live), `stop "" closing; ` + spawn + `deliver "" wake`},
	} {
		route, err := policy.Configure(configure, c.settings, "assistant", "ops")
		if err != nil {
			t.Errorf("%s: %v", name, err)
		} else if d := route(c.event); !guest.Match(c.want, d.String()) || d.Reason == "" {
			t.Errorf("%s:\n got %s (%s)\nwant %s", name, d, d.Reason, c.want)
		}
	}
}

func TestAtTheLimitOnBindingsTheOldestIsStopped(t *testing.T) {
	config, _ := guest.ParseObject([]byte(`{"scope": "thread", "closing_prompt": "Wrap up."}`))
	route, _ := configure(policy.Setup{Config: config, Agents: []string{"assistant"}, Limits: wasmabi.DecisionLimits{Bindings: 2}})
	d := route(said(policy.KindDM, inThread, bound("thread:a", time.Minute), bound("thread:b", time.Hour)))
	if want := `stop "thread:b" closing; spawn "thread:t" agent=assistant; deliver "thread:t" wake`; d.String() != want || d.Actions[0].Text != "Wrap up." {
		t.Errorf("got %+v", d.Actions)
	}
}

func TestAWrongSettingIsRefusedByName(t *testing.T) {
	for settings, want := range map[string]string{
		`{"idle_tll": "1h"}`:                "idle_tll is an unknown setting",
		`{"wake": {"group": "always"}}`:     "wake.group is an unknown setting",
		`{"scope": "room"}`:                 `scope is "room", and must be one of channel, thread, agent`,
		`{"idle_ttl": 12}`:                  "idle_ttl must be a duration",
		`{"idle_ttl": "-1h"}`:               `idle_ttl is "-1h"`,
		`{"allow": "U1"}`:                   "allow must be a list of strings",
		`{"agents": [{"agent": "nobody"}]}`: `agents[0].agent is "nobody"`,
		`{"agents": [{"server": "chat"}]}`:  "agents[0].agent is required",
	} {
		if _, err := policy.Configure(configure, settings, "assistant"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", settings, err, want)
		}
	}
}
