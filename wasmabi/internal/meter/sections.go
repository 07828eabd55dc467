package meter

import "slices"

const (
	sectionCustom = iota
	sectionType
	sectionImport
	sectionFunction
	sectionTable
	sectionMemory
	sectionGlobal
	sectionExport
	sectionStart
	sectionElement
	sectionCode
	sectionData
	sectionDataCount
)

var sectionOrder = []byte{
	sectionType, sectionImport, sectionFunction, sectionTable, sectionMemory, sectionGlobal, sectionExport,
	sectionStart, sectionElement, sectionDataCount, sectionCode, sectionData,
}

// Bounds on a module's shape, far above what compilers emit. They keep a small file from costing the engine much.
const (
	maxArity     = 128
	maxTypes     = 10_000
	maxImports   = 1_000
	maxFunctions = 200_000
	maxTables    = 16
	maxGlobals   = 10_000
	maxExports   = 10_000
	maxSegments  = 100_000
)

const (
	externFunc   = 0
	externMemory = 2
	externGlobal = 3
)

type rewriter struct {
	limits Limits
	result Module
	out    [sectionDataCount + 1]vector

	types     []Signature
	functions []uint32 // the type of each, imports first
	globals   int      // the original's
	mutable   int      // how many of all globals are, the added ones too
	fromGo    bool

	work, stack uint32            // the added globals
	refGlobals  map[uint32]uint32 // for each function that ref.func names, an added global that holds it
	resultTypes map[string]uint32 // added block types
	load        compileLoad
}

func (w *rewriter) rewrite(r *reader) []byte {
	sections, custom := split(r)
	w.fromGo = builtByGo(custom["producers"], sections[sectionCode])
	read := func(id byte, most uint32, what string, item func(*reader)) {
		if s := sections[id]; s != nil {
			n := s.count()
			if n > most {
				refuse("it has %d %s, and the limit is %d", n, what, most)
			}
			for range n {
				item(s)
			}
			s.finish()
		}
	}
	read(sectionType, maxTypes, "types", w.functionType)
	read(sectionImport, maxImports, "imports", w.importFunction)
	refuel := Refuel()
	name := appendSized(appendSized(nil, refuel.Module), refuel.Name)
	w.out[sectionImport].add(appendU32(append(name, externFunc), w.addType(refuel.Signature))...)

	read(sectionFunction, maxFunctions, "functions", func(r *reader) {
		t := r.index(len(w.types), "type")
		w.functions = append(w.functions, t)
		w.out[sectionFunction].add(appendU32(nil, t)...)
	})
	if s := sections[sectionTable]; s != nil {
		w.tables(s)
	}
	read(sectionMemory, 1, "memories", w.memory)
	read(sectionGlobal, maxGlobals, "globals", w.global)
	if w.mutable > maxMutableGlobals {
		refuse("it has %d mutable globals, and the limit is %d", w.mutable, maxMutableGlobals)
	}
	w.globals = int(w.out[sectionGlobal].n)
	w.work, w.stack = w.addCounter(0), w.addCounter(int64(w.limits.StackBytes))

	read(sectionExport, maxExports, "exports", w.export)
	room := w.limits.TableEntries
	read(sectionElement, maxSegments, "element segments", func(r *reader) { w.element(r, &room) })

	body := function{rewriter: w, index: len(w.result.Imports)}
	if s := sections[sectionCode]; s != nil {
		w.out[sectionCode].items = make([]byte, 0, (len(s.src)-s.pos)*5/4)
	}
	read(sectionCode, uint32(len(w.functions)-body.index), "function bodies", body.rewrite)
	data := dataSection{rewriter: w, joining: sections[sectionDataCount] == nil}
	read(sectionData, maxSegments, "data segments", data.segment)
	data.flush()
	wasm := w.assemble(sections, custom["name"])

	cost, count := &w.result.Cost, func(section byte) int64 { return int64(w.out[section].n) }
	cost.Functions, cost.Segments = int64(len(w.functions)), count(sectionData)+count(sectionElement)+count(sectionGlobal)
	cost.References = count(sectionType) + count(sectionExport) + count(sectionGlobal) + int64(w.limits.TableEntries-room)
	cost.TypeValues, cost.CodeBytes = int64(len(w.out[sectionType].items)), int64(len(w.out[sectionCode].items))
	cost.OtherBytes = int64(len(wasm)) - cost.CodeBytes
	return wasm
}

