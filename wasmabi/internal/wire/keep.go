package wire

import (
	"runtime"
	"strings"
)

const chunkBytes = 32 << 10

// chunk is used only in a guest, which has one thread.
var chunk strings.Builder

// Keep returns a copy of src. In a guest, where an allocation costs as much as decoding ten fields, short copies share
// one. Nothing in it is ever overwritten.
func Keep(src []byte) string {
	if runtime.GOOS != "wasip1" || len(src) > chunkBytes/8 {
		return string(src)
	}
	if len(src) > chunk.Cap()-chunk.Len() {
		chunk.Reset()
		chunk.Grow(chunkBytes)
	}
	chunk.Write(src)
	return chunk.String()[chunk.Len()-len(src):]
}
