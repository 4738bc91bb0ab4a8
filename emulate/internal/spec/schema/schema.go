// Package schema describes scenario files as a JSON Schema, for editors. It
// derives that from the structs that a scenario is decoded into, so the two
// cannot drift apart. It knows keys and their shapes; whether a scenario makes
// sense is for package scenario to say.
package schema

import (
	"encoding"
	"maps"
	"reflect"
	"slices"

	"github.com/gridstage/gridstage/actors"
	"github.com/gridstage/gridstage/actors/policy"
	"github.com/gridstage/gridstage/emulate/internal/base/units"
	"github.com/gridstage/gridstage/emulate/internal/base/yamldoc"
	"github.com/gridstage/gridstage/emulate/internal/spec/platform"
	"github.com/gridstage/gridstage/emulate/internal/spec/scenario"
	"github.com/gridstage/gridstage/protocol"
)

// Schema is the part of JSON Schema that we use. The zero Schema allows anything.
type Schema struct {
	Dialect     string             `json:"$schema,omitempty"`
	Title       string             `json:"title,omitempty"`
	Description string             `json:"description,omitempty"`
	Type        []string           `json:"type,omitempty"`
	Pattern     string             `json:"pattern,omitempty"`
	Examples    []string           `json:"examples,omitempty"`
	Items       *Schema            `json:"items,omitempty"`
	Properties  map[string]*Schema `json:"properties,omitempty"`
	Additional  *bool              `json:"additionalProperties,omitempty"`
}

// Scenario returns the schema of the scenarios that a program with this registry reads.
func Scenario(r *actors.Registry) *Schema {
	s := of(reflect.TypeFor[scenario.File]())
	// Draft 7 is the newest that all editors know.
	s.Dialect, s.Title = "http://json-schema.org/draft-07/schema#", "Gridstage scenario"

	// The keys platform and classify are decoded late, so their fields' types say nothing.
	hardware := of(reflect.TypeFor[platform.Platform]())
	hardware.Type = append(hardware.Type, "string")
	hardware.Description, hardware.Examples = "A built-in platform, a file, or the sites themselves.", platform.Builtins()
	hardware.Properties["sites"].Items.Properties["batch"] = s.At("batch")
	s.Properties["platform"] = hardware
	s.Properties["classify"] = of(reflect.TypeFor[scenario.Study]())
	s.Properties["accounts"].Type = []string{"array", "string", "null"} // one file needs no list
	// The key rsl is replaced by the keys of its request before a job is decoded.
	s.Properties["jobs"].Items.Properties["rsl"] = &Schema{Type: []string{"string"}, Description: "A request in Globus RSL, or its file."}

	// The policies are examples and no enums, since a scenario may define more under external.
	s.At("batch", "policy").Examples = actors.Names[policy.NewBatch](r)
	s.At("batch", "order").Examples = actors.Names[policy.NewOrder](r)
	s.At("batch", "admit").Examples = actors.Names[policy.NewAdmit](r)
	s.At("batch", "place").Examples = actors.Names[policy.NewPlace](r)
	s.At("batch", "preempt").Examples = actors.Names[policy.NewPreempt](r)
	s.At("meta", "policy").Examples = actors.Names[policy.NewMeta](r)
	s.At("koala", "placement").Examples = actors.Names[policy.NewPlacement](r)
	s.At("koala", "resize").Examples = actors.Names[policy.NewResize](r)
	return s
}

// At returns the schema of the value at a path of keys, or nil.
func (s *Schema) At(path ...string) *Schema {
	for i := 0; i < len(path) && s != nil; i++ {
		if s.Items != nil {
			s = s.Items // whichever element the key names
		} else {
			s = s.Properties[path[i]]
		}
	}
	return s
}

// Keys lists the keys of a mapping, in order.
func (s *Schema) Keys() []string { return slices.Sorted(maps.Keys(s.Properties)) }

// quantities describes the scalars that have a unit or a form of their own.
var quantities = map[reflect.Type]string{
	reflect.TypeFor[protocol.Duration](): "A duration, such as 90 (seconds), 90m or 1:30:00.",
	reflect.TypeFor[protocol.Time]():     "A time since the start, such as 90 (seconds), 90m or 1:30:00.",
	reflect.TypeFor[protocol.NodeSet]():  "Nodes, such as 2 or 0-3 7.",
	reflect.TypeFor[units.Flop]():        "An amount of work, such as 500G.",
	reflect.TypeFor[units.Speed]():       "The speed of a node, such as 10Gf.",
	reflect.TypeFor[units.Bytes]():       "A size, such as 450MB or 2GiB.",
	reflect.TypeFor[units.Bandwidth]():   "A bandwidth, such as 10Gbps or 125MBps.",
	reflect.TypeFor[units.Pace]():        "Virtual seconds per wall second, or max.",
}

// of follows yamldoc.Decode, for which a key without a value is as good as absent.
func of(t reflect.Type) *Schema {
	pointer := reflect.PointerTo(t)
	switch {
	case t == reflect.TypeFor[yamldoc.Node]():
		return new(Schema)
	case pointer.Implements(reflect.TypeFor[yamldoc.Decoder]()):
		return ofDecoder(t)
	case quantities[t] != "", pointer.Implements(reflect.TypeFor[encoding.TextUnmarshaler]()):
		return &Schema{Type: []string{"string", "number", "null"}, Description: quantities[t]}
	}
	zero := reflect.Zero(t)
	switch {
	case t.Kind() == reflect.Pointer:
		return of(t.Elem())
	case t.Kind() == reflect.Struct:
		return ofStruct(t)
	case t.Kind() == reflect.Slice:
		return &Schema{Type: []string{"array", "null"}, Items: of(t.Elem())}
	case t.Kind() == reflect.Bool:
		return &Schema{Type: []string{"boolean", "string", "null"}, Pattern: "^(true|false|yes|no|on|off)$"}
	case zero.CanInt(), zero.CanUint():
		return &Schema{Type: []string{"integer", "string", "null"}, Pattern: "^[-+]?[0-9_]+$"}
	case zero.CanFloat():
		return &Schema{Type: []string{"number", "string", "null"}, Pattern: "^[-+]?[0-9_.]+([eE][-+]?[0-9]+)?$"}
	}
	return &Schema{Type: []string{"string", "number", "boolean", "null"}} // a name may look like anything
}

func ofStruct(t reflect.Type) *Schema {
	s := &Schema{Type: []string{"object", "null"}, Properties: map[string]*Schema{}, Additional: new(false)}
	for _, f := range yamldoc.Fields(t) {
		s.Properties[f.Key] = of(f.Type)
	}
	return s
}

// ofDecoder allows any spelling. Only if the type has keys does it say which a
// mapping may have.
func ofDecoder(t reflect.Type) *Schema {
	if t.Kind() != reflect.Struct || yamldoc.Fields(t) == nil {
		return new(Schema)
	}
	s := ofStruct(t)
	s.Type = nil
	return s
}
