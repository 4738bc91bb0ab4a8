package replay

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/gridstage/gridstage/emulate/internal/kernel/trace"
	"github.com/gridstage/gridstage/emulate/internal/observe/show"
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
//
// If kinds is set, as show.Filter takes it, only those messages are compared, and
// without their steps, sequence numbers and reasons. That finds where two policies
// first decide differently, and not where they first use other words.
func Diff(ctx context.Context, a, b *trace.Reader, kinds string) (*Comparison, error) {
	c := &Comparison{Settings: diffSettings(a.Header.Scenario, b.Header.Scenario)}
	alike := same
	if kinds != "" {
		alike = sameDecision
	}
	var sides [2]side
	for i, r := range []*trace.Reader{a, b} {
		var stop func()
		sides[i].filter.Kind = kinds
		sides[i].pull, stop = iter.Pull2(r.Messages(0))
		defer stop()
	}
	for ; ; c.Messages++ {
		x, errA := sides[0].next()
		y, errB := sides[1].next()
		if err := cmp.Or(errA, errB, context.Cause(ctx)); err != nil {
			return nil, err
		}
		if x == nil && y == nil {
			return c, nil
		}
		if alike(x, y) {
			continue
		}
		settings := sameButForSettings(x, y)
		if settings && c.Difference != nil {
			continue
		}
		// The causes come from the trace that has the earlier message.
		past := &sides[0].past
		if x == nil || y != nil && y.Compare(x) < 0 {
			past = &sides[1].past
		}
		c.Difference = past.difference([2]string{a.Path(), b.Path()}, x, y)
		c.Difference.Agreed = c.Messages
		if !settings {
			return c, nil
		}
	}
}

// A side is one of two traces.
type side struct {
	pull   func() (*protocol.Envelope, error, bool)
	filter show.Filter
	past   past
}

// next returns the next message to compare, or nil.
func (s *side) next() (*protocol.Envelope, error) {
	for {
		e, err, more := s.pull()
		if !more || err != nil {
			return nil, err
		}
		s.past.add(e)
		if s.filter.Match(e) {
			return e, nil
		}
	}
}

func sameDecision(a, b *protocol.Envelope) bool {
	if a == nil || b == nil || a.Time != b.Time || a.From != b.From || a.To != b.To || a.Kind != b.Kind {
		return false
	}
	facts := func(e *protocol.Envelope) []show.Field {
		return slices.DeleteFunc(show.Printer{}.Fields(e), func(f show.Field) bool { return strings.HasSuffix("."+f.Path, ".why") })
	}
	return bytes.Equal(a.Body, b.Body) || slices.Equal(facts(a), facts(b))
}

func sameButForSettings(a, b *protocol.Envelope) bool {
	return a != nil && b != nil && a.From == protocol.Operator && a.Spawn && b.Spawn && a.Compare(b) == 0 && a.To == b.To && a.Kind == b.Kind
}

// diffSettings lists the values in which the texts of two scenarios differ.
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
