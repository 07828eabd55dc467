package module

import (
	"unsafe"

	"github.com/ganglion-rt/ganglion/wasmabi"
)

//go:wasmimport ganglion_v1 call
func hostCall(address unsafe.Pointer, size uint32) uint32

//go:wasmimport ganglion_v1 read
func hostRead(address unsafe.Pointer)

func askHost(call *wasmabi.HostCall) (answer wasmabi.HostAnswer) {
	request := call.AppendTo(nil)
	encoded := make([]byte, hostCall(unsafe.Pointer(unsafe.SliceData(request)), uint32(len(request))))
	if len(encoded) > 0 {
		hostRead(unsafe.Pointer(unsafe.SliceData(encoded)))
	}
	if err := answer.Unmarshal(encoded); err != nil {
		panic(err)
	}
	return answer
}
