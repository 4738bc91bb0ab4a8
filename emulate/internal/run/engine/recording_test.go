package engine_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gridstage/gridstage/actors/builtin"
	"github.com/gridstage/gridstage/emulate/internal/run/engine"
	"github.com/gridstage/gridstage/emulate/internal/spec/load"
)

// runPileUp runs 3,000 jobs of 1.5 s that arrive each second at one node. At most 1,001 are open,
// and first at 2,997 s: the 2,998th arrives then, some steps before the end of the 1,998th is told.
func runPileUp(t *testing.T, maxJobs, cores int) (*engine.Result, error) {
	t.Helper()
	var text strings.Builder
	fmt.Fprintf(&text, "platform: {sites: [{name: a, nodes: 1}]}\nbatch: {policy: fcfs}\ncontrol: {max_jobs: %d}\njobs:\n", maxJobs)
	for i := range 3000 {
		fmt.Fprintf(&text, "- {id: j%d, to: a, submit: %ds, runtime: 1.5s}\n", i, i)
	}
	path := filepath.Join(t.TempDir(), "s.yaml")
	if err := os.WriteFile(path, []byte(text.String()), 0o600); err != nil {
		t.Fatal(err)
	}
	s, err := load.Scenario(load.Request{Scenario: path}, builtin.Registry())
	if err != nil {
		t.Fatal(err)
	}
	return engine.Run(t.Context(), s, engine.Options{Cores: cores})
}

func TestARecorderThatLagsMissesNothing(t *testing.T) {
	for _, cores := range []int{1, 2} {
		result, err := runPileUp(t, 1001, cores)
		if err != nil {
			t.Fatalf("on %d cores: %v", cores, err)
		}
		if s := result.Summary; s.Jobs != 3000 || s.Makespan != 4500 {
			t.Errorf("on %d cores, %d jobs took %v s, want 3000 and 4500", cores, s.Jobs, s.Makespan)
		}
		_, err = runPileUp(t, 1000, cores)
		if want := "at 2997s more than 1000 jobs"; err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("on %d cores, one job too many gave %v, want %q", cores, err, want)
		}
	}
}
