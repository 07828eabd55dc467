package meter

import "bytes"

// Go's compiler has no structured control flow. It wraps a function in a loop that starts with a table of jumps, and
// each branch sets a local to its target and goes round that loop. Metering all of those would be slow, so a branch
// whose target lies ahead is sent straight there, and only those that go back still pass a check.

// A jumpTable is the start of a loop that does nothing but open blocks and branch on a local.
type jumpTable struct {
	local  uint32
	blocks uint32
	depths []uint32 // by the local's value; the last is for any other
}

// readJumpTable looks ahead from the first instruction of a loop.
func readJumpTable(r reader) *jumpTable {
	var t jumpTable
	for ; bytes.HasPrefix(r.src[r.pos:], []byte{opBlock, typeEmpty}); r.pos += 2 {
		t.blocks++
	}
	if r.byte() != opLocalGet {
		return nil
	}
	if t.local = r.u32(); r.byte() != opBrTable {
		return nil
	}
	t.depths = make([]uint32, r.count()+1)
	for i := range t.depths {
		t.depths[i] = r.u32()
	}
	return &t
}

// shortcut returns the depth of the label where a branch ends up that comes straight after a constant was stored.
func (f *function) shortcut(depth uint32) uint32 {
	loop := len(f.labels) - 1 - int(depth)
	t := f.labels[loop].jumps
	if t == nil || t.local != f.constant.local {
		return depth
	}
	outward := t.depths[min(uint32(f.constant.value), uint32(len(t.depths)-1))]
	if outward >= t.blocks {
		return depth
	}
	inward := int(t.blocks - outward) // the target was this many labels after the loop, and may have ended since
	if target := loop + inward; target < len(f.labels) && f.labels[target].serial == f.labels[loop].serial+inward {
		return depth - uint32(inward)
	}
	f.entries.need(int(outward))
	return depth
}
