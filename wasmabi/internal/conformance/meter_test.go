//go:build cgo

package conformance

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	wat "github.com/bytecodealliance/wasmtime-go/v48"
	"pgregory.net/rapid"

	"github.com/ganglion-rt/ganglion/wasmabi"
	"github.com/ganglion-rt/ganglion/wasmabi/internal/engine"
	"github.com/ganglion-rt/ganglion/wasmabi/internal/meter"
	"github.com/ganglion-rt/ganglion/wasmabi/sandbox"
)

var roomy = meter.Limits{MemoryBytes: 1 << 20, TableEntries: 1000, StackBytes: 1 << 20}

// A program is a random module that always ends: every branch back and every call burns some of its own fuel.
type program struct {
	*rapid.T
	labels int
}

const programFuncs = 3

func (p *program) n(most int) int { return rapid.IntRange(0, most).Draw(p.T, "") }

func (p *program) value(depth int) string {
	if depth <= 0 {
		return []string{
			fmt.Sprintf("(i32.const %d)", p.n(400)-100), fmt.Sprintf("(local.get %d)", p.n(2)), "(global.get $g)",
		}[p.n(2)]
	}
	a, b := p.value(depth-1), p.value(depth-1)
	switch p.n(6) {
	case 0:
		return fmt.Sprintf("(i32.load %s)", address(a))
	case 1:
		return fmt.Sprintf("(if (result i32) (call $burn) (then (i32.add (call $f%d %s))) (else %s))", p.n(programFuncs-1), a, b)
	case 2:
		return fmt.Sprintf("(if (result i32) (call $burn) (then (i32.xor (call_indirect (type $f) %s (i32.const %d)))) (else %s))",
			a, p.n(programFuncs-1), b)
	case 3:
		return fmt.Sprintf("(call $imported %s)", a)
	case 4:
		return fmt.Sprintf("(i32x4.extract_lane 1 (i32x4.mul (i32x4.splat %s) (v128.load %s)))", a, address(b))
	}
	return fmt.Sprintf("(i32.%s %s %s)", []string{"add", "sub", "mul", "xor", "rotl", "lt_s"}[p.n(5)], a, b)
}

func address(value string) string { return "(i32.and " + value + " (i32.const 511))" }

func (p *program) statements(depth int, exits []string) string {
	var s strings.Builder
	for range 1 + p.n(3) {
		s.WriteString(p.statement(depth, exits) + "\n")
	}
	return s.String()
}

func (p *program) label() string { p.labels++; return fmt.Sprint("$l", p.labels) }

func (p *program) statement(depth int, exits []string) string {
	v, exit := p.value(2), func() string { return exits[p.n(len(exits)-1)] }
	switch l := p.label(); p.n(8 + 4*min(depth, 1)) {
	case 0:
		return fmt.Sprintf("(local.set %d %s)", p.n(2), v)
	case 1:
		return fmt.Sprintf("(global.set $g %s)", v)
	case 2:
		return fmt.Sprintf("(i32.store %s %s)", address(v), p.value(1))
	case 3:
		return fmt.Sprintf("(memory.copy %s %s %s)", address(v), address(p.value(0)), p.length())
	case 4:
		return fmt.Sprintf("(memory.fill %s (i32.const %d) %s)", address(v), p.n(1), p.length())
	case 5:
		return fmt.Sprintf("(table.set (i32.const %d) (ref.func $f%d))", p.n(programFuncs-1), p.n(programFuncs-1))
	case 6:
		return fmt.Sprintf("(if %s (then (return %s (local.get 1))))", v, p.value(0))
	case 7:
		return fmt.Sprintf("(br_if %s %s)", exit(), v)
	case 8:
		return fmt.Sprintf("(if %s (then (br_table %s %s %s)))", v, exit(), exit(), p.value(0))
	case 9:
		return fmt.Sprintf("(block %s %s)", l, p.statements(depth-1, append(exits[:len(exits):len(exits)], l)))
	case 10:
		return fmt.Sprintf("(if %s (then %s) (else %s))", v, p.statements(depth-1, exits), p.statements(depth-1, exits))
	case 11:
		return fmt.Sprintf("(loop %s %s (br_if %[1]s (call $burn)))", l, p.statements(depth-1, exits))
	}
	return p.jumpTable(depth, exits)
}

func (p *program) length() string {
	if p.n(2) == 0 {
		return address(p.value(0))
	}
	return fmt.Sprintf("(i32.const %d)", p.n(400))
}

// jumpTable writes control flow as Go's compiler does.
func (p *program) jumpTable(depth int, exits []string) string {
	loop, arms := p.label(), 2+p.n(2)
	var depths string
	for range arms + 1 {
		depths += fmt.Sprint(p.n(arms-1), " ")
	}
	text := "(br_table " + depths + "(local.get $pc))"
	for range arms {
		text = fmt.Sprintf("(block %s) %s (if (i32.and (call $burn) %s) (then (local.set $pc (i32.const %d)) (br %s)))",
			text, p.statements(depth-1, exits), p.value(1), p.n(arms+2)-1, loop)
	}
	return fmt.Sprintf("(loop %s %s)", loop, text)
}

