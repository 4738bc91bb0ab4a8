package batch_test

import (
	"encoding/json"
	"testing"

	"github.com/gridstage/gridstage/actors"
	"github.com/gridstage/gridstage/protocol"
)

// A runs on three of four nodes, and B waits for all four.
func TestInspectShowsEachPolicysPlan(t *testing.T) {
	const site = `"free":"3","running":["A on nodes 0-2 until 10s"],"queue":["B needs 4 node(s) for 20s"]`
	for name, plan := range map[string]string{
		"fcfs":                  ``,
		"easy-by-nodes":         `,"plan":"B reserves nodes 0-3 from 10s"`,
		"conservative":          `,"plan":["B reserves 4 node(s) from 10s to 30s"]`,
		"conservative-ordered":  `,"plan":["B reserves 4 node(s) from 10s to 30s"]`,
		"conservative-by-nodes": `,"plan":["B reserves nodes 0-3 from 10s to 30s"]`,
		"conservative-shared":   `,"plan":["B reserves room on nodes 0-3 from 10s to 30s"]`,
	} {
		config := sites(4)[name]
		s := newSite(t, config)
		s.send(&protocol.Submit{Jobs: []protocol.Job{
			{ID: "A", Nodes: 3, Work: protocol.Work{Walltime: 10 * protocol.Second}},
			{ID: "B", Nodes: 4, Work: protocol.Work{Walltime: 20 * protocol.Second}},
		}})
		s.settle()
		got, err := json.Marshal(s.batch.(actors.Inspector).Inspect())
		want := `{"policy":"` + config.Policy + `",` + site + plan + `}`
		if err != nil || string(got) != want {
			t.Errorf("%s shows %s (%v), want %s", name, got, err, want)
		}
	}
}
