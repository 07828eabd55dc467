package interop

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/ganglion-rt/ganglion/mcpl"
	"github.com/ganglion-rt/ganglion/test/internal/harness"
)

// conformanceClient connects to the suite's server, and calls each of its tools. Like a user, it logs in when it is
// told to, and gives up after three times.
func conformanceClient(url string) int {
	var given struct {
		ID     string `json:"client_id"`
		Secret string `json:"client_secret"`
	}
	_ = json.Unmarshal([]byte(os.Getenv("MCP_CONFORMANCE_CONTEXT")), &given) // most scenarios give none
	if os.Getenv("MCP_CONFORMANCE_SCENARIO") == "auth/basic-cimd" {
		given.ID = "https://conformance-test.local/client-metadata.json" // it is compared, and never fetched
	}
	ctx := context.Background()
	server := mcpl.Server{ID: "suite", URL: url, OAuth: mcpl.OAuth{ClientID: given.ID, ClientSecret: given.Secret}}
	err := callEachTool(ctx, server)
	for logins := 0; logins < 3 && errors.Is(err, mcpl.ErrLoginNeeded); logins++ {
		if err = mcpl.Login(ctx, dataDir, server, browse); err == nil {
			err = callEachTool(ctx, server)
		}
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	return 0
}

// dataDir is under the temporary folder in which the suite runs.
const dataDir = "data"

func browse(address string, _ func(string) error) {
	if resp, err := http.Get(address); err == nil {
		_ = resp.Body.Close()
	}
}

func callEachTool(ctx context.Context, server mcpl.Server) error {
	registry := mcpl.NewRegistry(mcpl.Handler{}, mcpl.Options{DataDir: dataDir})
	defer registry.Close(ctx)
	err := registry.Connect(ctx, server)
	for _, listed := range registry.Tools() {
		for i := 0; err == nil && i < len(listed.Tools); i++ {
			_, err = registry.CallTool(ctx, server.ID, mcpl.ToolCall{Name: listed.Tools[i].Name, Input: json.RawMessage(`{"a": 2, "b": 3}`)})
		}
	}
	return err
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

// unsupported matches the scenarios of elicitation, and of OAuth's extensions for logging in without a user. In
// the last, the metadata names another issuer than the one it was fetched for, which RFC 8414 has a client refuse.
var unsupported = regexp.MustCompile(`^(elicitation|auth/client-credentials-|auth/cross-app-access-|auth/2025-03-26-oauth-metadata-backcompat)`)

func TestConformanceScenarios(t *testing.T) {
	self, err := os.Executable()
	harness.Must(t, err)
	passed := regexp.MustCompile(`Passed: [1-9]\d*/\d+, 0 failed, 0 warnings`)
	ran := 0
	for _, listed := range regexp.MustCompile(`(?m)^  - (\S+)`).FindAllStringSubmatch(suite(t, "list", "--client"), -1) {
		if scenario := listed[1]; !unsupported.MatchString(scenario) {
			ran++
			t.Run(scenario, func(t *testing.T) {
				if strings.HasPrefix(scenario, "auth/") { // the others measure time
					t.Parallel()
				}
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
