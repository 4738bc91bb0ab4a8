package workload

import (
	"strings"
	"testing"
)

func workflowReadings() []reading {
	const diamond = `{"schemaVersion": "1.5", "workflow": {"specification": {"files": [{"id": "f", "sizeInBytes": 7}], "tasks": [
		{"id": "d", "parents": ["b", "c"], "inputFiles": ["f", "g"]},
		{"id": "a", "children": ["b", "c"]},
		{"id": "b", "parents": ["a"]},
		{"id": "c"}]},
		"execution": {"tasks": [{"id": "a", "runtimeInSeconds": 1, "coreCount": 4, "memoryInBytes": 9},
		{"id": "b", "runtimeInSeconds": 2}, {"id": "c", "runtimeInSeconds": 5}, {"id": "d", "runtimeInSeconds": 0}]}}}`
	with := func(old, changed string) string { return strings.Replace(diamond, old, changed, 1) }
	return []reading{
		{name: "parents first", text: diamond, jobs: "a 0s 1 1s/0s, b 0s 1 2s/0s, c 0s 1 5s/0s, d 0s 1 0s/0s", says: "its critical path takes 6s"},
		{
			name: "shared nodes", text: diamond, Options: Options{Shared: true, Transfers: true}, says: "a file that the workflow gives no size",
			details: "a Cores=4 Memory=9 Owner=holder; b Cores=1 After=[a] Owner=holder; c Cores=1 After=[a] Owner=holder; d Cores=1 After=[b c]",
		},
		{name: "cycle", text: with(`{"id": "c"}`, `{"id": "c", "parents": ["d"]}`), fault: "log:2: these tasks wait for each other in a cycle: d, c"},
		{name: "unknown parent", text: with(`["a"]`, `["z"]`), fault: `log:4: task "b" has the parent or child "z", which is no task`},
		{name: "twice", text: with(`{"id": "c"}`, `{"id": "a"}`), fault: `log:5: task "a" is already defined on line 3`},
		{name: "not run", text: with(`{"id": "b", "runtimeInSeconds": 2}, `, ""), fault: `log:4: task "b" has no run time`},
		{name: "run twice", text: with(`{"id": "c", "runtime`, `{"id": "a", "runtime`), fault: `log:7: the execution already has task "a" on line 6`},
		{name: "comment", text: "// ours\n" + diamond, fault: "log:1: this is not valid JSON"},
		{name: "old", text: `{"schemaVersion": "1.4", "workflow": {"tasks": []}}`, fault: "older than 1.5"},
	}
}

func TestWorkflow(t *testing.T) { checkReadings(t, workflowFormat, workflowReadings()) }
func FuzzWorkflow(f *testing.F) { fuzzReader(f, workflowReadings()) }
