package checkpoint

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"
)

func (t *Tree) record(state string) error { return t.Record(gjson.Parse(state), time.Time{}) }

func TestPatchAppliesToItsParentAndNotToTheHead(t *testing.T) {
	var tree Tree
	for _, state := range []string{
		`{"checkpoint":"a","patch":[{"op":"add","path":"/n","value":[1]}]}`,
		`{"checkpoint":"b","patch":[{"op":"add","path":"/n/-","value":2}]}`,
		`{"checkpoint":"c","parent":"a","patch":[{"op":"add","path":"/n/-","value":3}]}`,
		`{"checkpoint":"c"}`,
	} {
		if err := tree.record(state); err != nil {
			t.Fatal(err)
		}
	}
	if got := string(tree.Find(tree.Head).Data); got != `{"n":[1,3]}` {
		t.Errorf("the state is %s", got)
	}
}

func TestStateThatCannotBeUsedChangesNothing(t *testing.T) {
	doubling := strings.Repeat(`{"op":"copy","from":"/n","path":"/n/-"},`, 40)
	for _, state := range []string{
		`{"data":{}}`,
		`{"checkpoint":"b","patch":7}`,
		`{"checkpoint":"b","parent":"forgotten","patch":[]}`,
		`{"checkpoint":"b","patch":[{"op":"test","path":"/n","value":0}]}`,
		`{"checkpoint":"b","patch":[` + doubling + `{"op":"remove","path":"/n"}]}`,
		`{"checkpoint":"b","data":"` + strings.Repeat("x", maxBytes) + `"}`,
	} {
		var tree Tree
		_ = tree.record(`{"checkpoint":"a","data":{"n":["` + strings.Repeat("x", 100_000) + `"]}}`)
		if err := tree.record(state); err == nil || tree.Head != "a" || len(tree.Nodes) != 1 {
			t.Errorf("%.80s: %v, with the head at %s", state, err, tree.Head)
		}
	}
}

func TestOldestCheckpointsAreForgotten(t *testing.T) {
	for size, want := range map[int]int{1: maxNodes, maxBytes / 3: 2} {
		var tree Tree
		for i := range want + 2 {
			_ = tree.record(fmt.Sprintf(`{"checkpoint":%d,"data":%q}`, i, strings.Repeat("x", size)))
		}
		if len(tree.Nodes) != want || tree.Nodes[0].ID != "2" {
			t.Errorf("%d checkpoints of %d bytes are kept", len(tree.Nodes), size)
		}
	}
}

func FuzzRecord(f *testing.F) {
	f.Add(`{"a":[1,{"b":null}]}`, `[{"op":"move","from":"/a/1","path":"/c"},{"op":"test","path":"/c/b","value":null}]`)
	f.Add(`[null]`, `[{"op":"replace","path":"","value":null},{"op":"add","path":"/0","value":1}]`)
	f.Add(`{"a":[null]}`, `[{"op":"test","path":"/a","value":[null]},{"op":"test","path":""}]`)
	f.Fuzz(func(t *testing.T, data, patch string) {
		if !gjson.Valid(data) || !gjson.Valid(patch) {
			return
		}
		var tree Tree
		_ = tree.record(`{"checkpoint":"a","data":` + data + `}`)
		_ = tree.record(`{"checkpoint":"b","patch":` + patch + `}`)
		if state := tree.Find(tree.Head).Data; state != nil && !gjson.ValidBytes(state) {
			t.Errorf("the state is not JSON: %s", state)
		}
	})
}
