package guests

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// The files of a project that the tools know by name.
const (
	WasmFile     = "guest.wasm"
	ScenarioFile = "scenarios.toml"
)

const rustTarget = "wasm32-unknown-unknown"

// ErrNoProject is returned for a folder that holds neither a Go package nor a Cargo.toml.
var ErrNoProject = errors.New("it holds neither Go files nor a Cargo.toml")

// Build compiles the project in dir with go or cargo, and returns the guest. A failure has the compiler's words.
func Build(ctx context.Context, dir string) ([]byte, error) {
	if _, err := os.Stat(filepath.Join(dir, "Cargo.toml")); err == nil {
		return buildRust(ctx, dir)
	}
	files, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	for _, f := range files {
		if filepath.Ext(f.Name()) == ".go" {
			return buildGo(ctx, dir)
		}
	}
	return nil, fmt.Errorf("%s: %w", dir, ErrNoProject)
}

func buildGo(ctx context.Context, dir string) ([]byte, error) {
	temp, err := os.MkdirTemp("", "ganglion-build")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(temp)
	env := []string{"GOOS=wasip1", "GOARCH=wasm", "CGO_ENABLED=0"}
	if _, err := os.Stat(filepath.Join(dir, "sdk", "go.mod")); err == nil {
		env = append(env, "GOWORK=off") // it stands alone, even inside a workspace that does not list it
	}
	// The names of functions stay, for the trace of a fault.
	output := filepath.Join(temp, WasmFile)
	_, err = run(ctx, dir, env, "go", "build", "-buildmode=c-shared", "-trimpath", "-buildvcs=false", "-ldflags=-w", "-o", output, ".")
	if err != nil {
		return nil, err
	}
	return os.ReadFile(output)
}

func buildRust(ctx context.Context, dir string) ([]byte, error) {
	messages, err := run(ctx, dir, nil,
		"cargo", "build", "--quiet", "--release", "--target", rustTarget, "--message-format=json-render-diagnostics")
	if err != nil {
		if strings.Contains(err.Error(), "target may not be installed") {
			err = fmt.Errorf("%s: Rust cannot build for WebAssembly here: run \"rustup target add %s\"", dir, rustTarget)
		}
		return nil, err
	}
	var built string
	for line := range bytes.Lines(messages) {
		var artifact struct{ Filenames []string }
		_ = json.Unmarshal(line, &artifact) // a build script may print anything
		for _, file := range artifact.Filenames {
			if filepath.Ext(file) == ".wasm" {
				built = file
			}
		}
	}
	if built == "" {
		return nil, fmt.Errorf(`%s: cargo built no wasm: put crate-type = ["cdylib"] under [lib] in Cargo.toml`, dir)
	}
	return os.ReadFile(built)
}

func run(ctx context.Context, dir string, env []string, tool string, args ...string) ([]byte, error) {
	cmd := exec.CommandContext(ctx, tool, args...)
	var stderr bytes.Buffer
	cmd.Dir, cmd.Stderr = dir, &stderr
	cmd.Env = append(cmd.Environ(), env...)
	stdout, err := cmd.Output()
	switch {
	case errors.Is(err, exec.ErrNotFound):
		return nil, fmt.Errorf("building %s needs %s, which is not on the PATH", dir, tool)
	case err != nil:
		return nil, fmt.Errorf("%s does not build (%s: %w)\n%s", dir, tool, err, bytes.TrimSpace(stderr.Bytes()))
	}
	return stdout, nil
}
