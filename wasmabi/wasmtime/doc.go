// Package wasmtime is the second engine for package sandbox. It needs cgo, and only programs that import it link it.
//
//	sandbox.Load(ctx, source, sandbox.Options{Engine: wasmtime.New()})
//
// Guests are metered as on the default engine, so they meet the same limits and give the same answers. A guest's call
// stack lies on the stack of a system thread, which must have 4 MiB to spare, as it has by default with glibc.
package wasmtime
