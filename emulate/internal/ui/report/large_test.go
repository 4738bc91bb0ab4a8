package report

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/gridstage/gridstage/emulate/internal/observe/results"
	"github.com/gridstage/gridstage/protocol"
)

// record writes the results of jobs that end in the order given. Each runs on one of
// two sites, and is killed if it has a reason. Times are whole seconds, so that no sum
// depends on its order.
func record(t *testing.T, jobs int, runtime func(i int) int, reason func(i int) string) (dir string) {
	t.Helper()
	dir = t.TempDir()
	sites := []results.Site{{Name: "a", Nodes: protocol.NodeRange(0, 8)}, {Name: "b", Nodes: protocol.NodeRange(8, 8)}}
	recorder, err := results.NewRecorder(dir, results.Run{Name: "test", Sites: sites})
	if err != nil {
		t.Fatal(err)
	}
	random := rand.New(rand.NewPCG(1, 2))
	at := func(seconds int) protocol.Time { return protocol.Time(seconds) * protocol.Time(protocol.Second) }
	for i, submit := range random.Perm(jobs) {
		site, start := sites[i%2], submit+random.IntN(100)
		job := protocol.Job{
			ID: protocol.NewJobID("w", fmt.Sprint(i)), Submit: at(submit), Nodes: 2,
			Terms: &protocol.Terms{User: fmt.Sprint("user", i%3)}, Recorded: &protocol.Recorded{Wait: protocol.Duration(at(i % 50))},
		}
		outcome := protocol.Outcome{Job: job.ID, State: protocol.Succeeded, Attempts: 1, Start: at(start), Finish: at(start + runtime(i))}
		outcome.Spans = []protocol.Span{{Site: site.Name, Nodes: protocol.NodeRange(site.Nodes[0][0]+i%7, 2), Start: outcome.Start, End: outcome.Finish}}
		if why := reason(i); why != "" {
			outcome.State, outcome.Reason = protocol.Killed, why
		}
		for _, m := range []protocol.Message{&protocol.Submit{Jobs: []protocol.Job{job}}, &protocol.Ended{Outcomes: []protocol.Outcome{outcome}}} {
			if err := recorder.Observe([]protocol.Envelope{{Kind: m.Kind(), Message: m}}); err != nil {
				t.Fatal(err)
			}
		}
	}
	if _, err := recorder.Close(results.Closing{}); err != nil {
		t.Fatal(err)
	}
	return dir
}

func everLonger(i int) int { return 1 + i }

func someKilled(i int) string {
	if i%10 != 0 {
		return ""
	}
	return fmt.Sprint("of cause ", i%30)
}

func sectionsOf(t *testing.T, dir string, w Window, most int) []section {
	t.Helper()
	report, err := ofRun(dir, w, false, most)
	if err != nil {
		t.Fatal(err)
	}
	return report.Sections
}

func TestALargeRunCountsEveryJobAndDrawsTheLargest(t *testing.T) {
	dir := record(t, 100, everLonger, someKilled)
	whole, large := sectionsOf(t, dir, Window{}, 100), sectionsOf(t, dir, Window{}, 40)
	// The jobs of 61 to 100 s have 3,220 of the 5,050 s.
	if want := "only the largest 40 of 100 jobs, which hold 63.7% of the node-hours"; !strings.Contains(large[0].Text, want) {
		t.Errorf("the chart says %q", large[0].Text)
	}
	if len(large) != len(whole) {
		t.Fatalf("there are %d sections, want %d", len(large), len(whole))
	}
	for i := 1; i < len(whole); i++ {
		large[i].Figures = slices.DeleteFunc(large[i].Figures, isSlowdowns)
		whole[i].Figures = slices.DeleteFunc(whole[i].Figures, isSlowdowns)
		if !reflect.DeepEqual(large[i], whole[i]) {
			t.Errorf("the section %q differs", whole[i].Title)
		}
	}
}

// isSlowdowns is for the one figure whose values lie so close that some share a bucket.
func isSlowdowns(f figure) bool { return f.Name == "slowdowns" }

func TestAShortTimeOfALargeRunIsDrawnInFull(t *testing.T) {
	dir, w := record(t, 100, everLonger, someKilled), Window{From: 20, To: 50}
	if whole, large := sectionsOf(t, dir, w, 100), sectionsOf(t, dir, w, 40); !reflect.DeepEqual(large[0], whole[0]) {
		t.Errorf("the chart differs, and says %q", large[0].Text)
	}
}

func TestEqualJobsArePickedFromTheWholeRun(t *testing.T) {
	r, err := readRun(record(t, 100, func(int) int { return 5 }, someKilled), Window{}, 50)
	if err != nil {
		t.Fatal(err)
	}
	// The boxes leave less room than the jobs do.
	largest := r.newLargestJobs(50, 4)
	if err := r.count(largest); err != nil {
		t.Fatal(err)
	}
	var picked []string
	for _, j := range largest.picked.jobs {
		picked = append(picked, j.name)
	}
	if !slices.Equal(picked, []string{"24", "49", "74", "99"}) || r.jobs != nil {
		t.Errorf("it picked %v, and holds %d more", picked, len(r.jobs))
	}
}

func TestALargeRunKeepsOnlySoManyReasons(t *testing.T) {
	dir := record(t, maxEndings+7, everLonger, func(i int) string { return fmt.Sprint("job ", i, " failed") })
	sections := sectionsOf(t, dir, Window{}, 10)
	if row := sections[len(sections)-2].Table.Rows[0]; row[0] != "killed for another reason" || row[2] != "7" {
		t.Errorf("the commonest failure is %q", row)
	}
}

func TestAllocationsNeedNoOrderButNeedTheirJobs(t *testing.T) {
	dir := record(t, 100, everLonger, someKilled)
	path := filepath.Join(dir, results.AllocationsFile)
	want := map[int][]section{100: sectionsOf(t, dir, Window{}, 100), 40: sectionsOf(t, dir, Window{}, 40)}
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	lines := slices.Collect(strings.Lines(string(data)))
	save := func() {
		if err := os.WriteFile(path, []byte(strings.Join(lines, "")), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	slices.Sort(lines[1:])
	save()
	for most := range want {
		if !reflect.DeepEqual(sectionsOf(t, dir, Window{}, most), want[most]) {
			t.Errorf("with room for %d jobs, sorting the file changes the report", most)
		}
	}

	lines[30], lines[60] = "x"+lines[30], "y"+lines[60]
	save()
	if _, err := ofRun(dir, Window{}, false, 100); err == nil || !strings.Contains(err.Error(), `allocations.csv:31: job "x`) {
		t.Errorf("an allocation without a job gives %v", err)
	}
}
