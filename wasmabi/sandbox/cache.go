package sandbox

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/ganglion-rt/ganglion/wasmabi/internal/engine"
	"github.com/ganglion-rt/ganglion/wasmabi/internal/meter"
)

const (
	cachePrefix  = "guest-"
	cacheEntries = 24        // a Go guest's takes about 15 MB
	cacheFrom    = 256 << 10 // a smaller guest compiles in less time than is worth a place
)

// A cacheEntry is the directory that holds one guest's metered and compiled code, so that a damaged or old entry can
// be removed whole. The empty one holds nothing.
type cacheEntry string

func openCache(root string, wasm []byte, wasmHash string, e Engine, limits meter.Limits) cacheEntry {
	if root == "" {
		if user, err := os.UserCacheDir(); err == nil {
			root = filepath.Join(user, "ganglion")
		}
	}
	if root == "" || root == "off" || len(wasm) < cacheFrom {
		return ""
	}
	dir := filepath.Join(root, cachePrefix+hash(fmt.Append(nil, wasmHash, e.Name(), limits), meter.Edition()))
	if now := time.Now(); os.Chtimes(dir, now, now) != nil {
		if os.MkdirAll(dir, 0o700) != nil {
			return ""
		}
		evict(root, dir)
	}
	return cacheEntry(dir)
}

func (c cacheEntry) rewrite(wasm []byte, limits meter.Limits) (*meter.Module, error) {
	if c == "" {
		return meter.Rewrite(wasm, limits)
	}
	path, module := filepath.Join(string(c), "metered"), new(meter.Module)
	if data, err := os.ReadFile(path); err == nil && module.UnmarshalBinary(data) == nil {
		return module, nil
	}
	module, err := meter.Rewrite(wasm, limits)
	if err != nil {
		return nil, err
	}
	if data, err := module.MarshalBinary(); err == nil {
		_ = os.WriteFile(path, data, 0o600) // a reader that comes too early finds the checksum wrong
	}
	return module, nil
}

// compileCached does without a cache that fails.
func compileCached(ctx context.Context, e Engine, p engine.Program) (engine.Code, error) {
	if p.CacheDir != "" {
		if code, err := e.Compile(ctx, p); err == nil || ctx.Err() != nil {
			return code, err
		}
		_ = os.RemoveAll(p.CacheDir)
		p.CacheDir = ""
	}
	return e.Compile(ctx, p)
}

// evict removes the entries that were used longest ago.
func evict(root, keep string) {
	type entry struct {
		dir  string
		used time.Time
	}
	files, _ := os.ReadDir(root)
	var entries []entry
	for _, f := range files {
		dir := filepath.Join(root, f.Name())
		if info, err := f.Info(); err == nil && strings.HasPrefix(f.Name(), cachePrefix) && dir != keep {
			entries = append(entries, entry{dir, info.ModTime()})
		}
	}
	slices.SortFunc(entries, func(a, b entry) int { return b.used.Compare(a.used) })
	for _, old := range entries[min(len(entries), cacheEntries-1):] {
		_ = os.RemoveAll(old.dir)
	}
}
