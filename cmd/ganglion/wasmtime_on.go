//go:build wasmtime

package main

import (
	"github.com/ganglion-rt/ganglion/wasmabi/sandbox"
	"github.com/ganglion-rt/ganglion/wasmabi/wasmtime"
)

func newWasmtime() (sandbox.Engine, error) { return wasmtime.New(), nil }
