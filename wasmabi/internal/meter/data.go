package meter

// maxGap is the most zeros that are written to join two data segments.
const maxGap = 64

// A dataSection joins neighbouring segments. Go's linker leaves tens of thousands, and each costs time at every load
// and every new instance.
type dataSection struct {
	*rewriter
	// joining holds while nothing names a segment by its index and the addresses ascend, so that a gap is still zeros.
	joining bool
	address int64
	run     []byte // nil when there is none
}

func (d *dataSection) segment(r *reader) {
	const passive, explicit = 1, 2
	start := r.pos
	flags := r.index(3, "kind of data segment")
	if flags == explicit {
		r.u32()
	}
	var address int64
	if flags != passive {
		if op := r.byte(); op != opI32Const {
			r.unsupported("constant instruction", uint32(op))
		}
		address = r.signed(32)
		if op := r.byte(); op != opEnd {
			r.unsupported("constant instruction", uint32(op))
		}
	}
	content := r.take(r.u32())

	gap := address - d.address - int64(len(d.run))
	if d.joining = d.joining && flags == 0 && gap >= 0 && address < 1<<31; !d.joining {
		d.flush()
		d.out[sectionData].add(r.since(start)...)
		return
	}
	if d.run == nil || gap > maxGap {
		d.flush()
		d.address, d.run, gap = address, []byte{}, 0
	}
	d.run = append(append(d.run, make([]byte, gap)...), content...)
}

func (d *dataSection) flush() {
	if d.run != nil {
		out := &d.out[sectionData]
		out.add(appendU32(append(appendSigned([]byte{0, opI32Const}, d.address), opEnd), len(d.run))...)
		out.items, d.run = append(out.items, d.run...), nil
	}
}
