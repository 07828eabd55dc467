//go:build cgo

package wasmtime

import (
	"context"
	"errors"
	"runtime"
	"strings"

	"github.com/bytecodealliance/wasmtime-go/v48"

	"github.com/ganglion-rt/ganglion/wasmabi/internal/engine"
	"github.com/ganglion-rt/ganglion/wasmabi/internal/meter"
	"github.com/ganglion-rt/ganglion/wasmabi/sandbox"
)

// New returns the engine.
func New() sandbox.Engine { return compiler{} }

type compiler struct{}

func (compiler) Name() string { return "wasmtime" }

// Each price lies above what the dearest code of its kind was measured to take.
var prices = meter.Cost{
	Most:      meter.Shape{Size: 800, Weight: 250, Edges: 600, Live: 20, Copies: 900, Slots: 3},
	Sum:       meter.Shape{Size: 35, Weight: 22, Edges: 30, Copies: 8},
	Functions: 6000, References: 6500, TypeValues: 180, Segments: 500, CodeBytes: 3, OtherBytes: 7,
}

func (compiler) Memory(p engine.Program, cost *meter.Cost) int64 {
	if p.Serial {
		return cost.Memory(prices, 1)
	}
	return cost.Memory(prices, runtime.NumCPU())
}

type code struct {
	engine  *wasmtime.Engine
	module  *wasmtime.Module
	imports []meter.Import
}

func (compiler) Compile(_ context.Context, p engine.Program) (_ engine.Code, err error) {
	config := wasmtime.NewConfig()
	if err := setStack(config, p.StackBytes); err != nil {
		config.Close()
		return nil, err
	}
	config.SetNativeUnwindInfo(runtime.GOOS == "windows") // only there is it needed
	config.SetParallelCompilation(!p.Serial)
	config.SetMacOSUseMachPorts(false) // they do not survive starting a child process
	c := &code{engine: wasmtime.NewEngineWithConfig(config), imports: p.Imports}
	if c.module = loadCached(c.engine, p.CacheDir); c.module != nil {
		return c, nil
	}
	if c.module, err = wasmtime.NewModule(c.engine, p.Wasm); err != nil {
		c.engine.Close()
		return nil, errors.New(strings.Join(strings.Fields(err.Error()), " "))
	}
	storeCached(c.module, p.CacheDir)
	return c, nil
}

func (c *code) Close() {
	c.module.Close()
	c.engine.Close()
}

type instance struct {
	store    *wasmtime.Store
	instance *wasmtime.Instance
	memory   *wasmtime.Memory
}

func (c *code) Instantiate(host engine.Host) (_ engine.Instance, err error) {
	in := &instance{store: wasmtime.NewStore(c.engine)}
	imports := make([]wasmtime.AsExtern, len(c.imports))
	for index, im := range c.imports {
		imports[index] = in.importFunc(host, index, im.Signature)
	}
	if in.instance, err = wasmtime.NewInstance(in.store, c.module, imports); err != nil {
		defer in.Close()
		return nil, trap(err)
	}
	in.memory = in.instance.GetExport(in.store, "memory").Memory()
	return in, nil
}

func (in *instance) importFunc(host engine.Host, index int, s meter.Signature) *wasmtime.Func {
	stack := make([]uint64, max(len(s.Params), 1))
	call := func(caller *wasmtime.Caller, args []wasmtime.Val) ([]wasmtime.Val, *wasmtime.Trap) {
		for i, arg := range args {
			if arg.Kind() == wasmtime.KindI32 {
				stack[i] = uint64(uint32(arg.I32()))
			} else {
				stack[i] = uint64(arg.I64())
			}
		}
		if in.memory == nil { // a start function is running
			in.memory = caller.GetExport("memory").Memory()
		}
		if err := host.Import(index, in.memory.UnsafeData(caller), stack); err != nil {
			return nil, wasmtime.NewTrap("stopped by the host")
		}
		switch s.Results {
		case meter.I32:
			return []wasmtime.Val{wasmtime.ValI32(int32(stack[0]))}, nil
		case meter.I64:
			return []wasmtime.Val{wasmtime.ValI64(int64(stack[0]))}, nil
		}
		return nil, nil
	}
	return wasmtime.NewFunc(in.store, wasmtime.NewFuncType(valueTypes(s.Params), valueTypes(s.Results)), call)
}

func valueTypes(values string) []*wasmtime.ValType {
	types := make([]*wasmtime.ValType, len(values))
	for i := range types {
		kind := wasmtime.KindI64
		if values[i:i+1] == meter.I32 {
			kind = wasmtime.KindI32
		}
		types[i] = wasmtime.NewValType(kind)
	}
	return types
}

func (in *instance) Memory() []byte { return in.memory.UnsafeData(in.store) }

func (in *instance) Close() { in.store.Close() }

// trap takes wasmtime's error apart. Its frames read "  3: 0x1f - module!name", and its last line is the cause.
func trap(err error) *engine.Trap {
	text := strings.TrimSpace(err.Error())
	switch err := err.(type) { //nolint:errorlint // these are never wrapped, and hold native memory
	case *wasmtime.Trap:
		err.Close()
	case *wasmtime.Error:
		err.Close()
	}
	reason := strings.TrimSpace(text[strings.LastIndexByte(text, '\n')+1:])
	t := &engine.Trap{Reason: strings.TrimPrefix(reason, "wasm trap: ")}
	for line := range strings.Lines(text) {
		if _, name, ok := strings.Cut(line, " - <unknown>!"); ok && !strings.HasPrefix(name, "<wasm function ") {
			t.Stack = append(t.Stack, strings.TrimSpace(name))
		}
	}
	return t
}
