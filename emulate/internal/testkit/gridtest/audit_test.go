package gridtest

import (
	"fmt"
	"strings"
	"testing"

	"github.com/gridstage/gridstage/actors/builtin"
	"github.com/gridstage/gridstage/emulate/internal/spec/load"
)

// table reads rows whose cells are written as "column=value", with spaces between.
func table(lines ...string) (rows []Row) {
	for _, line := range lines {
		row := Row{"workload_name": "jobs", "site": "a", "nodes": "1"}
		for cell := range strings.FieldsSeq(line) {
			column, value, _ := strings.Cut(cell, "=")
			row[column] = value
		}
		rows = append(rows, row)
	}
	return rows
}

func expectFault(t *testing.T, err error, want string) {
	t.Helper()
	if (err == nil) != (want == "") || !strings.Contains(fmt.Sprint(err), want) {
		t.Errorf("got %v, want the fault %q", err, want)
	}
}

func TestTheAuditFindsOverbookedNodes(t *testing.T) {
	for second, want := range map[string]string{
		"start=5 cores=2 memory=999 gpus=0": "",
		"start=10":                          "",
		"start=5":                           "takes the busy node 0",
		"start=5 cores=3":                   "overbooks the cores of node 0",
		"start=5 cores=1 gpus=1":            "overbooks the gpus of node 0",
	} {
		out := Output{
			NodeGroups:  table("node_ids=0 cores=4 gpus=1"),
			Allocations: table("node_ids=0 start=0 end=10 cores=2 gpus=1", "node_ids=0 end=20 "+second),
		}
		expectFault(t, out.auditNodes(), want)
	}
}

func TestTheAuditFindsUnmetRequests(t *testing.T) {
	const platform = `platform: {sites: [{name: a, partitions: [{name: p, groups: [x]}],
  groups: [{name: x, nodes: 1}, {name: y, nodes: 1, features: [fast]}]}]}
`
	// The first job runs on node 0 until 10 and fails. The second runs on node 1 from 5.
	out := Output{
		Jobs:        table("job_id=A_0 starting_time=0 finish_time=10 success=0", "job_id=A_1 starting_time=5 finish_time=20"),
		Allocations: table("job_id=A_0 node_ids=0", "job_id=A_1 node_ids=1"),
	}
	audit := func(jobs, want string) {
		t.Helper()
		s, err := load.Scenario(load.Request{Scenario: Write(t, "s.yaml", platform+"jobs: "+jobs)}, builtin.Registry())
		must(t, err)
		expectFault(t, out.auditRequests(s), want)
	}
	audit("[{id: A, array: 2, throttle: 2, runtime: 1}]", "")
	audit("[{id: A, array: 2, throttle: 1, runtime: 1}]", "past its throttle")
	audit("[{id: A, array: 2, features: [fast], runtime: 1}]", "A_0 lacks the feature fast")
	audit("[{id: A_1, not_before: 6, runtime: 1}]", "starts before 6s")
	audit("[{id: A_0, runtime: 1}, {id: A_1, after_any: [A_0], runtime: 1}]", "does not wait for")
	out.Jobs[1]["starting_time"] = "10"
	audit("[{id: A_0, runtime: 1}, {id: A_1, after: [A_0], runtime: 1}]", "did not succeed")
	out.Jobs[1]["partition"] = "p"
	audit("[{id: A_1, runtime: 1}]", "outside its partition")
}
