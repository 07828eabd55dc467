//go:build cgo

package wasmtime

/*
#include <stddef.h>

// This is in the library that wasmtime-go links.
void wasmtime_config_async_stack_size_set(void *config, size_t size);

#ifdef _WIN32
static size_t thread_stack(void) { return 2 << 20; }
#else
#include <pthread.h>

// Go gives its threads the default.
static size_t thread_stack(void) {
	pthread_attr_t attributes;
	size_t size = 0;
	if (pthread_attr_init(&attributes) == 0) {
		pthread_attr_getstacksize(&attributes, &size);
		pthread_attr_destroy(&attributes);
	}
	return size;
}
#endif
*/
import "C"

import (
	"fmt"
	"reflect"

	"github.com/bytecodealliance/wasmtime-go/v48"

	"github.com/ganglion-rt/ganglion/wasmabi/internal/engine"
)

const (
	usualStack = 2 << 20
	hostStack  = 1 << 20 // what the guest leaves of its thread's stack
)

// setStack sizes the native stack, which stands behind the meter's own count. That is an estimate, so it gets twice as
// much. A guest runs on its caller's thread, and passing the end of that would end the process.
func setStack(config *wasmtime.Config, metered int) error {
	native := usualStack
	if 2*metered > usualStack {
		thread := int(C.thread_stack())
		if native = max(usualStack, min(2*metered, thread-hostStack)); native < metered {
			return fmt.Errorf("%w: wasmtime runs it on a thread's stack of %d bytes, and limits.stack is %d; lower that, or raise ulimit -s",
				engine.ErrCannotRun, thread, metered)
		}
		// No stack may be larger than this one, which is never used. wasmtime-go has no way to set it.
		C.wasmtime_config_async_stack_size_set(reflect.ValueOf(config).Elem().FieldByName("_ptr").UnsafePointer(), C.size_t(native))
	}
	config.SetMaxWasmStack(native)
	return nil
}
