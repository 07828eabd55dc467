package runtime

import (
	"cmp"
	"reflect"
	"slices"
	"strings"

	"github.com/ganglion-rt/ganglion/runtime/internal/diff"
	"github.com/ganglion-rt/ganglion/runtime/internal/models"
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

// diffAgents takes Go tools for equal when they describe themselves alike, since functions cannot be compared.
func diffAgents(old, next []Agent) (d diff.Diff) {
	plain := func(a Agent) Agent {
		tools := a.Tools
		a.Model, a.Fallback, a.Tools, a.SystemFunc = nil, nil, nil, nil
		for _, tool := range tools {
			a.Tools = append(a.Tools, Tool{Tool: tool.Tool})
		}
		return a
	}
	before := map[string]Agent{}
	for _, a := range old {
		before[a.Name] = a
	}
	for _, a := range next {
		switch b, existed := before[a.Name]; {
		case !existed:
			d.Added = append(d.Added, a.Name)
		case models.Same(a.Model, b.Model) && slices.EqualFunc(a.Fallback, b.Fallback, models.Same) &&
			(a.SystemFunc == nil) == (b.SystemFunc == nil) && reflect.DeepEqual(plain(a), plain(b)):
			d.Kept = append(d.Kept, a.Name)
		default:
			d.Changed = append(d.Changed, a.Name)
		}
		delete(before, a.Name)
	}
	for name := range before {
		d.Removed = append(d.Removed, name)
	}
	return d
}
