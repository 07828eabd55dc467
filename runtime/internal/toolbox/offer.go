package toolbox

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/ganglion-rt/ganglion/internal/redact"
	"github.com/ganglion-rt/ganglion/mcpl"
	"github.com/ganglion-rt/ganglion/mcpl/content"
	"github.com/ganglion-rt/ganglion/modules"
	"github.com/ganglion-rt/ganglion/runtime/internal/conversation"
	"github.com/ganglion-rt/ganglion/runtime/internal/prompt"
)

// A tool is one that an agent may use.
type tool struct {
	modules.Tool // under its full name; Run is set for the agent's own and a module's
	builtin      *builtin
	server       string
	remoteName   string // as its server knows it
	lane         string // its source; empty for the agent's own, which run side by side

	offer   content.Tool // as the provider is given it
	schema  *schema
	tokens  int
	leftOut string // why, if it is
}

// A Box is the tools of one request.
type Box struct {
	Offered []content.Tool
	Names   []string // of those
	Tokens  int
	Servers prompt.Servers

	kit     *Kit
	byAlias map[string]*tool
	pending []string // the servers whose tool lists are on their way
}

// An Order says what a box is for.
type Order struct {
	Kit     *Kit
	Origin  string // the server that woke the turn
	Budget  int    // tokens
	Refused map[string]conversation.RefusedTools
}

// gather returns the tools that an agent may use now, and the servers.
func (tb *Toolbox) gather(kit *Kit) ([]tool, []mcpl.ServerTools) {
	tools := make([]tool, 0, len(builtins)+1+len(kit.rules.Tools))
	add := func(t tool) {
		if kit.allows(t.Name) {
			tools = append(tools, t)
		}
	}
	for i := range builtins {
		add(tool{Tool: modules.Tool{Tool: builtins[i].Tool}, builtin: &builtins[i], lane: "builtin"})
	}
	if agents := kit.rules.Handover; len(agents) > 0 {
		b := handoverTo(agents)
		add(tool{Tool: modules.Tool{Tool: b.Tool}, builtin: b, lane: "builtin"})
	}
	for _, own := range kit.rules.Tools {
		add(tool{Tool: own})
	}
	for _, t := range tb.opts.Modules.Tools() {
		module, _, _ := strings.Cut(t.Name, "--")
		add(tool{Tool: t, lane: "module/" + module})
	}
	servers := tb.opts.Fleet.Registry().Tools()
	secrets := tb.opts.Store.Secrets.Filter()
	for _, s := range servers {
		lane := "server/" + s.Server
		for _, t := range s.Tools {
			remoteName := t.Name
			t.Name, t.Description = s.Prefix+"--"+remoteName, secrets.Text(t.Description)
			t.InputSchema = schemaWithoutSecrets(t.InputSchema, secrets)
			add(tool{Tool: modules.Tool{Tool: t}, server: s.Server, remoteName: remoteName, lane: lane})
		}
	}
	return tools, servers
}

// Offer returns the tools that an agent may use now, as far as they fit.
func (tb *Toolbox) Offer(order Order) *Box {
	tools, servers := tb.gather(order.Kit)
	box := tb.adapter.pack(tools, order.Budget, order.Refused)
	box.kit = order.Kit
	tb.omissions.note(order.Kit.agent, tools, tb.opts.Log)
	for _, s := range servers {
		if s.Pending {
			box.pending = append(box.pending, s.Server)
		}
	}
	if len(box.Offered) > 0 { // talk of tools only confuses a model that takes none
		box.Servers = aboutServers(servers, tools, order.Origin, tb.opts.Store.Secrets.Filter())
		box.Servers.Missing = append(box.Servers.Missing, slices.Sorted(maps.Keys(tb.opts.Fleet.Closed()))...)
	}
	return box
}

