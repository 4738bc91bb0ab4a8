package yamldoc

import (
	"cmp"
	"encoding"
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/gridstage/gridstage/emulate/internal/base/badinput"
	"github.com/gridstage/gridstage/emulate/internal/base/units"
	"github.com/gridstage/gridstage/protocol"
)

// Place is embedded in a struct that wants to know where it was written.
type Place struct{ node *Node }

func (p *Place) setPlace(n *Node) { p.node = n }

// Has reports whether the user wrote the key.
func (p Place) Has(key string) bool { return p.node.Get(key) != nil }

// At returns the value of a key, or else the whole mapping, to blame for a fault.
func (p Place) At(key string) *Node { return p.node.At(key) }

// A Decoder is a type with more than one spelling.
type Decoder interface {
	DecodeNode(*Node) error
}

// Decode fills what target points to, and leaves alone what n does not mention.
//
// A struct's keys are its fields' yaml tags, or else their msgpack tags, and
// any other key is an error. A tag hint lists the words that users may take for
// the key, and the error then offers it. A field of type *Node takes the value as
// it is. Times, durations and sets of nodes are read by package units.
func Decode(n *Node, target any) error { return decode(n, reflect.ValueOf(target).Elem(), "") }

func decode(n *Node, v reflect.Value, key string) error {
	if n.Kind == Null {
		return nil
	}
	switch target := v.Addr().Interface().(type) {
	case **Node:
		*target = n
		return nil
	case Decoder:
		return target.DecodeNode(n)
	case *protocol.NodeSet:
		return decodeScalar(joined(n), v, key)
	case encoding.TextUnmarshaler:
		return decodeScalar(n, v, key)
	}
	switch v.Kind() {
	case reflect.Pointer:
		if v.IsNil() {
			v.Set(reflect.New(v.Type().Elem()))
		}
		return decode(n, v.Elem(), key)
	case reflect.Struct:
		return decodeStruct(n, v, key)
	case reflect.Slice:
		return decodeList(n, v, key)
	default:
		return decodeScalar(n, v, key)
	}
}

// joined returns a list of scalars as one scalar, and anything else as it is.
func joined(n *Node) *Node {
	if n.Kind != List || slices.ContainsFunc(n.Items, func(item *Node) bool { return item.Kind != Scalar }) {
		return n
	}
	texts := make([]string, len(n.Items))
	for i, item := range n.Items {
		texts[i] = item.Text
	}
	return &Node{Kind: Scalar, Text: strings.Join(texts, " "), File: n.File, Line: n.Line}
}

func mismatch(n *Node, key, want string) error {
	got := [...]string{Scalar: strconv.Quote(n.Text), List: "a list", Mapping: "a mapping"}[n.Kind]
	return n.Errorf("%s must be %s, not %s", cmp.Or(key, "this"), want, got)
}

// Field is a key of a struct.
type Field struct {
	Key string
	reflect.StructField
}

// fieldsByType keeps what Fields has found, since a document may have 100,000 jobs.
var fieldsByType sync.Map

// Fields lists the keys that Decode takes for a struct type. Callers share the list.
func Fields(t reflect.Type) []Field {
	if known, ok := fieldsByType.Load(t); ok {
		return known.([]Field)
	}
	var fields []Field
	for _, f := range reflect.VisibleFields(t) {
		key, _, _ := strings.Cut(cmp.Or(f.Tag.Get("yaml"), f.Tag.Get("msgpack")), ",")
		if key != "" {
			fields = append(fields, Field{key, f})
		}
	}
	fieldsByType.Store(t, fields)
	return fields
}

func decodeStruct(n *Node, v reflect.Value, key string) error {
	if n.Kind != Mapping {
		return mismatch(n, key, "a mapping of keys to values")
	}
	if p, ok := reflect.TypeAssert[interface{ setPlace(*Node) }](v.Addr()); ok {
		p.setPlace(n)
	}
	fields := Fields(v.Type())
	for i, k := range n.Keys {
		f := slices.IndexFunc(fields, func(f Field) bool { return f.Key == k.Text })
		if f < 0 && i > 0 && n.Items[i].Kind == Null && strings.IndexAny(k.Text, "0123456789") == 0 {
			return k.Errorf("between braces a comma ends a value, so %.40q is left over; write a number like 1500.5, and quote other text", k.Text)
		}
		if f < 0 {
			return unknownKey(k, fields)
		}
		if err := decode(n.Items[i], v.FieldByIndex(fields[f].Index), k.Text); err != nil {
			return cmp.Or(keyTooDeep(n.Items[i], fields[f], fields), err)
		}
	}
	return nil
}

// keys lists the keys that a field's own value takes, if that is a plain struct.
func (f Field) keys() []string {
	t := f.Type
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if t.Kind() != reflect.Struct || reflect.PointerTo(t).Implements(reflect.TypeFor[Decoder]()) {
		return nil
	}
	return keysOf(Fields(t))
}

