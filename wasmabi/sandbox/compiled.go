package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/ganglion-rt/ganglion/wasmabi/internal/engine"
	"github.com/ganglion-rt/ganglion/wasmabi/internal/meter"
	"github.com/ganglion-rt/ganglion/wasmabi/internal/wazero"
)

// compiled is a binary that has been metered, checked and compiled. It never changes and holds nothing of an instance,
// so open guests that have the same cache entry use one copy.
type compiled struct {
	code        engine.Code
	imports     []importFunc
	callsHost   bool
	initializes bool
	isProgram   bool

	key   compiledKey
	users int // under inUse.mu
}

// A compiledKey is all that the result of compiling depends on. The entry covers the binary and the built-in limits.
type compiledKey struct {
	entry        cacheEntry
	engine       Engine
	compileBytes int
}

// inUse is the part of the cache that is in memory: the code of the guests that are open.
var inUse = struct {
	mu    sync.Mutex
	byKey map[compiledKey]*compiled
}{byKey: map[compiledKey]*compiled{}}

// acquireCompiled returns the code of a binary, which the caller must release.
func acquireCompiled(ctx context.Context, wasm []byte, wasmHash string, limits Limits, opts Options) (*compiled, error) {
	if err := limits.admit(wasm); err != nil {
		return nil, err
	}
	e := cmp.Or[Engine](opts.Engine, wazero.Engine{})
	key := compiledKey{openCache(opts.CacheDir, wasm, wasmHash, e, limits.builtIn()), e, limits.CompileBytes}
	if c := findCompiled(key); c != nil {
		return c, nil
	}
	c := &compiled{key: key, users: 1}
	if err := c.compile(ctx, wasm, limits); err != nil {
		return nil, err
	}
	inUse.mu.Lock()
	defer inUse.mu.Unlock()
	if key.entry != "" && inUse.byKey[key] == nil { // of two that were compiled at once, the later stays private
		inUse.byKey[key] = c
	}
	return c, nil
}

func findCompiled(key compiledKey) *compiled {
	inUse.mu.Lock()
	defer inUse.mu.Unlock()
	c := inUse.byKey[key]
	if c != nil {
		c.users++
	}
	return c
}

// release frees the code once its last guest has closed.
func (c *compiled) release() {
	inUse.mu.Lock()
	c.users--
	last := c.users == 0
	if last && inUse.byKey[c.key] == c {
		delete(inUse.byKey, c.key)
	}
	inUse.mu.Unlock()
	if last {
		c.code.Close()
	}
}

func (c *compiled) compile(ctx context.Context, wasm []byte, limits Limits) error {
	module, err := c.key.entry.rewrite(wasm, limits.builtIn())
	if err != nil {
		return err
	}
	if err := checkExports(module); err != nil {
		return err
	}
	_, c.initializes = module.Exports[exportInitialize]
	_, c.isProgram = module.Exports["_start"]
	if c.imports, c.callsHost, err = link(module.Imports); err != nil {
		return err
	}
	program := engine.Program{
		Wasm: module.Wasm, Imports: append(module.Imports, meter.Refuel()), CacheDir: string(c.key.entry), StackBytes: limits.StackBytes,
	}
	if err := limits.fit(c.key.engine, &program, &module.Cost); err != nil {
		return err
	}
	c.code, err = compileCached(ctx, c.key.engine, program)
	switch {
	case err == nil, errors.Is(err, engine.ErrCannotRun):
		return err
	case ctx.Err() != nil:
		return ctx.Err()
	}
	return fmt.Errorf("invalid WebAssembly: %w", err)
}
