package guests_test

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ganglion-rt/ganglion/guests"
	"github.com/ganglion-rt/ganglion/wasmabi"
	"github.com/ganglion-rt/ganglion/wasmabi/sandbox"
)

func TestANewGoProjectBuildsAndPassesItsTestWithNothingToDownload(t *testing.T) {
	t.Setenv("GOPROXY", "off")
	for _, role := range []wasmabi.Role{wasmabi.RolePolicy, wasmabi.RoleModule} {
		dir := filepath.Join(t.TempDir(), "2 My Règles.v2")
		if _, err := guests.New(dir, guests.Go, role); err != nil {
			t.Fatal(err)
		}
		wasm, err := guests.Build(t.Context(), dir)
		if err != nil {
			t.Fatal(err)
		}
		if info, err := sandbox.Inspect(sandbox.Source{Wasm: wasm}, sandbox.Limits{}); err != nil || len(info.ABI) != 1 {
			t.Errorf("got %+v, %v", info, err)
		}
		test := exec.Command("go", "test", "-vet=off", "./...")
		test.Dir, test.Env = dir, append(os.Environ(), "CGO_ENABLED=0") // shares the standard library with the other tests' builds
		if out, err := test.CombinedOutput(); err != nil {
			t.Errorf("%v\n%s", err, out)
		}
	}
}

func TestNewOverwritesNothing(t *testing.T) {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "main.go"), []byte("package main\nvar x int = \"\"\n"), 0o644); err != nil {
		t.Fatal(err)
	}
	_, err := guests.New(dir, guests.Go, wasmabi.RolePolicy)
	if files, _ := os.ReadDir(dir); err == nil || len(files) != 1 {
		t.Errorf("got %v, and %d files", err, len(files))
	}
}

func TestAFailedBuildSaysWhy(t *testing.T) {
	dir := t.TempDir()
	if _, err := guests.Build(t.Context(), dir); !errors.Is(err, guests.ErrNoProject) {
		t.Errorf("got %v", err)
	}
	main, _ := guests.New(dir, guests.Go, wasmabi.RolePolicy)
	_ = os.WriteFile(filepath.Join(dir, main), []byte("package main\nfunc main() { typo() }\n"), 0o644)
	if _, err := guests.Build(t.Context(), dir); err == nil || !strings.Contains(err.Error(), "main.go:2:15: undefined: typo") {
		t.Errorf("got %v", err)
	}
	t.Setenv("PATH", "")
	if _, err := guests.Build(t.Context(), dir); err == nil || !strings.Contains(err.Error(), "needs go") {
		t.Errorf("got %v", err)
	}
}
