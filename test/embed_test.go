package test

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ganglion-rt/ganglion/test/internal/harness"
)

func TestAProgramInAnotherModuleEmbedsTheRuntimeWithoutCgoOrWhatItDoesNotUse(t *testing.T) {
	h := newHost(t)
	const module = "github.com/ganglion-rt/ganglion"
	// Our own requirements stand in for "go mod tidy", which would need the network.
	requirements := strings.TrimPrefix(read(t, filepath.Join(harness.Root(t), "go.mod")), "module "+module)
	h.Write("go.mod", fmt.Sprintf("module example.com/app\n%s\nrequire %s v0.0.0\nreplace %[2]s => %q\n", requirements, module, harness.Root(t)))
	h.Write("go.sum", read(t, filepath.Join(harness.Root(t), "go.sum")))
	h.Write("main.go", read(t, "testdata/embed/main.go"))
	run := func(command ...string) string {
		t.Helper()
		cmd := exec.Command(command[0], command[1:]...)
		cmd.Dir, cmd.Env = h.Dir, append(h.Env, "CGO_ENABLED=0", "GOPROXY=off", "GOWORK=off")
		out, err := cmd.CombinedOutput()
		if err != nil {
			t.Fatalf("%q: %v\n%s", command, err, out)
		}
		return string(out)
	}
	run("go", "build", "-trimpath", "-o", "app")
	equal(t, run("./app"), "[echo] Will it rain? (repeated: this is no model)\n")
	linked := run("go", "version", "-m", "app")
	holds(t, linked, "wazero", "CGO_ENABLED=0")
	lacks(t, linked, "anthropic", "openai", "cobra", "pflag", "wasmtime", "prometheus", "toml", "fsnotify")
}
