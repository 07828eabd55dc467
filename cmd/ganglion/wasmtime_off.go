//go:build !wasmtime

package main

import (
	"errors"

	"github.com/ganglion-rt/ganglion/wasmabi/sandbox"
)

func newWasmtime() (sandbox.Engine, error) {
	return nil, errors.New(`this build has no wasmtime; with a C compiler, run "go install -tags wasmtime ./cmd/ganglion" in the source`)
}
