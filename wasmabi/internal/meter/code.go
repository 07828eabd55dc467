package meter

import "slices"

// maxUnpaid is the most work that a path carries to where it meets another. From there on each is charged for the
// longest, so a lower figure counts more exactly, and a higher one runs faster.
const maxUnpaid = 80

// dead is the unpaid work of a place that no path reaches.
const dead = -1 << 30

// A label is an open block, loop or if.
type label struct {
	op      byte
	unpaid  int // the most on any branch to its end
	skipped int // for an if, on the path that skips its first arm
	jumps   *jumpTable
	serial  int
	arm     int // like serial, but an else has one of its own
	// The height of the operand stack at its start and after its end.
	before, after int
}

// A constant is the latest i32.const.
type constant struct {
	value     int64
	end       int
	afterZero bool   // straight before it was a constant 0
	local     uint32 // what it was stored in straight after, if setEnd is not 0
	setEnd    int
}

// A function rewrites one body after another.
//
// Work is paid for and checked at function entry and before each branch back to a loop; the entry pays in advance for
// what is unpaid on return. Between those, a path that has gathered much pays with no check. The body is wrapped in a
// block, so that every way out passes the code that gives its stack frame back.
type function struct {
	*rewriter
	index int

	r        *reader
	code     []byte
	copied   int // r.src up to here is in code
	labels   []label
	opened   int // labels so far
	forks    int // conditional branches so far, the added ones included
	nLocals  int
	unpaid   int
	weight   int  // the work of all its instructions, each run once
	values   int  // an estimate of how many the engine may keep in the frame
	calls    bool // a function that makes none cannot deepen the stack any further
	bulk     bool // it needs the added locals
	constant constant
	entries  entries
	live     liveness
	size     int // of its machine code, in simple instructions
	exits    int // calls of every kind, after each of which an engine reads the mutable globals again
	head     []byte
	targets  []uint32
}

func (f *function) rewrite(section *reader) {
	r := section.part()
	if size := len(r.src) - r.pos; size > maxFunctionBytes {
		refuse("a function has %d bytes of code, and the limit is %d", size, maxFunctionBytes)
	}
	signature := f.types[f.functions[f.index]]
	*f = function{rewriter: f.rewriter, index: f.index + 1, r: r, nLocals: len(signature.Params),
		code: f.code[:0], labels: f.labels[:0], head: f.head[:0], targets: f.targets, live: f.live}

	groups := r.count()
	start := r.pos
	for range groups {
		n := r.u32()
		if uint64(f.nLocals)+uint64(n) > maxFunctionLocals {
			refuse("a function has more than %d locals", maxFunctionLocals)
		}
		f.nLocals += int(n)
		r.valueType()
	}
	locals := r.since(start)

	f.copied = r.pos
	f.live.reset(f.nLocals)
	f.open(opBlock)
	f.live.joins[0].values = len(signature.Results)
	f.instructions()
	f.flush(r.pos)
	r.finish()
	f.code = f.entries.prune(f.code)
	f.load.add(f)

	if f.bulk {
		f.head = append(append(appendU32(f.head, groups+1), locals...), bulkLocals, typeI32)
	} else {
		f.head = append(appendU32(f.head, groups), locals...)
	}
	f.enclose(signature)
	out := &f.out[sectionCode]
	out.items = append(appendU32(out.items, len(f.head)+len(f.code)), f.head...)
	out.add(f.code...)
}

// enclose writes what runs before and after the body.
func (f *function) enclose(signature Signature) {
	head := f.add(f.head, f.work, -(max(f.unpaid, 0) + costCheck))
	if f.calls {
		frame := 48 + 8*f.nLocals + f.values
		head = f.add(head, f.stack, -frame)
		head = append(f.get(f.get(head, f.work), f.stack), opI64Or)
		f.code = f.add(f.code, f.stack, frame)
	} else {
		head = f.get(head, f.work)
	}
	f.code = append(f.code, opEnd)
	head = append(f.refuelIfNegative(head), opBlock)
	switch results := signature.Results; len(results) {
	case 0:
		f.head = append(head, typeEmpty)
	case 1:
		f.head = append(head, results...)
	default:
		t, ok := f.resultTypes[results]
		if !ok {
			t = f.addType(Signature{Results: results})
			f.resultTypes[results] = t
		}
		f.head = appendSigned(head, int64(t))
	}
}

