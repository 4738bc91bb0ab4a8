package release_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"math"
	"reflect"
	"slices"
	"testing"

	"github.com/gridstage/gridstage/actors/builtin"
	"github.com/gridstage/gridstage/emulate/internal/testkit/gridtest"
	"github.com/gridstage/gridstage/emulate/internal/testkit/release"
)

const today = release.Today

func TestMain(m *testing.M) {
	// The tests of grids mostly wait, so they need not take turns at the processors.
	_ = flag.Set("test.parallel", "8")
	gridtest.Main(m, builtin.Registry())
}

func eachRelease(t *testing.T, test func(*testing.T, release.Release)) {
	t.Parallel()
	for _, r := range release.All {
		t.Run(r.String(), func(t *testing.T) { test(t, r) })
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func decode[T any](t *testing.T, text string) (value T) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		t.Fatalf("%v in %q", err, text)
	}
	return value
}

// mustKeep fails unless today's JSON has every value of the released one, apart
// from the fields that are ignored. It may have more fields.
func mustKeep(t *testing.T, what, released, now string, ignored ...string) {
	t.Helper()
	if lost := firstLost(decode[any](t, released), decode[any](t, now), ignored); lost != "" {
		t.Errorf("%s%s", what, lost)
	}
}

func firstLost(released, now any, ignored []string) string {
	switch old := released.(type) {
	case map[string]any:
		object, _ := now.(map[string]any)
		for key, value := range old {
			lost := firstLost(value, object[key], ignored)
			if lost != "" && !slices.Contains(ignored, key) {
				return "." + key + lost
			}
		}
		return ""
	case []any:
		list, _ := now.([]any)
		if len(list) != len(old) {
			return fmt.Sprintf(" has %d items, and had %d", len(list), len(old))
		}
		for i := range old {
			if lost := firstLost(old[i], list[i], ignored); lost != "" {
				return fmt.Sprintf("[%d]%s", i, lost)
			}
		}
		return ""
	case float64:
		// A sum depends in its last bits on the order in which jobs end within an instant.
		if number, ok := now.(float64); ok && math.Abs(number-old) <= 1e-9*math.Abs(old) {
			return ""
		}
	}
	if reflect.DeepEqual(released, now) {
		return ""
	}
	return fmt.Sprintf(" is %v, and was %v", now, released)
}