// Keys lists the keys of the struct type T.
func Keys[T any]() []string { return keysOf(Fields(reflect.TypeFor[T]())) }

func keysOf(fields []Field) (keys []string) {
	for _, f := range fields {
		keys = append(keys, f.Key)
	}
	return keys
}

// unknownKey blames a key that is none of the fields. It may be another word for a
// field, or a key inside one.
func unknownKey(k *Node, fields []Field) error {
	var paths []string
	for _, f := range fields {
		if slices.Contains(strings.Fields(f.Tag.Get("hint")), k.Text) {
			return k.Errorf("unknown key %q; did you mean %q?", k.Text, f.Key)
		}
		if slices.Contains(f.keys(), k.Text) {
			paths = append(paths, f.Key+"."+k.Text)
		}
	}
	if paths != nil {
		return k.Errorf("unknown key %q; did you mean %s?", k.Text, strings.Join(paths, " or "))
	}
	return k.Errorf("%s", badinput.Unknown("key", k.Text, keysOf(fields)))
}

// keyTooDeep blames a key of n, the value of a field, that only the field's siblings have.
func keyTooDeep(n *Node, field Field, siblings []Field) error {
	own := field.keys()
	for _, k := range n.Keys {
		if own != nil && !slices.Contains(own, k.Text) && k.Text != field.Key && slices.Contains(keysOf(siblings), k.Text) {
			return k.Errorf("unknown key %q; write it beside %s, not inside", k.Text, field.Key)
		}
	}
	return nil
}

func decodeList(n *Node, v reflect.Value, key string) error {
	if n.Kind != List {
		return mismatch(n, key, "a list")
	}
	v.Set(reflect.MakeSlice(v.Type(), len(n.Items), len(n.Items)))
	for i, item := range n.Items {
		if item.Kind == Null {
			return item.Errorf("an element of %s is empty", key)
		}
		if err := decode(item, v.Index(i), "an element of "+key); err != nil {
			return err
		}
	}
	return nil
}

func decodeScalar(n *Node, v reflect.Value, key string) error {
	if n.Kind != Scalar {
		return mismatch(n, key, "a single value")
	}
	if err := setScalar(v, n.Text); err != nil {
		return n.Errorf("%s: %v", cmp.Or(key, "value"), err)
	}
	return nil
}

// whole rewrites a whole number such as 4.0 or 1e6 in digits alone, if that is exact.
func whole(number string) string {
	f, err := strconv.ParseFloat(number, 64)
	if err != nil || f != math.Trunc(f) || math.Abs(f) >= 1<<53 {
		return number
	}
	return strconv.FormatInt(int64(f), 10)
}

func setScalar(v reflect.Value, text string) (err error) {
	switch target := v.Addr().Interface().(type) {
	case encoding.TextUnmarshaler:
		return target.UnmarshalText([]byte(text))
	case *protocol.NodeSet:
		*target, err = units.ParseNodes(text)
		if err == nil && *target == nil {
			return errors.New("it names no node")
		}
		return err
	case *protocol.Duration, *protocol.Time:
		d, err := units.ParseDuration(text)
		v.SetInt(int64(d))
		return err
	}
	digits := strings.ReplaceAll(strings.TrimSpace(text), "_", "")
	switch {
	case v.Kind() == reflect.String:
		v.SetString(text)
	case v.Kind() == reflect.Bool:
		i := slices.Index([]string{"false", "true", "no", "yes", "off", "on"}, strings.ToLower(text))
		if i < 0 {
			return fmt.Errorf("%q is neither true nor false", text)
		}
		v.SetBool(i%2 == 1)
	case v.CanInt():
		i, err := strconv.ParseInt(whole(digits), 10, v.Type().Bits())
		if err != nil {
			return fmt.Errorf("%q is not a whole number in range", text)
		}
		v.SetInt(i)
	case v.CanUint():
		u, err := strconv.ParseUint(whole(digits), 10, v.Type().Bits())
		if err != nil {
			return fmt.Errorf("%q is not a whole number of 0 or more", text)
		}
		v.SetUint(u)
	case v.CanFloat():
		f, err := strconv.ParseFloat(digits, 64)
		if err != nil || math.IsNaN(f) || math.IsInf(f, 0) {
			return fmt.Errorf("%q is not a number", text)
		}
		v.SetFloat(f)
	default:
		return fmt.Errorf("a document cannot give a value of type %v", v.Type())
	}
	return nil
}

// CheckVersion refuses a document whose key version is not from 1 to newest. It
// comes before Decode, because a newer document has keys that we do not know. What
// is a plural such as "scenarios".
func CheckVersion(root *Node, what string, newest int) error {
	n := root.Get("version")
	if n == nil {
		return nil
	}
	var version int
	if err := Decode(n, &version); err != nil || version < 1 {
		return n.Errorf("version is that of the file's format, a whole number such as %d", newest)
	}
	if version > newest {
		return n.Errorf("this release reads %s of version %d, not %q; use a newer Gridstage", what, newest, n.Text)
	}
	return nil
}
