package runtime

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"time"
	"unicode/utf8"

	"github.com/ganglion-rt/ganglion/guests/builtin"
	"github.com/ganglion-rt/ganglion/internal/policydata"
	"github.com/ganglion-rt/ganglion/runtime/internal/models"
	"github.com/ganglion-rt/ganglion/runtime/internal/modhost"
	"github.com/ganglion-rt/ganglion/runtime/internal/people"
	"github.com/ganglion-rt/ganglion/runtime/internal/timetable"
	"github.com/ganglion-rt/ganglion/runtime/internal/turn"
	"github.com/ganglion-rt/ganglion/runtime/internal/wake"
	"github.com/ganglion-rt/ganglion/runtime/model"
)

// settings are a configuration that has been checked, with its defaults filled in.
type settings struct {
	Config
	agentNames []string // the default one first, and the rest sorted
	turns      *turn.Settings
	gate       *wake.Gate
	people     *people.Rules
	modules    []modhost.Spec
	schedules  map[string]timetable.Entry
	webhooks   map[string]hook
}

var validName = regexp.MustCompile(`^[\pL\pN_][\pL\pN_. -]*$`)

func checkName(what, name string) error {
	if !validName.MatchString(name) || utf8.RuneCountInString(name) > 64 {
		return fmt.Errorf("%s %q: a name is 1 to 64 letters, digits, spaces, dots, hyphens and underscores", what, name)
	}
	return nil
}

// compile reports every mistake in a configuration that can be told without loading a guest.
func compile(config Config) (*settings, error) {
	s := &settings{Config: config}
	s.Limits = Limits{
		Turns: cmp.Or(config.Limits.Turns, 16), Backlog: cmp.Or(config.Limits.Backlog, 10_000),
		HookTimeout: cmp.Or(config.Limits.HookTimeout, 30*time.Second),
	}
	var gateErr, peopleErr error
	s.gate, gateErr = wake.Compile(config.Gate)
	s.people, peopleErr = people.Compile(config.People.Allow, config.People.Admins, config.People.Channels)
	errs := []error{s.compileAgents(), s.compilePolicy(), s.compileSchedules(), s.compileWebhooks(), s.checkPrices(), gateErr, peopleErr}
	if config.Dir == "" && config.Cluster == nil {
		errs = append(errs, errors.New("the configuration names no data directory"))
	}
	if s.Limits.Turns < 0 || s.Limits.Backlog < 0 || s.Limits.HookTimeout < 0 || config.Retention < 0 {
		errs = append(errs, errors.New("a limit or the retention is negative"))
	}
	named := map[string]bool{}
	once := func(what, name string) {
		if named[what+name] {
			errs = append(errs, fmt.Errorf("%s %s is configured twice", what, name))
		}
		named[what+name] = true
	}
	for _, server := range config.Servers {
		once("server", server.ID)
		errs = append(errs, server.Validate())
	}
	for _, m := range config.Modules {
		once("module", m.Name)
		errs = append(errs, m.check())
		s.modules = append(s.modules, modhost.Spec(m))
	}
	return s, errors.Join(errs...)
}

// compilePolicy takes the bundled policy only where none was meant: it might let in what the missing one keeps out.
func (s *settings) compilePolicy() error {
	switch source := &s.Policy.Source; {
	case source.Wasm == nil && source.Name == "" && source.Entry == "":
		source.Wasm, source.Entry = builtin.Policy()
		source.Name = "builtin:policy"
	case len(source.Wasm) == 0:
		return fmt.Errorf("policy %q has no bytes; for the bundled one, set only its Config", source.Name)
	}
	_, err := policydata.Check(s.Policy.Data)
	return err
}

func (m Module) check() error {
	if (m.Go == nil) == (m.Wasm == nil) {
		return fmt.Errorf("module %s needs either a Go value or a guest", m.Name)
	}
	return checkName("module", m.Name)
}

