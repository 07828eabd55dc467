package host

import (
	"fmt"
	"os"
	"runtime/debug"
	"strings"

	"golang.org/x/sys/unix"
)

// releaseMemory gives up what only a start or a reload needs, and an idle host would keep: the garbage of compiling a
// guest, and the pages of the program's file that every linked library has touched as it initialised. Those stay in the
// kernel's cache for as long as it has room, and are mapped again when they are used.
func releaseMemory() {
	debug.FreeOSMemory()
	program, _ := os.Executable()
	smaps, _ := os.ReadFile("/proc/self/smaps") // without it, the pages just stay
	for _, m := range unchangedMappings(string(smaps), program) {
		_, _, _ = unix.Syscall(unix.SYS_MADVISE, m.start, m.end-m.start, unix.MADV_DONTNEED)
	}
}

type mapping struct{ start, end uintptr }

// unchangedMappings lists a file's read-only mappings, but for those with a page that differs from the file's, as after
// the loader's relocations or a debugger's breakpoint.
func unchangedMappings(smaps, file string) (unchanged []mapping) {
	var m mapping
	var readOnly bool
	for line := range strings.Lines(smaps) {
		var mode string
		if first, rest, _ := strings.Cut(line, " "); !strings.HasSuffix(first, ":") {
			_, err := fmt.Sscanf(line, "%x-%x %s", &m.start, &m.end, &mode)
			readOnly = err == nil && strings.HasPrefix(mode, "r-") && strings.HasSuffix(line, " "+file+"\n") && file != ""
		} else if readOnly && first == "Anonymous:" {
			readOnly = strings.TrimSpace(rest) == "0 kB"
		} else if readOnly && first == "Swap:" && strings.TrimSpace(rest) == "0 kB" {
			unchanged = append(unchanged, m)
		}
	}
	return unchanged
}
