package replay

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"iter"
	"maps"
	"slices"

	"github.com/gridstage/gridstage/emulate/internal/trace"
	"github.com/gridstage/gridstage/protocol"
)

// Comparison is what Diff finds.
type Comparison struct {
	// Settings lists the values in which the scenarios differ.
	Settings []string
	// Difference is nil if the traces hold the same messages, and Messages is then
	// their number.
	Difference *Difference
	Messages   int64
}

// Diff finds the first difference between two traces. Runs with other settings
// differ in their very first messages, which configure the actors. That is no
// news, so it counts only if the actors then behave alike.
func Diff(ctx context.Context, a, b *trace.Reader) (*Comparison, error) {
	c := &Comparison{Settings: diffSettings(a.Header.Scenario, b.Header.Scenario)}
	nextA, stopA := iter.Pull2(a.Messages(0))
	defer stopA()
	nextB, stopB := iter.Pull2(b.Messages(0))
	defer stopB()
	names := [2]string{a.Path(), b.Path()}
	for agreed := new(past); ; c.Messages++ {
		x, errA, _ := nextA()
		y, errB, _ := nextB()
		if err := cmp.Or(errA, errB, context.Cause(ctx)); err != nil {
			return nil, err
		}
		switch {
		case x == nil && y == nil:
			return c, nil
		case same(x, y):
		case !sameButForSettings(x, y):
			c.Difference = agreed.difference(names, x, y)
			return c, nil
		case c.Difference == nil:
			c.Difference = agreed.difference(names, x, y)
		}
		agreed.add(x)
	}
}

func sameButForSettings(a, b *protocol.Envelope) bool {
	return a != nil && b != nil && a.From == protocol.Operator && a.Spawn && b.Spawn && a.Compare(b) == 0 && a.To == b.To && a.Kind == b.Kind
}

func diffSettings(a, b []byte) (lines []string) {
	const listed = 10
	values := map[string][2]string{}
	for side, text := range [][]byte{a, b} {
		var root any
		_ = json.Unmarshal(text, &root) // the messages can be compared without it
		walkSettings("", root, func(key, value string) {
			pair := values[key]
			pair[side] = value
			values[key] = pair
		})
	}
	for _, key := range slices.Sorted(maps.Keys(values)) {
		if v := values[key]; v[0] != v[1] {
			lines = append(lines, fmt.Sprintf("%s: %s against %s", key[1:], cmp.Or(v[0], "not set"), cmp.Or(v[1], "not set")))
		}
	}
	if len(lines) > listed {
		lines = append(lines[:listed], fmt.Sprintf("and %d more", len(lines)-listed))
	}
	return lines
}

// walkSettings visits each value under its key, which begins with a dot.
func walkSettings(key string, value any, visit func(key, value string)) {
	switch v := value.(type) {
	case map[string]any:
		for name, item := range v {
			walkSettings(key+"."+name, item, visit)
		}
	case []any:
		for i, item := range v {
			walkSettings(fmt.Sprintf("%s.%d", key, i), item, visit)
		}
	case string:
		visit(cmp.Or(key, "."), v)
	}
}
