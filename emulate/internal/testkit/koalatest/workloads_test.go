package koalatest_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/gridstage/gridstage/emulate/internal/testkit/gridtest"
)

// logOf returns a scenario for a log of jobs, each given as its submit time, run
// time, width and walltime.
func logOf(t *testing.T, nodes int, jobs ...[4]int) string {
	var swf strings.Builder
	for i, j := range jobs {
		fmt.Fprintf(&swf, "%d %d -1 %d %d -1 -1 %[4]d %d -1 1 1 1 -1 1 -1 -1 -1\n", i+1, j[0], j[1], j[2], j[3])
	}
	return fmt.Sprintf("platform: {sites: [{name: a, nodes: %d}]}\nworkloads: [{name: log, file: %q}]",
		nodes, gridtest.Write(t, "log.swf", swf.String()))
}

func TestALoggedJobMadeMalleable(t *testing.T) {
	// With a serial fraction of 0.2, the speedup is 2.5 on 4 nodes, 3 on 6, and 5/3 on 2.
	jobs := [][4]int{{0, 120, 4, 120}, {1000, 120, 4, 60}}
	for nodes, want := range map[int][]string{
		4: {"1 finish=120 success=1", "2 finish=1060 state=COMPLETED_WALLTIME_REACHED"},
		9: {"1 finish=100 success=1 size@0=6", "2 finish=1050 state=COMPLETED_WALLTIME_REACHED"},
		2: {"1 finish=180 success=1", "2 finish=1090 state=COMPLETED_WALLTIME_REACHED"},
		1: {"1 state=REJECTED"},
	} {
		expect(t, logOf(t, nodes, jobs...), []string{"workloads.log.malleable={min: 0.5, max: 1.5, speedup: {amdahl: 0.2}}"}, want...)
	}
	expect(t, logOf(t, 9, jobs...), []string{"workloads.log.malleable={}", "koala.bypass=true"}, "1 finish=120 size@0=4 kind=meta")
}

func TestALargerShareContainsTheSmaller(t *testing.T) {
	jobs := make([][4]int, 200)
	for i := range jobs {
		jobs[i] = [4]int{100 * i, 10, 2, 10}
	}
	text, before := logOf(t, 4, jobs...), map[string]bool{}
	for _, c := range []struct {
		share       string
		least, most int
	}{{"0", 0, 0}, {"0.25", 30, 70}, {"0.5", 75, 125}, {"1", 200, 200}} {
		out, _ := play(t, text, "workloads.log.malleable.share="+c.share)
		now := map[string]bool{}
		for _, job := range out.Jobs {
			if id := job["job_id"]; job["kind"] == "malleable" {
				now[id] = true
			} else if before[id] {
				t.Errorf("job %s is rigid again at a share of %s", id, c.share)
			}
		}
		if before = now; len(now) < c.least || len(now) > c.most {
			t.Errorf("a share of %s makes %d jobs malleable", c.share, len(now))
		}
	}
}

func TestLoadAndWarmUp(t *testing.T) {
	// At twice the load the jobs come at 100, 110 and 120, and wait 0, 20 and 40 s.
	text := logOf(t, 1, [4]int{100, 30, 1, 30}, [4]int{120, 30, 1, 30}, [4]int{140, 30, 1, 30})
	out, _ := play(t, text, "workloads.log.load=2", "workloads.log.warm_up=10s")
	out.Expect(t, "# expect 1 warm_up=1\n# expect 2 submission_time=110 warm_up=0")
	if s := out.Summary; s.WarmUpJobs != 1 || s.MeanWait != 30 || s.MaxWait != 40 || s.MeanResponse != 60 || s.MeanBoundedSlowdown != 2 {
		t.Errorf("the summary is %+v", s)
	}
}
