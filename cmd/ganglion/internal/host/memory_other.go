//go:build !linux

package host

import "runtime/debug"

// releaseMemory gives up the garbage of compiling a guest, which an idle host would keep.
func releaseMemory() { debug.FreeOSMemory() }
