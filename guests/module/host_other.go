//go:build !wasip1

package module

import "github.com/ganglion-rt/ganglion/wasmabi"

func askHost(*wasmabi.HostCall) wasmabi.HostAnswer {
	return wasmabi.HostAnswer{Error: "there is no host outside WebAssembly: use package moduletest"}
}
