package config

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/ganglion-rt/ganglion/guests/builtin"
	"github.com/ganglion-rt/ganglion/wasmabi/sandbox"
)

func TestBundledSettingsAreThoseThatTheBundledPolicyTakes(t *testing.T) {
	source := sandbox.Source{Config: []byte(`{"x": 1, "scope": "x", "bind": {"x": 1, "dm": "x"}, "agents": [{"x": 1}]}`)}
	source.Wasm, source.Entry = builtin.Policy()
	_, err := sandbox.Load(t.Context(), source, sandbox.Options{})
	for _, words := range [][]string{bundledSettings, bundledScopes, bundledKinds, bundledTriggers, bundledRuleKeys} {
		if list := regexp.MustCompile("(there are|one of) " + strings.Join(words, ", ") + "[);]"); err == nil || !list.MatchString(err.Error()) {
			t.Errorf("%q are not in: %v", words, err)
		}
	}
}

func TestAMisspeltSettingOfTheBundledPolicyIsReportedWithTheOtherMistakes(t *testing.T) {
	file := filepath.Join(t.TempDir(), "ganglion.toml")
	text := "retention = 1\n[policy.config]\nscope = 'thraed'\nidle_tll = '1h'\nwake = { groupdm = 'never', dm = 'allways' }\n" +
		"[[policy.config.agents]]\nagent = 'a'\nchanel = 'b'\n"
	if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	_, err := new(Loader).Load(file)
	for _, want := range []string{
		":1: retention",
		`:3: policy.config.scope: "thraed" is unknown; did you mean "thread"?`,
		`:4: policy.config.idle_tll: unknown key; did you mean "idle_ttl"?`,
		`:5: policy.config.wake.groupdm: unknown key; did you mean "group_dm"?`,
		`:5: policy.config.wake.dm: "allways" is unknown; did you mean "always"?`,
		`:8: policy.config.agents[1].chanel: unknown key; did you mean "channel"?`,
	} {
		if err == nil || strings.Count(err.Error(), want) != 1 {
			t.Errorf("%s is not once in %v", want, err)
		}
	}
}