func (f *function) instructions() {
	r := f.r
	for len(f.labels) > 0 {
		at := r.pos
		f.values++
		f.charge(1)
		op := r.byte()
		f.live.push(stackEffect(op, *r))
		f.size += codeSize(op, *r)
		switch op {
		case opLocalGet:
			local := r.index(f.nLocals, "local")
			if f.live.get(local, f.labels); local > goLocalStack {
				f.entries.reads = true
			}
		case opLocalTee:
			f.live.set(r.index(f.nLocals, "local"), f.labels)
		case opI32Const:
			afterZero, value := f.constant.end == at && f.constant.value == 0, r.signed(32)
			f.constant = constant{value: value, end: r.pos, afterZero: afterZero}
		case opLocalSet:
			local := r.index(f.nLocals, "local")
			if f.live.set(local, f.labels); f.constant.end == at {
				f.constant.local, f.constant.setEnd = local, r.pos
			}
		case opGlobalGet, opGlobalSet:
			r.index(f.globals, "global")
		case opBlock:
			f.block(op)
		case opLoop, opIf:
			f.settle(at)
			f.block(op)
		case opElse:
			f.settle(at)
			top := &f.labels[len(f.labels)-1]
			top.unpaid = max(top.unpaid, f.unpaid)
			f.unpaid, top.skipped = top.skipped, dead
			f.live.branch(1)
			top.arm, f.live.height = f.live.edges, top.before
		case opEnd:
			f.settle(at)
			top := f.labels[len(f.labels)-1]
			f.labels = f.labels[:len(f.labels)-1]
			f.entries.closed(len(f.labels))
			f.live.leave(top)
			f.unpaid = max(f.unpaid, top.unpaid, top.skipped)
		case opBr:
			depth := r.index(len(f.labels), "label")
			if f.constant.setEnd == at {
				depth = f.shortcut(depth)
			}
			f.jump(at, depth)
		case opReturn:
			f.jump(at, uint32(len(f.labels)-1))
		case opBrIf:
			f.forks++
			f.live.branch(1)
			f.branch(at, r.index(len(f.labels), "label"))
		case opBrTable:
			f.table(at)
		case opUnreachable:
			f.unpaid = dead
		case opCall:
			callee := r.index(len(f.functions), "function")
			f.replace(at, opCall, f.moved(callee))
			f.call(f.types[f.functions[callee]])
		case opCallIndirect:
			signature := f.types[r.index(len(f.types), "type")]
			r.u32()
			f.call(signature)
			f.weight += weightIndirect
		case opRefFunc:
			f.replace(at, opGlobalGet, f.refGlobal(f.function(r)))
		case opMemoryGrow:
			f.charge(skipPlain(r, op))
			f.unpaid += costRefuel
			f.exits++
			f.flush(r.pos)
			f.code = f.refuel(f.code)
		case opMisc:
			f.misc(at)
		default:
			f.charge(skipPlain(r, op) - 1)
		}
	}
}

func (f *function) block(op byte) {
	r := f.r
	start := r.pos
	first, takes, gives := r.byte(), 0, 0
	switch r.pos = start; {
	case first == typeEmpty:
		r.byte()
	case first&0xc0 == 0x40: // a negative number of one byte
		r.valueType()
		gives = 1
	default:
		t := r.signed(33)
		if t < 0 || t >= int64(len(f.types)) {
			r.malformed("no such type")
		}
		f.move(f.types[t])
		takes, gives = len(f.types[t].Params), len(f.types[t].Results)
	}
	f.open(op)
	f.labels[len(f.labels)-1].after = max(0, f.live.height-takes) + gives
	f.live.joins[f.opened-1].values = max(takes, gives)
	if op == opLoop && first == typeEmpty {
		t := readJumpTable(*r)
		f.labels[len(f.labels)-1].jumps = t
		if f.fromGo && f.entries.table == nil && t != nil && t.local == goLocalArm && slices.Max(t.depths) < t.blocks {
			f.entries.start(t, len(f.labels))
		}
	}
	if op == opBlock {
		f.unpaid-- // it is only a label
	}
}

func (f *function) open(op byte) {
	l := label{op: op, unpaid: dead, skipped: dead, serial: f.opened, arm: -1 - f.opened, before: f.live.height}
	if op == opIf {
		l.skipped = f.unpaid
		f.forks++
	}
	f.live.enter(op, f.labels)
	f.labels = append(f.labels, l)
	f.opened++
}

