package meter

import "slices"

const (
	maxGap  = 64   // zeros that are written to join two data segments
	maxRuns = 1000 // after which joining stops, since each gap is checked against them all
)

// A dataSection joins neighbouring segments. Go's linker leaves tens of thousands, and each costs time at every load
// and every new instance.
type dataSection struct {
	*rewriter
	joining bool // nothing names a segment by its index, and written holds all before the run
	written []extent
	address int64
	run     []byte // nil when there is none
}

type extent struct{ from, to int64 }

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

	if d.joining = d.joining && flags == 0 && address >= 0 && len(d.written) < maxRuns; !d.joining {
		d.flush()
		d.out[sectionData].add(r.since(start)...)
		return
	}
	end := d.address + int64(len(d.run))
	gap, inGap := address-end, func(e extent) bool { return e.from < address && e.to > end }
	if d.run == nil || gap < 0 || gap > maxGap || slices.ContainsFunc(d.written, inGap) {
		d.flush()
		d.address, d.run, gap = address, []byte{}, 0
	}
	d.run = append(append(d.run, make([]byte, gap)...), content...)
}

func (d *dataSection) flush() {
	if d.run != nil {
		out := &d.out[sectionData]
		out.add(appendU32(append(appendSigned([]byte{0, opI32Const}, d.address), opEnd), len(d.run))...)
		d.written = append(d.written, extent{d.address, d.address + int64(len(d.run))})
		out.items, d.run = append(out.items, d.run...), nil
	}
}
