//go:build cgo

package conformance

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	wat "github.com/bytecodealliance/wasmtime-go/v48"
	"go.uber.org/goleak"

	"github.com/ganglion-rt/ganglion/wasmabi"
	"github.com/ganglion-rt/ganglion/wasmabi/internal/wazero"
	"github.com/ganglion-rt/ganglion/wasmabi/sandbox"
	"github.com/ganglion-rt/ganglion/wasmabi/wasmtime"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var engines = []sandbox.Engine{wazero.Engine{}, wasmtime.New()}

func onEachEngine(t *testing.T, test func(*testing.T, sandbox.Options)) {
	for _, e := range engines {
		t.Run(e.Name(), func(t *testing.T) { test(t, sandbox.Options{Engine: e}) })
	}
}

func assemble(t testing.TB, text string) []byte {
	t.Helper()
	wasm, err := wat.Wat2Wasm(text)
	if err != nil {
		t.Fatalf("%v\n%s", err, text)
	}
	return wasm
}

// A guest answers every event well, but first runs its code for a short request whose time is 1.
type guest struct {
	imports, funcs string
	init, code     string
	manifest       *wasmabi.Manifest
}

const requestAt = 4096

func (g guest) text() string {
	if g.manifest == nil {
		g.manifest = &wasmabi.Manifest{Name: "test", Role: wasmabi.RolePolicy}
	}
	manifest := (&wasmabi.Response{Manifest: g.manifest}).AppendTo(nil)
	decision := (&wasmabi.Response{Decision: &wasmabi.Decision{Reason: "fine"}}).AppendTo(nil)
	return fmt.Sprintf(`(module %s
		(memory (export "memory") 2) (table $t 1 funcref) (type $void (func))
		(data (i32.const 1024) "%s") (data (i32.const 2048) "%s") %s
		(func (export "ganglion_abi_v1"))
		(func (export "ganglion_buffer") (param i32) (result i32) (i32.const %[9]d))
		(func $call (export "ganglion_call") (param i32) (result i64) (local $i i32)
			(if (i32.eq (i32.load8_u (i32.const %[9]d)) (i32.const 0x0a)) (then %[5]s (return (i64.const %[6]d))))
			(if (i32.eq (i32.load8_u offset=3 (i32.const %[9]d)) (i32.const 1)) (then %[7]s))
			(i64.const %[8]d)))`,
		g.imports, escape(manifest), escape(decision), g.funcs, g.init, 1024<<32|len(manifest), g.code, 2048<<32|len(decision), requestAt)
}

func escape(data []byte) string {
	var s strings.Builder
	for _, b := range data {
		fmt.Fprintf(&s, `\%02x`, b)
	}
	return s.String()
}

func (g guest) source(t testing.TB) sandbox.Source {
	return sandbox.Source{Name: "test.wasm", Wasm: assemble(t, g.text())}
}

func load(t testing.TB, source sandbox.Source, opts sandbox.Options) *sandbox.Guest {
	t.Helper()
	g, err := sandbox.Load(t.Context(), source, opts)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = g.Close() })
	return g
}

var trigger, harmless = &wasmabi.Route{NowMS: 1}, &wasmabi.Route{NowMS: 2}

func mustAnswer(t testing.TB, g *sandbox.Guest, route *wasmabi.Route) {
	t.Helper()
	var d wasmabi.Decision
	if err := g.Route(t.Context(), route, &d); err != nil || d.Reason != "fine" {
		t.Fatalf("got %+v, %v", d, err)
	}
}

func mustFault(t *testing.T, g *sandbox.Guest, cause string) (stack []string) {
	t.Helper()
	err := g.Route(t.Context(), trigger, new(wasmabi.Decision))
	fault, ok := errors.AsType[*sandbox.Fault](err)
	if !ok || !strings.Contains(err.Error(), cause) || !strings.HasPrefix(err.Error(), "test.wasm: ") {
		t.Fatalf("got %v, want a fault that names the file and says %q", err, cause)
	}
	return fault.Stack
}

const (
	importWrite = `(import "wasi_snapshot_preview1" "fd_write" (func $write (param i32 i32 i32 i32) (result i32)))`
	// print writes 60,000 bytes from address 0 to stderr.
	print = `(i32.store (i32.const 8) (i32.const 0)) (i32.store (i32.const 12) (i32.const 60000))
		(drop (call $write (i32.const 2) (i32.const 8) (i32.const 1) (i32.const 16)))`
	spin = `(loop $l (br $l))`
)
