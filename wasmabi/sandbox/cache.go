package sandbox

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/ganglion-rt/ganglion/wasmabi/internal/engine"
)

const (
	cachePrefix  = "guest-"
	cacheEntries = 32        // a Go guest's takes about 10 MB
	cacheFrom    = 256 << 10 // a smaller guest compiles in less time than is worth a place
)

// compileCached gives each program a directory of its own, so that a damaged or old entry can be removed whole.
func compileCached(ctx context.Context, e Engine, p engine.Program, root string) (engine.Code, error) {
	if root == "" {
		if user, err := os.UserCacheDir(); err == nil {
			root = filepath.Join(user, "ganglion")
		}
	}
	if root == "" || root == "off" || len(p.Wasm) < cacheFrom {
		return e.Compile(ctx, p)
	}
	dir := filepath.Join(root, cachePrefix+hash([]byte(e.Name()), p.Wasm))
	if now := time.Now(); os.Chtimes(dir, now, now) != nil {
		if os.MkdirAll(dir, 0o700) != nil {
			return e.Compile(ctx, p)
		}
		evict(root, dir)
	}
	cached := p
	cached.CacheDir = dir
	code, err := e.Compile(ctx, cached)
	if err == nil || ctx.Err() != nil {
		return code, err
	}
	_ = os.RemoveAll(dir)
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
