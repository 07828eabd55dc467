// Package engine says what the sandbox needs from a WebAssembly engine. It is little: limits are built into the
// module before an engine sees it, and the sandbox supplies every import.
package engine

import (
	"context"
	"errors"

	"github.com/ganglion-rt/ganglion/wasmabi/internal/meter"
)

// ErrCannotRun is the cause of a refusal to compile that is no fault of the program's code.
var ErrCannotRun = errors.New("it cannot run here")

// A Program is a module to compile, with all that it imports, in order.
type Program struct {
	Wasm       []byte
	Imports    []meter.Import
	CacheDir   string // a directory for this program alone, or empty
	Serial     bool   // compile one function at a time
	Thrifty    bool   // take time to save memory
	StackBytes int    // that the meter lets a call have
}

// Code is a compiled program. It is closed after its instances.
type Code interface {
	Instantiate(host Host) (Instance, error)
	Close()
}

// A Host carries out an instance's imports.
type Host interface {
	// Import runs the import at the given index. Its arguments are in stack, and its result replaces the first.
	// An error traps the guest.
	Import(index int, memory []byte, stack []uint64) error
}

// An Instance is used by one goroutine at a time.
type Instance interface {
	// Func returns an exported function that takes an i32 or nothing, and returns an integer or nothing.
	Func(name string) Func
	// Memory returns the exported memory, which is valid until the instance next runs.
	Memory() []byte
	Close()
}

// A Func calls into an instance. Its error is a [*Trap].
type Func func(arg uint32) (uint64, error)

// A Trap is the abnormal end of a call.
type Trap struct {
	Reason string
	Stack  []string // the named functions, innermost first
}

func (t *Trap) Error() string { return t.Reason }

// A Compiler is the working half of an engine.
type Compiler interface {
	Compile(ctx context.Context, p Program) (Code, error)
	// Memory estimates the most bytes that Compile takes for a program of that cost. It does not read p.Wasm.
	Memory(p Program, cost *meter.Cost) int64
}