// split finds the sections. Of the custom ones only the names are kept: the rest refer to offsets that will change.
func split(r *reader) (sections [sectionDataCount + 1]*reader, custom map[string]*reader) {
	custom = map[string]*reader{}
	next := 0
	for r.more() {
		id := r.byte()
		content := r.part()
		switch at := slices.Index(sectionOrder, id); {
		case id == sectionCustom:
			if name := content.name(); name == "name" || name == "producers" {
				custom[name] = content
			}
		case at < 0:
			r.unsupported("section", uint32(id))
		case at < next:
			r.malformed("a section is repeated or out of order")
		default:
			sections[id], next = content, at+1
		}
	}
	return sections, custom
}

func (w *rewriter) assemble(sections [sectionDataCount + 1]*reader, names *reader) []byte {
	if s := sections[sectionStart]; s != nil { // this and the next hold one number, which stands in a count's place
		w.out[sectionStart].n = w.function(s)
		s.finish()
	}
	if s := sections[sectionDataCount]; s != nil {
		if w.out[sectionDataCount].n = s.u32(); w.out[sectionDataCount].n != w.out[sectionData].n {
			s.malformed("the data count is wrong")
		}
		s.finish()
	}
	nameSection := w.names(names)
	size := len(nameSection) + 256
	for _, v := range w.out {
		size += len(v.items)
	}
	out := append(make([]byte, 0, size), header...)
	for _, id := range sectionOrder {
		if v := w.out[id]; v.n > 0 || sections[id] != nil {
			count := appendU32(nil, v.n)
			out = append(append(appendU32(append(out, id), len(count)+len(v.items)), count...), v.items...)
		}
	}
	return append(out, nameSection...)
}

func (w *rewriter) functionType(r *reader) {
	if form := r.byte(); form != typeFunc {
		r.unsupported("type", uint32(form))
	}
	values := func() string {
		n := r.count()
		start := r.pos
		if n > maxArity {
			refuse("a function has %d parameters or results, and the limit is %d", n, maxArity)
		}
		for range n {
			r.valueType()
		}
		return string(r.since(start))
	}
	s := Signature{Params: values(), Results: values()}
	w.types = append(w.types, s)
	w.addType(s)
}

func (w *rewriter) addType(s Signature) uint32 {
	return w.out[sectionType].add(appendSized(appendSized([]byte{typeFunc}, s.Params), s.Results)...)
}

func (w *rewriter) addCounter(initial int64) uint32 {
	w.mutable++
	return w.out[sectionGlobal].add(append(appendSigned([]byte{typeI64, 1, opI64Const}, initial), opEnd)...)
}

func (w *rewriter) importFunction(r *reader) {
	start := r.pos
	module, name := r.name(), r.name()
	if r.byte() != externFunc {
		refuse("it imports %q from %q, which is not a function: a guest defines its own memory, tables and globals",
			name, module)
	}
	t := r.index(len(w.types), "type")
	w.functions = append(w.functions, t)
	w.result.Imports = append(w.result.Imports, Import{module, name, w.types[t]})
	w.out[sectionImport].add(r.since(start)...)
}

// function reads a function's index, and returns where that function stands once refuel is imported.
func (w *rewriter) function(r *reader) uint32 { return w.moved(r.index(len(w.functions), "function")) }

func (w *rewriter) moved(function uint32) uint32 {
	if int(function) >= len(w.result.Imports) {
		return function + 1
	}
	return function
}

// bounds reads the minimum and maximum of a memory or table.
func bounds(r *reader) (least, most uint32) {
	switch flags := r.byte(); flags {
	case 0:
		return r.u32(), 1<<32 - 1
	case 1:
		return r.u32(), r.u32()
	default:
		r.unsupported("shared or 64-bit limit", uint32(flags))
		return 0, 0
	}
}

func (w *rewriter) memory(r *reader) {
	least, most := bounds(r)
	pages := uint32(w.limits.MemoryBytes / PageBytes)
	if least > pages {
		refuse("it starts with %d bytes of memory, and the limit is %d", uint64(least)*PageBytes, w.limits.MemoryBytes)
	}
	w.result.MemoryBytes = int(least) * PageBytes
	w.out[sectionMemory].add(appendU32(appendU32([]byte{1}, least), min(most, pages))...)
}

