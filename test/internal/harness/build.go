package harness

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/gofrs/flock"
)

// Root returns the top of the checkout.
func Root(t testing.TB) string {
	t.Helper()
	dir, err := root()
	Must(t, err)
	return dir
}

// Binary returns the CLI, built from the checkout as it is now.
func Binary(t testing.TB) string {
	t.Helper()
	return program(t, "ganglion")
}

// Go returns a go command that runs in dir without cgo, as a release is built. Builds that add no flag of the compiler
// share their compiled packages.
func Go(dir string, args ...string) *exec.Cmd {
	cmd := exec.Command("go", args...)
	cmd.Dir = dir
	cmd.Env = append(cmd.Environ(), "CGO_ENABLED=0")
	return cmd
}

func program(t testing.TB, name string) string {
	t.Helper()
	dir, err := build()
	Must(t, err)
	return filepath.Join(dir, name)
}

var root = sync.OnceValues(func() (string, error) {
	out, err := exec.Command("go", "env", "GOMOD").Output()
	return filepath.Dir(strings.TrimSpace(string(out))), err
})

// build keeps its programs from one run to the next, so that they are linked only after a change.
var build = sync.OnceValues(func() (string, error) {
	top, err := root()
	if err != nil {
		return "", err
	}
	dir := filepath.Join(top, ".tools", "bin")
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return "", err
	}
	lock := flock.New(filepath.Join(dir, ".lock")) // the tests of several packages run at once
	if err := lock.Lock(); err != nil {
		return "", err
	}
	defer lock.Close()
	cmd := Go(top, "build", "-buildvcs=false", "-ldflags=-w", "-o", dir, "./cmd/ganglion", "./test/internal/relay")
	if out, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("build the CLI: %w\n%s", err, out)
	}
	return dir, dependOnSources(top)
})

// dependOnSources lists every folder, since "go test" reuses a result until something that the test has read changes.
func dependOnSources(top string) error {
	return filepath.WalkDir(top, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && path != top && entry.IsDir() &&
			(entry.Name()[0] == '.' || slices.Contains([]string{"node_modules", "target", "dist", "data"}, entry.Name())) {
			return filepath.SkipDir
		}
		return err
	})
}
