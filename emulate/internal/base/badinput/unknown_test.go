package badinput

import "testing"

func TestOnlyAMisspellingGetsAHint(t *testing.T) {
	known := []string{"id", "to", "nodes", "count", "share", "alpha", "seed", "runtime", "stage_in", "worst-fit"}
	for name, want := range map[string]string{
		"Nodes": "nodes", "node": "nodes", "ndoes": "nodes", "alfa": "alpha", "run_time": "runtime", "stagein": "stage_in", "worstfit": "worst-fit",
		"cores": "", "qos": "", "user": "", "account": "", "start": "", "walltime": "", "stage_out": "", "x": "", "": "",
	} {
		if got := probablyMeant(name, known); got != want {
			t.Errorf("%q gets the hint %q; want %q", name, got, want)
		}
	}
}
