package meter

import "slices"

// The locals that are added to a function with a bulk instruction, counted from the end of its own.
const (
	localLength = iota
	localSource
	bulkLocals

	localTarget = localLength
)

// Go clears and copies its structs with bulk instructions of a fixed length, which engines carry out by calls. Short
// ones become plain loads and stores, which need no check of their own and take a fraction of the time. One that
// traps may then have written a part, but an instance is never used after a trap.
const (
	minUnrolled = 8
	maxUnrolled = 384
)

// misc rewrites an instruction that follows opMisc. A bulk one is charged by its length, which is its last operand.
func (f *function) misc(at int) {
	op := f.r.u32()
	cost := skipMisc(f.r, op)
	if n := f.constant.value; f.constant.end == at && n >= minUnrolled && n <= maxUnrolled &&
		(op == miscMemoryCopy || op == miscMemoryFill && f.constant.afterZero) {
		f.unroll(at, op == miscMemoryCopy, int(n))
		return
	}
	f.charge(cost)
	var scale []byte
	switch op {
	case miscMemoryInit, miscMemoryCopy, miscMemoryFill:
		scale = []byte{opI64Const, 2, opI64ShrU}
	case miscTableInit, miscTableCopy, miscTableFill:
		scale = []byte{opI64Const, 5, opI64Shl}
	default:
		return
	}
	f.flush(at)
	code := f.get(f.scratch(f.code, opLocalTee, localLength), f.work)
	code = append(f.scratch(code, opLocalGet, localLength), opI64ExtendI32U)
	f.code = appendU32(append(append(code, scale...), opI64Sub, opGlobalSet), f.work)
	f.pay(at)
}

func (f *function) scratch(dst []byte, op byte, local int) []byte {
	f.bulk = true
	return appendU32(append(dst, op), f.nLocals+local)
}

// unroll writes a copy, or a fill with zeros, of size bytes. It loads everything before it stores, since the two
// ranges may overlap, and takes the far end first, so that an engine can leave out the later bounds checks.
func (f *function) unroll(at int, copies bool, size int) {
	width, load, store := 8, []byte{opI64Load}, []byte{opI64Store}
	zero := []byte{opI64Const, 0}
	if size >= 16 {
		width, load, store = 16, []byte{opVector, vectorLoad}, []byte{opVector, vectorStore}
		zero = append(zero, opVector, vectorSplatI64)
	}
	offsets := make([]int, 0, maxUnrolled/8)
	for offset := 0; offset < size; offset += width {
		offsets = append(offsets, min(offset, size-width))
	}
	f.charge(2 * costMemory * len(offsets))
	f.values += 4 * len(offsets)
	f.size += 2*len(offsets) - sizeBulk + 2*sizeAccess

	f.flush(at)
	f.copied = f.r.pos
	code := f.scratch(f.scratch(append(f.code, opDrop), opLocalSet, localSource), opLocalSet, localTarget)
	slices.Reverse(offsets)
	for _, offset := range offsets {
		code = f.scratch(code, opLocalGet, localTarget)
		if copies {
			code = appendU32(append(append(f.scratch(code, opLocalGet, localSource), load...), 0), offset)
		} else {
			code = appendU32(append(append(append(code, zero...), store...), 0), offset)
		}
	}
	if copies {
		for _, offset := range slices.Backward(offsets) {
			code = appendU32(append(append(code, store...), 0), offset)
		}
	}
	f.code = code
}
