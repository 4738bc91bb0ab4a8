// Package show selects recorded messages, and writes them for people and as
// JSON. It reads any msgpack, so it needs to know no kind of message.
package show

import (
	"encoding/json"
	"fmt"
	"math"
	"strconv"

	"github.com/vmihailenco/msgpack/v5"
	"github.com/vmihailenco/msgpack/v5/msgpcode"

	"github.com/gridstage/gridstage/protocol"
)

// A decoded message is a tree of objects, lists and scalars. An object keeps its
// fields in the order in which they were written.
type (
	object []field
	list   []any
	field  struct {
		name  string
		value any
	}
)

// decode returns the tree of a sealed message. Showing a trace must go on past a
// body that is no msgpack, so that gives an object that says so.
func decode(e *protocol.Envelope) any {
	var t tree
	if err := protocol.Decode(e.Body, &t); err != nil {
		return object{{"unreadable", err.Error()}, {"bytes", e.Body}}
	}
	return t.root
}

type tree struct{ root any }

// DecodeMsgpack may trust lengths and nesting, which protocol.Decode has checked.
func (t *tree) DecodeMsgpack(dec *msgpack.Decoder) (err error) {
	t.root, err = decodeValue(dec)
	return err
}

func decodeValue(dec *msgpack.Decoder) (any, error) {
	switch code, err := dec.PeekCode(); {
	case err != nil:
		return nil, err
	case msgpcode.IsFixedMap(code), code == msgpcode.Map16, code == msgpcode.Map32:
		return decodeObject(dec)
	case msgpcode.IsFixedArray(code), code == msgpcode.Array16, code == msgpcode.Array32:
		return decodeList(dec)
	case msgpcode.IsBin(code):
		return dec.DecodeBytes()
	}
	value, err := dec.DecodeInterfaceLoose()
	if u, ok := value.(uint64); ok && u <= math.MaxInt64 {
		value = int64(u)
	}
	return value, err
}

func decodeObject(dec *msgpack.Decoder) (object, error) {
	n, err := dec.DecodeMapLen()
	o := make(object, max(n, 0))
	for i := 0; i < n && err == nil; i++ {
		var key any
		if key, err = decodeValue(dec); err == nil {
			o[i].name = fmt.Sprint(key)
			o[i].value, err = decodeValue(dec)
		}
	}
	return o, err
}

func decodeList(dec *msgpack.Decoder) (list, error) {
	n, err := dec.DecodeArrayLen()
	l := make(list, max(n, 0))
	for i := 0; i < n && err == nil; i++ {
		l[i], err = decodeValue(dec)
	}
	return l, err
}

// anyString reports whether a string anywhere in a tree satisfies match.
func anyString(value any, match func(string) bool) bool {
	switch v := value.(type) {
	case string:
		return match(v)
	case object:
		for _, f := range v {
			if anyString(f.value, match) {
				return true
			}
		}
	case list:
		for _, item := range v {
			if anyString(item, match) {
				return true
			}
		}
	}
	return false
}

// JSON returns a sealed message as one line of JSON, without its end. The values
// are those of the wire, so all times are in microseconds.
func JSON(e *protocol.Envelope) []byte {
	return appendJSON(nil, object{
		{"time", int64(e.Time)}, {"step", int64(e.Step)}, {"from", string(e.From)}, {"seq", e.Seq},
		{"to", string(e.To)}, {"kind", e.Kind}, {"spawn", e.Spawn}, {"body", decode(e)},
	})
}

func appendJSON(b []byte, value any) []byte {
	switch v := value.(type) {
	case int64:
		return strconv.AppendInt(b, v, 10)
	case object:
		b = append(b, '{')
		for i, f := range v {
			if i > 0 {
				b = append(b, ',')
			}
			b = appendJSON(append(appendJSON(b, f.name), ':'), f.value)
		}
		return append(b, '}')
	case list:
		b = append(b, '[')
		for i, item := range v {
			if i > 0 {
				b = append(b, ',')
			}
			b = appendJSON(b, item)
		}
		return append(b, ']')
	}
	text, err := json.Marshal(value)
	if err != nil { // JSON has no infinity and no NaN
		return strconv.AppendQuote(b, fmt.Sprint(value))
	}
	return append(b, text...)
}
