package meter

import "slices"

// A compiler keeps a record of each value for each edge between blocks that the value lives across, and at a join
// often a copy of it too. So a small function can cost much: thousands of locals times thousands of joins.

// A liveness finds an upper bound on that product for one function. Places in it are counted in edges.
type liveness struct {
	edges   int
	height  int   // of the operand stack, or more
	stacked int64 // the sum of that height over the edges
	locals  []localRange
	joins   []join // one for each label, by its serial
	sets    []setting
	open    []int // the loops that are open, the outermost first
}

// A localRange says from where to where a local may be live.
type localRange struct {
	first, latest assignment
	from, to      int
	read          bool
	settings      int // the last of them, counted from 1
	loop          int // counted from 1: it stays live until this loop ends
}

// An assignment reaches every later read for as long as the label that it stands in is open.
type assignment struct {
	at, joins     int // the edges and the labels before it
	depth, serial int // of its label; the depth is 0 if there is no assignment
}

// A join is where the branches to a label meet: its end, or a loop's start.
type join struct {
	from, to int // to is 0 while the label is open
	parent   int
	ways     int // that lead to it
	values   int // that it takes from the operand stack
	merged   int // the last local that was counted for it, from 1
}

// A setting is an instruction that sets a local. Those of one local form a list.
type setting struct{ join, earlier int } // earlier is counted from 1

func (l *liveness) reset(locals int) {
	*l = liveness{locals: append(l.locals[:0], make([]localRange, locals)...), joins: l.joins[:0], sets: l.sets[:0], open: l.open[:0]}
}

func (l *liveness) branch(edges int) {
	l.edges += edges
	l.stacked += int64(edges) * int64(l.height)
}

func (l *liveness) push(values int) { l.height = max(0, l.height+values) }

// enter notes a label that opens inside those given.
func (l *liveness) enter(op byte, labels []label) {
	j := join{from: l.edges, parent: -1, ways: 1}
	if len(labels) > 0 {
		j.parent = labels[len(labels)-1].serial
	}
	switch op {
	case opIf:
		j.ways++
		l.branch(2)
	case opLoop:
		l.open = append(l.open, len(l.joins))
		l.branch(edgesPerLoop)
	}
	l.joins = append(l.joins, j)
}

// edgesPerLoop stands for the copy of each live value that wazero makes at a loop's start, and later takes back.
const edgesPerLoop = 8

func (l *liveness) leave(closed label) {
	l.height = closed.after
	l.branch(1)
	if l.joins[closed.serial].to = l.edges; closed.op == opLoop {
		l.open = l.open[:len(l.open)-1]
	}
}

func (a assignment) reaches(labels []label) bool {
	return a.depth > 0 && a.depth <= len(labels) && labels[a.depth-1].arm == a.serial
}

func (l *liveness) set(local uint32, labels []label) {
	r := &l.locals[local]
	r.latest = assignment{l.edges, len(l.joins), len(labels), labels[len(labels)-1].arm}
	l.sets = append(l.sets, setting{labels[len(labels)-1].serial, r.settings})
	if r.settings = len(l.sets); !r.first.reaches(labels) {
		r.first = r.latest
	}
}

func (l *liveness) get(local uint32, labels []label) {
	r := &l.locals[local]
	var source assignment // the function's start, unless every path has set the local since
	if r.latest.reaches(labels) {
		source = r.latest
	} else if r.first.reaches(labels) {
		source = r.first
	}
	inner, _ := slices.BinarySearch(l.open, source.joins) // the loops that began since then come back for it
	if source.at == l.edges && inner == len(l.open) {
		return
	}
	if !r.read || source.at < r.from {
		r.from = source.at
	}
	if r.read, r.to = true, l.edges; inner < len(l.open) && (r.loop == 0 || l.joins[r.loop-1].to != 0 || l.open[inner] < r.loop) {
		r.loop = l.open[inner] + 1
	}
}

// total returns the product, for a function in which so many other values are live throughout. copies counts, for
// each way into a join, the values that may differ between its ways.
func (l *liveness) total(throughout int) (live, copies int64) {
	live = l.stacked + int64(throughout)*int64(l.edges)
	for _, j := range l.joins {
		copies += int64(j.ways) * int64(j.values)
	}
	for local, r := range l.locals {
		if r.loop != 0 {
			r.to = max(r.to, l.joins[r.loop-1].to)
		}
		live += int64(r.to - r.from)
		for s := r.settings; s != 0 && r.read; s = l.sets[s-1].earlier {
			for at := l.sets[s-1].join; at >= 0 && l.joins[at].merged != local+1; at = l.joins[at].parent {
				j := &l.joins[at]
				if j.merged = local + 1; j.ways > 1 && j.to > r.from && j.to <= r.to {
					copies += int64(j.ways)
				}
			}
		}
	}
	return live, copies
}

// stackEffect returns how much an instruction that takes no type from elsewhere raises the operand stack. operands
// are what follows op. Where it is unsure it says 0, which for those is too much.
func stackEffect(op byte, operands reader) int {
	switch {
	case op == opLocalGet, op == opGlobalGet, op == opMemorySize, op >= opI32Const && op <= opF64Const, op == opRefNull, op == opRefFunc:
		return 1
	case op == opLocalSet, op == opGlobalSet, op == opDrop, op == opBrIf, op == opBrTable, op == opIf, op == opCallIndirect:
		return -1
	case op == opSelect, op == opSelectTyped, op == opTableSet, op >= opFirstStore && op <= opLastStore:
		return -2
	case within(uint32(op), binaryNumeric):
		return -1
	case op == opMisc:
		switch operands.u32() {
		case miscMemoryInit, miscMemoryCopy, miscMemoryFill, miscTableInit, miscTableCopy, miscTableFill:
			return -3
		case miscTableSize:
			return 1
		}
	case op == opVector:
		switch op := operands.u32(); {
		case op == vectorConst:
			return 1
		case within(op, ternaryVector):
			return -2
		case !within(op, unaryVector):
			return -1
		}
	}
	return 0
}

// Ranges of opcodes, with both ends.
var (
	binaryNumeric = [][2]uint32{{0x46, 0x4f}, {0x51, 0x66}, {0x6a, 0x78}, {0x7c, 0x8a}, {0x92, 0x98}, {0xa0, 0xa6}}
	ternaryVector = [][2]uint32{{0x0b, 0x0b}, {0x52, 0x52}, {0x58, 0x5b}} // the stores too, which give nothing back
	unaryVector   = [][2]uint32{
		{0x00, 0x0a}, {0x0f, 0x16}, {0x18, 0x19}, {0x1b, 0x1b}, {0x1d, 0x1d}, {0x1f, 0x1f}, {0x21, 0x21}, {0x4d, 0x4d}, {0x53, 0x53},
		{0x5c, 0x64}, {0x67, 0x6a}, {0x74, 0x75}, {0x7a, 0x7a}, {0x7c, 0x81}, {0x83, 0x84}, {0x87, 0x8a}, {0x94, 0x94}, {0xa0, 0xa1},
		{0xa3, 0xa4}, {0xa7, 0xaa}, {0xc0, 0xc1}, {0xc3, 0xc4}, {0xc7, 0xca}, {0xe0, 0xe3}, {0xec, 0xef}, {0xf8, 0xff},
	}
)

func within(op uint32, ranges [][2]uint32) bool {
	return slices.ContainsFunc(ranges, func(r [2]uint32) bool { return op >= r[0] && op <= r[1] })
}
