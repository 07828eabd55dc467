package meter

const (
	opUnreachable   = 0x00
	opNop           = 0x01
	opBlock         = 0x02
	opLoop          = 0x03
	opIf            = 0x04
	opElse          = 0x05
	opEnd           = 0x0b
	opBr            = 0x0c
	opBrIf          = 0x0d
	opBrTable       = 0x0e
	opReturn        = 0x0f
	opCall          = 0x10
	opCallIndirect  = 0x11
	opDrop          = 0x1a
	opSelect        = 0x1b
	opSelectTyped   = 0x1c
	opLocalGet      = 0x20
	opLocalSet      = 0x21
	opLocalTee      = 0x22
	opGlobalGet     = 0x23
	opGlobalSet     = 0x24
	opTableGet      = 0x25
	opTableSet      = 0x26
	opFirstLoad     = 0x28
	opI64Load       = 0x29
	opFirstStore    = 0x36
	opI64Store      = 0x37
	opLastStore     = 0x3e
	opMemorySize    = 0x3f
	opMemoryGrow    = 0x40
	opI32Const      = 0x41
	opI64Const      = 0x42
	opF32Const      = 0x43
	opF64Const      = 0x44
	opFirstNumeric  = 0x45
	opI32Eqz        = 0x45
	opI64LtS        = 0x53
	opI64Add        = 0x7c
	opI64Sub        = 0x7d
	opI64Or         = 0x84
	opI64Shl        = 0x86
	opI64ShrU       = 0x88
	opI64ExtendI32U = 0xad
	opLastNumeric   = 0xc4
	opRefNull       = 0xd0
	opRefIsNull     = 0xd1
	opRefFunc       = 0xd2
	opMisc          = 0xfc
	opVector        = 0xfd
)

// What follows opMisc.
const (
	miscLastTruncate = iota + 7
	miscMemoryInit
	miscDataDrop
	miscMemoryCopy
	miscMemoryFill
	miscTableInit
	miscElemDrop
	miscTableCopy
	miscTableGrow
	miscTableSize
	miscTableFill
)

// What follows opVector.
const (
	vectorLoad     = 0x00
	vectorStore    = 0x0b
	vectorConst    = 0x0c
	vectorSplatI64 = 0x12
)

// Work is counted in simple instructions, each about a third of a nanosecond. These are the dearer ones.
const (
	costMemory = 3
	costVector = 4
	costCheck  = 6
	costCall   = 8
	costDivide = 24
	costBulk   = 40  // and a unit for every 4 bytes, or 32 for every table entry
	costEngine = 400 // an instruction that engines carry out in their runtime
	costRefuel = 10_000
)

// skipPlain reads the operands of an instruction that neither branches nor names anything that the rewriting moves or
// adds, and returns its cost.
func skipPlain(r *reader, op byte) int {
	switch {
	case op >= opFirstNumeric && op <= opLastNumeric:
		return numericCost(op)
	case op >= opFirstLoad && op <= opLastStore:
		skipAddress(r)
		return costMemory
	}
	switch op {
	case opNop, opDrop, opSelect, opRefIsNull:
	case opI32Const:
		r.signed(32)
	case opI64Const:
		r.signed(64)
	case opF32Const:
		r.take(4)
	case opF64Const:
		r.take(8)
	case opRefNull:
		r.valueType()
	case opSelectTyped:
		if r.byte() != 1 {
			r.malformed("select must have one type")
		}
		r.valueType()
	case opTableGet, opTableSet:
		r.u32()
		return costCall
	case opMemorySize:
		skipMemory(r)
	case opMemoryGrow:
		skipMemory(r)
		return costEngine
	case opVector:
		return skipVector(r)
	default:
		r.unsupported("instruction", uint32(op))
	}
	return 1
}

func numericCost(op byte) int {
	switch op {
	case 0x6d, 0x6e, 0x6f, 0x70, 0x7f, 0x80, 0x81, 0x82, // integer division and remainder
		0x91, 0x95, 0x9f, 0xa3: // floating-point square root and division
		return costDivide
	case 0xa8, 0xa9, 0xaa, 0xab, 0xae, 0xaf, 0xb0, 0xb1, // conversions that branch: to an integer,
		0xb5, 0xba: // and from an unsigned one of 64 bits
		return costCall
	}
	return 1
}

func skipAddress(r *reader) {
	r.index(8, "alignment") // a larger one announces an operand of a later proposal
	r.u32()
}

func skipMemory(r *reader) {
	if r.byte() != 0 {
		r.malformed("no such memory")
	}
}

// skipMisc reads the operands of an instruction that follows opMisc, and returns its fixed cost.
func skipMisc(r *reader, op uint32) int {
	switch op {
	case miscMemoryInit:
		r.u32()
		skipMemory(r)
	case miscMemoryCopy:
		skipMemory(r)
		skipMemory(r)
	case miscMemoryFill:
		skipMemory(r)
	case miscTableInit, miscTableCopy:
		r.u32()
		r.u32()
	case miscDataDrop, miscElemDrop, miscTableSize, miscTableFill:
		r.u32()
	case miscTableGrow:
		r.u32()
		return costEngine
	default:
		if op > miscLastTruncate {
			r.unsupported("instruction 0xfc", op)
		}
		return costCall
	}
	return costBulk
}

func skipVector(r *reader) int {
	start := r.pos
	op := r.u32()
	// wazero reads one byte here, then takes the 0x01 of a two-byte number for a nop. A padded number would make it
	// see other instructions than were checked.
	if size := r.pos - start; size > 2 || size == 2 && op < 0x80 {
		r.malformed("a vector instruction's number is padded")
	}
	switch {
	case op <= 0x0b, op == 0x5c, op == 0x5d: // loads and stores
		skipAddress(r)
	case op <= 0x0d: // const and shuffle
		r.take(16)
	case op >= 0x15 && op <= 0x22: // lanes
		r.byte()
	case op >= 0x54 && op <= 0x5b: // loads and stores of a lane
		skipAddress(r)
		r.byte()
	case op == 0xe3, op == 0xe7, op == 0xef, op == 0xf3: // square root and division
		return costDivide
	case op > 0xff:
		r.unsupported("instruction 0xfd", op)
	}
	return costVector
}
