//go:build cgo

package modules

import (
	"fmt"
	"testing"
	"time"

	"github.com/ganglion-rt/ganglion/guests/builtin"
	"github.com/ganglion-rt/ganglion/internal/memhost"
	"github.com/ganglion-rt/ganglion/internal/wasmmodule"
	"github.com/ganglion-rt/ganglion/modules"
	"github.com/ganglion-rt/ganglion/wasmabi/sandbox"
)

// With more channels than instances, each call starts a fresh one.
func BenchmarkACallFromEachOfSoManyChannels(b *testing.B) {
	w := allow("state")
	w.Source.Wasm, w.Source.Entry, _ = builtin.Module("notes")
	m, err := wasmmodule.Load(b.Context(), "notes", w, sandbox.Options{})
	if err != nil {
		b.Fatal(err)
	}
	defer m.Close()
	hooks, err := m.Start(b.Context(), memhost.New(time.Now()))
	if err != nil {
		b.Fatal(err)
	}
	for _, channels := range []int{10, 1000} {
		b.Run(fmt.Sprint(channels), func(b *testing.B) {
			for i := 0; b.Loop(); i++ {
				place := modules.Place{Channel: modules.Channel{Server: "chat", ID: fmt.Sprint(i % channels)}}
				if _, err := hooks.Tools[0].Run(b.Context(), modules.Turn{Message: modules.Message{Place: place}}, []byte(`{"name":"a","text":"b"}`)); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
