// Package meter rewrites a WebAssembly module so that it limits itself, the same way on every engine.
//
// The rewritten module counts its work down in a global, and calls the imported function [Refuel] when that runs
// out; the host then grants more or ends the call. Since that call leaves native code, it is also where Go can
// preempt a guest. A second global counts the call stack, and memory and tables get a maximum.
//
// sections.go rewrites the module's sections, code.go a function's body, and opcodes.go knows the instructions:
// all of WebAssembly 2.0 and nothing else. Types are left for the engine to check, but every index is checked here,
// so that a guest cannot name what the rewriting adds. jumps.go, resume.go and bulk.go win back what metering costs Go.
// load.go, live.go and cost.go bound what the module will cost its compiler.
package meter

import (
	"bytes"
	"errors"
	"fmt"
)

// Refuel returns the import that the rewriting adds, after the module's own. It is passed the work and the stack that
// are left, and returns the work that the guest may do before it asks again. It is called when either is negative, and
// straight after memory.grow, so that the host can hold a guest back before it touches the new pages.
func Refuel() Import { return Import{"ganglion_meter", "refuel", Signature{I64 + I64, I64}} }

// PageBytes is the size of a page of a guest's memory.
const PageBytes = 64 << 10

// Limits are built into the rewritten module.
type Limits struct {
	MemoryBytes  int
	TableEntries int // in all tables together
	StackBytes   int // as estimated from the size of each function on the stack
}

// A Signature is a function's type, with one byte of the binary format for each value.
type Signature struct{ Params, Results string }

// The value types that the ABI uses, as they stand in a [Signature].
const (
	I32 = "\x7f"
	I64 = "\x7e"
)

// An Import is a function that a module needs from its host.
type Import struct {
	Module, Name string
	Signature
}

// A Module is the result of [Rewrite].
type Module struct {
	Wasm          []byte
	Imports       []Import             // the original's, in order
	Exports       map[string]Signature // functions only
	ExportsMemory bool                 // under the name "memory"
	MemoryBytes   int                  // at the start
	Cost          Cost
}

// Rewrite returns the metered form of wasm.
func Rewrite(wasm []byte, limits Limits) (m *Module, err error) {
	switch {
	case !bytes.HasPrefix(wasm, []byte(header[:4])):
		return nil, errors.New("not a WebAssembly binary")
	case !bytes.HasPrefix(wasm, []byte(header)):
		return nil, errors.New("not a core WebAssembly module of version 1 (a component cannot be a guest)")
	}
	defer func() {
		switch p := recover().(type) {
		case nil:
		case refusal:
			m, err = nil, p.error
		default:
			panic(p)
		}
	}()
	w := rewriter{
		limits:      limits,
		result:      Module{Exports: map[string]Signature{}},
		refGlobals:  map[uint32]uint32{},
		resultTypes: map[string]uint32{},
	}
	w.result.Wasm = w.rewrite(&reader{src: wasm, pos: len(header)})
	return &w.result, nil
}

// A refusal unwinds the rewriting to Rewrite, which spares every read an error check.
type refusal struct{ error }

func refuse(format string, args ...any) { panic(refusal{fmt.Errorf(format, args...)}) }
