package wazero

import "github.com/tetratelabs/wazero/experimental"

// A reservation is a guest's memory, outside Go's heap. Its whole maximum is reserved at once and only what the guest
// touches takes room, so growing copies nothing, and closing returns it to the system at once.
type reservation struct {
	space []byte
	err   error
}

func (r *reservation) Allocate(_, most uint64) experimental.LinearMemory {
	r.space, r.err = reserve(int(max(most, 1)))
	return r
}

func (r *reservation) Reallocate(size uint64) []byte {
	if r.space == nil || size > uint64(len(r.space)) {
		return nil
	}
	return r.space[:size:size]
}

func (r *reservation) Free() {
	if r.space != nil {
		release(r.space)
		r.space = nil
	}
}
