package config

import "strings"

// What the bundled policy takes. It would refuse anything else itself, but it knows no lines.
var (
	bundledSettings = []string{"scope", "idle_ttl", "bind", "wake", "allow", "deny", "carry_over", "commands", "fork_from_trunk", "closing_prompt", "agents"}
	bundledScopes   = []string{"channel", "thread", "agent"}
	bundledKinds    = []string{"dm", "group_dm", "channel"}
	bundledTriggers = []string{"always", "mention", "never"}
	bundledRuleKeys = []string{"agent", "server", "channel"}
)

// checkBundledSettings finds what is misspelt in the bundled policy's settings. The rest is left to the policy.
func checkBundledSettings(policy *table) {
	values, _ := policy.values["config"].(map[string]any)
	settings := policy.newTable(policy.at.with(step{Key: "config"}), values)
	settings.know(bundledSettings)
	settings.checkSpelling("scope", bundledScopes)
	for _, key := range []string{"bind", "wake"} {
		triggers := settings.table(key)
		triggers.know(bundledKinds)
		for _, kind := range bundledKinds {
			triggers.checkSpelling(kind, bundledTriggers)
		}
	}
	for _, rule := range settings.rows("agents") {
		rule.know(bundledRuleKeys)
	}
}

func (t *table) know(keys []string) {
	for _, key := range keys {
		t.has(key)
	}
}

// checkSpelling passes over a value with a variable, whose mistakes are reported when it is expanded for the guest.
func (t *table) checkSpelling(key string, valid []string) {
	if text, ok := t.values[key].(string); ok && !strings.Contains(text, "${") {
		t.choice(key, valid...)
	}
}

// wakesOnlyWhenAddressed reports whether the policy is the bundled one, set to pass over a channel's other messages.
func wakesOnlyWhenAddressed(root *table) bool {
	policy, _ := root.values["policy"].(map[string]any)
	settings, _ := policy["config"].(map[string]any)
	bind, _ := settings["bind"].(map[string]any)
	wake, _ := settings["wake"].(map[string]any)
	bundled := policy["wasm"] == nil || policy["wasm"] == "builtin:policy"
	return bundled && (bind["channel"] != "always" || wake["channel"] != "always")
}
