package inputtest_test

import (
	"cmp"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gridstage/gridstage/actors/builtin"
	"github.com/gridstage/gridstage/emulate/internal/run/engine"
	"github.com/gridstage/gridstage/emulate/internal/spec/load"
	"github.com/gridstage/gridstage/emulate/internal/spec/scenario"
	"github.com/gridstage/gridstage/emulate/internal/testkit/gridtest"
)

func fault(t *testing.T, name string) string {
	path, err := filepath.Abs(filepath.Join("testdata/faults", name))
	if err != nil {
		t.Fatal(err)
	}
	return path
}

// columns runs a scenario, and gives some columns of jobs.csv for each job, by its id.
func columns(t *testing.T, s *scenario.Scenario, names ...string) map[string]string {
	jobs := map[string]string{}
	for _, row := range gridtest.Run(t, s, engine.Options{}).Jobs {
		var cells []string
		for _, name := range names {
			cells = append(cells, row[name])
		}
		jobs[row["job_id"]] = strings.Join(cells, " ")
	}
	return jobs
}

// Each of these files was once misread in silence, or refused though it is valid.
func TestFilesThatWereMisread(t *testing.T) {
	const width, took, start = "requested_number_of_resources", "execution_time", "starting_time"
	for _, c := range []struct {
		// workload is the file and any other keys. The default platform is the log's own.
		file, keys, platform string
		// want has the columns of each job, nodes the size of each site, and says a part of a note.
		columns, want, nodes, says string
	}{
		{
			file: "limit-seconds.csv", platform: "{sites: [{name: a, nodes: 64}]}", columns: "requested_time final_state",
			want: "a:600 COMPLETED_WALLTIME_REACHED b:3600 COMPLETED_SUCCESSFULLY",
		},
		{file: "cut-step-ids.sacct", columns: took, want: "41230077_10:600 41230077_100:600 41230077_9:600"},
		{file: "two-clusters.sacct", keys: "partitions: true", columns: "site", want: "east:7:east-batch west:7:west-batch", nodes: "[4 2]"},
		{file: "job-named-sum.sacct", platform: "{sites: [{name: a, nodes: 64}]}", columns: start, want: "1:0 2:60 3:120"},
		{file: "old-batsim-jobs.csv", columns: width, want: "0:4 1:8"},
		{file: "preempted.swf", columns: took, want: "1:1000 2:10", says: "the sum of its parts"},
		{file: "preceding.swf", columns: start, want: "1:0 2:130 3:5"},
		{file: "eligible.sacct", columns: "eligible_time " + start, want: "1:0 0 2:3600 3600 3:50400 50400"},
		{file: "suspended.sacct", columns: took, want: "1:3000 2:7800", nodes: "[4]"},
		{
			file: "unlimited.sacct", platform: "{sites: [{name: a, nodes: 2}]}", columns: start, want: "1:0 2:3600 3:2",
			says: "for 1 job without a walltime, backfilling goes by the true run time",
		},
		{
			file: "unlimited.sacct", keys: "estimates: {walltime: 24h, only_missing: true}", platform: "{sites: [{name: a, nodes: 2}]}",
			columns: "requested_time " + start, want: "1:3600 0 2:3600 3600 3:86400 7200",
		},
		{file: "com.json", platform: fault(t, "star.xml"), columns: took, want: "1:100"},
		{file: "com.json", platform: fault(t, "asym.xml"), columns: took, want: "1:0.1", says: "these are not symmetrical"},
		{file: "com.json", platform: fault(t, "cabinet-ids.xml"), columns: took, want: "1:0.8", nodes: "[4 4]"},
		{file: "com.json", platform: fault(t, "zero-speed-host.xml"), columns: took, want: "1:0.008", nodes: "[8]", says: "can run no job: scheduler"},
		{file: "com.json", platform: fault(t, "pstate.xml"), columns: took, want: "1:100", nodes: "[2]"},
		{file: "ptask-one-list.json", columns: took, want: "a:5 b:1"},
		{file: "multiline.sacct", platform: "{sites: [{name: a, nodes: 64}]}", columns: width, want: "1:2 2:2"},
		{file: "pipeline.sacct", platform: "{sites: [{name: a, nodes: 64}]}", columns: width, want: "1:2 2:2"},
		{file: "negative-elapsed.sacct", platform: "{sites: [{name: a, nodes: 64}]}", columns: took, want: "1:600", says: "skipped 1 row"},
		{file: "dotted-ids.csv", platform: "{sites: [{name: a, nodes: 64}]}", columns: width, want: "6001.head:4 6002.head:8"},
		{file: "pandas.csv", platform: "{sites: [{name: a, nodes: 64}]}", columns: took, want: "1:3600 2:93600"},
		{file: "grid.gwf", keys: "partitions: true", columns: "site", want: "1:DAS2-fs0 2:DAS2-fs1 3:DAS2-fs0", nodes: "[6 16]"},
	} {
		t.Run(c.file, func(t *testing.T) {
			text := fmt.Sprintf("batch: {policy: easy}\nworkloads: [{file: %q, %s}]\n", fault(t, c.file), cmp.Or(c.keys, "limit: 0"))
			if c.platform != "" {
				text += "platform: " + c.platform
			}
			s := gridtest.Parse(t, text)
			if got := fmt.Sprint(columns(t, s, strings.Fields(c.columns)...)); got != "map["+c.want+"]" {
				t.Errorf("%s are %s; want %s", c.columns, got, c.want)
			}
			var nodes []int
			for _, site := range s.Sites {
				nodes = append(nodes, site.Nodes)
			}
			if c.nodes != "" && fmt.Sprint(nodes) != c.nodes {
				t.Errorf("the sites have %v nodes; want %s", nodes, c.nodes)
			}
			if !strings.Contains(strings.Join(s.Notes, "\n"), c.says) {
				t.Errorf("the notes %q lack %q", s.Notes, c.says)
			}
		})
	}
}

func TestRSLWithAVariableOfGRAM(t *testing.T) {
	got := columns(t, gridtest.Load(t, fault(t, "home.rsl")), "requested_number_of_resources", "execution_time")
	if len(got) != 1 || !strings.HasSuffix(fmt.Sprint(got), ":2 300]") {
		t.Errorf("got %v; want a job of 2 nodes and 300 s", got)
	}
}

func TestRefusalsNameTheCause(t *testing.T) {
	for name, want := range map[string]string{
		"oar.owf": "a trace of OAR", "epoch-ms.csv": "milliseconds", "elastisim.json": "no workload that we read",
	} {
		_, err := load.Scenario(load.Request{Scenario: fault(t, name), Nodes: 64}, builtin.Registry())
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v; want %q", name, err, want)
		}
	}
}
