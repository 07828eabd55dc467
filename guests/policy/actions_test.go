package policy

import (
	"slices"
	"testing"

	"github.com/ganglion-rt/ganglion/wasmabi"
)

func TestDecisionsInOneSlabNeverChangeEachOther(t *testing.T) {
	var s slab
	got, want := [][]wasmabi.Action{nil}, [][]wasmabi.Action{nil}
	for i := range 100 * slabActions {
		from := []int{i, i, 0, i / 2, i, i, i}[i%7] // the latest, a new one or an old one
		action := wasmabi.Action{AtMS: int64(i + 1)}
		extended := s.extend(got[from])
		if added := &extended[len(extended)-1]; *added == (wasmabi.Action{}) {
			*added = action
		}
		got, want = append(got, extended), append(want, append(slices.Clone(want[from]), action))
	}
	if !slices.EqualFunc(got, want, slices.Equal) {
		t.Error("a decision holds another's action")
	}
}

func TestBuildingOnADecisionLeavesItAsItWas(t *testing.T) {
	base := Because("").Spawn("", "").Deliver("").Wake("")
	stopped, replied := base.Stop("", ""), base.Reply("hello")
	reworded := base.WithText("other")
	if base.Actions[2].HasText || !reworded.Actions[2].HasText ||
		stopped.Actions[3].Kind != wasmabi.ActionStop || replied.Actions[3].Kind != wasmabi.ActionReply {
		t.Errorf("%v, %v, %v, %v", base, stopped, replied, reworded)
	}
}
