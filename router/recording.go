package router

import (
	"context"
	"errors"
	"math"

	"github.com/ganglion-rt/ganglion/wasmabi"
	"github.com/ganglion-rt/ganglion/wasmabi/sandbox"
)

// A recording is a [Guest] that gives a decision that was made before, or faults if there was none.
type recording struct{ decision *wasmabi.Decision }

func (r recording) policy() Policy {
	const all = math.MaxInt32
	p := Policy{Guest: r, Limits: sandbox.Limits{Actions: all, StateBytes: all, Timers: all, Bindings: all}}
	if r.decision != nil {
		for _, a := range r.decision.Actions {
			if a.Kind == wasmabi.ActionSpawn {
				p.Agents = append(p.Agents, a.Agent)
			}
		}
	}
	return p
}

func (r recording) Route(_ context.Context, _ *wasmabi.Route, d *wasmabi.Decision) error {
	if r.decision == nil {
		return errors.New("no decision was recorded")
	}
	*d = *r.decision
	return nil
}

func (recording) DropIdle() {}