// tables gives each table an equal share of the entries that none of them starts with.
func (w *rewriter) tables(r *reader) {
	type table struct {
		of          byte
		least, most uint32
	}
	n := r.count()
	if n > maxTables {
		refuse("it has %d tables, and the limit is %d", n, maxTables)
	}
	tables, room := make([]table, n), int64(w.limits.TableEntries)
	for i := range tables {
		t := &tables[i]
		t.of = r.valueType()
		t.least, t.most = bounds(r)
		if room -= int64(t.least); room < 0 {
			refuse("its tables start with more entries than the limit of %d", w.limits.TableEntries)
		}
	}
	r.finish()
	for _, t := range tables {
		most := min(t.most, t.least+uint32(room/int64(n)))
		w.out[sectionTable].add(appendU32(appendU32([]byte{t.of, 1}, t.least), most)...)
	}
}

func (w *rewriter) global(r *reader) {
	valueType, mutable := r.valueType(), r.byte()
	if mutable != 0 {
		w.mutable++
	}
	w.out[sectionGlobal].add(w.constant(r, []byte{valueType, mutable})...)
}

// constant copies a constant expression. It cannot read a global, since only imported ones may be read there.
func (w *rewriter) constant(r *reader, dst []byte) []byte {
	start := r.pos
	switch op := r.byte(); op {
	case opRefFunc:
		dst = appendU32(append(dst, op), w.function(r))
		start = r.pos
	case opI32Const, opI64Const, opF32Const, opF64Const, opRefNull, opVector:
		skipPlain(r, op)
	default:
		r.unsupported("constant instruction", uint32(op))
	}
	if op := r.byte(); op != opEnd {
		r.unsupported("constant instruction", uint32(op))
	}
	return append(dst, r.since(start)...)
}

func (w *rewriter) export(r *reader) {
	name, kind := r.name(), r.byte()
	var index uint32
	switch kind {
	case externFunc:
		index = r.index(len(w.functions), "function")
		w.result.Exports[name] = w.types[w.functions[index]]
		index = w.moved(index)
	case externGlobal:
		index = r.index(w.globals, "global")
	default:
		index = r.u32()
		w.result.ExportsMemory = w.result.ExportsMemory || kind == externMemory && name == "memory"
	}
	w.out[sectionExport].add(appendU32(append(appendSized(nil, name), kind), index)...)
}

func (w *rewriter) element(r *reader, room *int) {
	const inactive, explicit, expressions = 1, 2, 4
	flags := r.index(8, "kind of element segment")
	out := []byte{byte(flags)}
	if flags&inactive == 0 {
		if flags&explicit != 0 {
			out = appendU32(out, r.u32())
		}
		out = w.constant(r, out)
	}
	switch {
	case flags&(inactive|explicit) == 0:
	case flags&expressions != 0:
		out = append(out, r.valueType())
	default:
		out = append(out, r.byte())
	}
	n := r.count()
	if *room -= int(n); *room < 0 {
		refuse("its element segments hold more entries than the limit of %d", w.limits.TableEntries)
	}
	out = appendU32(out, n)
	for range n {
		if flags&expressions != 0 {
			out = w.constant(r, out)
		} else {
			out = appendU32(out, w.function(r))
		}
	}
	w.out[sectionElement].add(out...)
}

// names returns a name section with the names of functions, for stack traces. A malformed one is left out.
func (w *rewriter) names(r *reader) (section []byte) {
	const functionNames = 1
	defer func() {
		if p := recover(); p != nil {
			if _, ok := p.(refusal); !ok {
				panic(p)
			}
		}
	}()
	for r != nil && r.more() {
		if id, part := r.byte(), r.part(); id == functionNames {
			n := part.count()
			list := appendU32(nil, n)
			for range n {
				list = appendSized(appendU32(list, w.function(part)), part.name())
			}
			content := appendSized(append(appendSized(nil, "name"), functionNames), list)
			return appendSized([]byte{sectionCustom}, content)
		}
	}
	return nil
}
