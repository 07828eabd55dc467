package interop

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/ganglion-rt/ganglion/mcpl"
	"github.com/ganglion-rt/ganglion/test/internal/harness"
)

// conformanceClient connects to the suite's server, and calls each of its tools.
func conformanceClient(url string) int {
	ctx := context.Background()
	registry := mcpl.NewRegistry(mcpl.Handler{}, mcpl.Options{})
	defer registry.Close(ctx)
	err := registry.Connect(ctx, mcpl.Server{ID: "suite", URL: url})
	for _, server := range registry.Tools() {
		for i := 0; err == nil && i < len(server.Tools); i++ {
			_, err = registry.CallTool(ctx, "suite", mcpl.ToolCall{Name: server.Tools[i].Name, Input: json.RawMessage(`{"a": 2, "b": 3}`)})
		}
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	return 0
}

func suite(t *testing.T, args ...string) string {
	t.Helper()
	command, args := installed(t, "conformance", args...)
	cmd := exec.CommandContext(t.Context(), command, args...)
	cmd.Dir, cmd.Env = t.TempDir(), append(os.Environ(), roleVariable+"=client")
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%v:\n%s", err, out)
	}
	return string(out)
}

func TestConformanceScenariosWithoutOAuthOrElicitation(t *testing.T) {
	self, err := os.Executable()
	harness.Must(t, err)
	passed := regexp.MustCompile(`Passed: [1-9]\d*/\d+, 0 failed, 0 warnings`)
	ran := 0
	for _, listed := range regexp.MustCompile(`(?m)^  - (\S+)`).FindAllStringSubmatch(suite(t, "list", "--client"), -1) {
		if scenario := listed[1]; !strings.HasPrefix(scenario, "auth/") && !strings.HasPrefix(scenario, "elicitation") {
			ran++
			t.Run(scenario, func(t *testing.T) {
				if out := suite(t, "client", "--command", self, "--scenario", scenario); !passed.MatchString(out) {
					t.Error(out)
				}
			})
		}
	}
	if ran == 0 {
		t.Error("the suite lists no scenarios")
	}
}
