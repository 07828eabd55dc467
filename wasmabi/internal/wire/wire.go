// Package wire reads and writes the protobuf wire format. It is linked into every Go guest, where a library that
// brings fmt or reflect with it would add a third to the binary and to the time that it takes to load.
package wire

import (
	"errors"
	"strconv"
	"unicode/utf8"
)

const (
	typeVarint  = 0
	typeFixed64 = 1
	typeBytes   = 2
	typeFixed32 = 5
)

var (
	errTruncated = errors.New("the message is cut short")
	errVarint    = errors.New("a varint is too long")
)

// A Reader walks the fields of one message. It reads from a string, so that the strings it returns cost nothing.
// Its first error sticks, and ends the walk.
type Reader struct {
	Field uint64 // the number of the current field

	src   string
	pos   int
	kind  uint64
	value uint64 // a varint, or the length of the bytes that end at pos
	err   error
}

// Read returns a Reader that stands before the first field of src.
func Read(src string) Reader { return Reader{src: src} }

// Next moves to the next field, and reports whether there is one.
func (r *Reader) Next() bool {
	if r.pos >= len(r.src) || r.err != nil {
		return false
	}
	tag := r.varint()
	r.Field, r.kind = tag>>3, tag&7
	if r.Field == 0 || r.Field >= 1<<29 {
		r.Reject("has an invalid number")
	}
	var size uint64
	switch r.kind {
	case typeVarint:
		r.value = r.varint()
	case typeBytes:
		r.value = r.varint()
		size = r.value
	case typeFixed64:
		size = 8
	case typeFixed32:
		size = 4
	default:
		r.Reject("has an unknown wire type")
	}
	if size > uint64(len(r.src)-r.pos) {
		r.Fail(errTruncated)
		return false
	}
	r.pos += int(size)
	return r.err == nil
}

func (r *Reader) varint() uint64 {
	var value uint64
	for pos, shift := r.pos, uint(0); pos < len(r.src); pos, shift = pos+1, shift+7 {
		b := r.src[pos]
		if shift == 63 && b > 1 {
			r.Fail(errVarint)
			return 0
		}
		value |= uint64(b&0x7f) << (shift & 63)
		if b < 0x80 {
			r.pos = pos + 1
			return value
		}
	}
	r.Fail(errTruncated)
	return 0
}

// Uint returns the current field, which must be a varint.
func (r *Reader) Uint() uint64 {
	if r.kind != typeVarint {
		r.Reject("is not a varint")
	}
	return r.value
}

// Int is Uint for a signed field.
func (r *Reader) Int() int64 { return int64(r.Uint()) }

// Bool is Uint for a boolean field.
func (r *Reader) Bool() bool { return r.Uint() != 0 }

// Raw returns the current field, which must be bytes, a string or a message.
func (r *Reader) Raw() string {
	if r.kind != typeBytes {
		r.Reject("is not length-delimited")
		return ""
	}
	return r.src[r.pos-int(r.value) : r.pos]
}

// Text is Raw for a string from a sender that is not trusted to send UTF-8.
func (r *Reader) Text() string {
	s := r.Raw()
	if !utf8.ValidString(s) {
		r.Reject("is not UTF-8")
	}
	return s
}

// Unknown rejects the current field as one that the reader does not know.
func (r *Reader) Unknown() { r.Reject("is unknown to this host") }

// Reject ends the walk with an error that says what is wrong with the current field.
func (r *Reader) Reject(problem string) {
	r.Fail(errors.New("field " + strconv.FormatUint(r.Field, 10) + " " + problem))
}

// Fail ends the walk with err, unless it is nil.
func (r *Reader) Fail(err error) {
	if r.err == nil {
		r.err = err
	}
}

// Err returns the error that ended the walk, if one did, under the name of the message.
func (r *Reader) Err(message string) error {
	if r.err == nil {
		return nil
	}
	return errors.New(message + ": " + r.err.Error())
}

func appendVarint(dst []byte, v uint64) []byte {
	for ; v >= 0x80; v >>= 7 {
		dst = append(dst, byte(v)|0x80)
	}
	return append(dst, byte(v))
}

// Uint appends a varint field, unless it is zero. Like all the writers, it takes field numbers up to 15.
func Uint(dst []byte, field byte, v uint64) []byte {
	if v == 0 {
		return dst
	}
	return appendVarint(append(dst, field<<3|typeVarint), v)
}

// Int is Uint for a signed field.
func Int(dst []byte, field byte, v int64) []byte { return Uint(dst, field, uint64(v)) }

// Bool appends a boolean field, unless it is false.
func Bool(dst []byte, field byte, v bool) []byte {
	if !v {
		return dst
	}
	return append(dst, field<<3|typeVarint, 1)
}

// String appends a string or bytes field, unless it is empty.
func String[T string | []byte](dst []byte, field byte, s T) []byte {
	if len(s) == 0 {
		return dst
	}
	return Present(dst, field, s)
}

// Present appends a string or bytes field even when it is empty, as optional and repeated fields need.
func Present[T string | []byte](dst []byte, field byte, s T) []byte {
	return append(appendVarint(append(dst, field<<3|typeBytes), uint64(len(s))), s...)
}

// Strings appends a repeated string field.
func Strings(dst []byte, field byte, list []string) []byte {
	for _, s := range list {
		dst = Present(dst, field, s)
	}
	return dst
}

// Begin opens a nested message, which [End] closes when given the returned mark.
func Begin(dst []byte, field byte) (out []byte, mark int) {
	return append(dst, field<<3|typeBytes, 0), len(dst) + 2
}

// End writes the length of the message that began at mark.
func End(dst []byte, mark int) []byte {
	size := len(dst) - mark
	if size < 0x80 {
		dst[mark-1] = byte(size)
		return dst
	}
	var scratch [10]byte
	length := appendVarint(scratch[:0], uint64(size))
	dst = append(dst, length[1:]...)
	copy(dst[mark-1+len(length):], dst[mark:mark+size])
	copy(dst[mark-1:], length)
	return dst
}
