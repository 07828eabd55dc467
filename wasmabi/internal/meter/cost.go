package meter

// A Shape counts the things in code with which a compiler's memory grows. As prices, it has the bytes for each of them.
type Shape struct {
	Size    int64 // machine code, in simple instructions
	Weight  int64 // the work of all instructions, each run once
	Edges   int64 // between blocks
	Live    int64 // values, times the edges that each lives across
	Copies  int64 // values that may differ between the ways into a join, times those ways
	Reloads int64 // mutable globals, times the calls that may change them
	Slots   int64 // locals times edges
}

// note adds a function to a sum, and to the most that any one function has of each thing.
func note(f Shape, sum, most *Shape) {
	for i, n := range f.counts() {
		*sum.counts()[i] += *n
		*most.counts()[i] = max(*most.counts()[i], *n)
	}
}

func (s *Shape) counts() [7]*int64 {
	return [...]*int64{&s.Size, &s.Weight, &s.Edges, &s.Live, &s.Copies, &s.Reloads, &s.Slots}
}

func (s *Shape) times(prices Shape) (bytes int64) {
	for i, n := range s.counts() {
		bytes += *n * *prices.counts()[i]
	}
	return bytes
}

// A Cost is what a module gives its compiler to do. As prices, it has the bytes for each thing.
type Cost struct {
	Most Shape // of any one function: this is held only while that is compiled
	Sum  Shape // of all functions

	Functions  int64
	References int64 // to functions, from tables, globals and exports; and types
	TypeValues int64 // the parameters and results of all types
	Segments   int64
	CodeBytes  int64 // of the rewritten file
	OtherBytes int64
}

// Memory estimates the bytes that compiling takes at an engine's prices, with so many functions compiled at once.
func (c *Cost) Memory(prices Cost, workers int) int64 {
	const engineBytes = 16 << 20
	return engineBytes + int64(workers)*c.Most.times(prices.Most) + c.Sum.times(prices.Sum) +
		c.Functions*prices.Functions + c.References*prices.References + c.TypeValues*prices.TypeValues +
		c.Segments*prices.Segments + c.CodeBytes*prices.CodeBytes + c.OtherBytes*prices.OtherBytes
}

// The sizes of instructions' machine code, in simple instructions.
const (
	sizeAccess = 4
	sizeCall   = 3
	sizeCheck  = 8
	sizeLong   = 8
	sizeBulk   = 30
)

// codeSize says how much machine code an instruction may become. operands are what follows op.
func codeSize(op byte, operands reader) int {
	switch op {
	case opLocalGet, opLocalSet, opLocalTee, opI32Const, opI64Const, opDrop, opBlock, opEnd:
		return 0
	case opCall:
		return sizeCall
	case opCallIndirect, opMemoryGrow:
		return sizeBulk
	case opMisc, opVector, opTableGet, opTableSet:
		if op == opMisc && operands.u32() > miscLastTruncate {
			return sizeBulk
		}
		return 2 * sizeLong
	}
	switch {
	case op >= opFirstLoad && op <= opLastStore:
		return sizeAccess
	case numericCost(op) > 1 || within(uint32(op), branchingFloat):
		return sizeLong
	}
	return 1
}

// The minimum, maximum and sign of floating-point numbers.
var branchingFloat = [][2]uint32{{0x96, 0x98}, {0xa4, 0xa6}}
