package config

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ganglion-rt/ganglion/guests/builtin"
	"github.com/ganglion-rt/ganglion/wasmabi/sandbox"
)

func TestBundledSettingsAreThoseThatTheBundledPolicyTakes(t *testing.T) {
	source := sandbox.Source{Config: []byte(`{"other": 1}`)}
	source.Wasm, source.Entry = builtin.Policy()
	_, err := sandbox.Load(t.Context(), source, sandbox.Options{})
	if err == nil || !strings.Contains(err.Error(), "(there are "+strings.Join(bundledSettings, ", ")+")") {
		t.Fatal(err)
	}
}

func TestAMisspeltSettingOfTheBundledPolicyIsReportedWithTheOtherMistakes(t *testing.T) {
	file := filepath.Join(t.TempDir(), "ganglion.toml")
	if err := os.WriteFile(file, []byte("retention = 1\n[policy.config]\nscope = 'thread'\nidle_tll = '1h'\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	_, err := new(Loader).Load(file)
	for _, want := range []string{":1: retention", `:4: policy.config.idle_tll: unknown key; did you mean "idle_ttl"?`} {
		if err == nil || strings.Count(err.Error(), want) != 1 {
			t.Errorf("%s is not once in %v", want, err)
		}
	}
}
