package slurmconf

import (
	"reflect"
	"slices"
	"strings"

	"github.com/gridstage/gridstage/emulate/internal/base/yamldoc"
)

// A mapping is a part of a scenario that is being written.
type mapping struct{ *yamldoc.Node }

func newMapping(from setting) mapping {
	return mapping{&yamldoc.Node{Kind: yamldoc.Mapping, File: from.file, Line: from.line}}
}

// set puts a value under a key, in which dots lead into inner mappings. The value
// is a list of strings, or else written as fmt prints it.
func (m mapping) set(key string, from setting, value any) {
	n := m.reach(key, from)
	n.File, n.Line = from.file, from.line
	words, isList := value.([]string)
	if !isList {
		n.Kind, n.Text = yamldoc.Scalar, yamldoc.From(from.file, value).Text
		return
	}
	n.Kind, n.Items = yamldoc.List, nil
	for _, word := range words {
		n.Items = append(n.Items, &yamldoc.Node{Kind: yamldoc.Scalar, Text: word, File: from.file, Line: from.line})
	}
}

// setGiven is like set, but leaves the scenario's default to a setting that was not given.
func (m mapping) setGiven(key string, from setting, value any) {
	if from.given() {
		m.set(key, from, value)
	}
}

// setNonzero is like set, for a key whose default is the zero value.
func (m mapping) setNonzero(key string, from setting, value any) {
	if !reflect.ValueOf(value).IsZero() {
		m.set(key, from, value)
	}
}

// add appends an element to the list under a key.
func (m mapping) add(key string, element mapping) {
	list := m.reach(key, setting{file: element.File, line: element.Line})
	list.Kind = yamldoc.List
	list.Items = append(list.Items, element.Node)
}

// reach returns the value of a key, which it makes if there is none.
func (m mapping) reach(key string, from setting) *yamldoc.Node {
	n := m.Node
	for step := range strings.SplitSeq(key, ".") {
		i := slices.IndexFunc(n.Keys, func(k *yamldoc.Node) bool { return k.Text == step })
		if i < 0 {
			i = len(n.Keys)
			n.Keys = append(n.Keys, &yamldoc.Node{Kind: yamldoc.Scalar, Text: step, File: from.file, Line: from.line})
			n.Items = append(n.Items, newMapping(from).Node)
		}
		n = n.Items[i]
	}
	return n
}
