// Package yamldoc reads the YAML that users write. It keeps the place of every
// value, so that any fault found later can name its file and line. It does not
// know what a scenario is.
package yamldoc

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/gridstage/gridstage/emulate/internal/base/badinput"
)

// Kind is the shape of a Node.
type Kind int

// The kinds. A scalar stays text until it is decoded: the field that it goes
// into decides whether 007 or 1e3 is a number.
const (
	Null Kind = iota
	Scalar
	List
	Mapping
)

// Node is a value in a document. Nodes may be shared, and never change.
type Node struct {
	Kind Kind
	Text string
	// Items are the elements of a list or the values of a mapping, and Keys the
	// scalars that name the latter.
	Keys, Items []*Node

	File string
	Line int
}

// Errorf returns bad input at n's place.
func (n *Node) Errorf(format string, args ...any) error {
	return badinput.Errorf(n.File, n.Line, format, args...)
}

// Get returns the value of a key, or nil if n is no mapping or has none.
func (n *Node) Get(key string) *Node {
	if i := n.index(key); i >= 0 && n.Items[i].Kind != Null {
		return n.Items[i]
	}
	return nil
}

// At returns the value of a key, or else n itself, to blame for a fault.
func (n *Node) At(key string) *Node { return cmp.Or(n.Get(key), n, &Node{}) }

func (n *Node) index(key string) int {
	if n == nil {
		return -1
	}
	return slices.IndexFunc(n.Keys, func(k *Node) bool { return k.Text == key })
}

// With returns a copy of n, which may be nil, that has value at path. An element
// of a list is named by its index, or by its name or id. A mapping that is given
// for a name that the list lacks is added to the list, with that name.
func (n *Node) With(path []string, value *Node) (*Node, error) {
	if len(path) == 0 {
		return value, nil
	}
	changed := Node{Kind: Mapping, File: value.File}
	if n != nil && n.Kind != Null {
		changed = *n
		changed.Keys, changed.Items = slices.Clone(n.Keys), slices.Clone(n.Items)
	}
	i := changed.index(path[0])
	switch {
	case changed.Kind == Scalar:
		return nil, value.Errorf("%q has no part %q", n.Text, path[0])
	case changed.Kind == List:
		i = changed.element(path[0])
		if i < 0 && len(path) == 1 && value.Kind == Mapping && !isIndex(path[0]) {
			changed.Items = append(changed.Items, changed.named(value, path[0]))
			return &changed, nil
		}
		if i < 0 {
			return nil, value.Errorf("the list has no element %q; name one of its %d by index from 0, name or id%s", path[0], len(n.Items), n.listNames())
		}
	case i < 0:
		i = len(changed.Items)
		changed.Keys = append(changed.Keys, &Node{Kind: Scalar, Text: path[0], File: value.File})
		changed.Items = append(changed.Items, nil)
	}
	var err error
	changed.Items[i], err = changed.Items[i].With(path[1:], value)
	return &changed, err
}

// listNames completes a message with the names that the elements of a list have.
func (n *Node) listNames() string {
	var names []string
	for _, item := range n.Items {
		if name := cmp.Or(item.Get("name"), item.Get("id")); name != nil {
			names = append(names, name.Text)
		}
	}
	if names == nil {
		return ""
	}
	return ": " + badinput.List(names)
}

func isIndex(key string) bool {
	_, err := strconv.Atoi(key)
	return err == nil
}

// named returns a mapping with its name, under the key by which the list n names
// its elements.
func (n *Node) named(mapping *Node, name string) *Node {
	key := "name"
	if len(n.Items) > 0 && n.Items[0].Get("id") != nil {
		key = "id"
	}
	named, _ := mapping.With([]string{key}, From(mapping.File, name)) // a mapping takes any key
	return named
}

func (n *Node) element(name string) int {
	if i, err := strconv.Atoi(name); err == nil && i >= 0 && i < len(n.Items) {
		return i
	}
	return slices.IndexFunc(n.Items, func(item *Node) bool {
		is := func(key string) bool { return item.Get(key) != nil && item.Get(key).Text == name }
		return is("name") || is("id")
	})
}

// MarshalJSON writes n with every scalar as a string.
func (n *Node) MarshalJSON() ([]byte, error) { return json.Marshal(n.plain()) }

func (n *Node) plain() any {
	switch n.Kind {
	case Scalar:
		return n.Text
	case List:
		items := make([]any, len(n.Items))
		for i, item := range n.Items {
			items[i] = item.plain()
		}
		return items
	case Mapping:
		fields := map[string]any{}
		for i, key := range n.Keys {
			fields[key.Text] = n.Items[i].plain()
		}
		return fields
	default:
		return nil
	}
}

// From returns the document for a value made of nil, string, []any and
// map[string]any, as encoding/json gives for what MarshalJSON wrote.
func From(file string, value any) *Node {
	n := &Node{File: file}
	switch value := value.(type) {
	case nil:
	case []any:
		n.Kind = List
		for _, item := range value {
			n.Items = append(n.Items, From(file, item))
		}
	case map[string]any:
		n.Kind = Mapping
		for _, key := range slices.Sorted(maps.Keys(value)) {
			n.Keys, n.Items = append(n.Keys, From(file, key)), append(n.Items, From(file, value[key]))
		}
	default:
		n.Kind, n.Text = Scalar, fmt.Sprint(value)
	}
	return n
}

// Setting replaces one value of a document.
type Setting struct {
	Path  []string
	Value *Node
}

// String returns the setting as KEY=VALUE.
func (s Setting) String() string {
	value := s.Value.Text
	if s.Value.Kind != Scalar {
		text, _ := s.Value.MarshalJSON() // it holds nothing but strings
		value = string(text)
	}
	return strings.Join(s.Path, ".") + "=" + value
}

// ParseSetting reads KEY=VALUE, where the key has dots and the value is YAML.
// Flag is how the user gave it, such as "--set".
func ParseSetting(flag, text string) (Setting, error) {
	place := flag + " " + text
	key, yaml, ok := strings.Cut(text, "=")
	if !ok || key == "" {
		return Setting{}, badinput.Errorf(place, 0, "write a setting as KEY=VALUE, such as batch.policy=easy")
	}
	value, err := parse(place, []byte(yaml), false)
	return Setting{Path: strings.Split(key, "."), Value: value}, err
}

// ParseSettings calls ParseSetting for each text.
func ParseSettings(flag string, texts []string) (settings []Setting, err error) {
	settings = make([]Setting, len(texts))
	for i := 0; i < len(texts) && err == nil; i++ {
		settings[i], err = ParseSetting(flag, texts[i])
	}
	return settings, err
}
