package plain

import (
	"encoding/binary"
	"math"
	"reflect"
	"slices"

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

func (s *shape) append(b []byte, v reflect.Value) []byte {
	switch s.kind {
	case reflect.Bool:
		if v.Bool() {
			return append(b, msgpcode.True)
		}
		return append(b, msgpcode.False)
	case reflect.Int, reflect.Int64:
		return appendInt(b, v.Int())
	case reflect.Uint64:
		return appendUint(b, v.Uint())
	case reflect.Float64:
		return binary.BigEndian.AppendUint64(append(b, msgpcode.Double), math.Float64bits(v.Float()))
	case reflect.String:
		return appendString(b, v.String())
	case reflect.Struct:
		return s.appendStruct(b, v)
	case reflect.Array:
		return s.appendList(b, v)
	default:
	}
	switch {
	case v.IsNil():
		return append(b, msgpcode.Nil)
	case s.binary:
		return append(binaries.append(b, v.Len()), v.Bytes()...)
	case s.kind == reflect.Slice:
		return s.appendList(b, v)
	}
	return s.elem.append(b, v.Elem())
}

func (s *shape) appendList(b []byte, v reflect.Value) []byte {
	const long = 4096
	if v.Len() >= long {
		// It takes about as many bytes here as in memory. To grow by appending would
		// leave several times that as garbage.
		b = slices.Grow(b, v.Len()*s.elem.size)
	}
	b = lists.append(b, v.Len())
	for i := range v.Len() {
		b = s.elem.append(b, v.Index(i))
	}
	return b
}

func (s *shape) appendStruct(b []byte, v reflect.Value) []byte {
	// The count of fields comes first and is known last. It mostly takes one byte.
	head, n := len(b), 0
	b = append(b, 0)
	for i := range s.fields {
		f := &s.fields[i]
		if value := f.of(v); !f.empty(value) {
			b, n = f.append(append(b, f.key...), value), n+1
		}
	}
	if n < tables.short {
		b[head] = tables.first + byte(n)
		return b
	}
	return slices.Replace(b, head, head+1, tables.append(nil, n)...)
}

func (s *shape) empty(v reflect.Value) bool {
	switch s.kind {
	case reflect.Bool:
		return !v.Bool()
	case reflect.Int, reflect.Int64:
		return v.Int() == 0
	case reflect.Uint64:
		return v.Uint() == 0
	case reflect.Float64:
		return v.Float() == 0
	case reflect.Pointer:
		return v.IsNil()
	case reflect.Struct:
		return !slices.ContainsFunc(s.fields, func(f field) bool { return !f.empty(f.of(v)) })
	default:
		return v.Len() == 0
	}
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
