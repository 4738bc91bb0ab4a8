package workload

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/gridstage/gridstage/protocol"
)

func at(seconds float64) *Moment { return &Moment{at: protocol.Time(protocol.Seconds(seconds))} }

func TestSelections(t *testing.T) {
	// At 100 s, a has ended, b is queued, and c has run for 70 s.
	const log = "id,user,submit,start,runtime,walltime,nodes\na,ann,0,0,100,100,1\nb,bob,10,150,5,9,2\nc,ann,20,30,100,200,4\nd,bob,100,100,5,9,8\ne,ann,200,200,5,9,1\n"
	window := Selection{From: at(100), Until: at(200)}
	checkReadings(t, "csv", []reading{
		{name: "window", text: log, Selection: window, jobs: "c 0s 4 30s/130s, b 0s 2 5s/9s, d 0s 8 5s/9s", says: "begins with 1 running and 1 queued"},
		{
			name: "what is carried", text: log, Selection: window,
			details: "c User=ann Wait=-0.000001s Running=true WarmUp=true; b User=bob Wait=50s Age=90s WarmUp=true; d User=bob",
		},
		{name: "only what is carried", text: log, Selection: Selection{From: at(110), Until: at(120)}, jobs: "c 0s 4 20s/120s, b 0s 2 5s/9s"},
		{name: "no starts", text: "id,submit,runtime\na,0,50\nb,20,1\n", Selection: Selection{From: at(20)}, jobs: "a 0s 1 30s/0s, b 0s 1 1s/0s", says: "no start times for 1"},
		{name: "keep", text: log, Selection: Selection{Keep: &Filter{Users: []string{"ann"}, MaxWidth: 1}}, jobs: "a 0s 1 100s/100s, e 200s 1 5s/9s", says: "leave out 3 jobs"},
		{name: "drop and limit", text: log, Selection: Selection{Drop: &Filter{MinRuntime: protocol.Minute}, Limit: 2}, jobs: "b 10s 2 5s/9s, d 100s 8 5s/9s"},
		{name: "a limit counts none of the carried", text: log, Selection: Selection{From: at(100), Limit: 1}, jobs: "c 0s 4 30s/130s, b 0s 2 5s/9s, d 0s 8 5s/9s"},
		{name: "beyond the end", text: log, Selection: Selection{From: at(201)}, fault: "submissions go from 0s to 3m 20s"},
	})
}

func TestPastUsageAddsUp(t *testing.T) {
	l, err := scanText(t, "id,user,submit,runtime,nodes\na,ann,0,100d,2\nb,ann,299d,2d,1\nc,bob,300d,1,1\n", Options{})
	if err == nil {
		l, err = l.Select(Selection{From: at(300 * 86400)})
	}
	if err != nil {
		t.Fatal(err)
	}
	recent, old := 0.0, 0.0
	for _, u := range l.Usage {
		if u.Age < 2*protocol.Day {
			recent += u.CoreSeconds
		} else if u.Age > 190*protocol.Day {
			old += u.CoreSeconds
		}
	}
	if math.Abs(recent-86400) > 1e-3 || math.Abs(old-200*86400) > 1e-3 || len(l.Usage) > 40 {
		t.Errorf("%d entries, with %g recent and %g old core-seconds", len(l.Usage), recent, old)
	}
}

