//go:build cgo

package conformance

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/ganglion-rt/ganglion/wasmabi"
	"github.com/ganglion-rt/ganglion/wasmabi/sandbox"
)

const frozenHash = "5a6e3afbcd85736182e2e976f49fbe45beac519aba0495341e03e599a2ccbe63"

// testdata/abi1.wasm was built once, from the first guests/internal/probes/rust-policy, and must never be built again.
func TestAFrozenGuestOfABI1StillRuns(t *testing.T) {
	wasm, err := os.ReadFile("testdata/abi1.wasm")
	if got := fmt.Sprintf("%x", sha256.Sum256(wasm)); err != nil || got != frozenHash {
		t.Fatalf("the fixture has changed: %s, %v", got, err)
	}
	route := event() // with additions, which it must skip
	route.Data, route.Bindings[0].HandedOver, route.Message.Attachments = "[1]", true, []wasmabi.Attachment{{Type: "image"}}
	checkProbe(t, wasm, route, firstEditionProbe())
}

// firstEditionProbe is the answer of the policy that gives all that it was told as its reason, and takes every action.
func firstEditionProbe() wasmabi.Decision {
	return wasmabi.Decision{
		Reason: `["a", "b"] Limits { actions: 64, state_bytes: 65536, timers: 64, bindings: 256 } Event { now_ms: 1900000000000, ` +
			`channel: Channel { server: "chat", id: "general", kind: GroupDm, label: "#général", platform: "slack" }, ` +
			`message: Message { id: "m1", thread: "t1", author_id: "U1", author_name: "User1", text: "hello", ` +
			`tags: ["chat:addressed", "x"], metadata: [("a.b", "c")], accepted_ms: 7, module: "notes", feature_set: "fs", ` +
			`truncated: true }, timer: None, bindings: [Binding { key: "k", agent: "ops", generation: 3, last_delivery_ms: 4, ` +
			`last_wake_ms: 5, scope: Shared }], timers: [Timer { name: "idle", at_ms: 6 }], state: [0, 255], seed: 9223372036854775813 }`,
		State: []byte{}, SetState: true,
		Actions: []wasmabi.Action{
			{Kind: wasmabi.ActionStop, Key: "a", Text: "bye"},
			{Kind: wasmabi.ActionSpawn, Key: "k", Agent: "ops", Scope: wasmabi.ScopeShared, Blank: true},
			{Kind: wasmabi.ActionDeliver, Key: "k", Wake: true, HasText: true, Thread: "t"},
			{Kind: wasmabi.ActionSpawn, Scope: wasmabi.ScopeTrunk},
			{Kind: wasmabi.ActionDeliver},
			{Kind: wasmabi.ActionSetTimer, Name: "x", AtMS: 5},
			{Kind: wasmabi.ActionSetTimer, Name: "y"},
			{Kind: wasmabi.ActionReply, Text: "ok"},
		},
	}
}

func checkProbe(t *testing.T, wasm []byte, route *wasmabi.Route, want wasmabi.Decision) {
	onEachEngine(t, func(t *testing.T, opts sandbox.Options) {
		opts.Agents = []string{"a", "b"}
		var got wasmabi.Decision
		if err := load(t, sandbox.Source{Wasm: wasm}, opts).Route(t.Context(), route, &got); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("got %+v, %v\nwant %+v", got, err, want)
		}
	})
}

