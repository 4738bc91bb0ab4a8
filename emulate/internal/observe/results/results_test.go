package results_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gridstage/gridstage/emulate/internal/base/badinput"
	"github.com/gridstage/gridstage/emulate/internal/observe/results"
	"github.com/gridstage/gridstage/protocol"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func at(seconds float64) protocol.Time { return protocol.Time(protocol.Seconds(seconds)) }

// A feed plays the part of a run on the site a, which has nodes 0 and 1.
type feed struct {
	t        *testing.T
	dir      string
	recorder *results.Recorder
	jobs     int
}

func newFeed(t *testing.T, config protocol.BatchConfig) *feed {
	f := &feed{t: t, dir: t.TempDir()}
	var err error
	f.recorder, err = results.NewRecorder(f.dir, results.Run{Sites: []results.Site{{Name: "a", Nodes: protocol.NodeRange(0, 2)}}})
	must(t, err)
	config.Site = "a"
	must(t, f.recorder.Observe([]protocol.Envelope{{Kind: config.Kind(), Spawn: true, Message: &config}}))
	return f
}

func (f *feed) send(time protocol.Time, from, to protocol.Address, m protocol.Message) {
	must(f.t, f.recorder.Observe([]protocol.Envelope{{Time: time, From: from, To: to, Kind: m.Kind(), Message: m}}))
}

// run submits a job, which waits and then runs on node 0, or holds the given spans.
func (f *feed) run(job protocol.Job, wait, runtime float64, spans ...protocol.Span) {
	f.jobs++
	job.ID, job.Nodes = protocol.NewJobID("w", fmt.Sprint(f.jobs)), max(job.Nodes, 1)
	start := job.Submit.Add(protocol.Seconds(wait))
	if job.Hold != nil {
		f.send(job.Submit, "source/w", protocol.Holder, &protocol.Submit{Jobs: []protocol.Job{job}})
		f.send(start, protocol.Holder, "batch/a", &protocol.Submit{Jobs: []protocol.Job{job}})
	} else {
		f.send(job.Submit, "source/w", "batch/a", &protocol.Submit{Jobs: []protocol.Job{job}})
	}
	if spans == nil {
		spans = []protocol.Span{{Nodes: protocol.NodeRange(0, 1)}}
	}
	o := protocol.Outcome{Job: job.ID, State: protocol.Succeeded, Attempts: 1, Start: start, Finish: start.Add(protocol.Seconds(runtime)), Spans: spans}
	for i := range spans {
		spans[i].Site, spans[i].Start, spans[i].End = "a", o.Start, o.Finish
	}
	f.send(o.Finish, "batch/a", protocol.Record, &protocol.Ended{Outcomes: []protocol.Outcome{o}})
}

func (f *feed) close() *results.Summary {
	_, err := f.recorder.Close(results.Closing{})
	must(f.t, err)
	summary, err := results.ReadSummary(f.dir)
	must(f.t, err)
	return summary
}

// expectRows checks how each row of a file ends.
func (f *feed) expectRows(name string, endings ...string) {
	f.t.Helper()
	data, err := os.ReadFile(filepath.Join(f.dir, name))
	must(f.t, err)
	if !slices.EqualFunc(strings.Split(strings.TrimSpace(string(data)), "\n"), endings, strings.HasSuffix) {
		f.t.Errorf("the rows of %s do not end with %q:\n%s", name, endings, data)
	}
}

func near(a, b float64) bool { return math.Abs(a-b) <= 1e-9*max(1, math.Abs(b)) }