func (p *program) text() string {
	var s strings.Builder
	for at, i := 0, 0; i < 8; i++ { // they overlap, touch, stand apart or go back
		at = max(0, at+p.n(150)-60)
		fmt.Fprintf(&s, `(data (i32.const %d) "%s")`, at, escape(rapid.SliceOfN(rapid.Byte(), 0, 40).Draw(p.T, "")))
	}
	for i := range programFuncs {
		fmt.Fprintf(&s, "\n(func $f%d (type $f) (local i32 i32) (local $pc i32) (block $out %s) (local.get 0) (local.get 2))",
			i, p.statements(2, []string{"$out"}))
	}
	return `(module (type $f (func (param i32) (result i32 i32)))
		(import "test" "imported" (func $imported (param i32) (result i32)))
		(memory (export "memory") 1) (table 3 funcref) (elem (i32.const 0) $f0 $f1 $f2)
		(global $g (mut i32) (i32.const 7)) (global $fuel (mut i32) (i32.const 0))
		(func $burn (result i32) (global.set $fuel (i32.sub (global.get $fuel) (i32.const 1))) (i32.gt_s (global.get $fuel) (i32.const 0)))
		(func $fill (global.set $fuel (i32.const 200))) (start $fill)
		(func (export "run") (param i32) (result i32) (i32.add (i32.mul (call $f0 (local.get 0))) (global.get $g)))` + s.String() + ")"
}

// stingy grants little work at a time, so that every check is taken.
type stingy struct{}

func (stingy) Import(index int, _ []byte, stack []uint64) error {
	if index == 1 && int64(stack[1]) < 0 {
		return errors.New("the stack ran out")
	}
	stack[0] = uint64(uint32(stack[0]) * 31 % 50)
	return nil
}

func execute(t *rapid.T, e sandbox.Engine, p engine.Program, arg uint32) (uint64, []byte) {
	code, err := e.Compile(context.Background(), p)
	if err != nil {
		t.Fatal(err)
	}
	defer code.Close()
	in, err := code.Instantiate(stingy{})
	if err != nil {
		t.Fatal(err)
	}
	defer in.Close()
	result, err := in.Func("run")(arg)
	if err != nil {
		t.Fatal(err)
	}
	return uint64(uint32(result)), bytes.Clone(in.Memory()[:2048])
}

func meteredEqualsOriginal(t *rapid.T) {
	text := (&program{T: t}).text()
	original, err := wat.Wat2Wasm(text)
	if err != nil {
		t.Fatal(err, text)
	}
	metered, err := meter.Rewrite(original, roomy)
	if err != nil {
		t.Fatal(err, text)
	}
	arg := rapid.Uint32().Draw(t, "argument")
	want, wantMemory := execute(t, engines[1], engine.Program{Wasm: original, Imports: metered.Imports}, arg)
	for _, e := range engines {
		got, memory := execute(t, e, engine.Program{Wasm: metered.Wasm, Imports: append(metered.Imports, meter.Refuel())}, arg)
		if got != want || !bytes.Equal(memory, wantMemory) {
			t.Fatalf("%s: got %d, want %d; same memory: %v\n%s", e.Name(), got, want, bytes.Equal(memory, wantMemory), text)
		}
	}
}

func TestAMeteredModuleComputesWhatTheOriginalDoes(t *testing.T) {
	rapid.Check(t, meteredEqualsOriginal)
}

func FuzzMeteredEqualsOriginal(f *testing.F) { f.Fuzz(rapid.MakeFuzz(meteredEqualsOriginal)) }

// Whatever the bytes, rewriting keeps a valid module valid, and the sandbox neither crashes nor hangs.
func FuzzRewriteAndRun(f *testing.F) {
	for _, c := range runaways {
		if len(c.funcs) < 1000 {
			f.Add(c.source(f).Wasm)
		}
	}
	validator := wat.NewEngine()
	f.Fuzz(func(t *testing.T, wasm []byte) {
		metered, err := meter.Rewrite(wasm, roomy)
		if err != nil {
			return
		}
		if err := wat.ModuleValidate(validator, metered.Wasm); err != nil && wat.ModuleValidate(validator, wasm) == nil {
			t.Fatalf("it was valid, and now: %v", err)
		}
		for _, e := range engines {
			opts := sandbox.Options{Engine: e, CacheDir: "off", Limits: sandbox.Limits{Work: 1_000_000, MemoryBytes: 1 << 20}}
			if g, err := sandbox.Load(t.Context(), sandbox.Source{Wasm: wasm}, opts); err == nil {
				err = g.Route(t.Context(), trigger, new(wasmabi.Decision))
				if _, isFault := errors.AsType[*sandbox.Fault](err); err != nil && !isFault {
					t.Error(err)
				}
				_ = g.Close()
			}
		}
	})
}
