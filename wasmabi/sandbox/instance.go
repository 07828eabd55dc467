package sandbox

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/ganglion-rt/ganglion/wasmabi"
	"github.com/ganglion-rt/ganglion/wasmabi/internal/engine"
	"github.com/ganglion-rt/ganglion/wasmabi/internal/wasi"
	"github.com/ganglion-rt/ganglion/wasmabi/internal/wire"
)

// An instance is one running copy of a guest.
type instance struct {
	served bool   // it has answered a call other than Init
	scope  string // of those calls

	guest        *Guest
	manifest     *wasmabi.Manifest
	wasm         engine.Instance
	buffer, call engine.Func
	system       wasi.System
	random       randomness
	output       tail

	request     []byte
	address     uint32 // of the guest's request buffer
	capacity    int    // how much of it was asked for
	readyMemory int    // the size of its memory after Init
	claimed     int    // how much of its memory the pool has counted

	// The call in progress.
	ctx      context.Context
	host     HostFunc
	work     int64     // not yet granted
	deadline time.Time // unset until the call proves long, which saves a short one reading the clock
	answer   []byte    // to its last host call
	stopped  error     // why an import trapped
}

// workPerConfigByte is what Init may do beyond the limit, so that long lists in the settings can be read.
const workPerConfigByte = 5000

// instantiate starts an instance and runs its Init, all under the limits of one call.
func (g *Guest) instantiate(ctx context.Context) (*instance, error) {
	in := &instance{guest: g, output: tail{limit: g.limits.LogBytes}, random: randomness{secure: g.callsHost}}
	in.system = wasi.System{Random: &in.random, Output: &in.output, Touch: in.touch}
	in.begin(ctx, 0, 0, nil)
	in.work += workPerConfigByte * int64(len(g.init.Config))
	manifest, err := in.start()
	if err = in.end(err); err != nil {
		if fault, ok := errors.AsType[*Fault](err); ok {
			fault.Cause = "it did not initialise: " + fault.Cause
		}
		g.pool.free(in)
		return nil, err
	}
	in.manifest, in.readyMemory = manifest, len(in.wasm.Memory())
	in.random.secure = manifest.Role == wasmabi.RoleModule
	return in, nil
}

func (in *instance) start() (_ *wasmabi.Manifest, err error) {
	if in.wasm, err = in.guest.code.Instantiate(in); err != nil {
		return nil, err
	}
	in.buffer, in.call = in.wasm.Func(exportBuffer), in.wasm.Func(exportCall)
	if in.guest.initializes {
		if _, err := in.wasm.Func(exportInitialize)(0); err != nil {
			return nil, err
		}
	}
	var response wasmabi.Response
	if err := in.exchange(&wasmabi.Request{Init: &in.guest.init}, &response); err != nil {
		return nil, err
	}
	if response.Manifest == nil {
		return nil, errors.New("it gave no manifest")
	}
	return response.Manifest, nil
}

// begin readies the instance for a call. The guest keeps what is left of its last grant of work, so a short call
// never asks for any.
func (in *instance) begin(ctx context.Context, nowMS int64, seed uint64, host HostFunc) {
	in.ctx, in.host, in.work, in.deadline = ctx, host, int64(in.guest.limits.Work), time.Time{}
	in.system.NowMS = nowMS
	in.random.reseed(seed)
}

func (in *instance) exchange(request *wasmabi.Request, response *wasmabi.Response) error {
	in.request = request.AppendTo(in.request[:0])
	size := len(in.request)
	if size > in.capacity {
		address, err := in.buffer(uint32(size))
		if err != nil {
			return err
		}
		in.address, in.capacity = uint32(address), size
	}
	dst, ok := span(in.wasm.Memory(), in.address, uint32(size))
	if !ok {
		return fmt.Errorf("its buffer for a request of %d bytes lies outside its memory", size)
	}
	copy(dst, in.request)

	result, err := in.call(uint32(size))
	if err != nil {
		return err
	}
	answer, err := in.read(in.wasm.Memory(), uint32(result>>32), uint32(result), "answer")
	if err != nil {
		return err
	}
	if err := in.countActions(answer); err != nil {
		return err
	}
	if err := response.Unmarshal(answer); err != nil {
		return fmt.Errorf("its answer is invalid: %w", err)
	}
	if response.Error != "" {
		return errors.New(response.Error)
	}
	return nil
}

// countActions refuses a decision of too many actions before it is decoded, which would take 30 times its size.
func (in *instance) countActions(answer []byte) error {
	const decisionField, actionField, leastActionBytes = 3, 1, 4
	limit, actions := in.guest.limits.Actions, 0
	if len(answer)/leastActionBytes <= limit { // whoever applies the decision checks a short one
		return nil
	}
	if response := wire.Read(string(answer)); response.Next() && response.Field == decisionField {
		for decision := wire.Read(response.Raw()); decision.Next(); {
			if decision.Field == actionField {
				actions++
			}
		}
	}
	if actions > limit {
		return fmt.Errorf("its decision has %d actions, and the limit is %d", actions, limit)
	}
	return nil
}

// read returns a message of the guest's.
func (in *instance) read(memory []byte, address, size uint32, what string) ([]byte, error) {
	message, ok := span(memory, address, size)
	switch limit := in.guest.limits.AnswerBytes; {
	case !ok:
		return nil, fmt.Errorf("its %s lies outside its memory", what)
	case len(message) > limit:
		return nil, fmt.Errorf("its %s has %d bytes, and the limit is %d", what, size, limit)
	}
	return message, nil
}

func span(memory []byte, address, size uint32) ([]byte, bool) {
	end := uint64(address) + uint64(size)
	if end > uint64(len(memory)) {
		return nil, false
	}
	return memory[address:end], true
}

// end logs what the call printed, and turns what went wrong into the error for the caller.
func (in *instance) end(err error) error {
	ctx := in.ctx
	in.ctx, in.host, in.answer = nil, nil, nil
	output := in.output.take()
	if output != "" {
		in.guest.log.print(output)
	}
	if err == nil {
		return nil
	}
	if in.stopped != nil && ctx.Err() != nil {
		return ctx.Err()
	}
	fault := &Fault{Guest: in.guest.name, Cause: err.Error(), Output: output}
	if trap, ok := errors.AsType[*engine.Trap](err); ok {
		fault.Cause, fault.Stack = "it trapped: "+trap.Reason, readableStack(trap.Stack)
		if limit := in.guest.limits.MemoryBytes; in.wasm != nil && len(in.wasm.Memory()) > limit-limit/16 {
			fault.Cause += fmt.Sprintf(", with its memory near the limit of %d bytes", limit)
		}
	}
	if in.stopped != nil {
		fault.Cause = in.stopped.Error()
	}
	fault.Cause = printable(fault.Cause, maxCause)
	return fault
}

// bloated reports whether the instance has taken half of the memory that Init left free. Memory never shrinks, so
// replacing it frees that, and gives a guest that leaks a new start before it fails.
func (in *instance) bloated() bool {
	return len(in.wasm.Memory())-in.readyMemory > (in.guest.limits.MemoryBytes-in.readyMemory)/2
}
