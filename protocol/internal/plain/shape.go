// Package plain is a shortcut past the msgpack library, which would otherwise
// take most of a traced run's time. It knows structs of numbers, strings, lists
// and more such structs, and for those it gives the library's own bytes. It
// declines any other type, and any bytes that it would not have written: the
// library then does the work, and names the fault if there is one.
package plain

import (
	"bytes"
	"encoding"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/vmihailenco/msgpack/v5"
)

// A shape is what must be known of a type, looked up once.
type shape struct {
	kind   reflect.Kind
	size   int     // of a value in memory
	binary bool    // a slice of bytes
	elem   *shape  // of a slice, array or pointer
	fields []field // of a struct
}

type field struct {
	key   []byte // the name, encoded
	index []int  // longer than one within an embedded struct
	*shape
}

func (f *field) of(v reflect.Value) reflect.Value {
	for _, i := range f.index {
		v = v.Field(i)
	}
	return v
}

// maxNesting makes a type that holds itself not plain.
const maxNesting = 16

var shapes sync.Map // reflect.Type to *shape, which is nil if the type is not plain

// target returns what v points to and its shape, or no shape.
func target(v any) (reflect.Value, *shape) {
	pointer := reflect.ValueOf(v)
	if pointer.Kind() != reflect.Pointer || pointer.IsNil() {
		return pointer, nil
	}
	s, known := shapes.Load(pointer.Type())
	if !known {
		s = shapeOf(pointer.Type().Elem(), 0)
		shapes.Store(pointer.Type(), s)
	}
	return pointer.Elem(), s.(*shape)
}

func shapeOf(t reflect.Type, nesting int) *shape {
	if nesting > maxNesting || codesItself(t) {
		return nil
	}
	s := &shape{kind: t.Kind(), size: int(t.Size())}
	switch s.kind {
	case reflect.Bool, reflect.Int, reflect.Int64, reflect.Uint64, reflect.Float64, reflect.String:
		return s
	case reflect.Slice, reflect.Array, reflect.Pointer:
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
		added := []field{{appendString(nil, name), nil, inner}}
		if f.Anonymous {
			added = inner.fields
		}
		// A field needs a bare name of its own, and an embedded struct has none.
		if f.Anonymous != (name == "") || added == nil || strings.ContainsAny(name, ",:' ") {
			return false
		}
		for _, a := range added {
			if slices.ContainsFunc(s.fields, func(other field) bool { return bytes.Equal(other.key, a.key) }) {
				return false
			}
			s.fields = append(s.fields, field{a.key, slices.Concat(f.Index, a.index), a.shape})
		}
	}
	return true
}

// ownCodings are the methods that the library would call.
var ownCodings = []reflect.Type{
	reflect.TypeFor[msgpack.CustomEncoder](), reflect.TypeFor[msgpack.CustomDecoder](),
	reflect.TypeFor[msgpack.Marshaler](), reflect.TypeFor[msgpack.Unmarshaler](),
	reflect.TypeFor[encoding.BinaryMarshaler](), reflect.TypeFor[encoding.BinaryUnmarshaler](),
	reflect.TypeFor[encoding.TextMarshaler](), reflect.TypeFor[encoding.TextUnmarshaler](),
	reflect.TypeFor[interface{ IsZero() bool }](),
}

// codesItself uses no type switch, which would have the runtime build and keep a table
// of methods for every pair of types, in each of a run's processes.
func codesItself(t reflect.Type) bool {
	return slices.ContainsFunc(ownCodings, reflect.PointerTo(t).Implements)
}
