package pilots

import (
	"os"
	"strings"
	"testing"

	"github.com/gridstage/gridstage/emulate/internal/grid/api"
	"github.com/gridstage/gridstage/protocol"
)

func TestLacking(t *testing.T) {
	for name, c := range map[string]struct {
		demand             api.Demand
		all, pending, want int
	}{
		"no job waits":            {api.Demand{Workers: 1, Free: 8}, 1, 0, 0},
		"a part of a pilot":       {api.Demand{Waiting: 9}, 0, 0, 2},
		"free slots will do":      {api.Demand{Waiting: 3, Workers: 1, Free: 3}, 1, 0, 0},
		"one waits, one is busy":  {api.Demand{Waiting: 24, Workers: 1}, 2, 1, 2},
		"one has not joined yet":  {api.Demand{Waiting: 8}, 1, 0, 0},
		"beside standing workers": {api.Demand{Waiting: 8, Workers: 5}, 1, 1, 0},
	} {
		if got := lacking(c.demand, c.all, c.pending, 8); got != c.want {
			t.Errorf("%s: got %d, want %d", name, got, c.want)
		}
	}
}

func TestThePilotIsTheExample(t *testing.T) {
	example, err := os.ReadFile("../../../../examples/slurm/pilot.sbatch")
	if _, body, _ := strings.Cut(pilotScript, "\n"); err != nil || !strings.HasSuffix(string(example), body) {
		t.Errorf("pilot.sh is not the end of the example: %v", err)
	}
}

func TestTheOptionsGiveAPilotsLifetime(t *testing.T) {
	for options, want := range map[string]protocol.Duration{
		"":                          0,
		"--time-min=5 --tmp 9":      0,
		"--time=10":                 9 * protocol.Minute,
		"--mem 1G --time 12:00:00":  12*protocol.Hour - 2*protocol.Minute,
		"-t 1-0":                    protocol.Day - 2*protocol.Minute,
		"--time=5 -t10":             9 * protocol.Minute,
		"--time=5 --time=UNLIMITED": 0,
	} {
		var s slurm
		s.noteLimit(timeOption(strings.Fields(options)))
		if s.lifetime != want {
			t.Errorf("%q gives %v, want %v", options, s.lifetime, want)
		}
	}
}
