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
	run := func(cmd *exec.Cmd) string {
		t.Helper()
		cmd.Dir, cmd.Env = h.Dir, append(cmd.Environ(), "GOPROXY=off", "GOWORK=off")
		out, err := cmd.CombinedOutput()
		if err != nil {
			t.Fatalf("%q: %v\n%s", cmd.Args, err, out)
		}
		return string(out)
	}
	harness.Binary(t) // or else both builds would compile the same packages at once
	run(harness.Go(h.Dir, "build", "-ldflags=-w", "-o", "app"))
	equal(t, run(exec.Command("./app")), "[echo] Will it rain? (repeated: this is no model)\n")
	linked := run(harness.Go(h.Dir, "version", "-m", "app"))
	holds(t, linked, "CGO_ENABLED=0")
	modules, _, _ := strings.Cut(linked, "\tbuild\t") // the settings may name any package
	holds(t, modules, "wazero")
	lacks(t, modules, "anthropic", "openai", "cobra", "pflag", "wasmtime", "prometheus", "toml", "fsnotify")
}
