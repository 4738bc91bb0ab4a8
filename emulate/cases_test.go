package emulate_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gridstage/gridstage/emulate/internal/run/engine"
	"github.com/gridstage/gridstage/emulate/internal/testkit/gridtest"
)

// TestCases runs the scenarios whose right results were worked out from the rules.
func TestCases(t *testing.T) {
	paths, err := filepath.Glob("testdata/cases/*.yaml")
	if err != nil || len(paths) == 0 {
		t.Fatalf("no cases: %v", err)
	}
	for _, path := range paths {
		t.Run(strings.TrimSuffix(filepath.Base(path), ".yaml"), func(t *testing.T) {
			t.Parallel()
			text, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			gridtest.Same(t, gridtest.Load(t, path), engine.Each).Expect(t, string(text))
		})
	}
}
