package runtime

import (
	"bytes"
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/ganglion-rt/ganglion/mcpl"
	"github.com/ganglion-rt/ganglion/mcpl/content"
	"github.com/ganglion-rt/ganglion/runtime/internal/diff"
	"github.com/ganglion-rt/ganglion/runtime/internal/models"
	"github.com/ganglion-rt/ganglion/runtime/internal/modhost"
)

// Changes say what a reload did to each part, by such names as "policy", "gate", "agents.helper", "servers.chat" and
// "modules.notes".
type Changes struct {
	Kept    []string `json:"kept"`
	Changed []string `json:"changed"`
	Added   []string `json:"added"`
	Removed []string `json:"removed"`
}

func (c Changes) summary() string {
	var parts []string
	for verb, names := range map[string][]string{"added": c.Added, "changed": c.Changed, "removed": c.Removed} {
		if len(names) > 0 {
			parts = append(parts, verb+" "+strings.Join(names, ", "))
		}
	}
	slices.Sort(parts)
	return cmp.Or(strings.Join(parts, "; "), "nothing changed")
}

// diffSettings compares all but the servers and modules. For those, a core reports what it did to the ones that run.
func diffSettings(old, next *settings) diff.Diff {
	d := diff.Diff{Kept: []string{}, Changed: []string{}, Added: []string{}, Removed: []string{}}
	d.Note("policy", next.samePolicy(old))
	d.Note("gate", reflect.DeepEqual(old.Gate, next.Gate))
	for part, same := range map[string]bool{ // these are named only when they change
		"policy.data": bytes.Equal(old.Policy.Data, next.Policy.Data),
		"people":      reflect.DeepEqual(old.People, next.People),
		"schedules":   fmt.Sprint(old.Schedules) == fmt.Sprint(next.Schedules), // zones are equal by their names
		"webhooks":    slices.Equal(old.Webhooks, next.Webhooks),
	} {
		if !same {
			d.Changed = append(d.Changed, part)
		}
	}
	d.Merge("agents.", diff.Lists(old.Agents, next.Agents, func(a Agent) string { return a.Name }, sameAgent))
	return d
}

// diffOnFollower compares the servers and modules too, since a follower runs none.
func diffOnFollower(old, next *settings) diff.Diff {
	d := diffSettings(old, next)
	d.Merge("servers.", diff.Lists(old.Servers, next.Servers, func(s mcpl.Server) string { return s.ID },
		func(a, b mcpl.Server) bool { return reflect.DeepEqual(a, b) }))
	d.Merge("modules.", diff.Lists(old.modules, next.modules, func(m modhost.Spec) string { return m.Name },
		func(a, b modhost.Spec) bool { return a.Same(b) && (b.Wasm == nil || old.Engine == next.Engine) }))
	return d
}

// sameAgent takes Go tools for equal when they describe themselves alike, since functions cannot be compared.
func sameAgent(a, b Agent) bool {
	return models.Same(a.Model, b.Model) && slices.EqualFunc(a.Fallback, b.Fallback, models.Same) &&
		(a.SystemFunc == nil) == (b.SystemFunc == nil) && reflect.DeepEqual(plain(a), plain(b))
}

// A plainAgent is what can be compared of an agent: it has no models and no functions.
type plainAgent struct {
	settings Agent
	tools    []content.Tool
}

func plain(a Agent) plainAgent {
	var tools []content.Tool
	for _, tool := range a.Tools {
		tools = append(tools, tool.Tool)
	}
	a.Model, a.Fallback, a.Tools, a.SystemFunc = nil, nil, nil, nil
	return plainAgent{a, tools}
}
