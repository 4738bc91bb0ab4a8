package view_test

import (
	"testing"

	"github.com/gridstage/gridstage/actors/builtin"
	"github.com/gridstage/gridstage/emulate/internal/testkit/gridtest"
)

func TestMain(m *testing.M) { gridtest.Main(m, builtin.Registry()) }

// TestScripts has what the calls that were recorded from Slurm cannot show: faults, several
// clusters, the background load, other files of configuration, and what is refused.
func TestScripts(t *testing.T) { gridtest.Scripts(t, "testdata") }