// In each of four weeks each of two users submits a job, and then one that waits for it.
func TestResamplingKeepsAUsersWeekTogether(t *testing.T) {
	const weeks, users = 4, 2
	var text strings.Builder
	for i := range weeks * users {
		submit := i / users * int(week.Seconds())
		fmt.Fprintln(&text, 2*i+1, submit, 5, 1, 1, "-1 -1 1 1 -1 1", i%users, "-1 -1 -1 -1 -1 -1")
		fmt.Fprintln(&text, 2*i+2, submit+6*86400, 5, 1, 1, "-1 -1 1 1 -1 1", i%users, "-1 -1 -1 -1", 2*i+1, 0)
	}
	whole, err := scanText(t, text.String(), Options{})
	if err != nil {
		t.Fatal(err)
	}
	pairs := map[[2]string]bool{}
	for seed := range uint64(60) {
		l, err := whole.Select(Selection{Resample: func() *rand.Rand { return rand.New(rand.NewPCG(seed, 0)) }})
		if err != nil || l.Jobs != 2*weeks*users {
			t.Fatalf("seed %d: %+v, %v", seed, l, err)
		}
		var names []string
		for e, err := range l.All() {
			id, ending, _ := strings.Cut(e.Name, "@")
			second := atoi(id)%2 == 0
			want := protocol.Duration(atoi(ending)-1)*week + protocol.Duration(oneIf(second))*6*protocol.Day
			if err != nil || e.Job.Submit != protocol.Time(want) || e.Job.Recorded != nil {
				t.Fatalf("seed %d: %+v, %v", seed, e, err)
			}
			if second && fmt.Sprint(e.Job.Hold.AfterAny) != fmt.Sprintf("[%d@%s]", atoi(id)-1, ending) {
				t.Fatalf("seed %d: %s waits for %v", seed, e.Name, e.Job.Hold.AfterAny)
			}
			names = append(names, id)
		}
		pairs[[2]string(names)] = true
	}
	if len(pairs) <= weeks {
		t.Errorf("the users' first weeks come in only %d pairs, so they are not drawn apart", len(pairs))
	}
}

func TestEstimates(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for _, c := range []struct {
		Estimator
		least, most protocol.Duration
	}{
		{Estimator{Model: EstimateExact}, 400, 400},
		{Estimator{Model: EstimateFactor, Factor: 3}, 1200, 1200},
		{Estimator{Model: EstimateUniform, Factor: 3}, 400, 1200},
		{Estimator{Model: EstimateRounded, Factor: 3}, 600, 1800},
		{Estimator{Model: EstimateFixed, Walltime: protocol.Hour}, 3600, 3600},
		{Estimator{Model: EstimateFixed, Walltime: protocol.Minute}, 400, 400},
		{Estimator{Model: EstimateExact, OnlyMissing: true}, 500, 500},
	} {
		least, most := protocol.Day, protocol.Duration(0)
		for range 5000 {
			e := Entry{Job: protocol.Job{Nodes: 1, Work: protocol.Work{Runtime: 400 * protocol.Second, Walltime: 500 * protocol.Second}}}
			c.Estimate(&e, r)
			least, most = min(least, e.Job.Walltime), max(most, e.Job.Walltime)
		}
		if least/protocol.Second != c.least || (most+protocol.Second-1)/protocol.Second != c.most {
			t.Errorf("%+v gives from %v to %v", c, least, most)
		}
	}
}

func TestASelectionCountsItsOwnPartitions(t *testing.T) {
	whole, err := scanText(t, "id,submit,runtime,to\na,0,1,x\nb,5,1,y\nc,9,1,x\n", Options{})
	if err != nil {
		t.Fatal(err)
	}
	part, err := whole.Select(Selection{From: at(5)})
	if err != nil || part.Partitions[0].Jobs != 1 || whole.Partitions[0].Jobs != 2 {
		t.Errorf("the part is %+v and the whole %+v; %v", part, whole, err)
	}
}

func TestMove(t *testing.T) {
	checkReadings(t, "csv", []reading{{
		name: "by GPUs", text: "id,user,queue,runtime,nodes,gpus\na,ann,all,1,1,0\nb,ann,all,1,1,2\nc,ann,all,1,1,0\n", Options: Options{Shared: true},
		Selection: Selection{Move: &Move{Filter{MinGPUs: 1}, "gpu"}}, says: "moved to the partition gpu: 1 job",
		details: "a User=ann Partition=all; b User=ann Partition=gpu GPUs=2; c User=ann Partition=all",
	}})
}
