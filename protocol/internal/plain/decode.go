package plain

import (
	"bytes"
	"math"
	"reflect"

	"github.com/vmihailenco/msgpack/v5/msgpcode"
)

// Decode fills the value that v points to. If it reports false, it may have
// filled a part. The value shares no memory with data.
func Decode(data []byte, v any) bool {
	value, s := target(v)
	if s == nil {
		return false
	}
	r := reader{rest: data}
	r.read(s, value)
	return !r.declined && len(r.rest) == 0
}

// Once a reader has declined, all that it reads is zero.
type reader struct {
	rest     []byte
	declined bool
}

func (r *reader) need(holds bool) {
	if !holds {
		r.rest, r.declined = nil, true
	}
}

func (r *reader) take(n int) (b []byte) {
	r.need(n <= len(r.rest))
	if !r.declined {
		b, r.rest = r.rest[:n], r.rest[n:]
	}
	return b
}

// number reads that many bytes, big-endian.
func (r *reader) number(size int) (n uint64) {
	for _, digit := range r.take(size) {
		n = n<<8 | uint64(digit)
	}
	return n
}

func (r *reader) code() byte { return byte(r.number(1)) }

func (r *reader) read(s *shape, v reflect.Value) {
	switch s.kind {
	case reflect.Bool:
		code := r.code()
		r.need(code == msgpcode.True || code == msgpcode.False)
		v.SetBool(code == msgpcode.True)
	case reflect.Int, reflect.Int64:
		v.SetInt(r.integer())
	case reflect.Uint64:
		v.SetUint(uint64(r.integer()))
	case reflect.Float64:
		r.need(r.code() == msgpcode.Double)
		v.SetFloat(math.Float64frombits(r.number(8)))
	case reflect.String:
		v.SetString(string(r.take(r.length(texts))))
	case reflect.Struct:
		r.readStruct(s, v)
	case reflect.Array:
		r.need(r.length(lists) == v.Len())
		r.readElements(s, v)
	case reflect.Slice:
		r.readSlice(s, v)
	default:
		if v.IsNil() {
			v.Set(reflect.New(v.Type().Elem()))
		}
		r.read(s.elem, v.Elem())
	}
}

// readStruct expects the fields in the order of their declaration.
func (r *reader) readStruct(s *shape, v reflect.Value) {
	left := r.length(tables)
	for i := 0; i < len(s.fields) && left > 0; i++ {
		if f := &s.fields[i]; len(r.rest) > 0 && r.rest[0] == f.key[0] && bytes.HasPrefix(r.rest, f.key) {
			r.rest, left = r.rest[len(f.key):], left-1
			r.read(f.shape, f.of(v))
		}
	}
	r.need(left == 0)
}

func (r *reader) readSlice(s *shape, v reflect.Value) {
	if s.binary {
		v.SetBytes(bytes.Clone(r.take(r.length(binaries))))
		return
	}
	n := r.length(lists)
	r.need(n > 0)
	v.SetZero()
	v.Grow(n)
	v.SetLen(n)
	r.readElements(s, v)
}

func (r *reader) readElements(s *shape, v reflect.Value) {
	for i := 0; i < v.Len() && !r.declined; i++ {
		r.read(s.elem, v.Index(i))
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
	r.need(n <= uint64(len(r.rest)))
	if r.declined {
		return 0
	}
	return int(n)
}
