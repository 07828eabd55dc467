package config

import (
	"maps"
	"slices"
	"strings"

	"github.com/ganglion-rt/ganglion/runtime"
)

func readAgents(root *table, models namedModels) []runtime.Agent {
	var agents []runtime.Agent
	modelNames := slices.Sorted(maps.Keys(models.byName))
	root.each("agents", func(name string, t *table) {
		modelName := readModelName(t, modelNames)
		a := runtime.Agent{
			Name:          name,
			Model:         models.byName[modelName],
			System:        readSystem(t),
			Home:          t.channel("home"),
			ShareTrunk:    t.patterns("share_trunk"),
			Reach:         t.list("reach"),
			Handover:      readHandover(root, name, t),
			RefusalNotice: t.text("refusal_notice"),
			TroubleNotice: t.text("trouble_notice"),
			NoSteer:       !t.flag("steer", true),

			ApproveTools:       t.list("approve_tools"),
			ApproveDestructive: t.flag("approve_destructive", false),
			ApprovalChannel:    t.channel("approval_channel"),
			ApprovalTimeout:    t.duration("approval_timeout"),

			MaxToolRounds: t.count("max_tool_rounds"),
			ToolTimeout:   t.duration("tool_timeout"),
			MaxUnread:     t.count("max_unread"),
		}
		for _, fallback := range models.fallbacks[modelName] {
			a.Fallback = append(a.Fallback, models.byName[fallback])
		}
		a.EnabledTools, a.DisabledTools = t.filter("enabled_tools", "disabled_tools")
		agents = append(agents, a)
	})
	if len(agents) == 0 {
		root.fail("agents", "there must be an agent, such as [agents.assistant]")
	}
	return agents
}

func readHandover(root *table, agent string, t *table) []string {
	agents, _ := root.values["agents"].(map[string]any)
	list := t.list("handover")
	for _, to := range list {
		if to == agent {
			t.fail("handover", "an agent cannot hand over to itself")
		} else if agents[to] == nil {
			t.fail("handover", "there is no [agents.%s]%s", to, suggest(to, slices.Sorted(maps.Keys(agents))))
		}
	}
	return list
}

func readModelName(t *table, names []string) string {
	if !t.has("model") && len(names) == 1 {
		return names[0]
	}
	t.require("model")
	name, ok := t.lookup("model", "the name of a table under [models]")
	if _, found := slices.BinarySearch(names, name); ok && !found {
		t.fail("model", "there is no [models.%s]%s", name, suggest(name, names))
	}
	return name
}

func readSystem(t *table) string {
	if t.has("system") && t.has("system_file") {
		t.fail("system_file", "give system or system_file, not both")
	}
	if _, text, ok := t.textOf("system_file", maxTextBytes); ok {
		return strings.TrimSpace(text)
	}
	return t.text("system")
}

func readDefaultAgent(root *table) string {
	agents, _ := root.values["agents"].(map[string]any)
	names := slices.Sorted(maps.Keys(agents))
	if !root.has("default_agent") && len(names) > 1 {
		root.fail("default_agent", "this key is required with more than one agent; choose from %s", strings.Join(names, ", "))
	}
	return root.choice("default_agent", names...)
}

// channel reads "SERVER/CHANNEL".
func (t *table) channel(key string) runtime.Channel {
	name, ok := t.lookup(key, `a string, "SERVER/CHANNEL"`)
	server, id, _ := strings.Cut(name, "/")
	if ok && (server == "" || id == "") {
		t.fail(key, `must be "SERVER/CHANNEL"`)
	}
	return runtime.Channel{Server: server, ID: id}
}
