package sandbox

import (
	cryptorand "crypto/rand"
	"encoding/binary"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/ganglion-rt/ganglion/wasmabi"
	"github.com/ganglion-rt/ganglion/wasmabi/internal/meter"
	"github.com/ganglion-rt/ganglion/wasmabi/internal/wasi"
)

const hostModule = "ganglion_v1"

const (
	// grant is the most work between two returns to Go, and so bounds how long a guest can keep the garbage collector
	// waiting or ignore a cancellation: a fraction of a millisecond.
	grant        = 500_000
	costImport   = 10_000
	costOfByte   = 2
	costHostCall = 50_000
)

type importFunc func(in *instance, memory []byte, stack []uint64) error

// link returns a function for each import, and then one for the meter's.
func link(imports []meter.Import) (funcs []importFunc, callsHost bool, err error) {
	for _, im := range imports {
		var f importFunc
		var want meter.Signature
		switch {
		case im.Module == wasi.Module:
			f, want = systemFunc(im.Name)
		case im.Module == hostModule && im.Name == "call":
			f, want = (*instance).callHost, meter.Signature{Params: meter.I32 + meter.I32, Results: meter.I32}
		case im.Module == hostModule && im.Name == "read":
			f, want = (*instance).readAnswer, meter.Signature{Params: meter.I32}
		}
		switch {
		case f == nil:
			return nil, false, fmt.Errorf("it imports %.100q from %.100q, which this host does not offer", im.Name, im.Module)
		case im.Signature != want:
			return nil, false, fmt.Errorf("it imports %q from %q with the wrong type", im.Name, im.Module)
		}
		funcs, callsHost = append(funcs, f), callsHost || im.Module == hostModule
	}
	return append(funcs, (*instance).refuel), callsHost, nil
}

// Import is how an engine calls the host.
func (in *instance) Import(index int, memory []byte, stack []uint64) error {
	in.stopped = in.guest.imports[index](in, memory, stack)
	return in.stopped
}

func (in *instance) refuel(memory []byte, stack []uint64) error {
	work, depth := int64(stack[0]), int64(stack[1])
	if depth < 0 {
		return fmt.Errorf("its calls nest deeper than its stack of %d bytes allows", in.guest.limits.StackBytes)
	}
	if err := in.spend(-work); err != nil {
		return err
	}
	if len(memory) > in.claimed {
		start := time.Now()
		if err := in.guest.pool.claim(in.ctx, in, len(memory)); err != nil {
			return err
		}
		in.deadline = in.deadline.Add(time.Since(start))
	}
	more := min(grant, in.work)
	in.work -= more
	stack[0] = uint64(more)
	return nil
}

// spend takes work from the call's budget, and says whether the call must end.
func (in *instance) spend(work int64) error {
	limits := &in.guest.limits
	if in.work -= work; in.work < 0 {
		return fmt.Errorf("it did more than the %d units of work that one call may", limits.Work)
	}
	if now := time.Now(); in.deadline.IsZero() {
		in.deadline = now.Add(limits.Deadline)
	} else if now.After(in.deadline) {
		return fmt.Errorf("it ran for longer than the %v that one call may", limits.Deadline)
	}
	return in.ctx.Err()
}

func (in *instance) touch(bytes int) error { return in.spend(200 + costOfByte*int64(bytes)) }

func systemFunc(name string) (importFunc, meter.Signature) {
	f, signature := wasi.Lookup(name)
	if f == nil {
		return nil, signature
	}
	return func(in *instance, memory []byte, stack []uint64) error {
		if err := in.spend(costImport); err != nil {
			return err
		}
		errno, err := f(&in.system, memory, stack)
		stack[0] = uint64(errno)
		return err
	}, signature
}

func (in *instance) callHost(memory []byte, stack []uint64) error {
	if in.host == nil {
		return errors.New("it called the host where it may not")
	}
	request, err := in.read(memory, uint32(stack[0]), uint32(stack[1]), "host call")
	if err != nil {
		return err
	}
	if err := in.touch(len(request)); err != nil {
		return err
	}
	var call wasmabi.HostCall
	if err := call.Unmarshal(request); err != nil {
		return fmt.Errorf("its host call is invalid: %w", err)
	}
	start := time.Now()
	answer, err := in.host(in.ctx, &call)
	if err != nil {
		return err
	}
	in.answer = answer.AppendTo(in.answer[:0])
	in.deadline = in.deadline.Add(time.Since(start)) // waiting for the host is not running
	stack[0] = uint64(len(in.answer))
	return in.spend(costHostCall + costOfByte*int64(len(in.answer)))
}

func (in *instance) readAnswer(memory []byte, stack []uint64) error {
	dst, ok := span(memory, uint32(stack[0]), uint32(len(in.answer)))
	if !ok {
		return errors.New("its buffer for the host's answer lies outside its memory")
	}
	copy(dst, in.answer)
	return in.spend(costImport + int64(len(dst)))
}

// randomness is the system's for a module. For a policy it follows from the event's seed, so that a decision can be
// replayed.
type randomness struct {
	secure bool
	seed   uint64
	stream *rand.ChaCha8
}

func (r *randomness) reseed(seed uint64) { r.seed, r.stream = seed, nil }

func (r *randomness) Read(p []byte) (int, error) {
	if r.secure {
		return cryptorand.Read(p)
	}
	if r.stream == nil {
		var key [32]byte
		binary.LittleEndian.PutUint64(key[:], r.seed)
		r.stream = rand.NewChaCha8(key)
	}
	return r.stream.Read(p)
}