// aboutServers says what a model is told of the servers, of whose tools its agent may use those given.
func aboutServers(servers []mcpl.ServerTools, tools []tool, origin string, secrets redact.Filter) (told prompt.Servers) {
	for _, s := range servers {
		allowed := slices.ContainsFunc(tools, func(t tool) bool { return t.server == s.Server })
		offered := slices.ContainsFunc(tools, func(t tool) bool { return t.server == s.Server && t.leftOut == "" })
		if allowed && (s.Down || !offered) || !s.Known {
			told.Missing = append(told.Missing, s.Server)
		}
		if s.Instructions != "" && (offered || s.Server == origin || len(s.Tools) == 0) {
			told.Instructions = append(told.Instructions, prompt.Instructions{Server: s.Server, Text: secrets.Text(s.Instructions)})
		}
	}
	return told
}

// pack puts tools into a box in their order, and marks those that it leaves out.
func (a *adapter) pack(tools []tool, budget int, refused map[string]conversation.RefusedTools) *Box {
	box := &Box{byAlias: make(map[string]*tool, len(tools))}
	total := 0
	for i := range tools {
		t := &tools[i]
		adapted := a.adapt(t.Tool.Tool)
		if t.offer, t.schema, t.tokens = adapted.Tool, &adapted.schema, adapted.tokens; box.byAlias[t.offer.Name] != nil {
			t.offer.Name = hashed(t.Name, t.server)
		}
		refusal, isRefused := refused[t.offer.Name]
		switch {
		case adapted.err != nil:
			t.leftOut = adapted.err.Error()
		case box.byAlias[t.offer.Name] != nil:
			t.leftOut = "another tool has its name"
		case isRefused:
			t.leftOut = "the provider refuses requests that offer it, so it is tried again later: " + refusal.Error
		default:
			box.byAlias[t.offer.Name], total = t, total+t.tokens
		}
	}
	limit, limited := refused[""]
	if !limited {
		limit.Limit = math.MaxInt
	}
	if total > budget || len(box.byAlias) > limit.Limit {
		shareOut(tools, budget, limit)
	}
	for i := range tools {
		if t := &tools[i]; t.leftOut == "" {
			box.Offered, box.Names, box.Tokens = append(box.Offered, t.offer), append(box.Names, t.offer.Name), box.Tokens+t.tokens
		} else if box.byAlias[t.offer.Name] == t {
			delete(box.byAlias, t.offer.Name)
		}
	}
	return box
}

// shareOut leaves out the tools for which there is no room. The source that has the least so far chooses next, so none
// can crowd out another.
func shareOut(tools []tool, budget int, limit conversation.RefusedTools) {
	type source struct {
		waiting []*tool
		has     int
	}
	var sources []*source
	for i := range tools {
		if t := &tools[i]; t.leftOut == "" {
			if len(sources) == 0 || sources[len(sources)-1].waiting[0].lane != t.lane {
				sources = append(sources, &source{})
			}
			last := sources[len(sources)-1]
			last.waiting = append(last.waiting, t)
		}
	}
	for count := 0; len(sources) > 0; {
		next := slices.MinFunc(sources, func(a, b *source) int { return a.has - b.has })
		t := next.waiting[0]
		switch {
		case count >= limit.Limit:
			t.leftOut = fmt.Sprintf("the provider refuses more than %d tools, so it is tried again later: %s", limit.Limit, limit.Error)
		case t.tokens > budget:
			t.leftOut = "the tools would fill more than half of the model's context; filter some out"
		case steers(t.Name):
			count, budget = count+1, budget-t.tokens
		default:
			count, budget, next.has = count+1, budget-t.tokens, next.has+t.tokens
		}
		if next.waiting = next.waiting[1:]; len(next.waiting) == 0 {
			sources = slices.DeleteFunc(sources, func(s *source) bool { return s == next })
		}
	}
}

// OnlyBuiltin reports whether all of a box's tools are the runtime's own.
func (b *Box) OnlyBuiltin() bool {
	for _, t := range b.byAlias {
		if t.builtin == nil {
			return false
		}
	}
	return true
}