func (s *settings) compileAgents() error {
	if len(s.Agents) == 0 {
		return errors.New("the configuration has no agent")
	}
	s.turns = &turn.Settings{Agents: map[string]*turn.Agent{}, Turns: s.Limits.Turns, HookTimeout: s.Limits.HookTimeout, Zone: cmp.Or(s.Timezone, time.Local)}
	s.turns.Price = func(m model.Model) *models.Price { return (*models.Price)(s.named(m).Price) }
	var approve func(context.Context, Turn, string, json.RawMessage) error
	if s.ApproveTool != nil {
		approve = func(ctx context.Context, t Turn, tool string, input json.RawMessage) error {
			return s.ApproveTool(ctx, ToolCall{Turn: t, Name: tool, Input: input})
		}
	}
	if len(s.Agents) == 1 {
		s.DefaultAgent = cmp.Or(s.DefaultAgent, s.Agents[0].Name)
	}

	var errs []error
	for _, a := range s.Agents {
		if _, twice := s.turns.Agents[a.Name]; twice {
			errs = append(errs, fmt.Errorf("agent %s is configured twice", a.Name))
		}
		agent, err := turn.NewAgent(turn.Template(a), approve)
		errs = append(errs, checkName("agent", a.Name), err, s.checkHandover(a))
		if s.turns.Agents[a.Name] = agent; a.Name != s.DefaultAgent {
			s.agentNames = append(s.agentNames, a.Name)
		}
	}
	if len(s.agentNames) == len(s.Agents) {
		errs = append(errs, fmt.Errorf("the default agent is %q, and must be one of %q", s.DefaultAgent, s.agentNames))
	}
	slices.Sort(s.agentNames)
	s.agentNames, s.turns.Default = slices.Insert(s.agentNames, 0, s.DefaultAgent), s.DefaultAgent
	return errors.Join(errs...)
}

func (s *settings) checkHandover(a Agent) error {
	for _, to := range a.Handover {
		if to == a.Name || !slices.ContainsFunc(s.Agents, func(b Agent) bool { return b.Name == to }) {
			return fmt.Errorf("agent %s: it is to hand over to %q, and there is no other agent of that name", a.Name, to)
		}
	}
	return nil
}

func (s *settings) models() (all []model.Model) {
	for _, a := range s.Agents {
		all = append(append(all, a.Model), a.Fallback...)
	}
	return all
}

func (s *settings) named(m model.Model) NamedModel {
	if i := slices.IndexFunc(s.Models, func(n NamedModel) bool { return models.Same(n.Model, m) }); i >= 0 {
		return s.Models[i]
	}
	return NamedModel{Name: m.Info().ID, Model: m}
}

// checkPrices refuses a budget of money that a model could spend unseen.
func (s *settings) checkPrices() error {
	for _, m := range s.models() {
		if m == nil {
			continue // its agent reports that
		}
		switch named := s.named(m); {
		case named.Price == nil && s.Gate.DailyCost > 0:
			return fmt.Errorf("the gate has a daily cost, so model %s needs a price; give a free one a price of 0", named.Name)
		case named.Price != nil && !(min(named.Price.Input, named.Price.Output, named.Price.CacheRead, named.Price.CacheWrite) >= 0):
			return fmt.Errorf("model %s: its price is negative", named.Name)
		}
	}
	return nil
}

// closeModels lets go of the connections of the models that are not among those to keep.
func (s *settings) closeModels(keep []model.Model) {
	for _, m := range s.models() {
		pool, pools := m.(interface{ CloseIdleConnections() })
		if pools && !slices.ContainsFunc(keep, func(kept model.Model) bool { return models.Same(m, kept) }) {
			pool.CloseIdleConnections()
		}
	}
}

// agentsOf names the agents that use a model.
func (s *settings) agentsOf(m model.Model) (names []string) {
	for _, a := range s.Agents {
		if models.Same(a.Model, m) || slices.ContainsFunc(a.Fallback, func(f model.Model) bool { return models.Same(f, m) }) {
			names = append(names, a.Name)
		}
	}
	return names
}
