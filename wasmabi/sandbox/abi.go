package sandbox

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/ganglion-rt/ganglion/wasmabi"
	"github.com/ganglion-rt/ganglion/wasmabi/internal/meter"
)

const (
	exportVersion    = "ganglion_abi_v"
	exportBuffer     = "ganglion_buffer"
	exportCall       = "ganglion_call"
	exportInitialize = "_initialize"
)

// Info is what can be told of a guest without running it.
type Info struct {
	ABI         []int    // the versions that it says it speaks
	Imports     []string // as module.name
	Exports     []string // functions, sorted
	MemoryBytes int      // at the start
}

// Inspect describes a guest, even one that [Load] would refuse for its version, imports or exports.
func Inspect(source Source, limits Limits) (Info, error) {
	limits = limits.WithDefaults()
	var module *meter.Module
	err := limits.admit(source.Wasm)
	if err == nil {
		module, err = meter.Rewrite(source.Wasm, limits.builtIn())
	}
	if err != nil {
		return Info{}, fmt.Errorf("%s: %w", cmp.Or(source.Name, "guest"), err)
	}
	info := Info{ABI: versions(module), Exports: slices.Sorted(maps.Keys(module.Exports)), MemoryBytes: module.MemoryBytes}
	for _, im := range module.Imports {
		info.Imports = append(info.Imports, im.Module+"."+im.Name)
	}
	return info, nil
}

func versions(module *meter.Module) []int {
	var found []int
	for name := range module.Exports {
		if digits, ok := strings.CutPrefix(name, exportVersion); ok {
			if version, err := strconv.Atoi(digits); err == nil {
				found = append(found, version)
			}
		}
	}
	slices.Sort(found)
	return found
}

func checkExports(module *meter.Module) error {
	switch found := versions(module); {
	case len(found) == 0:
		return fmt.Errorf("not a Ganglion guest: it does not export %s%d", exportVersion, wasmabi.Version)
	case !slices.Contains(found, wasmabi.Version):
		return fmt.Errorf("it is built for ABI version %d, and this host speaks version %d", found[0], wasmabi.Version)
	case !module.ExportsMemory:
		return errors.New(`it does not export its memory as "memory"`)
	case module.Exports[exportBuffer] != meter.Signature{Params: meter.I32, Results: meter.I32}:
		return fmt.Errorf("it must export %s with the type (i32) -> i32", exportBuffer)
	case module.Exports[exportCall] != meter.Signature{Params: meter.I32, Results: meter.I64}:
		return fmt.Errorf("it must export %s with the type (i32) -> i64", exportCall)
	case module.Exports[exportInitialize] != meter.Signature{}:
		return fmt.Errorf("its %s must take and return nothing", exportInitialize)
	}
	return nil
}

const maxManifestText = 128

func checkManifest(m *wasmabi.Manifest, want wasmabi.Role, callsHost bool) error {
	plain := func(s string) bool { return len(s) <= maxManifestText && !strings.ContainsFunc(s, unicode.IsControl) }
	switch {
	case m.Name == "":
		return errors.New("its manifest has no name")
	case !plain(m.Name) || !plain(m.Version):
		return fmt.Errorf("its manifest's name and version must each be one line of at most %d bytes", maxManifestText)
	case m.Role != wasmabi.RolePolicy && m.Role != wasmabi.RoleModule:
		return fmt.Errorf("its manifest's role is %s, and must be policy or module", m.Role)
	case want != 0 && m.Role != want:
		return fmt.Errorf("it is a %s, where a %s is needed", m.Role, want)
	case m.Role == wasmabi.RolePolicy && callsHost:
		return fmt.Errorf("it imports from %s, which a policy may not", hostModule)
	}
	for _, feature := range m.Requires {
		if m.Role == wasmabi.RolePolicy && !slices.Contains(wasmabi.Features(), feature) {
			return fmt.Errorf("it requires %.100q, which this host does not offer to a policy", feature)
		}
	}
	return nil
}
