package policy

import (
	"runtime"

	"github.com/ganglion-rt/ganglion/wasmabi"
)

// shared is used only in a guest, which has one thread.
var shared slab

// add appends a zero action, and returns it.
func (d *Decision) add() *wasmabi.Action {
	if runtime.GOOS == "wasip1" {
		d.Actions = shared.extend(d.Actions)
	} else {
		d.Actions = append(d.Actions, wasmabi.Action{})
	}
	return &d.Actions[len(d.Actions)-1]
}

// A slab holds the actions of many decisions, since an allocation in a guest costs more than most policies' own work.
// No place in it is used twice, so a decision can be kept.
type slab []wasmabi.Action

const slabActions = 128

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
