package meter

import (
	"encoding/binary"
	"unicode/utf8"
)

const header = "\x00asm\x01\x00\x00\x00"

const (
	typeI32       = 0x7f
	typeI64       = 0x7e
	typeV128      = 0x7b
	typeFuncref   = 0x70
	typeExternref = 0x6f
	typeFunc      = 0x60
	typeEmpty     = 0x40
)

// A reader reads src[pos:]. Readers of a part share the start of src, so that pos is an offset in the file.
type reader struct {
	src []byte
	pos int
}

func (r *reader) malformed(what string) { refuse("malformed WebAssembly at byte %d: %s", r.pos, what) }

func (r *reader) more() bool { return r.pos < len(r.src) }

func (r *reader) finish() {
	if r.more() {
		r.malformed("bytes are left over")
	}
}

func (r *reader) byte() byte {
	if r.pos >= len(r.src) {
		r.malformed("it is cut short")
	}
	r.pos++
	return r.src[r.pos-1]
}

func (r *reader) take(n uint32) []byte {
	if uint64(n) > uint64(len(r.src)-r.pos) {
		r.malformed("it is cut short")
	}
	r.pos += int(n)
	return r.src[r.pos-int(n) : r.pos]
}

// since returns what was read from start on.
func (r *reader) since(start int) []byte { return r.src[start:r.pos] }

func (r *reader) u32() uint32 {
	var value uint32
	for shift := 0; ; shift += 7 {
		b := r.byte()
		if shift == 28 && b > 0x0f {
			r.malformed("an integer is too large")
		}
		value |= uint32(b&0x7f) << shift
		if b < 0x80 {
			return value
		}
	}
}

// signed reads a signed integer of at most the given number of bits.
func (r *reader) signed(bits int) int64 {
	var value int64
	for shift := 0; shift < bits; shift += 7 {
		b := r.byte()
		value |= int64(b&0x7f) << shift
		if b < 0x80 {
			if b&0x40 != 0 {
				value |= -1 << (shift + 7)
			}
			return value
		}
	}
	r.malformed("an integer is too long")
	return 0
}

// count reads the length of a vector. Engines allocate by it, so it must be one that the remaining bytes can hold.
func (r *reader) count() uint32 {
	n := r.u32()
	if uint64(n) > uint64(len(r.src)-r.pos) {
		r.malformed("a count is larger than what follows")
	}
	return n
}

func (r *reader) index(size int, of string) uint32 {
	i := r.u32()
	if uint64(i) >= uint64(size) {
		r.malformed("no such " + of)
	}
	return i
}

func (r *reader) name() string {
	name := r.take(r.u32())
	if !utf8.Valid(name) {
		r.malformed("a name is not UTF-8")
	}
	return string(name)
}

// part reads a size, and returns a reader of that many bytes.
func (r *reader) part() *reader {
	size := len(r.take(r.u32()))
	return &reader{src: r.src[:r.pos], pos: r.pos - size}
}

func (r *reader) valueType() byte {
	t := r.byte()
	if (t < typeV128 || t > typeI32) && t != typeFuncref && t != typeExternref {
		r.unsupported("value type", uint32(t))
	}
	return t
}

func (r *reader) unsupported(what string, code uint32) {
	refuse("%s %#x at byte %d is not in WebAssembly 2.0: build without threads, exceptions, tail calls or GC",
		what, code, r.pos)
}

func appendU32[T uint32 | int](dst []byte, v T) []byte { return binary.AppendUvarint(dst, uint64(v)) }

func appendSigned(dst []byte, v int64) []byte {
	for ; v < -64 || v > 63; v >>= 7 {
		dst = append(dst, byte(v)|0x80)
	}
	return append(dst, byte(v)&0x7f)
}

func appendSized[T string | []byte](dst []byte, s T) []byte {
	return append(appendU32(dst, len(s)), s...)
}

// A vector is the content of a section while it is being built.
type vector struct {
	n     uint32
	items []byte
}

func (v *vector) add(item ...byte) uint32 {
	v.items = append(v.items, item...)
	v.n++
	return v.n - 1
}
