package meter

// A compiler cannot be metered, so what it is given is bounded instead. Its time grows with each of these, and cost.go
// estimates its memory.
const (
	maxFunctionLocals = 50_000
	maxFunctionBytes  = 1 << 20
	maxLocals         = 2_000_000
	maxMerges         = 50_000_000

	maxMutableGlobals = 1_000
	// Time grows faster than these. Go's standard library and Rust's regex stay under 60,000.
	maxFunctionCopies = 150_000
	maxCopySquares    = 150_000_000_000

	// Go's standard library stays under 50,000.
	maxFunctionWeight = 150_000
	weightIndirect    = 30 // added for an indirect call
	maxWeight         = 16_000_000
	maxWeightSquares  = 250_000_000_000

	// In one function, they grow with the square of its blocks or branches. Go's standard library stays under 1,000.
	maxBranches      = 5_000
	maxBranchSquares = 200_000_000
	targetsPerFork   = 16 // this many entries of a jump table cost about as much as a branch
)

// A compileLoad holds sums over all functions.
type compileLoad struct {
	locals, merges        int64 // merges are locals times blocks
	weight, weightSquares int64
	branchSquares         int64
	copySquares           int64
}

// add refuses the module if f makes it too costly to compile.
func (l *compileLoad) add(f *function) {
	weight, branches := int64(f.weight), int64(max(f.opened, f.forks))
	l.locals += int64(f.nLocals)
	l.merges += int64(f.nLocals) * int64(f.opened)
	l.weight += weight
	l.weightSquares += weight * weight
	l.branchSquares += branches * branches
	switch {
	case branches > maxBranches || l.branchSquares > maxBranchSquares:
		refuse("its functions have too many blocks or branches to compile: build it with optimisation, or split the largest")
	case l.locals > maxLocals || l.merges > maxMerges:
		refuse("its functions have too many locals and blocks to compile: build it with optimisation")
	case weight > maxFunctionWeight || l.weightSquares > maxWeightSquares:
		refuse("its functions are too long to compile: build it with optimisation, or split the largest; " +
			"a long map or slice literal is code too, and can be embedded as data instead")
	case l.weight > maxWeight:
		refuse("it has too much code to compile: build it with optimisation, or with fewer libraries")
	}

	edges := int64(f.live.edges)
	live, copies := f.live.total(f.mutable)
	if l.copySquares += copies * copies; copies > maxFunctionCopies || l.copySquares > maxCopySquares {
		refuse("its functions have too many locals that are live across too many joins to compile: " +
			"build it with optimisation, or split the largest")
	}
	note(Shape{
		Size: int64(f.size), Weight: weight, Edges: edges, Live: live, Copies: copies,
		Reloads: int64(f.exits+1) * int64(f.mutable), Slots: int64(f.nLocals) * edges,
	}, &f.result.Cost.Sum, &f.result.Cost.Most)
}
