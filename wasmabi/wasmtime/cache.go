//go:build cgo

package wasmtime

import (
	"crypto/sha256"
	"errors"
	"os"
	"path/filepath"

	"github.com/bytecodealliance/wasmtime-go/v48"
)

// The file holds compiled code behind its hash. wasmtime checks the version and the processor, but would run code
// that is damaged.
const cacheFile = "wasmtime"

func loadCached(e *wasmtime.Engine, dir string) *wasmtime.Module {
	if dir == "" {
		return nil
	}
	data, err := os.ReadFile(filepath.Join(dir, cacheFile))
	if err != nil || len(data) < sha256.Size || sha256.Sum256(data[sha256.Size:]) != [sha256.Size]byte(data) {
		return nil
	}
	module, _ := wasmtime.NewModuleDeserialize(e, data[sha256.Size:])
	return module
}

func storeCached(module *wasmtime.Module, dir string) {
	if dir == "" {
		return
	}
	compiled, err := module.Serialize()
	if err != nil {
		return
	}
	f, err := os.CreateTemp(dir, cacheFile)
	if err != nil {
		return
	}
	sum := sha256.Sum256(compiled)
	_, err = f.Write(append(sum[:], compiled...))
	if errors.Join(err, f.Close()) != nil || os.Rename(f.Name(), filepath.Join(dir, cacheFile)) != nil {
		_ = os.Remove(f.Name())
	}
}
