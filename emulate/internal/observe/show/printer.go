package show

import (
	"fmt"
	"reflect"
	"strconv"
	"strings"
	"unicode"

	"github.com/gridstage/gridstage/protocol"
)

// shortList is how many items of a list are written.
const shortList = 8

// A Registry knows the types of messages, as *actors.Registry does.
type Registry interface {
	// NewMessage returns an empty message of a kind, or nil if the kind is unknown.
	NewMessage(kind string) protocol.Message
}

// Printer writes sealed messages for people. What it writes has no character
// that could drive a terminal.
type Printer struct {
	// Registry, if set, tells which numbers of its kinds are times or nodes.
	Registry Registry
	// Job, if set, leaves out the items of a list that are about other jobs.
	Job string
	// Full writes all the items of long lists.
	Full bool
}

// Line returns a message with its time, step, sender and receiver.
func (p Printer) Line(e *protocol.Envelope) string {
	kind := word(e.Kind)
	if e.Spawn {
		kind = "spawn " + kind
	}
	line := fmt.Sprintf("%10v #%-2d %s -> %s  %s %s", e.Time, e.Step, word(string(e.From)), word(string(e.To)), kind, p.Body(e))
	return strings.TrimRight(line, " ")
}

// Body returns the fields of a message.
func (p Printer) Body(e *protocol.Envelope) string {
	var b strings.Builder
	value := p.typed(e)
	if o, ok := value.(object); ok {
		p.writeFields(&b, o)
	} else {
		p.write(&b, value)
	}
	return b.String()
}

// Field is one value of a message, under a path such as runs[0].nodes.
type Field struct{ Path, Value string }

// Fields returns all the values of a message.
func (p Printer) Fields(e *protocol.Envelope) []Field { return flatten(nil, "", p.typed(e)) }

func flatten(fields []Field, path string, value any) []Field {
	switch v := value.(type) {
	case object:
		for _, f := range v {
			fields = flatten(fields, strings.TrimPrefix(path+"."+word(f.name), "."), f.value)
		}
	case list:
		for i, item := range v {
			fields = flatten(fields, fmt.Sprintf("%s[%d]", path, i), item)
		}
	default:
		fields = append(fields, Field{path, scalar(v)})
	}
	return fields
}

func (p Printer) write(b *strings.Builder, value any) {
	switch v := value.(type) {
	case object:
		b.WriteByte('{')
		p.writeFields(b, v)
		b.WriteByte('}')
	case list:
		b.WriteByte('[')
		p.writeItems(b, v)
		b.WriteByte(']')
	default:
		b.WriteString(scalar(v))
	}
}

func (p Printer) writeFields(b *strings.Builder, o object) {
	for i, f := range o {
		if i > 0 {
			b.WriteByte(' ')
		}
		b.WriteString(word(f.name))
		b.WriteByte('=')
		p.write(b, f.value)
	}
}

func (p Printer) writeItems(b *strings.Builder, l list) {
	written, ours := 0, p.Job != "" && names(l, p.Job)
	for _, item := range l {
		// A list of bare ids without ours, such as its rivals, is about our job too.
		_, whole := item.(object)
		foreign := p.Job != "" && (ours || whole) && !names(item, p.Job) && namesOthers(item, p.Job)
		if foreign || !p.Full && written == shortList {
			continue
		}
		written++
		if written > 1 {
			b.WriteByte(' ')
		}
		p.write(b, item)
	}
	if written < len(l) {
		if written > 0 {
			b.WriteByte(' ')
		}
		fmt.Fprintf(b, "+%d more", len(l)-written)
	}
}

func scalar(value any) string {
	switch v := value.(type) {
	case nil:
		return "nil"
	case string:
		return word(v)
	case []byte:
		return strconv.Quote(string(v))
	case protocol.NodeSet:
		return strings.ReplaceAll(v.String(), " ", ",")
	}
	return fmt.Sprint(value)
}

// word quotes a string unless it is sure to be read as one word.
func word(s string) string {
	special := func(r rune) bool {
		return r == unicode.ReplacementChar || !unicode.IsPrint(r) || strings.ContainsRune(` "=[]{}`, r)
	}
	if s == "" || strings.ContainsFunc(s, special) {
		return strconv.Quote(s)
	}
	return s
}

func (p Printer) typed(e *protocol.Envelope) any {
	value := decode(e)
	if p.Registry != nil {
		if m := p.Registry.NewMessage(e.Kind); m != nil {
			return withType(value, reflect.TypeOf(m))
		}
	}
	return value
}

// withType turns the numbers in a tree into the times and sets of nodes that t
// says they are. It leaves alone what t lacks, such as a field of another release.
func withType(value any, t reflect.Type) any {
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	switch v := value.(type) {
	case int64:
		switch t {
		case reflect.TypeFor[protocol.Time]():
			return protocol.Time(v)
		case reflect.TypeFor[protocol.Duration]():
			return protocol.Duration(v)
		}
	case object:
		for i, f := range v {
			if ft := fieldType(t, f.name); ft != nil {
				v[i].value = withType(f.value, ft)
			}
		}
	case list:
		if t == reflect.TypeFor[protocol.NodeSet]() {
			return nodeSet(v)
		}
		if t.Kind() == reflect.Slice || t.Kind() == reflect.Array {
			for i := range v {
				v[i] = withType(v[i], t.Elem())
			}
		}
	}
	return value
}

func fieldType(t reflect.Type, name string) reflect.Type {
	if t.Kind() != reflect.Struct {
		return nil
	}
	for f := range t.Fields() {
		if tag, _, _ := strings.Cut(f.Tag.Get("msgpack"), ","); tag == name || tag == "" && f.Name == name {
			return f.Type
		}
		if f.Anonymous {
			if inner := fieldType(f.Type, name); inner != nil {
				return inner
			}
		}
	}
	return nil
}

// nodeSet returns the set that l is, or else l.
func nodeSet(l list) any {
	nodes := make(protocol.NodeSet, len(l))
	for i, item := range l {
		pair, _ := item.(list)
		if len(pair) != len(nodes[i]) {
			return l
		}
		for j := range pair {
			node, ok := pair[j].(int64)
			if !ok {
				return l
			}
			nodes[i][j] = int(node)
		}
	}
	return nodes
}
