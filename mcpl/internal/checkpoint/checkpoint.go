// Package checkpoint keeps the recent checkpoints of one feature set, and the state that a server stored in them.
package checkpoint

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"github.com/tidwall/gjson"
)

// Past these bounds the oldest checkpoints are forgotten.
const (
	maxNodes = 64
	maxBytes = 4 << 20
)

// maxOperations bounds the work of a patch, since each may copy a large array.
const maxOperations = 2000

// A Node is one checkpoint.
type Node struct {
	ID     string          `json:"id"`
	Parent string          `json:"parent,omitempty"`
	Time   time.Time       `json:"time"`
	Data   json.RawMessage `json:"data,omitempty"` // absent when the server keeps the state itself
}

// A Tree holds checkpoints, oldest first. Its JSON form is stored, so members may be added but never changed.
type Tree struct {
	Head  string `json:"head,omitempty"`
	Nodes []Node `json:"nodes,omitempty"`
}

// Find returns a checkpoint, or the zero Node.
func (t *Tree) Find(id string) Node {
	if i := slices.IndexFunc(t.Nodes, func(n Node) bool { return n.ID == id }); i >= 0 {
		return t.Nodes[i]
	}
	return Node{}
}

// Record adds the checkpoint in a result's state member, and makes it the head. On an error the tree is unchanged.
func (t *Tree) Record(state gjson.Result, now time.Time) error {
	node := Node{ID: state.Get("checkpoint").String(), Parent: t.Head, Time: now}
	if parent := state.Get("parent"); parent.Exists() {
		node.Parent = parent.String()
	}
	if node.ID == "" || len(node.ID) > 1024 || len(node.Parent) > 1024 {
		return errors.New("it names no usable checkpoint")
	}
	if data := state.Get("data"); data.Type != gjson.Null {
		node.Data = json.RawMessage(data.Raw)
	} else if patch := state.Get("patch"); patch.Type != gjson.Null {
		var err error
		if node.Data, err = t.patched(node.Parent, patch.Raw); err != nil {
			return fmt.Errorf("its patch does not apply: %w", err)
		}
	} else if known := t.Find(node.ID); known.ID != "" { // a call that changed nothing
		node = known
	}
	if len(node.Data) > maxBytes {
		return fmt.Errorf("it is larger than %d MiB", maxBytes>>20)
	}
	t.add(node)
	return nil
}

func (t *Tree) patched(parent, text string) (state json.RawMessage, err error) {
	defer func() { // the library panics on some patches that involve null
		if recover() != nil {
			state, err = nil, errors.New("it does not fit the state")
		}
	}()
	base := t.Find(parent).Data
	if base == nil && parent != "" {
		return nil, fmt.Errorf("the host has no state for checkpoint %q", parent)
	} else if base == nil {
		base = json.RawMessage("{}")
	}
	if len(text) > maxBytes {
		return nil, errors.New("it is too large")
	}
	patch, err := jsonpatch.DecodePatch([]byte(text))
	if err != nil {
		return nil, err
	}
	if len(patch) > maxOperations {
		return nil, fmt.Errorf("it has more than %d operations", maxOperations)
	}
	options := jsonpatch.NewApplyOptions()
	options.SupportNegativeIndices, options.EscapeHTML, options.AccumulatedCopySizeLimit = false, false, maxBytes
	return patch.ApplyWithOptions(base, options)
}

// MoveTo makes a checkpoint the head, even one that has been forgotten here.
func (t *Tree) MoveTo(id string, now time.Time) {
	if t.Head = id; t.Find(id).ID == "" {
		t.add(Node{ID: id, Time: now})
	}
}

func (t *Tree) add(node Node) {
	t.Head = node.ID
	t.Nodes = append(slices.DeleteFunc(t.Nodes, func(n Node) bool { return n.ID == node.ID }), node)
	size := 0
	for i, n := range slices.Backward(t.Nodes) {
		if size += len(n.Data); size > maxBytes || len(t.Nodes)-i > maxNodes {
			t.Nodes = t.Nodes[i+1:]
			return
		}
	}
}