// jump writes the instruction that began at the given offset as an unconditional branch.
func (f *function) jump(at int, depth uint32) {
	f.branch(at, depth)
	f.replace(at, opBr, depth)
	f.unpaid = dead
}

// table reads the branch by a table that began at the given offset.
func (f *function) table(at int) {
	f.targets = f.targets[:0]
	for range f.r.count() + 1 {
		f.targets = append(f.targets, f.r.index(len(f.labels), "label"))
	}
	f.forks += len(f.targets) / targetsPerFork
	f.branch(at, f.targets...)
	f.unpaid = dead
	if e := &f.entries; e.table != nil && e.to == 0 {
		f.flush(at)
		e.from, e.to = len(f.code), len(f.code)+f.r.pos-at
	}
}

func (f *function) branch(at int, depths ...uint32) {
	f.live.branch(len(depths))
	for _, depth := range depths {
		target := &f.labels[len(f.labels)-1-int(depth)]
		if f.live.joins[target.serial].ways++; target.op != opLoop {
			f.settle(at)
			target.unpaid = max(target.unpaid, f.unpaid)
		} else if f.unpaid > 0 {
			f.pay(at)
		}
	}
}

func (f *function) charge(work int) {
	f.unpaid += work
	f.weight += work
}

func (f *function) call(s Signature) {
	f.calls = true
	f.exits++
	f.live.push(len(s.Results) - len(s.Params))
	f.entries.called(f.r.src[f.r.pos:])
	f.charge(costCall)
	f.move(s)
}

// move accounts for the values that a call or a block takes and gives.
func (f *function) move(s Signature) {
	f.charge(len(s.Params) + len(s.Results))
	f.values += len(s.Params) + len(s.Results)
	f.size += len(s.Params) + len(s.Results)
}

// refGlobal returns a global that holds a reference to a function. wazero allocates for each ref.func that it runs,
// and keeps that memory as long as the instance.
func (f *function) refGlobal(function uint32) uint32 {
	global, ok := f.refGlobals[function]
	if !ok {
		global = f.out[sectionGlobal].add(append(appendU32([]byte{typeFuncref, 0, opRefFunc}, function), opEnd)...)
		f.refGlobals[function] = global
	}
	return global
}

// settle inserts a payment before the instruction that began at the given offset, if much is unpaid.
func (f *function) settle(at int) {
	if f.unpaid > maxUnpaid {
		f.flush(at)
		f.code = f.add(f.code, f.work, -(f.unpaid + costMemory))
		f.unpaid = 0
	}
}

// pay inserts a check before the instruction that began at the given offset.
func (f *function) pay(at int) {
	f.exits++
	f.size += sizeCheck
	f.live.branch(3)
	f.forks++
	f.flush(at)
	f.code = f.refuelIfNegative(f.get(f.add(f.code, f.work, -(max(f.unpaid, 0)+costCheck)), f.work))
	f.unpaid = 0
}

func (f *function) flush(upTo int) {
	f.code = append(f.code, f.r.src[f.copied:upTo]...)
	f.copied = upTo
}

// replace writes another instruction in place of the one that began at the given offset.
func (f *function) replace(at int, op byte, operand uint32) {
	f.flush(at)
	f.code = appendU32(append(f.code, op), operand)
	f.copied = f.r.pos
}

func (f *function) get(dst []byte, global uint32) []byte {
	return appendU32(append(dst, opGlobalGet), global)
}

func (f *function) add(dst []byte, global uint32, amount int) []byte {
	dst = appendSigned(append(f.get(dst, global), opI64Const), int64(amount))
	return appendU32(append(dst, opI64Add, opGlobalSet), global)
}

// refuelIfNegative consumes the i64 on top of the stack.
func (f *function) refuelIfNegative(dst []byte) []byte {
	return append(f.refuel(append(dst, opI64Const, 0, opI64LtS, opIf, typeEmpty)), opEnd)
}

func (f *function) refuel(dst []byte) []byte {
	dst = appendU32(append(f.get(f.get(dst, f.work), f.stack), opCall), len(f.result.Imports))
	return appendU32(append(dst, opGlobalSet), f.work)
}
