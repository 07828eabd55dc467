package policy

import (
	"runtime"
	"slices"

	"github.com/ganglion-rt/ganglion/wasmabi"
)

// shared is used only in a guest, which has one thread.
var shared slab

// add appends a zero action, and returns it.
func (d *Decision) add() *wasmabi.Action {
	if runtime.GOOS == "wasip1" {
		d.Actions = shared.extend(d.Actions)
	} else {
		d.Actions = append(slices.Clip(d.Actions), wasmabi.Action{})
	}
	return &d.Actions[len(d.Actions)-1]
}

// last returns the last action for a method to change. It is a copy, since other decisions may begin with this one.
func (d *Decision) last(kind wasmabi.ActionKind, method string) *wasmabi.Action {
	n := len(d.Actions) - 1
	if n < 0 || d.Actions[n].Kind != kind {
		panic("policy: " + method + " must follow a " + kind.String())
	}
	d.Actions = slices.Clone(d.Actions)
	return &d.Actions[n]
}

// A slab holds the actions of many decisions, since an allocation in a guest costs more than most policies' own work.
// No place in it is used twice, so a decision can be kept.
type slab []wasmabi.Action

// slabActions is small because an action with a string of its event keeps the whole request alive.
const slabActions = 16

// extend returns actions with a zero one added: in place if they are the slab's last, and otherwise as a copy.
func (s *slab) extend(actions []wasmabi.Action) []wasmabi.Action {
	used, n := *s, len(actions)
	if cap(used)-len(used) <= n {
		used = make(slab, 0, slabActions+4*n)
	}
	if n > 0 && (len(used) == 0 || &actions[n-1] != &used[len(used)-1]) {
		used = append(used, actions...)
	}
	end := len(used) + 1
	*s = used[:end]
	return used[end-n-1 : end : end]
}
