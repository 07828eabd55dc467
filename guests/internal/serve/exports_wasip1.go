package serve

import "unsafe"

var buffer []byte

//go:wasmexport ganglion_abi_v1
func version() {}

//go:wasmexport ganglion_buffer
func reserve(size uint32) unsafe.Pointer {
	if int(size) > len(buffer) {
		buffer = make([]byte, max(int(size), 2*len(buffer)))
	}
	return unsafe.Pointer(unsafe.SliceData(buffer))
}

//go:wasmexport ganglion_call
func call(size uint32) uint64 {
	answer := Handle(buffer[:size])
	return uint64(uintptr(unsafe.Pointer(unsafe.SliceData(answer))))<<32 | uint64(len(answer))
}