func TestAGuestThatCannotWorkIsRefusedWithItsFileAndTheCause(t *testing.T) {
	good := guest{}.text()
	edited := func(old, replacement string) []byte { return assemble(t, strings.Replace(good, old, replacement, 1)) }
	with := func(g guest) []byte { return g.source(t).Wasm }
	says := func(m wasmabi.Manifest) []byte { return with(guest{manifest: &m}) }
	cases := map[string][]byte{
		"not a WebAssembly binary": []byte("hello"),
		"cut short":                assemble(t, good)[:60],
		"version 2, and this host speaks version 1":   edited("abi_v1", "abi_v2"),
		"does not export ganglion_abi_v1":             edited("ganglion_abi_v1", "other"),
		"must export ganglion_call":                   edited(`"ganglion_call"`, `"other"`),
		"export its memory":                           edited(`(export "memory")`, ""),
		"starts with 131072000 bytes":                 edited(`"memory") 2`, `"memory") 2000`),
		"tables start with more":                      edited(`$t 1 `, `$t 200000 `),
		"without threads":                             edited(`"memory") 2`, `"memory") 2 2 shared`),
		"tail calls":                                  with(guest{funcs: `(func $f (return_call $f))`}),
		"invalid WebAssembly":                         with(guest{code: `(drop (i32.add (i64.const 1) (i32.const 1)))`}),
		"no such global":                              with(guest{code: `(global.set 0 (i64.const 1000000))`}), // the meter's
		`"open_socket" from "env"`:                    with(guest{imports: `(import "env" "open_socket" (func))`}),
		`"refuel" from "ganglion_meter"`:              with(guest{imports: `(import "ganglion_meter" "refuel" (func (param i64 i64) (result i64)))`}),
		"wrong type":                                  with(guest{imports: `(import "wasi_snapshot_preview1" "fd_write" (func))`}),
		"which a policy may not":                      with(guest{imports: `(import "ganglion_v1" "read" (func (param i32)))`}),
		"gave no manifest":                            with(guest{init: `(return (i64.const 0))`}),
		"has no name":                                 says(wasmabi.Manifest{Role: wasmabi.RolePolicy}),
		"a module, where a policy is needed":          says(wasmabi.Manifest{Name: "m", Role: wasmabi.RoleModule}),
		`"telepathy", which this host does not offer`: says(wasmabi.Manifest{Name: "p", Role: wasmabi.RolePolicy, Requires: []string{"telepathy"}}),
		"and the limit is 10000":                      with(guest{funcs: `(data "` + strings.Repeat("x", 10_000) + `")`}),
	}
	onEachEngine(t, func(t *testing.T, opts sandbox.Options) {
		opts.Role, opts.Limits.WasmBytes = wasmabi.RolePolicy, 10_000
		for cause, wasm := range cases {
			_, err := sandbox.Load(t.Context(), sandbox.Source{Name: "bad.wasm", Wasm: wasm}, opts)
			if err == nil || !strings.HasPrefix(err.Error(), "bad.wasm: ") || !strings.Contains(err.Error(), cause) {
				t.Errorf("got %v, want %q", err, cause)
			}
		}
	})
}

