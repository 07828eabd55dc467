//go:build cgo

package conformance

import (
	"crypto/rand"
	"io"
	"reflect"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/ganglion-rt/ganglion/guests/builtin"
	"github.com/ganglion-rt/ganglion/wasmabi"
	"github.com/ganglion-rt/ganglion/wasmabi/internal/engine"
	"github.com/ganglion-rt/ganglion/wasmabi/internal/meter"
	"github.com/ganglion-rt/ganglion/wasmabi/internal/wasi"
	"github.com/ganglion-rt/ganglion/wasmabi/sandbox"
)

// A bare guest runs with no sandbox, metered or not, and is granted all the work that it asks for.
type bare struct {
	system       wasi.System
	imports      []wasi.Func
	instance     engine.Instance
	buffer, call engine.Func
	request      []byte
	address      uint64
}

func (b *bare) Import(index int, memory []byte, stack []uint64) error {
	if index == len(b.imports) {
		stack[0] = 500_000
		return nil
	}
	errno, err := b.imports[index](&b.system, memory, stack)
	stack[0] = uint64(errno)
	return err
}

func loadBare(t testing.TB, e sandbox.Engine, wasm []byte, metered bool, init *wasmabi.Init) *bare {
	module, err := meter.Rewrite(wasm, meter.Limits{MemoryBytes: 64 << 20, TableEntries: 100_000, StackBytes: 1 << 20})
	check(t, err)
	p := engine.Program{Wasm: wasm, Imports: module.Imports}
	if metered {
		p = engine.Program{Wasm: module.Wasm, Imports: append(module.Imports, meter.Refuel())}
	}
	b := &bare{system: wasi.System{Random: rand.Reader, Output: io.Discard, Touch: func(int) error { return nil }}}
	for _, im := range module.Imports {
		f, _ := wasi.Lookup(im.Name)
		b.imports = append(b.imports, f)
	}
	code, err := e.Compile(t.Context(), p)
	check(t, err)
	t.Cleanup(code.Close)
	b.instance, err = code.Instantiate(b)
	check(t, err)
	t.Cleanup(b.instance.Close)
	if _, ok := module.Exports["_initialize"]; ok {
		_, err = b.instance.Func("_initialize")(0)
		check(t, err)
	}
	b.buffer, b.call = b.instance.Func("ganglion_buffer"), b.instance.Func("ganglion_call")
	b.address, err = b.buffer(64 << 10)
	check(t, err)
	check(t, b.exchange(&wasmabi.Request{Init: init}, new(wasmabi.Response)))
	return b
}

func (b *bare) exchange(request *wasmabi.Request, response *wasmabi.Response) error {
	b.request = request.AppendTo(b.request[:0])
	copy(b.instance.Memory()[uint32(b.address):], b.request)
	result, err := b.call(uint32(len(b.request)))
	if err != nil {
		return err
	}
	return response.Unmarshal(b.instance.Memory()[result>>32:][:uint32(result)])
}

func TestTheBundledPolicyDecidesAlikeOnBothEnginesAndUnmetered(t *testing.T) {
	wasm, _ := builtin.Policy()
	source, agents := sandbox.Source{Wasm: wasm, Config: []byte(`{"scope": "thread"}`)}, []string{"ops"}
	original := loadBare(t, engines[1], wasm, false, &wasmabi.Init{Config: source.Config, Agents: agents})
	var loaded []*sandbox.Guest
	for _, e := range engines {
		loaded = append(loaded, load(t, source, sandbox.Options{Engine: e, Agents: agents}))
	}
	rapid.Check(t, func(t *rapid.T) {
		route := event()
		route.Channel.Kind = wasmabi.ChannelKind(rapid.IntRange(0, 3).Draw(t, "kind"))
		route.Bindings[0].Key = rapid.SampledFrom([]string{"", "thread:t1", "trunk:ops"}).Draw(t, "key")
		route.Bindings[0].LastWakeMS = route.NowMS - rapid.SampledFrom([]int64{0, 1e9}).Draw(t, "idle")
		route.Message.Module, route.Message.Text = "", strings.Repeat("é", rapid.IntRange(0, 20_000).Draw(t, "size"))
		route.Message.Tags = rapid.SliceOfN(rapid.SampledFrom([]string{"chat:addressed", "chat:from-self"}), 0, 2).Draw(t, "tags")
		if rapid.IntRange(0, 4).Draw(t, "timer") == 0 {
			route.Message, route.Timer = nil, &wasmabi.Timer{Name: "idle"}
		}
		var want wasmabi.Response
		if err := original.exchange(&wasmabi.Request{Route: route}, &want); err != nil || want.Decision == nil {
			t.Fatal(want, err)
		}
		for _, g := range loaded {
			got := new(wasmabi.Decision)
			if err := g.Route(t.Context(), route, got); err != nil || !reflect.DeepEqual(got, want.Decision) {
				t.Fatalf("got %+v, %v\nwant %+v", got, err, want.Decision)
			}
		}
	})
}
