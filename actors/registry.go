package actors

import (
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/gridstage/gridstage/protocol"
)

// Registry holds the actors, messages and policies of a program by name. Every
// process of a grid builds the same one. The zero Registry is empty.
type Registry struct {
	tables map[reflect.Type]map[string]any
}

// Provide adds value under name to the table of all values of type T, and
// replaces one that had the name. Policies are registered this way:
//
//	actors.Provide[policy.NewBatch](r, "shortest-first", newShortestFirst)
func Provide[T any](r *Registry, name string, value T) {
	t := reflect.TypeFor[T]()
	if r.tables == nil {
		r.tables = map[reflect.Type]map[string]any{}
	}
	if r.tables[t] == nil {
		r.tables[t] = map[string]any{}
	}
	r.tables[t][name] = value
}

// Lookup returns the value of type T that was provided under name.
func Lookup[T any](r *Registry, name string) (T, bool) {
	value, ok := r.tables[reflect.TypeFor[T]()][name].(T)
	return value, ok
}

// Names lists the names of the values of type T, in order.
func Names[T any](r *Registry) []string {
	return slices.Sorted(maps.Keys(r.tables[reflect.TypeFor[T]()]))
}

type (
	messageType struct{ reflect.Type }
	constructor func(Context, protocol.Message) (Actor, error)
)

// Register makes build the constructor of the actors that are spawned with a
// configuration of type *C.
func Register[C any, P interface {
	*C
	protocol.Message
}](r *Registry, build func(Context, P) (Actor, error)) {
	example := P(new(C))
	r.Messages(example)
	Provide[constructor](r, example.Kind(), func(ctx Context, config protocol.Message) (Actor, error) {
		return build(ctx, config.(P))
	})
}

// Messages registers the types of the examples, so that actors can receive
// them. It panics if another type has the kind of one.
func (r *Registry) Messages(examples ...protocol.Message) {
	for _, m := range examples {
		t := messageType{reflect.TypeOf(m).Elem()}
		if other, ok := Lookup[messageType](r, m.Kind()); ok && other != t {
			panic(fmt.Sprintf("actors: message kind %q is both %v and %v", m.Kind(), other, t))
		}
		Provide(r, m.Kind(), t)
	}
}

// NewMessage returns an empty message of a kind, or nil if it is not registered.
func (r *Registry) NewMessage(kind string) protocol.Message {
	t, ok := Lookup[messageType](r, kind)
	if !ok {
		return nil
	}
	return reflect.New(t.Type).Interface().(protocol.Message)
}

// Kinds lists the kinds of the configurations from which actors can be built.
func (r *Registry) Kinds() []string { return Names[constructor](r) }

// Build creates the actor that config describes.
func (r *Registry) Build(ctx Context, config protocol.Message) (Actor, error) {
	build, ok := Lookup[constructor](r, config.Kind())
	if !ok {
		return nil, fmt.Errorf("no actor of kind %q is registered", config.Kind())
	}
	return build(ctx, config)
}

// Unexpected returns the error for a message that an actor has no use for.
func Unexpected(msg protocol.Message) error {
	return fmt.Errorf("unexpected message %q", msg.Kind())
}
