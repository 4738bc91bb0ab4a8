package state_test

import (
	"testing"

	"github.com/gridstage/gridstage/actors/builtin"
	"github.com/gridstage/gridstage/emulate/internal/spec/compile"
	"github.com/gridstage/gridstage/emulate/internal/testkit/gridtest"
)

func TestMain(m *testing.M) { gridtest.Main(m, builtin.Registry()) }

// planOf returns the plan of a grid with one small emulated site, and more settings.
func planOf(t *testing.T, settings string) *compile.Plan {
	t.Helper()
	s := gridtest.Parse(t, "version: 1\nplatform: {sites: [{name: emulated, nodes: 2}]}\n"+settings)
	return compile.Scenario(s, compile.Options{Standing: true})
}
