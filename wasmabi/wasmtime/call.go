//go:build cgo

package wasmtime

/*
#include <stddef.h>
#include <stdint.h>

// These are in the library that wasmtime-go links.
typedef struct { size_t size; char *data; } text;
typedef struct { uint8_t kind; uint64_t of[]; } external;
void *wasmtime_func_call_unchecked(void *context, const void *func, void *values, size_t count, void **trap);
void wasmtime_error_message(const void *error, text *out);
void wasmtime_error_delete(void *error);
void wasm_trap_message(const void *trap, text *out);
void wasm_trap_delete(void *trap);
void wasm_byte_vec_delete(text *t);

typedef struct { uint64_t result; text failure; } outcome;

static outcome call(void *context, const void *func, uint32_t arg) {
	_Alignas(16) uint64_t value[2] = {arg, 0};
	outcome o = {0};
	void *trap = NULL;
	void *error = wasmtime_func_call_unchecked(context, ((const external *)func)->of, value, 1, &trap);
	if (error) {
		wasmtime_error_message(error, &o.failure);
		wasmtime_error_delete(error);
	} else if (trap) {
		wasm_trap_message(trap, &o.failure);
		wasm_trap_delete(trap);
	}
	o.result = value[0];
	return o;
}

static void release(text t) { wasm_byte_vec_delete(&t); }
*/
import "C"

import (
	"errors"
	"runtime"
	"strings"
	"unsafe"

	"github.com/ganglion-rt/ganglion/wasmabi/internal/engine"
)

// Func goes round wasmtime-go's Func.Call, which at every call allocates the function's type and leaves it to a
// finalizer. That makes the C heap of a busy host creep up. The sandbox has checked the type already.
func (in *instance) Func(name string) engine.Func {
	f := in.instance.GetFunc(in.store, name).AsExtern()
	return func(arg uint32) (uint64, error) {
		o := C.call(unsafe.Pointer(in.store.Context()), unsafe.Pointer(&f), C.uint32_t(arg))
		runtime.KeepAlive(in.store)
		if o.failure.size == 0 {
			return uint64(o.result), nil
		}
		defer C.release(o.failure)
		return 0, trap(errors.New(strings.TrimSuffix(C.GoStringN(o.failure.data, C.int(o.failure.size)), "\x00")))
	}
}