func TestSharedNodes(t *testing.T) {
	first, second := protocol.NodeRange(0, 1), protocol.NodeRange(1, 1)
	f := newFeed(t, protocol.BatchConfig{Policy: "easy", Order: "shortest", Cluster: &protocol.Cluster{Groups: []protocol.NodeGroup{
		{Name: "cpu", Nodes: first, Resources: protocol.Resources{Cores: 8, Memory: 1000}},
		{Name: "gpu", Nodes: second, Resources: protocol.Resources{Cores: 4, Memory: 1000, GPUs: 2}},
	}}})
	tasks := &protocol.Needs{Tasks: 5, CoreMemory: 10, Resources: protocol.Resources{Memory: 100}}
	f.run(protocol.Job{Needs: tasks, Terms: &protocol.Terms{User: "ann", Account: "x", Partition: "p", QOS: "q"}}, 0, 100,
		protocol.Span{Nodes: first, Share: &protocol.Resources{Cores: 4, Memory: 140}},
		protocol.Span{Nodes: second, Share: &protocol.Resources{Cores: 1, Memory: 110}})
	f.run(protocol.Job{Hold: &protocol.Hold{}, Recorded: &protocol.Recorded{Wait: 7 * protocol.Second}}, 100, 100, protocol.Span{Nodes: second})
	s := f.close()

	f.expectRows(results.JobsFile, "user,account,partition,cores,memory,gpus,eligible_time,recorded_wait,qos", "ann,x,p,5,250,,0,,q", ",,,,,,100,7,")
	f.expectRows(results.AllocationsFile, "cores,memory,gpus", "0,w,4,140,0", "1,w,1,110,0", "1,w,,,")
	f.expectRows(results.NodeGroupsFile, "site,group,node_ids,cores,memory,gpus", "a,cpu,0,8,1000,0", "a,gpu,1,4,1000,2")
	for name, got := range map[string][2]float64{
		"nodes":  {s.Utilization, (0.5 + 0.25 + 1) / 4},
		"cores":  {s.Resources.Cores.Utilization, (5 + 4) / 24.0},
		"memory": {s.Resources.Memory.Utilization, (250 + 1000) / 4000.0},
		"GPUs":   {s.Resources.GPUs.Utilization, 0.5},
	} {
		if !near(got[0], got[1]) {
			t.Errorf("the utilization of %s is %v, want %v", name, got[0], got[1])
		}
	}
	if got := fmt.Sprint(s.Policies); got != "map[batch:easy order:shortest]" {
		t.Errorf("the policies are %s", got)
	}
}

func TestWholeNodesStateNoResources(t *testing.T) {
	f := newFeed(t, protocol.BatchConfig{})
	f.run(protocol.Job{}, 0, 10)
	s := f.close()
	f.expectRows(results.NodeGroupsFile, "gpus", "a,,0-1,,,")
	if s.Utilization != 0.5 || s.Resources != (results.Resources{}) || s.Recorded != nil {
		t.Errorf("the summary is %+v", s)
	}
}

func TestPercentilesAndTheErrorAgreeWithPlainSums(t *testing.T) {
	const n = 5000
	random, f := rand.New(rand.NewPCG(1, 2)), newFeed(t, protocol.BatchConfig{})
	var waits []float64
	var x, y, xx, yy, xy float64
	for i := range n {
		recorded := math.Floor(math.Exp(12 * random.Float64()))
		wait := math.Floor(recorded * 3 * random.Float64())
		f.run(protocol.Job{Submit: at(float64(1000 * i)), Recorded: &protocol.Recorded{Wait: protocol.Seconds(recorded)}}, wait, 1)
		waits = append(waits, wait)
		x, y, xx, yy, xy = x+recorded, y+wait, xx+recorded*recorded, yy+wait*wait, xy+recorded*wait
	}
	s := f.close()
	slices.Sort(waits)
	for percent, got := range map[int]float64{50: s.MedianWait, 90: s.P90Wait, 99: s.P99Wait} {
		if want := waits[n*percent/100-1]; got < want || got > 1.001*want {
			t.Errorf("percentile %d is %v, want %v", percent, got, want)
		}
	}
	r, correlation := s.Recorded, (n*xy-x*y)/math.Sqrt((n*xx-x*x)*(n*yy-y*y))
	if !near(r.MeanWait, x/n) || !near(*r.WaitError, y/x-1) || !near(*r.Correlation, correlation) {
		t.Errorf("got %v, %v and %v, want %v, %v and %v", r.MeanWait, *r.WaitError, *r.Correlation, x/n, y/x-1, correlation)
	}
	jobs := 0
	for _, period := range r.ByTime {
		jobs += period.Jobs
	}
	if jobs != n || len(r.ByTime) != 9 || r.ByTime[1].Name != "7d to 14d" {
		t.Errorf("the periods are %+v", r.ByTime)
	}
}

