package slurmtest_test

import (
	"encoding/json"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/gridstage/gridstage/actors"
	"github.com/gridstage/gridstage/actors/policy"
	"github.com/gridstage/gridstage/emulate/internal/spec/compile"
	"github.com/gridstage/gridstage/emulate/internal/testkit/gridtest"
	"github.com/gridstage/gridstage/protocol"
)

// A history shows the multifactor order the jobs of a recording as Slurm ran them.
type history struct {
	order policy.Scorer
	site  *protocol.BatchConfig
	view  policy.BatchView
	// origin is when the controller began to count periods.
	origin time.Time
	// jobs are by their raw id, and started holds those that ran.
	jobs    map[string]*policy.BatchJob
	started []*policy.BatchJob
}

func newHistory(t *testing.T, r recording) *history {
	h := &history{jobs: map[string]*policy.BatchJob{}}
	for _, member := range compile.Scenario(r.load(t, "jobs: [{id: j, runtime: 1}]"), compile.Options{}).Cast() {
		if config, ok := member.Config.(*protocol.BatchConfig); ok {
			h.site = config
		}
	}
	newOrder, _ := actors.Lookup[policy.NewOrder](registry, h.site.Order)
	h.order = newOrder(policy.BatchOptions{Site: h.site}).(policy.Scorer)
	for i, g := range h.site.Cluster.Groups {
		for id := g.Nodes[0][0]; id <= g.Nodes[0][1]; id++ {
			h.view.Nodes = append(h.view.Nodes, policy.Node{ID: id, Group: &h.site.Cluster.Groups[i]})
		}
	}
	log := strings.Join(r.lines(t, "slurmctld.log.gz"), "\n")
	h.origin, _ = time.Parse(dateLayout, regexp.MustCompile(`\[([-0-9T:]+)\.\d+\] priority/multifactor`).FindStringSubmatch(log)[1])

	eligible := map[string]protocol.Time{} // the tasks of an array age together
	for _, a := range r.attempts(t) {
		job := h.batchJob(a)
		array, _, _ := strings.Cut(a["JobID"], "_")
		if _, known := eligible[array]; !known {
			eligible[array] = job.Eligible
		}
		job.Eligible, h.jobs[a["JobIDRaw"]] = eligible[array], job
		if a.started() {
			h.started = append(h.started, job)
		}
	}
	return h
}

func (h *history) at(date time.Time) protocol.Time {
	if date.IsZero() {
		return protocol.Never
	}
	return protocol.Time(date.Sub(h.origin).Microseconds())
}

func (h *history) batchJob(a attempt) *policy.BatchJob {
	nodes := int(number(a["NNodes"]))
	perNode := protocol.Resources{Cores: int(number(a["ReqCPUS"])) / nodes}
	partition := slices.IndexFunc(h.site.Cluster.Partitions, func(p protocol.Partition) bool { return p.Name == a["Partition"] })
	return &policy.BatchJob{
		Nodes: nodes, Partition: &h.site.Cluster.Partitions[partition],
		Spec:     &protocol.Job{Needs: &protocol.Needs{Resources: perNode}},
		Terms:    &protocol.Terms{User: a["User"], Account: a["Account"], QOS: a["QOS"]},
		Eligible: h.at(a.date("Eligible")), Start: h.at(a.date("Start")), End: h.at(a.date("End")),
		Shares: []protocol.Share{{Nodes: protocol.NodeRange(0, nodes), Resources: perNode}},
	}
}

// advance plays second by second up to a date. It reports false if Slurm brought its
// priorities up to date so near that date that a sample may be from before or after.
func (h *history) advance(date string) bool {
	until := h.at(attempt{"": date}.date(""))
	for v := &h.view; v.Now < until; {
		v.Now, v.Running, v.Ended = v.Now.Add(protocol.Second), nil, nil
		for _, job := range h.started {
			if job.End == v.Now {
				v.Ended = append(v.Ended, job)
			} else if job.Start < v.Now && v.Now < job.End {
				v.Running = append(v.Running, job)
			}
		}
		h.order.Sort(v, nil)
	}
	period := h.site.Multifactor.Period
	return (protocol.Duration(until)+protocol.Second)%period > 2*protocol.Second
}

func number(text string) float64 {
	n, _ := strconv.ParseFloat(text, 64)
	return n
}

func sampled(t *testing.T, test func(*testing.T, recording, *history)) {
	for _, name := range []string{"priority-1a", "long-mixed-1a"} {
		t.Run(name, func(t *testing.T) {
			r := recording(gridtest.Shared(t, "data/slurm/runs/"+name))
			test(t, r, newHistory(t, r))
		})
	}
}

func TestPrioritiesAgreeWithSprio(t *testing.T) {
	sampled(t, func(t *testing.T, r recording, h *history) {
		compared := 0
		for _, line := range r.lines(t, "sprio.txt.gz") {
			cells := strings.Split(line, "|") // date, job, user, priority, age, fair share, size, QOS
			if !h.advance(cells[0]) {
				continue
			}
			compared++
			score := h.order.Score(h.jobs[cells[1]])
			for i, ours := range []int64{score.Total, score.Age, score.FairShare, score.Size, score.QOS} {
				if math.Abs(float64(ours)-number(cells[3+i])) > 1 { // the two may round a half differently
					t.Errorf("sprio says %s; ours is %v", line, score)
					break
				}
			}
		}
		t.Logf("%d samples", compared)
		if compared < 100 {
			t.Error("too few samples were compared")
		}
	})
}

func TestSharesAgreeWithSshare(t *testing.T) {
	sampled(t, func(t *testing.T, r recording, h *history) {
		compared, worst := 0, 0.0
		for _, line := range r.lines(t, "sshare.txt.gz") {
			cells := strings.Split(line, "|")
			date, user, usage, fairShare := cells[0], cells[2], number(cells[5]), cells[8]
			if user == "" || !h.advance(date) {
				continue
			}
			compared++
			ours := h.shareOf(t, user)
			if fmt.Sprintf("%f", ours.FairShare) != fairShare {
				t.Errorf("at %s, sshare gives %s a factor of %s; ours is %f", date, user, fairShare, ours.FairShare)
			}
			if !h.jobEndsAboutNow() {
				// sshare drops the fraction.
				worst = max(worst, (math.Abs(ours.Usage-usage)-1)/max(usage, 1))
			}
		}
		t.Logf("%d samples; usage is at most %.2f%% off", compared, 100*worst)
		if compared < 100 || worst > 0.01 {
			t.Error("want 100 samples or more, and at most 1%")
		}
	})
}

// jobEndsAboutNow reports whether it is unknown if a sample counts a job as ended. A sample's
// date is that of the second in which its commands were begun.
func (h *history) jobEndsAboutNow() bool {
	next := h.view.Now.Add(protocol.Second)
	return slices.ContainsFunc(h.started, func(job *policy.BatchJob) bool { return job.End == h.view.Now || job.End == next })
}

type share struct {
	User      string
	Usage     float64
	FairShare float64 `json:"fair_share"`
}

func (h *history) shareOf(t *testing.T, user string) share {
	var shares []share
	text, _ := json.Marshal(h.order.(actors.Inspector).Inspect())
	if err := json.Unmarshal(text, &shares); err != nil {
		t.Fatal(err)
	}
	return shares[slices.IndexFunc(shares, func(s share) bool { return s.User == user })]
}
