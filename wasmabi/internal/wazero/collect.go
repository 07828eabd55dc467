package wazero

import (
	"runtime"
	"runtime/metrics"
	"sync"
	"time"
)

const (
	maxGarbage = 16 << 20
	lookEvery  = 5 * time.Millisecond
)

// collectEarly collects garbage whenever there may be maxGarbage of it, until stop is called. Left alone, Go would let
// the heap double first, and the setting for that belongs to the program.
func collectEarly() (stop func()) {
	done := make(chan struct{})
	var collector sync.WaitGroup
	collector.Go(func() {
		heap := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}, {Name: "/gc/heap/live:bytes"}}
		for {
			select {
			case <-done:
				return
			case <-time.After(lookEvery):
			}
			if metrics.Read(heap); heap[0].Value.Uint64() > heap[1].Value.Uint64()+maxGarbage {
				runtime.GC()
			}
		}
	})
	return func() {
		close(done)
		collector.Wait()
	}
}