func TestALargeGapHasALikelyCause(t *testing.T) {
	logged := func(wait protocol.Duration) *protocol.Recorded {
		return &protocol.Recorded{Wait: wait * protocol.Second}
	}
	cores := func(n int) *protocol.Needs {
		return &protocol.Needs{Resources: protocol.Resources{Cores: n}, Exclusive: true}
	}
	// Each of ten jobs waits for 100 s in the run.
	for want, job := range map[string]func(i int) protocol.Job{
		"": func(int) protocol.Job { return protocol.Job{Recorded: logged(110)} },
		"2 partitions": func(i int) protocol.Job {
			return protocol.Job{Recorded: logged(900), Terms: &protocol.Terms{Partition: fmt.Sprint(i % 2)}}
		},
		"2 queues": func(i int) protocol.Job {
			return protocol.Job{Recorded: logged(900), Terms: &protocol.Terms{Partition: fmt.Sprint(i % 2), QOS: fmt.Sprint(i % 2)}}
		},
		"50% of the gap is time before jobs could queue": func(int) protocol.Job {
			return protocol.Job{Recorded: &protocol.Recorded{Wait: 900 * protocol.Second, Held: 400 * protocol.Second}}
		},
		"10 jobs asked for GPUs": func(int) protocol.Job {
			return protocol.Job{Recorded: logged(900), Needs: &protocol.Needs{Resources: protocol.Resources{GPUs: 1}}}
		},
		"user 0 has 10% of the jobs and 100% of the gap": func(i int) protocol.Job {
			return protocol.Job{Recorded: logged(100 + 9000*protocol.Duration(1-min(i, 1))), Terms: &protocol.Terms{User: fmt.Sprint(i)}}
		},
		"only 5% used":         func(int) protocol.Job { return protocol.Job{Recorded: logged(900)} },
		"5 jobs asked for at":  func(i int) protocol.Job { return protocol.Job{Recorded: logged(5), Needs: cores(1 + i%2*7)} },
		"does not backfill":    func(int) protocol.Job { return protocol.Job{Recorded: logged(5)} },
		"no job waited in the": func(int) protocol.Job { return protocol.Job{Recorded: logged(0)} },
	} {
		f := newFeed(t, protocol.BatchConfig{Policy: "fcfs"})
		for i := range 10 {
			f.run(job(i), 100, 1)
		}
		causes := f.close().Recorded.LikelyCauses
		if (want == "") != (causes == nil) || causes != nil && !strings.Contains(causes[0], want) {
			t.Errorf("the causes are %q, want %q first", causes, want)
		}
	}
}

func TestAWorkflowsCriticalPath(t *testing.T) {
	f := newFeed(t, protocol.BatchConfig{})
	f.run(protocol.Job{Profile: "workflow"}, 0, 10)
	f.run(protocol.Job{Profile: "workflow"}, 10, 30)
	f.run(protocol.Job{Profile: "workflow", Hold: &protocol.Hold{After: []protocol.JobID{"w!1", "w!2"}}}, 40, 5)
	if got, want := f.close().Workflows, []results.Workflow{{Name: "w", Tasks: 3, Makespan: 45, CriticalPath: 35}}; !slices.Equal(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestANewerSummaryIsRefusedAndOneWithoutAVersionIsRead(t *testing.T) {
	if s, err := results.ParseSummary("summary.json", []byte(`{"jobs": 3}`)); err != nil || s.Jobs != 3 {
		t.Errorf("without a version: %v", err)
	}
	newer := fmt.Sprintf(`{"jobs": [3], "version": %d}`, results.SummaryVersion+1)
	if _, err := results.ParseSummary("summary.json", []byte(newer)); !badinput.Is(err) || !strings.Contains(err.Error(), "use a newer Gridstage") {
		t.Errorf("with a newer version: %v", err)
	}
}
