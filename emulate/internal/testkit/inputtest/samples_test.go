package inputtest_test

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gridstage/gridstage/actors/builtin"
	"github.com/gridstage/gridstage/emulate/internal/run/engine"
	"github.com/gridstage/gridstage/emulate/internal/spec/load"
	"github.com/gridstage/gridstage/emulate/internal/spec/workload"
	"github.com/gridstage/gridstage/emulate/internal/testkit/gridtest"
)

func TestMain(m *testing.M) { gridtest.Main(m, builtin.Registry()) }

func TestCommands(t *testing.T) { gridtest.Scripts(t, "testdata") }

// Each public log gives its counts. Its first jobs run, unless the log does not say
// how large its machine is.
func TestPublicLogs(t *testing.T) {
	for name, want := range map[string]struct {
		jobs, skipped int
		refused       bool
	}{
		"swf/KTH-SP2.swf.gz":                              {28_481, 8, false},
		"swf/SDSC-BLUE-2000-4.2-cln.swf.gz":               {232_536, 10_770, false},
		"swf/CEA-Curie-2011-2.1-cln.swf.gz":               {295_540, 17_286, false},
		"swf/LCG.swf.gz":                                  {187_520, 521, false},
		"swf/LLNL-Thunder-2007-1.1-cln.swf.gz":            {113_613, 7_426, false},
		"swf/NASA-iPSC-1993-3.1-cln.swf.gz":               {18_066, 173, false},
		"swf/METACENTRUM-2009-2.swf.gz":                   {99_944, 3_712, true},
		"swf/evalys-export.swf":                           {800, 0, true},
		"swf/alea-journal.swf":                            {201, 0, true},
		"sacct/slurm2sql-test-data1.csv":                  {2, 0, false},
		"sacct/slurm2sql-test-data1.txt":                  {2, 0, false},
		"sacct/xdmod-accounting-logs-with-job-arrays.log": {17, 6, false},
		"sacct/xdmod-phillips.log.gz":                     {4_024, 261, false},
		"batsim/example_workload_hpc_seed1_jobs250.json":  {250, 0, false},
		"batsim/medium_late.json":                         {801, 0, false},
		"batsim/test_various_profile_types.json":          {9, 0, false},
		"batsim/test_walltime.json":                       {44, 0, false},
	} {
		t.Run(name, func(t *testing.T) {
			path := gridtest.Shared(t, "data/"+name)
			log, err := workload.Scan(path, workload.Options{})
			if err != nil || log.Jobs != want.jobs || log.SkippedRows() != want.skipped || load.KindOf(path) != load.KindWorkload {
				t.Fatalf("a %s of %d jobs, %d skipped, %v; want %+v", load.KindOf(path), log.Jobs, log.SkippedRows(), err, want)
			}
			request := load.Request{Workload: path, Limit: 300}
			s, err := load.Scenario(request, builtin.Registry())
			if want.refused {
				if err == nil || !strings.Contains(err.Error(), "give --nodes") {
					t.Fatalf("got %v; want to be asked for --nodes", err)
				}
				request.Nodes = log.Widest
				s, err = load.Scenario(request, builtin.Registry())
			}
			if err != nil {
				t.Fatal(err)
			}
			if out := gridtest.Run(t, s, engine.Options{}); out.Summary.Rejected > 0 {
				t.Errorf("%d jobs were rejected", out.Summary.Rejected)
			}
		})
	}
}

func TestGridLogBecomesSites(t *testing.T) {
	s := gridtest.Parse(t, fmt.Sprintf("workloads: [{file: %q, partitions: true}]", gridtest.Shared(t, "data/swf/LCG.swf.gz")))
	if first := s.Sites[0].Name; len(s.Sites) != 170 || first != "grid.ici.ro" {
		t.Errorf("%d sites, the first %s; want 170 and grid.ici.ro", len(s.Sites), first)
	}
}

func TestPublicPlatforms(t *testing.T) {
	for name, want := range map[string][2]int{
		"cluster512.xml": {1, 512}, "cluster_crossbar.xml": {1, 65_536}, "cluster_fat_tree.xml": {1, 16}, "cluster_multi.xml": {3, 24},
		"condor-grid-hosts.xml": {4, 10}, "g5k.xml": {40, 1528}, "g5k-simgrid-3.11.xml": {40, 1528}, "griffon.xml": {3, 92}, "small_platform.xml": {4, 7},
	} {
		t.Run(name, func(t *testing.T) {
			s := gridtest.Parse(t, "jobs: [{id: a, flop: 1G}]", "platform="+gridtest.Shared(t, filepath.Join("data/platforms", name)))
			if got := gridtest.Run(t, s, engine.Options{}).Summary; [2]int{got.Sites, got.Nodes} != want || got.Succeeded != 1 {
				t.Errorf("%d sites, %d nodes and %d jobs that succeeded; want %v and 1", got.Sites, got.Nodes, got.Succeeded, want)
			}
		})
	}
}

func TestGrid5000IsSimGrids(t *testing.T) {
	describe := func(platform string) (parts []string) {
		s := gridtest.Parse(t, "seed: 1", "platform="+platform)
		for _, site := range s.Sites {
			parts = append(parts, fmt.Sprint(site.Name, " ", site.Nodes, site.Speed, " ", site.Domain, " ", site.Bandwidth, site.Uplink))
		}
		for _, l := range s.Links {
			parts = append(parts, fmt.Sprint(min(l.From, l.To), " ", max(l.From, l.To), " ", l.Bandwidth, l.Latency))
		}
		slices.Sort(parts[len(s.Sites):])
		return parts
	}
	want := describe("grid5000")
	for _, name := range []string{"g5k.xml", "g5k-simgrid-3.11.xml"} {
		if got := describe(gridtest.Shared(t, "data/platforms/"+name)); !slices.Equal(got, want) {
			t.Errorf("%s gives\n%s\nand the built-in platform\n%s", name, strings.Join(got, "\n"), strings.Join(want, "\n"))
		}
	}
}
