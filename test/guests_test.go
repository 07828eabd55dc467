package test

import (
	"path/filepath"
	"testing"

	"github.com/ganglion-rt/ganglion/test/internal/harness"
)

func TestAReminderSurvivesACrashAndWakesItsChannel(t *testing.T) {
	h := newHost(t)
	h.Set("modules.reminders", object{"wasm": "builtin:reminders", "allow": []string{"state", "timers", "emit"}})
	h.Model.Script(func(r harness.Request) harness.Answer {
		if len(r.Results()) == 0 {
			return harness.Answer{Tool: "reminders--set", Input: object{"text": "brew the tea", "in": "3s"}}
		}
		return harness.Answer{Text: "noted"}
	})
	h.Start()
	h.Chat.Say("general", "@assistant remind me")
	h.Chat.Reply("general", "noted")
	h.Kill()
	h.Start()
	harness.Await(t, "the answer to the reminder", func() bool {
		return len(h.Model.Saw("Reminder: brew the tea")) > 0 && len(h.Chat.Replies("general")) > 1
	})
}

func TestAnExportedMessagePassesAsAScenarioUntilThePolicyChanges(t *testing.T) {
	h := newHost(t)
	h.Start()
	harness.Must(t, h.Chat.Deliver(harness.Message("general", "m1", "@assistant hello")))
	await(t, h, "0.outcome", "replied", "explain", "m1")
	exported := h.Do("guest", "export", "m1")
	test := []string{"guest", "test", h.Write("scenarios.toml", exported), "--wasm", "builtin:policy"}
	holds(t, h.Do(test...), "ok", "Message m1")

	h.Write("scenarios.toml", `config.deny = ["*"]`+"\n"+exported)
	holds(t, h.Refuse(test...), "1 of 1 scenario failed")
}

func TestInspectShowsAGuestsABIManifestAndImports(t *testing.T) {
	h := newHost(t)
	holds(t, h.Do("guest", "inspect", "builtin:notes"), "size", "ABI", "1", "notes", "module", "state", "save:", "ganglion_v1.call")
	holds(t, h.Refuse("guest", "inspect", h.Write("text.wasm", "hello")), "text.wasm", "not a WebAssembly binary")
}

func TestReplayTriesANewPolicyBesideTheSettingsThatInitWrote(t *testing.T) {
	h := newHost(t)
	h.Set("policy.config", object{"commands": "!", "carry_over": true})
	h.Start()
	settled(t, h, h.Chat.Say("dm1", "hello"), "replied")
	candidate := filepath.Join(harness.Root(t), "wasmabi", "internal", "conformance", "testdata", "abi1.wasm") // it takes no settings
	holds(t, h.Do("replay", "--policy", candidate), "Replayed 1 message")
	holds(t, h.Refuse("replay", "--policy", candidate, "--settings", `{"commands": "!"}`), "commands is an unknown setting")
}
