package plain

import (
	"bytes"
	"math"
	"reflect"
	"unsafe"

	"github.com/vmihailenco/msgpack/v5/msgpcode"
)

// Decode fills the value that v points to. If it reports false, it may have
// filled a part. The value shares no memory with data.
func Decode(data []byte, v any) bool {
	value, s := target(v)
	if s == nil {
		return false
	}
	r := reader{data: data}
	r.read(s, value)
	return !r.declined && r.left() == 0
}

// Once a reader has declined, all that it reads is zero.
type reader struct {
	data     []byte
	next     int
	declined bool
}

func (r *reader) left() int { return len(r.data) - r.next }

func (r *reader) need(holds bool) {
	if !holds {
		r.next, r.declined = len(r.data), true
	}
}

func (r *reader) take(n int) []byte {
	if n > r.left() {
		r.need(false)
		return nil
	}
	r.next += n
	return r.data[r.next-n : r.next]
}

// number reads that many bytes, big-endian.
func (r *reader) number(size int) (n uint64) {
	for _, digit := range r.take(size) {
		n = n<<8 | uint64(digit)
	}
	return n
}

func (r *reader) code() byte {
	if r.left() <= 0 {
		r.need(false)
		return 0
	}
	r.next++
	return r.data[r.next-1]
}

// read fills the value at p, which has the shape s.
func (r *reader) read(s *shape, p unsafe.Pointer) {
	switch s.kind {
	case reflect.Bool:
		code := r.code()
		r.need(code == msgpcode.True || code == msgpcode.False)
		*(*bool)(p) = code == msgpcode.True
	case reflect.Int:
		*(*int)(p) = int(r.integer())
	case reflect.Int64, reflect.Uint64:
		*(*int64)(p) = r.integer()
	case reflect.Float64:
		r.need(r.code() == msgpcode.Double)
		*(*float64)(p) = math.Float64frombits(r.number(8))
	case reflect.String:
		*(*string)(p) = string(r.take(r.length(texts)))
	case reflect.Struct:
		r.readStruct(s, p)
	case reflect.Array:
		r.need(r.length(lists) == s.length)
		r.readElements(s.elem, p, s.length)
	case reflect.Slice:
		r.readSlice(s, p)
	default:
		pointer := (*unsafe.Pointer)(p)
		if *pointer == nil {
			*pointer = reflect.New(s.elem.typ).UnsafePointer()
		}
		r.read(s.elem, *pointer)
	}
}

// readStruct expects the fields in the order of their declaration.
func (r *reader) readStruct(s *shape, p unsafe.Pointer) {
	left := r.length(tables)
	for i := 0; i < len(s.fields) && left > 0; i++ {
		f, rest := &s.fields[i], r.data[r.next:]
		// The first byte holds the name's length, which rules out most fields.
		if len(rest) >= len(f.key) && rest[0] == f.key[0] && string(rest[:len(f.key)]) == f.key {
			r.next += len(f.key)
			r.read(&f.shape, unsafe.Add(p, f.offset))
			left--
		}
	}
	r.need(left == 0)
}

func (r *reader) readSlice(s *shape, p unsafe.Pointer) {
	if s.binary {
		*(*[]byte)(p) = bytes.Clone(r.take(r.length(binaries)))
		return
	}
	n := r.length(lists)
	r.need(n > 0)
	if r.declined {
		return
	}
	first := s.allocate(n)
	*(*list)(p) = list{first, n, n}
	r.readElements(s.elem, first, n)
}

// allocate returns n zeroed elements for a slice of the shape s.
func (s *shape) allocate(n int) unsafe.Pointer {
	if n == 1 { // as most are, and this saves an allocation
		return reflect.New(s.elem.typ).UnsafePointer()
	}
	return reflect.MakeSlice(s.typ, n, n).UnsafePointer()
}

func (r *reader) readElements(elem *shape, first unsafe.Pointer, n int) {
	for i := 0; i < n && !r.declined; i++ {
		r.read(elem, elem.at(first, i))
	}
}

func (r *reader) integer() int64 {
	switch code := r.code(); {
	case msgpcode.IsFixedNum(code):
		return int64(int8(code))
	case code >= msgpcode.Uint8 && code <= msgpcode.Uint64:
		return int64(r.number(1 << (code - msgpcode.Uint8)))
	case code >= msgpcode.Int8 && code <= msgpcode.Int64:
		size := 1 << (code - msgpcode.Int8)
		return int64(r.number(size)) << (64 - 8*size) >> (64 - 8*size)
	}
	r.need(false)
	return 0
}

// length never exceeds the bytes that are left, so it is safe to allocate for.
func (r *reader) length(f *family) int {
	var n uint64
	switch code := r.code(); {
	case int(code-f.first) < f.short:
		n = uint64(code - f.first)
	case code == f.code8 && code != 0:
		n = r.number(1)
	case code == f.code16:
		n = r.number(2)
	default:
		r.need(code == f.code32)
		n = r.number(4)
	}
	r.need(n <= uint64(r.left()))
	if r.declined {
		return 0
	}
	return int(n)
}
