package modules

import "github.com/ganglion-rt/ganglion/wasmabi/sandbox"

// Wasm describes a module that is a WebAssembly guest, and what it may do.
type Wasm struct {
	Source sandbox.Source
	Limits sandbox.Limits
	// Allow names the host functions that the guest may use: state, timers, emit, observe and http.
	Allow []string
}
