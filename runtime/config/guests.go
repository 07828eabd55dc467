package config

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/ganglion-rt/ganglion/guests/builtin"
	"github.com/ganglion-rt/ganglion/internal/policydata"
	"github.com/ganglion-rt/ganglion/modules"
	"github.com/ganglion-rt/ganglion/runtime"
	"github.com/ganglion-rt/ganglion/wasmabi/sandbox"
)

func readPolicy(root *table) runtime.Policy {
	t := root.table("policy")
	p := runtime.Policy{Limits: readGuestLimits(t.table("limits"))}
	if t.has("wasm") && t.values["wasm"] != "builtin:policy" {
		p.Source = readGuestFile(t, p.Limits)
	} else {
		checkBundledSettings(t)
	}
	p.Source.Config, p.Data = readGuestConfig(t), readPolicyData(t)
	return p
}

// readPolicyData hands on the file's own text, less its comments, so that keys keep their order and numbers their digits.
func readPolicyData(t *table) []byte {
	parsed := t.parseJSON("data")
	if parsed == nil {
		return nil
	}
	parsed.Standardize()
	data, err := policydata.Check(parsed.Pack())
	if err != nil {
		t.fail("data", "%v", err)
	}
	return []byte(data)
}

func readModules(root *table) []runtime.Module {
	var list []runtime.Module
	root.each("modules", func(name string, t *table) {
		t.require("wasm")
		w := &modules.Wasm{
			Limits:      readGuestLimits(t.table("limits")),
			Allow:       readPermissions(t),
			SharedState: t.flag("shared_state", false),
			Quota:       int64(t.size("quota")),
			Headers:     readHostHeaders(t.table("headers")),
		}
		file, _ := t.values["wasm"].(string)
		if bundled, ok := strings.CutPrefix(file, "builtin:"); !ok {
			w.Source = readGuestFile(t, w.Limits)
		} else if w.Source.Wasm, w.Source.Entry, ok = builtin.Module(bundled); ok {
			w.Source.Name = file
		} else {
			t.fail("wasm", "no module %q is bundled%s", bundled, suggest(bundled, []string{"notes", "reminders"}))
		}
		w.Source.Config = readGuestConfig(t)
		list = append(list, runtime.Module{Name: name, Wasm: w})
	})
	return list
}

func readPermissions(t *table) []string {
	names := []string{"state", "timers", "emit", "observe", "policy_data", "http:HOST"}
	allow := t.list("allow")
	for _, name := range allow {
		if !slices.Contains(names, name) && !strings.HasPrefix(name, "http:") {
			t.fail("allow", "%q is unknown%s", name, suggest(name, names))
		}
	}
	return allow
}

func readHostHeaders(hosts *table) map[string]map[string]string {
	if len(hosts.values) == 0 {
		return nil
	}
	headers := map[string]map[string]string{}
	for _, host := range hosts.names() {
		headers[host] = hosts.secretPairs(host)
	}
	return headers
}

func readGuestFile(t *table, limits sandbox.Limits) sandbox.Source {
	file, wasm, ok := t.contents("wasm", limits.WithDefaults().WasmBytes)
	if ok && len(wasm) == 0 {
		t.fail("wasm", "%s is empty", file)
	}
	return sandbox.Source{Name: file, Wasm: wasm, Entry: t.text("entry")}
}

// readGuestConfig hands on a guest's own settings as JSON. Only the guest knows their shape.
func readGuestConfig(t *table) []byte {
	settings := t.table("config")
	if len(settings.values) == 0 {
		return nil
	}
	data, err := json.Marshal(settings.expandAll())
	if err != nil {
		t.fail("config", "cannot be given to the guest as JSON: %v", err)
	}
	t.secrets.Within(string(data))
	return data
}

func (t *table) expandAll() map[string]any {
	expanded := make(map[string]any, len(t.values))
	for _, key := range t.names() {
		t.has(key)
		expanded[key] = t.expandValue(key, t.values[key])
	}
	return expanded
}

func (t *table) expandValue(key string, value any) any {
	if items, ok := asList(value); ok {
		expanded := make([]any, len(items))
		for i, item := range items {
			expanded[i] = t.expandValue(key, item)
		}
		return expanded
	}
	switch value := value.(type) {
	case string:
		text, _ := t.expand(key, value)
		return text
	case map[string]any:
		return t.newTable(t.at.with(step{Key: key}), value).expandAll()
	}
	return value
}

func readGuestLimits(t *table) sandbox.Limits {
	l := sandbox.Limits{
		Work:         t.count("work"),
		Deadline:     t.duration("deadline"),
		MemoryBytes:  t.size("memory"),
		TableEntries: t.count("table_entries"),
		StackBytes:   t.size("stack"),
		Instances:    t.count("instances"),
		WasmBytes:    t.size("wasm_size"),
		CompileBytes: t.size("compile_memory"),
		LogBytes:     t.size("log_size"),
		AnswerBytes:  t.size("answer_size"),
		Actions:      t.count("actions"),
		StateBytes:   t.size("state_size"),
		Timers:       t.count("timers"),
		Bindings:     t.count("bindings"),
	}
	t.failEach(l.Validate())
	return l
}

func (l *Loader) readEngine(root *table) sandbox.Engine {
	name := root.choice("engine", append([]string{"wazero"}, slices.Sorted(maps.Keys(l.Engines))...)...)
	if l.Engines[name] == nil || l.engines[name] != nil {
		return l.engines[name]
	}
	engine, err := l.Engines[name]()
	if err != nil {
		root.fail("engine", "%v", err)
		return nil
	}
	if l.engines == nil {
		l.engines = map[string]sandbox.Engine{}
	}
	l.engines[name] = engine
	return engine
}
