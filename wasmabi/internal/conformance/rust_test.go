//go:build cgo && rust

package conformance

import (
	"testing"

	"github.com/ganglion-rt/ganglion/guests"
)

func TestTheRustSDKReadsEveryFieldAndWritesEveryAction(t *testing.T) {
	wasm, err := guests.Build(t.Context(), "../../../guests/internal/probes/rust-policy")
	if err != nil {
		t.Fatal(err)
	}
	checkProbe(t, wasm)
}
