package builtin_test

import (
	"bytes"
	"compress/gzip"
	"flag"
	"os"
	"strings"
	"testing"

	"github.com/ganglion-rt/ganglion/guests/builtin"
	"github.com/ganglion-rt/ganglion/guests/internal/guestbuild"
)

var rebuild = flag.Bool("rebuild", false, "rebuild the guests that are stale")

// Bytes differ between Go versions, so each guest is kept beside a hash of its sources.
func TestBuiltGuestsAreNotStale(t *testing.T) {
	for _, name := range []string{"policy", "modules"} {
		pkg := "../bundled/" + name
		want, err := guestbuild.SourceHash(pkg)
		if err != nil {
			t.Fatal(err)
		}
		if got, _ := os.ReadFile(name + ".sum"); strings.TrimSpace(string(got)) == want {
			continue
		}
		if !*rebuild {
			t.Errorf("the sources of %s.wasm have changed: run make guests", name)
			continue
		}
		if err := guestbuild.Build(pkg, name+".wasm"); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(name+".sum", []byte(want+"\n"), 0o644); err != nil {
			t.Fatal(err)
		}
	}
}

func TestBuiltGuestsCompressToUnderThreeMegabytes(t *testing.T) {
	policy, _ := builtin.Policy()
	modules, _, _ := builtin.Module("notes")
	var packed bytes.Buffer
	w, _ := gzip.NewWriterLevel(&packed, gzip.BestSpeed)
	_, _ = w.Write(policy)
	_, _ = w.Write(modules)
	if err := w.Close(); err != nil || packed.Len() > 3_000_000 {
		t.Errorf("they take %d bytes (%v)", packed.Len(), err)
	}
}

func TestOnlyBundledModulesAreFound(t *testing.T) {
	for name, want := range map[string]bool{"notes": true, "reminders": true, "default": false, "": false} {
		if _, _, ok := builtin.Module(name); ok != want {
			t.Errorf("Module(%q) found: %v", name, ok)
		}
	}
}
