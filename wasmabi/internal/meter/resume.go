package meter

import (
	"bytes"
	"slices"
)

// The table that starts a Go function lists every arm, so an engine must assume that each can be entered from the top,
// and keeps nothing in registers across them. In truth the table leads only to the first arm, to those that a branch
// goes back to, and to where a goroutine resumes: after a call, or at a call that needs no register, which is how a
// recovered panic reaches the deferred functions. Sending the other entries to a trap makes Go a sixth faster.
//
// That is a fact about one compiler and not about WebAssembly, so it is used only on that compiler's own output. A
// file that lies about its origin harms only itself, since branches are removed and none is added.

// goProducer precedes the release in a module's "producers" section.
const goProducer = "Go cmd/compile"

// Before adding a release, read how it resumes in cmd/internal/obj/wasm, and run its runtime's tests rewritten.
var goReleases = []string{"go1.26"}

// The locals that every Go function starts with. Its registers follow.
const (
	goLocalArm = iota
	goLocalStack
)

// builtByGo reports whether a module is as a known release of Go left it. Go's linker pads the size of each section,
// and an optimiser that has reshaped the code does not.
func builtByGo(producers, code *reader) bool {
	const paddedSize = 5
	if producers == nil || code == nil || code.pos <= paddedSize {
		return false
	}
	header := code.src[code.pos-paddedSize-1 : code.pos]
	padded := header[0] == sectionCode && header[paddedSize] == 0 && header[1]&header[2]&header[3]&header[4] >= 0x80
	_, release, _ := bytes.Cut(producers.src[producers.pos:], []byte(goProducer))
	return padded && len(release) > 0 && slices.ContainsFunc(goReleases, func(known string) bool {
		return bytes.HasPrefix(release[1:], []byte(known))
	})
}

// entries gathers which arms of a Go function its table can lead to. The zero value is for any other function.
type entries struct {
	table    *jumpTable
	from, to int    // the table's instruction in the rewritten code
	open     int    // labels, in the current arm
	arm      int    // the current one
	reads    bool   // the current arm has read a register
	needed   []bool // by arm
}

func (e *entries) start(t *jumpTable, open int) {
	*e = entries{table: t, open: open + int(t.blocks), arm: -1, needed: make([]bool, t.blocks)}
	e.need(0)
}

func (e *entries) need(arm int) {
	if arm >= 0 && arm < len(e.needed) {
		e.needed[arm] = true
	}
}

// closed is told how many labels are left after one has ended.
func (e *entries) closed(open int) {
	if open < e.open {
		e.open, e.arm, e.reads = open, e.arm+1, false
	}
}

// called is told of the code that follows a call. Where a goroutine can be suspended, that leaves the function.
func (e *entries) called(next []byte) {
	if !bytes.HasPrefix(next, []byte{opGlobalGet, 0, opLocalSet, goLocalStack, opBrIf}) {
		return
	}
	if e.need(e.arm + 1); !e.reads {
		e.need(e.arm)
	}
}

// prune replaces the table in code. It tests for the first arm beforehand, since that is where calls enter.
func (e *entries) prune(code []byte) []byte {
	if e.to == 0 {
		return code
	}
	first := e.table.depths[0]
	table := appendU32([]byte{opI32Eqz, opBrIf}, first)
	table = appendU32(append(table, opBlock, typeEmpty, opLocalGet, goLocalArm, opBrTable), len(e.table.depths)-1)
	for _, arm := range e.table.depths {
		if e.needed[arm] {
			table = appendU32(table, arm+1)
		} else {
			table = append(table, 0)
		}
	}
	return slices.Replace(code, e.from, e.to, append(table, opEnd, opUnreachable)...)
}
