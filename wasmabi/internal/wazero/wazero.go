// Package wazero is the default engine. It is pure Go.
package wazero

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"strings"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/experimental"

	"github.com/ganglion-rt/ganglion/wasmabi/internal/engine"
	"github.com/ganglion-rt/ganglion/wasmabi/internal/meter"
)

// Engine gives each program a runtime of its own, so that closing one frees everything.
type Engine struct{}

// Name returns "wazero".
func (Engine) Name() string { return "wazero" }

type code struct {
	cache   wazero.CompilationCache
	runtime wazero.Runtime
	module  wazero.CompiledModule
}

// Compile implements [engine.Compiler].
func (Engine) Compile(ctx context.Context, p engine.Program) (_ engine.Code, err error) {
	c := &code{}
	defer func() {
		if p := recover(); p != nil {
			err = fmt.Errorf("the compiler failed: %v", p)
		}
		if err != nil {
			c.Close()
		}
	}()
	if p.Thrifty {
		defer collectEarly()()
	}
	config := wazero.NewRuntimeConfig().WithCoreFeatures(api.CoreFeaturesV2).WithDebugInfoEnabled(false)
	if p.CacheDir != "" {
		if c.cache, err = wazero.NewCompilationCacheWithDir(p.CacheDir); err != nil {
			return nil, err
		}
		config = config.WithCompilationCache(c.cache)
	}
	c.runtime = wazero.NewRuntimeWithConfig(ctx, config)
	if err := c.link(ctx, p.Imports); err != nil {
		return nil, err
	}
	if c.module, err = c.runtime.CompileModule(experimental.WithCompilationWorkers(ctx, workers(p)), p.Wasm); err != nil {
		return nil, err
	}
	return c, nil
}

// Memory implements [engine.Compiler]. Each price lies above what the dearest code of its kind was measured to take.
func (Engine) Memory(p engine.Program, cost *meter.Cost) int64 {
	prices := meter.Cost{
		Most:      meter.Shape{Size: 1000, Weight: 200, Edges: 2200, Live: 50, Copies: 450, Reloads: 170},
		Functions: 700, References: 500, TypeValues: 120, Segments: 300, CodeBytes: 3, OtherBytes: 4,
	}
	share := int64(100) // of the machine code, which is held as it is gathered and where it runs
	if p.CacheDir != "" {
		share, prices.OtherBytes = share+35, 6
	}
	if !p.Thrifty {
		share, prices.OtherBytes = share+30, 6
	}
	prices.Sum = meter.Shape{Size: 32 * share / 100, Edges: 24 * share / 100, Copies: 22 * share / 100}
	return cost.Memory(prices, workers(p))
}

// workers is bounded because each holds tens of megabytes while it compiles.
func workers(p engine.Program) int {
	if p.Serial {
		return 1
	}
	return min(runtime.GOMAXPROCS(0), 4)
}

type instanceKey struct{}

func (c *code) link(ctx context.Context, imports []meter.Import) error {
	builders := map[string]wazero.HostModuleBuilder{}
	for index, im := range imports {
		if builders[im.Module] == nil {
			builders[im.Module] = c.runtime.NewHostModuleBuilder(im.Module)
		}
		call := func(ctx context.Context, caller api.Module, stack []uint64) {
			if err := ctx.Value(instanceKey{}).(engine.Host).Import(index, view(caller.Memory()), stack); err != nil {
				panic(err) // how a host function traps in wazero
			}
		}
		builders[im.Module].NewFunctionBuilder().
			WithGoModuleFunction(api.GoModuleFunc(call), []api.ValueType(im.Params), []api.ValueType(im.Results)).
			Export(im.Name)
	}
	for _, b := range builders {
		if _, err := b.Instantiate(ctx); err != nil {
			return err
		}
	}
	return nil
}

func view(m api.Memory) []byte {
	all, _ := m.Read(0, m.Size())
	return all
}

func (c *code) Close() {
	if c.runtime != nil {
		_ = c.runtime.Close(context.Background())
	}
	if c.cache != nil {
		_ = c.cache.Close(context.Background())
	}
}

type instance struct {
	ctx    context.Context
	module api.Module
	memory api.Memory
	space  reservation
}

func (c *code) Instantiate(host engine.Host) (_ engine.Instance, err error) {
	in := &instance{ctx: context.WithValue(context.Background(), instanceKey{}, host)}
	defer func() {
		if p := recover(); p != nil { // wazero panics when the first pages of memory are refused
			err = errors.Join(in.space.err, fmt.Errorf("%v", p))
		}
		if err != nil {
			in.space.Free()
		}
	}()
	config := wazero.NewModuleConfig().WithName("").WithStartFunctions()
	in.module, err = c.runtime.InstantiateModule(experimental.WithMemoryAllocator(in.ctx, &in.space), c.module, config)
	if err != nil {
		return nil, trap(err)
	}
	in.memory = in.module.Memory()
	return in, nil
}

func (in *instance) Func(name string) engine.Func {
	f, stack := in.module.ExportedFunction(name), make([]uint64, 1)
	return func(arg uint32) (uint64, error) {
		stack[0] = uint64(arg)
		if err := f.CallWithStack(in.ctx, stack); err != nil {
			return 0, trap(err)
		}
		return stack[0], nil
	}
}

func (in *instance) Memory() []byte { return view(in.memory) }

func (in *instance) Close() {
	_ = in.module.Close(in.ctx)
	in.space.Free()
}

// trap takes wazero's error apart. Its frames read ".name(i32) i32", with "$12" for a function that has no name.
func trap(err error) *engine.Trap {
	reason, trace, _ := strings.Cut(err.Error(), "\nwasm stack trace:\n")
	t := &engine.Trap{Reason: strings.TrimPrefix(reason, "wasm error: ")}
	for line := range strings.Lines(trace) {
		name, ok := strings.CutPrefix(line, "\t.")
		if end := strings.LastIndexByte(name, '('); ok && end > 0 && name[0] != '$' {
			t.Stack = append(t.Stack, name[:end])
		}
	}
	return t
}
