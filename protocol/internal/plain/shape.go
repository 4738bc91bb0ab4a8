// Package plain is a shortcut past the msgpack library, which would otherwise
// take most of a traced run's time. It knows structs of numbers, strings, lists
// and more such structs, and for those it gives the library's own bytes. It
// declines any other type, and any bytes that it would not have written: the
// library then does the work, and names the fault if there is one.
//
// Reflection looks at each type once, and gives its shape. Values are then reached
// by the offsets in that, since most fields of a message are empty, and asking a
// reflect.Value for each would cost more than writing the others.
package plain

import (
	"encoding"
	"reflect"
	"slices"
	"strings"
	"sync"
	"unsafe"

	"github.com/vmihailenco/msgpack/v5"
)

// A shape is what must be known of a type, looked up once.
type shape struct {
	typ    reflect.Type
	kind   reflect.Kind
	size   uintptr
	length int     // of an array
	binary bool    // a slice of bytes
	elem   *shape  // of a slice, array or pointer
	fields []field // of a struct, with those of the structs that it embeds
}

type field struct {
	key    string // the name, encoded
	offset uintptr
	shape
}

// A list is how Go lays out a slice, whatever its elements.
type list struct {
	first            unsafe.Pointer
	length, capacity int
}

// at returns element i of an array whose elements have the shape s.
func (s *shape) at(first unsafe.Pointer, i int) unsafe.Pointer {
	return unsafe.Add(first, uintptr(i)*s.size)
}

// maxNesting makes a type that holds itself not plain.
const maxNesting = 16

var shapes sync.Map // reflect.Type to *shape, which is nil if the type is not plain

// target returns what v points to and its shape, or no shape.
func target(v any) (unsafe.Pointer, *shape) {
	pointer := reflect.ValueOf(v)
	if pointer.Kind() != reflect.Pointer || pointer.IsNil() {
		return nil, nil
	}
	s, known := shapes.Load(pointer.Type())
	if !known {
		s = shapeOf(pointer.Type().Elem(), 0)
		shapes.Store(pointer.Type(), s)
	}
	return pointer.UnsafePointer(), s.(*shape)
}

func shapeOf(t reflect.Type, nesting int) *shape {
	if nesting > maxNesting || codesItself(t) {
		return nil
	}
	s := &shape{typ: t, kind: t.Kind(), size: t.Size()}
	switch s.kind {
	case reflect.Bool, reflect.Int, reflect.Int64, reflect.Uint64, reflect.Float64, reflect.String:
		return s
	case reflect.Slice, reflect.Array, reflect.Pointer:
		if s.kind == reflect.Array {
			s.length = t.Len()
		}
		s.binary = s.kind == reflect.Slice && t.Elem() == reflect.TypeFor[byte]()
		s.elem = shapeOf(t.Elem(), nesting+1)
		if s.binary || s.elem != nil {
			return s
		}
	case reflect.Struct:
		if s.addFields(t, nesting+1) {
			return s
		}
	default:
	}
	return nil
}

// addFields reports whether all the fields of t are plain.
func (s *shape) addFields(t reflect.Type, nesting int) bool {
	for f := range t.Fields() {
		name := f.Tag.Get("msgpack")
		if name == "-" {
			continue
		}
		inner := shapeOf(f.Type, nesting)
		if inner == nil || !f.IsExported() {
			return false
		}
		added := []field{{string(appendString(nil, name)), 0, *inner}}
		if f.Anonymous {
			added = inner.fields
		}
		// A field needs a bare name of its own, and an embedded struct has none.
		if f.Anonymous != (name == "") || added == nil || strings.ContainsAny(name, ",:' ") {
			return false
		}
		for _, a := range added {
			if slices.ContainsFunc(s.fields, func(other field) bool { return other.key == a.key }) {
				return false
			}
			s.fields = append(s.fields, field{a.key, f.Offset + a.offset, a.shape})
		}
	}
	return true
}

// codesItself reports whether t has a method that the library would call.
func codesItself(t reflect.Type) bool {
	switch reflect.Zero(reflect.PointerTo(t)).Interface().(type) {
	case msgpack.CustomEncoder, msgpack.Marshaler, encoding.BinaryMarshaler, encoding.TextMarshaler,
		msgpack.CustomDecoder, msgpack.Unmarshaler, encoding.BinaryUnmarshaler, encoding.TextUnmarshaler,
		interface{ IsZero() bool }:
		return true
	}
	return false
}
