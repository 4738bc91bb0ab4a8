package plain

import (
	"encoding/binary"
	"math"
	"reflect"
	"slices"
	"unsafe"

	"github.com/vmihailenco/msgpack/v5/msgpcode"
)

// Append appends the value that v points to, without its empty fields. It
// reports false if that is not plain.
func Append(b []byte, v any) ([]byte, bool) {
	value, s := target(v)
	if s == nil {
		return b, false
	}
	return s.append(b, value), true
}

// append appends the value at p, which has the shape s.
func (s *shape) append(b []byte, p unsafe.Pointer) []byte {
	switch s.kind {
	case reflect.Bool:
		if *(*bool)(p) {
			return append(b, msgpcode.True)
		}
		return append(b, msgpcode.False)
	case reflect.Int:
		return appendInt(b, int64(*(*int)(p)))
	case reflect.Int64:
		return appendInt(b, *(*int64)(p))
	case reflect.Uint64:
		return appendUint(b, *(*uint64)(p))
	case reflect.Float64:
		return binary.BigEndian.AppendUint64(append(b, msgpcode.Double), math.Float64bits(*(*float64)(p)))
	case reflect.String:
		return appendString(b, *(*string)(p))
	case reflect.Struct:
		return s.appendStruct(b, p)
	case reflect.Array:
		return s.appendList(b, p, s.length)
	case reflect.Slice:
		return s.appendSlice(b, p)
	default:
		pointee := *(*unsafe.Pointer)(p)
		if pointee == nil {
			return append(b, msgpcode.Nil)
		}
		return s.elem.append(b, pointee)
	}
}

func (s *shape) appendSlice(b []byte, p unsafe.Pointer) []byte {
	switch l := (*list)(p); {
	case l.first == nil:
		return append(b, msgpcode.Nil)
	case s.binary:
		return append(binaries.append(b, l.length), *(*[]byte)(p)...)
	default:
		return s.appendList(b, l.first, l.length)
	}
}

func (s *shape) appendList(b []byte, first unsafe.Pointer, n int) []byte {
	// A list takes about as many bytes here as in memory. To grow a long one by
	// appending would leave several times that as garbage.
	b = lists.append(slices.Grow(b, n*int(s.elem.size)), n)
	for i := range n {
		b = s.elem.append(b, s.elem.at(first, i))
	}
	return b
}

func (s *shape) appendStruct(b []byte, p unsafe.Pointer) []byte {
	// The count of fields comes first and is known last. It mostly takes one byte.
	head, n := len(b), 0
	b = append(b, 0)
	for i := s.nextFilled(p, 0); i < len(s.fields); i = s.nextFilled(p, i+1) {
		f := &s.fields[i]
		b = f.append(append(b, f.key...), unsafe.Add(p, f.offset))
		n++
	}
	if n < tables.short {
		b[head] = tables.first + byte(n)
		return b
	}
	return slices.Replace(b, head, head+1, tables.append(nil, n)...)
}

// nextFilled returns the first field from i on that is not empty in the struct at p,
// or the number of fields.
func (s *shape) nextFilled(p unsafe.Pointer, i int) int {
	for ; i < len(s.fields); i++ {
		f := &s.fields[i]
		var filled bool
		switch value := unsafe.Add(p, f.offset); f.kind {
		case reflect.Bool:
			filled = *(*bool)(value)
		case reflect.Int:
			filled = *(*int)(value) != 0
		case reflect.Int64, reflect.Uint64:
			filled = *(*uint64)(value) != 0
		case reflect.Float64:
			filled = *(*float64)(value) != 0
		case reflect.String:
			filled = *(*string)(value) != ""
		case reflect.Struct:
			filled = f.nextFilled(value, 0) < len(f.fields)
		case reflect.Array:
			filled = f.length > 0
		case reflect.Slice:
			filled = (*list)(value).length > 0
		default:
			filled = *(*unsafe.Pointer)(value) != nil
		}
		if filled {
			break
		}
	}
	return i
}

func appendString(b []byte, s string) []byte { return append(texts.append(b, len(s)), s...) }

func appendUint(b []byte, n uint64) []byte {
	switch be := binary.BigEndian; {
	case n <= math.MaxInt8:
		return append(b, byte(n))
	case n <= math.MaxUint8:
		return append(b, msgpcode.Uint8, byte(n))
	case n <= math.MaxUint16:
		return be.AppendUint16(append(b, msgpcode.Uint16), uint16(n))
	case n <= math.MaxUint32:
		return be.AppendUint32(append(b, msgpcode.Uint32), uint32(n))
	default:
		return be.AppendUint64(append(b, msgpcode.Uint64), n)
	}
}

func appendInt(b []byte, n int64) []byte {
	switch be := binary.BigEndian; {
	case n >= 0:
		return appendUint(b, uint64(n))
	case n >= -32:
		return append(b, byte(n))
	case n >= math.MinInt8:
		return append(b, msgpcode.Int8, byte(n))
	case n >= math.MinInt16:
		return be.AppendUint16(append(b, msgpcode.Int16), uint16(n))
	case n >= math.MinInt32:
		return be.AppendUint32(append(b, msgpcode.Int32), uint32(n))
	default:
		return be.AppendUint64(append(b, msgpcode.Int64), uint64(n))
	}
}

// A family holds the codes that give the length of one type of value.
type family struct {
	// Lengths below short are added to first.
	first byte
	short int
	// These precede a length of 1, 2 or 4 bytes. Lists and tables lack the first.
	code8, code16, code32 byte
}

var (
	texts    = &family{msgpcode.FixedStrLow, 32, msgpcode.Str8, msgpcode.Str16, msgpcode.Str32}
	binaries = &family{0, 0, msgpcode.Bin8, msgpcode.Bin16, msgpcode.Bin32}
	lists    = &family{msgpcode.FixedArrayLow, 16, 0, msgpcode.Array16, msgpcode.Array32}
	tables   = &family{msgpcode.FixedMapLow, 16, 0, msgpcode.Map16, msgpcode.Map32}
)

func (f *family) append(b []byte, n int) []byte {
	switch {
	case n < f.short:
		return append(b, f.first+byte(n))
	case n <= math.MaxUint8 && f.code8 != 0:
		return append(b, f.code8, byte(n))
	case n <= math.MaxUint16:
		return binary.BigEndian.AppendUint16(append(b, f.code16), uint16(n))
	default:
		return binary.BigEndian.AppendUint32(append(b, f.code32), uint32(n))
	}
}
