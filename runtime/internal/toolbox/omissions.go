package toolbox

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"go.uber.org/zap"

	"github.com/ganglion-rt/ganglion/runtime/internal/text"
)

// An omission names at most maxNamed tools, and an agent has at most maxOmissions.
const (
	maxNamed     = 10
	maxOmissions = 100
)

// maxWarned is how many omissions are remembered, so that each is logged once.
const maxWarned = 20_000

// omissions are the tools that were left out of each agent's last request.
type omissions struct {
	mu      sync.Mutex
	byAgent map[string]map[omission][]string
	warned  map[omission]bool
}

// An omission is one reason for which tools of one server are left out for an agent.
type omission struct{ agent, server, why string }

func (o *omissions) note(agent string, tools []tool, log *zap.Logger) {
	now := map[omission][]string{}
	for i := range tools {
		if t := &tools[i]; t.leftOut != "" {
			if key := (omission{agent, t.server, t.leftOut}); len(now) < maxOmissions || now[key] != nil {
				now[key] = append(now[key], t.Name)
			}
		}
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.byAgent == nil {
		o.byAgent = map[string]map[omission][]string{}
	}
	o.byAgent[agent] = now
	for key, names := range now {
		if o.warned == nil || len(o.warned) >= maxWarned {
			o.warned = map[omission]bool{}
		}
		if !o.warned[key] {
			o.warned[key] = true
			log.Warn("a tool is left out", zap.String("agent", agent), zap.String("tool", list(names)), zap.String("error", key.why))
		}
	}
}

// LeftOut says which of a server's tools were left out of each agent's last request, and why.
func (tb *Toolbox) LeftOut(server string) (warnings []string) {
	tb.omissions.mu.Lock()
	defer tb.omissions.mu.Unlock()
	for all := range maps.Values(tb.omissions.byAgent) {
		for key, names := range all {
			if key.server == server {
				line := fmt.Sprintf("left out for agent %s: %s: %s", key.agent, list(names), key.why)
				warnings = append(warnings, strings.Join(strings.Fields(text.Valid(line)), " "))
			}
		}
	}
	slices.Sort(warnings)
	return warnings
}

// Forget drops what is known of the agents' last requests, as when the configuration has changed.
func (tb *Toolbox) Forget() {
	tb.omissions.mu.Lock()
	defer tb.omissions.mu.Unlock()
	clear(tb.omissions.byAgent)
}

func list(names []string) string {
	if len(names) > maxNamed {
		return fmt.Sprintf("%.100q and %d more", names[:maxNamed], len(names)-maxNamed)
	}
	return fmt.Sprintf("%.100q", names)
}
