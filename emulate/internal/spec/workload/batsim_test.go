package workload

import (
	"fmt"
	"strings"
	"testing"
)

func batsimReadings() []reading {
	// file has one job on 4 nodes, whose profile is on line 4.
	file := func(profile string) string {
		return `{"nb_res": 8, "jobs": [
			{"id": 1, "subtime": 2.5, "res": 4, "walltime": 99, "profile": "p"}],
			"profiles": {"wait": {"type": "delay", "delay": 3}, "work": {"type": "ptask_homogeneous", "cpu": 1e9, "com": 0},
			"p": ` + profile + "}}"
	}
	job := func(work string) string { return "1 2.5s 4 " + work + "/99s" }
	doubling := `{"type": "composed", "seq": ["s0"]}, "s50": {"type": "delay", "delay": 0}`
	for i := range 50 {
		doubling += fmt.Sprintf(`, "s%d": {"type": "composed", "seq": ["s%d", "s%[2]d"]}`, i, i+1)
	}
	return []reading{
		{name: "delay", text: file(`{"type": "delay", "delay": 20.2}`), jobs: job("20.2s")},
		{name: "DelayProfile", text: file(`{"type": "DelayProfile", "delay": 1, "ret": 1}`), jobs: job("1s"), says: "return code is ignored, so that their jobs succeed: p"},
		{name: "each node computes", text: file(`{"type": "parallel_homogeneous", "cpu": 1e9, "com": 0}`), jobs: job("4e+09f")},
		{name: "total", text: file(`{"type": "parallel_homogeneous_total", "cpu": 1e9, "com": 0}`), jobs: job("1e+09f")},
		{name: "spread", text: file(`{"type": "ptask_homogeneous", "cpu": 1e9, "com": 0, "generation_strategy": "defined_amount_spread_uniformly"}`), jobs: job("1e+09f")},
		{name: "the busiest node decides", text: file(`{"type": "ptask", "cpu": [1, 5, 0, 0], "com": [9,0,0,0, 0,0,0,0, 0,0,0,0, 0,0,0,0]}`), jobs: job("20f")},
		{
			name: "three send to one", text: file(`{"type": "parallel", "cpu": [0, 0, 0, 0], "com": [0,0,0,0, 10,0,0,0, 20,0,0,0, 30,0,0,0]}`),
			Options: Options{Bandwidth: 10}, jobs: job("6s"), says: "communication is approximated",
		},
		{name: "all send to all", text: file(`{"type": "msg_par_hg", "cpu": 1e9, "com": 125e6}`), jobs: job("3s"), says: "at 125 MB/s a node with no latency or contention: p"},
		// In Batsim each of the 12 pairs gets a quarter of the first, and a twelfth of the second.
		{name: "total is divided by the nodes", text: file(`{"type": "parallel_homogeneous_total", "cpu": 0, "com": 120}`), Options: Options{Bandwidth: 10}, jobs: job("9s"), says: "approximated"},
		{
			name: "spread is divided by the pairs", Options: Options{Bandwidth: 10}, jobs: job("3s"), says: "approximated",
			text: file(`{"type": "ptask_homogeneous", "cpu": 0, "com": 120, "generation_strategy": "defined_amount_spread_uniformly"}`),
		},
		{name: "computing hides sending", text: file(`{"type": "parallel_homogeneous", "cpu": 4e9, "com": 125e6}`), jobs: job("1.6e+10f"), says: "approximated"},
		{name: "sequence of delays", text: file(`{"type": "composed", "repeat": 4, "seq": ["wait", "wait"]}`), jobs: job("24s")},
		{name: "the old name of repeat", text: file(`{"type": "composed", "nb": 4, "seq": ["wait"]}`), jobs: job("12s")},
		{name: "sequence of work", text: file(`{"type": "sequential_composition", "seq": ["work", "work"]}`), jobs: job("8e+09f")},
		{name: "mixed", text: file(`{"type": "composed", "repeat": "2", "seq": ["wait", "work"]}`), Options: Options{Speed: 2e9}, jobs: job("7s"), says: "at 2 Gflop/s: p"},
		{name: "each sequence is added up once", text: file(doubling), jobs: job("0s")},
		{name: "not supported", text: file(`{"type": "composed", "seq": ["wait", "mpi"]}, "mpi": {"type": "smpi"}`), says: "its profile is not supported (line 2)] [profiles that are not supported: mpi (smpi)"},
		{
			name: "profiles first, unsorted", jobs: "b 1s 1 3s/0s, w!a 5s 1 3s/0s",
			text: `{"profiles": {"7": {"type": "delay", "delay": 3}}, "jobs": [{"id": "w!a", "subtime": 5, "res": 1, "profile": 7, "walltime": -1}, {"id": "b", "subtime": 1, "res": 1, "profile": "7"}]}`,
		},
		{name: "circle", text: file(`{"type": "composed", "seq": ["p"]}`), fault: `log:4: profile "p" contains itself`},
		{name: "no such profile", text: file(`{"type": "composed", "seq": ["q"]}`), fault: `log:4: there is no profile "q"`},
		{name: "profile twice", text: file(`{"type": "delay", "delay": 1}, "wait": {}`), fault: `log:4: profile "wait" is already defined on line 3`},
		{name: "other width", text: file(`{"type": "parallel", "cpu": [1], "com": [0]}`), fault: "is for 1 nodes, and a job runs it on 4"},
		{name: "endless", text: file(`{"type": "composed", "repeat": 1e300, "seq": ["work"]}`), fault: "more than 1000 years"},
		{name: "wrong type", text: file(`{"type": "composed", "seq": "wait"}`), fault: `log:4: seq of profile "p" cannot be a JSON string`},
		{name: "no res", text: strings.Replace(file("{}"), `"res": 4,`, "", 1), fault: "log:2: a job needs id, subtime, res and profile"},
		{name: "syntax", text: file(`{"type": "delay",}`), fault: "log:4: this is not valid JSON"},
		{name: "comment", text: "// mine\n" + file("{}"), fault: "log:1: this is not valid JSON"},
		{name: "deep", text: `{"a":` + strings.Repeat("[", 20_000), fault: "exceeded max depth"},
	}
}

func TestBatsim(t *testing.T) { checkReadings(t, "batsim", batsimReadings()) }
func FuzzBatsim(f *testing.F) { fuzzReader(f, batsimReadings()) }
