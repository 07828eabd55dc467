package interop

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"go.uber.org/zap/zaptest"

	"github.com/ganglion-rt/ganglion/mcpl"
	"github.com/ganglion-rt/ganglion/mcpl/content"
	"github.com/ganglion-rt/ganglion/test/internal/harness"
)

// roleVariable makes the test binary one of the programs that a test needs.
const roleVariable = "GANGLION_INTEROP_ROLE"

func TestMain(m *testing.M) {
	switch os.Getenv(roleVariable) {
	case "client":
		os.Exit(conformanceClient(os.Args[len(os.Args)-1]))
	case "server":
		os.Exit(serveOnStdio())
	}
	m.Run()
}

// installed returns the command and arguments that run a program of the pinned packages.
func installed(t *testing.T, program string, args ...string) (string, []string) {
	t.Helper()
	tools := os.Getenv("GANGLION_INTEROP")
	if tools == "" {
		t.Skip(`this test is run by "make interop"`)
	}
	return filepath.Join(tools, "node", "bin", "node"), append([]string{filepath.Join(tools, "node_modules", ".bin", program)}, args...)
}

func child(t *testing.T, program string, args ...string) mcpl.Server {
	t.Helper()
	command, args := installed(t, program, args...)
	return mcpl.Server{Command: command, Args: args}
}

// A client is a registry with one server.
type client struct {
	*mcpl.Registry
	t *testing.T
}

func connect(t *testing.T, s mcpl.Server) client {
	t.Helper()
	c := client{mcpl.NewRegistry(mcpl.Handler{}, mcpl.Options{Logger: zaptest.NewLogger(t)}), t}
	t.Cleanup(func() { harness.Must(t, c.Close(context.Background())) })
	s.ID = "s"
	harness.Must(t, c.Connect(t.Context(), s))
	return c
}

func (c client) offers(tool string) bool {
	return slices.Contains(c.Status()[0].Tools, tool)
}

func (c client) call(tool string, input harness.Object) content.Result {
	c.t.Helper()
	encoded, err := json.Marshal(input)
	harness.Must(c.t, err)
	result, err := c.CallTool(c.t.Context(), "s", mcpl.ToolCall{Name: tool, Input: encoded})
	harness.Must(c.t, err)
	return result
}

// expect calls a tool that must succeed, and say something exactly once.
func (c client) expect(tool string, input harness.Object, part string) {
	c.t.Helper()
	if result := c.call(tool, input); result.IsError || strings.Count(content.JoinText(result.Content), part) != 1 {
		c.t.Errorf("%s should say %q once, but gave %+v", tool, part, result)
	}
}
