//go:build rust

package guests_test

import (
	"testing"

	"github.com/ganglion-rt/ganglion/guests"
	"github.com/ganglion-rt/ganglion/wasmabi"
	"github.com/ganglion-rt/ganglion/wasmabi/sandbox"
)

func TestANewRustProjectBuildsAndLoadsWithNothingToDownload(t *testing.T) {
	t.Setenv("CARGO_NET_OFFLINE", "true")
	for _, role := range []wasmabi.Role{wasmabi.RolePolicy, wasmabi.RoleModule} {
		dir := t.TempDir() + "/ganglion"
		if _, err := guests.New(dir, guests.Rust, role); err != nil {
			t.Fatal(err)
		}
		wasm, err := guests.Build(t.Context(), dir)
		if err != nil {
			t.Fatal(err)
		}
		g, err := sandbox.Load(t.Context(), sandbox.Source{Wasm: wasm}, sandbox.Options{Role: role})
		if err != nil {
			t.Fatal(err)
		}
		if _ = g.Close(); g.Manifest().Name != "ganglion" {
			t.Errorf("got %+v", g.Manifest())
		}
	}
}