func TestAGuestOfAnotherVersionCanStillBeInspected(t *testing.T) {
	text := strings.Replace(guest{imports: `(import "env" "f" (func))`}.text(), "abi_v1", "abi_v7", 1)
	got, err := sandbox.Inspect(sandbox.Source{Wasm: assemble(t, text)}, sandbox.Limits{})
	want := sandbox.Info{
		ABI: []int{7}, Imports: []string{"env.f"}, MemoryBytes: 128 << 10,
		Exports: []string{"ganglion_abi_v7", "ganglion_buffer", "ganglion_call"},
	}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestADamagedCacheCostsOnlyTime(t *testing.T) {
	source := guest{funcs: `(data "` + strings.Repeat("x", 300<<10) + `")`}.source(t)
	damages := []func([]byte) []byte{
		func(data []byte) []byte { return data },
		func(data []byte) []byte { return data[:len(data)/2] },
		func(data []byte) []byte { return bytes.Repeat([]byte{0xff}, len(data)) },
	}
	onEachEngine(t, func(t *testing.T, opts sandbox.Options) {
		for _, damage := range damages {
			opts.CacheDir = t.TempDir()
			first := load(t, source, opts)
			mustAnswer(t, first, harmless)
			check(t, first.Close()) // or the next would use its code, and read no file
			files := 0
			err := filepath.WalkDir(opts.CacheDir, func(path string, entry fs.DirEntry, err error) error {
				if data, _ := os.ReadFile(path); err == nil && !entry.IsDir() {
					files++
					err = os.WriteFile(path, damage(data), 0o600)
				}
				return err
			})
			if err != nil || files < 2 {
				t.Fatalf("the cache has %d files: %v", files, err)
			}
			mustAnswer(t, load(t, source, opts), harmless)
		}
	})
}

func TestGuestsOfOneBinaryShareItsCodeUntilTheLastCloses(t *testing.T) {
	source := guest{funcs: `(data "` + strings.Repeat("x", 300<<10) + `")`}.source(t)
	onEachEngine(t, func(t *testing.T, opts sandbox.Options) {
		opts.CacheDir = t.TempDir()
		// compiles loads the guest with no file in the cache, and says whether one was written.
		compiles := func() (*sandbox.Guest, bool) {
			check(t, os.RemoveAll(opts.CacheDir))
			g := load(t, source, opts)
			files, err := filepath.Glob(filepath.Join(opts.CacheDir, "*", "*"))
			check(t, err)
			return g, len(files) > 0
		}
		first := load(t, source, opts)
		second, compiled := compiles()
		if compiled {
			t.Error("the code of an open guest was compiled again")
		}
		strict := opts
		strict.Limits.CompileBytes = 1
		if _, err := sandbox.Load(t.Context(), source, strict); err == nil {
			t.Error("an open guest let another past its limit")
		}
		check(t, first.Close())
		second.DropIdle()
		mustAnswer(t, second, harmless)
		check(t, second.Close())
		third, compiled := compiles()
		if !compiled {
			t.Error("the code outlived its last guest")
		}
		mustAnswer(t, third, harmless)
	})
}

func TestThePolicyInTheReferenceWorks(t *testing.T) {
	page, err := os.ReadFile("../../../docs/abi.md")
	check(t, err)
	_, text, _ := strings.Cut(string(page), "```wat")
	text, _, _ = strings.Cut(text, "```")
	var d wasmabi.Decision
	check(t, load(t, sandbox.Source{Wasm: assemble(t, text)}, sandbox.Options{}).Route(t.Context(), event(), &d))
	if got := fmt.Sprint(d.Actions); got != `[spawn "" deliver "" wake]` {
		t.Errorf("got %s", got)
	}
}

func TestAGuestThatWouldCostTooMuchToCompileIsRefused(t *testing.T) {
	function := func(code string, times int) string {
		return `(func (param i32) (block ` + strings.Repeat(code, times) + `))`
	}
	const load = `(local.set 0 (i32.load (local.get 0)))`
	const branch = `(br_if 0 (local.tee 0 (i32.load (local.get 0))))`
	for name, funcs := range map[string]string{
		"branches":            function(branch, 5100),
		"blocks":              function(`(block)`, 5100),
		"checks":              function(`(memory.fill (local.get 0) (local.get 0) (local.get 0))`, 5100),
		"a jump table":        function(`(br_table `+strings.Repeat("0 1 ", 50_000)+`(local.get 0))`, 1),
		"loads":               function(load, 31_000),
		"unrolled copies":     function(`(memory.copy (local.get 0) (local.get 0) (i32.const 384))`, 1100),
		"many long functions": strings.Repeat(function(load, 29_000), 13),
		"many functions":      strings.Repeat(function(branch, 4000), 20),
	} {
		if _, err := sandbox.Inspect(guest{funcs: funcs}.source(t), sandbox.Limits{}); err == nil || !strings.Contains(err.Error(), "to compile") {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestASmallGuestThatWouldTakeMuchMemoryToCompileIsRefused(t *testing.T) {
	each := func(code string, times int) string {
		var b strings.Builder
		for i := range times {
			b.WriteString(strings.ReplaceAll(code, "#", fmt.Sprint(i+1)))
		}
		return b.String()
	}
	const (
		load, use = `(local.set # (i32.load offset=# (local.get 0)))`, `(i32.store offset=# (local.get 0) (local.get #))`
		join      = `(if (i32.load (local.get 0)) (then (i32.store (local.get 0) (i32.const 1))))`
	)
	function := func(locals int, code ...string) string {
		return `(func (param i32) (local ` + strings.Repeat("i32 ", locals) + `) ` + strings.Join(code, " ") + `)`
	}
	costly := map[string]string{
		"locals across joins":   function(3000, each(load, 3000), each(join, 3000), each(use, 3000)),
		"locals never set":      function(3000, each(join, 3000), each(use, 3000)),
		"locals round a loop":   function(3000, "loop", each(use, 3000), each(join, 3000), "(br_if 0 (local.get 0)) end"),
		"operands across joins": function(0, each(`(i32.load offset=# (local.get 0))`, 3000), each(join, 3000), each("drop ", 3000)),
		"locals set in a nest":  function(300, each(load, 300), each("(local.get 0) if ", 500), each(load, 300), each("end ", 500), each(use, 300)),
		"locals across a table": function(300, "block block (br_table", each(" 0 1", 5000), "(local.get 0)) end", each(load, 300), "end", each(use, 300)),
		"functions in a table":  each(`(func $f#)`, 90_000) + `(elem func ` + each(`$f# `, 90_000) + `)`,
	}
	costly["globals across calls"] = each(`(global (mut i32) (i32.const 0))`, 990) + function(0, each(`(drop (call $call (local.get 0)))`, 3000))
	onEachEngine(t, func(t *testing.T, opts sandbox.Options) {
		cheapOn := map[string]string{"functions in a table": "wazero", "globals across calls": "wasmtime"}
		for name, funcs := range costly {
			if cheapOn[name] == opts.Engine.Name() {
				continue
			}
			if _, err := sandbox.Load(t.Context(), guest{funcs: funcs}.source(t), opts); err == nil || !strings.Contains(err.Error(), "to compile") {
				t.Errorf("%s: got %v", name, err)
			}
		}
		shortLived := guest{funcs: function(3000, each(`(block `+load+use+`)`+join, 2000))}.source(t)
		g, err := sandbox.Load(t.Context(), shortLived, opts)
		check(t, err)
		check(t, g.Close())
		opts.Limits.CompileBytes = 20 << 20
		if _, err := sandbox.Load(t.Context(), shortLived, opts); err == nil || !strings.Contains(err.Error(), "raise limits.compile_memory") {
			t.Errorf("got %v", err)
		}
	})
}
