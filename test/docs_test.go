package test

import (
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/ganglion-rt/ganglion/test/internal/harness"
)

func TestTheManualsConfigurationsLoadAndItNamesEveryKey(t *testing.T) {
	h := newHost(t)
	page := func(name string) string { return read(t, filepath.Join(harness.Root(t), "docs", name)) }
	manual := page("configuration.md")
	for _, found := range regexp.MustCompile("(?s)```toml\n(.*?)```").FindAllStringSubmatch(manual+page("operating.md")+page("servers.md"), -1) {
		text := regexp.MustCompile(`\$\{\w+\}`).ReplaceAllString(found[1], "a-long-enough-secret")
		if !strings.Contains(text, "[models.main]") {
			text += "[models.main]\nprovider = \"echo\"\n"
		}
		if !strings.Contains(text, "[agents.") {
			text += "[agents.assistant]\nmodel = \"main\"\n"
		}
		h.Write("ganglion.toml", text)
		holds(t, h.Do("check"), "is good")
	}
	everyKey := read(t, filepath.Join(harness.Root(t), "runtime", "config", "testdata", "full.toml"))
	for _, found := range regexp.MustCompile(`(?m)^(\w+) = `).FindAllStringSubmatch(everyKey, -1) {
		if !regexp.MustCompile("[`.]" + found[1] + "`").MatchString(manual) {
			t.Errorf("configuration.md lacks the key %s", found[1])
		}
	}
}
