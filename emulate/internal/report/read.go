package report

import (
	"cmp"
	"encoding/json"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gridstage/gridstage/emulate/internal/badinput"
	"github.com/gridstage/gridstage/emulate/internal/results"
	"github.com/gridstage/gridstage/protocol"
)

// A run is an output folder in memory. Times are in seconds.
type run struct {
	summary results.Summary
	jobs    []job // by submit time
	sites   []site
	// first and last are the times between which anything happened.
	first, last float64

	workloads, siteNames, endings names
}

type site struct {
	name, domain, policy string
	// nodes also has those that joined later.
	nodes protocol.NodeSet
}

type job struct {
	name      string
	workload  int
	ending    int // its final state and the reason, in words
	succeeded bool
	malleable bool
	warmUp    bool // so that no mean counts it
	nodes     int
	attempts  int
	// start is NaN for a job that never started, and walltime negative for none.
	submit, start, finish, walltime float64
	spans                           []span
}

type span struct {
	site       int
	nodes      protocol.NodeSet
	start, end float64
}

func (j *job) started() bool { return !math.IsNaN(j.start) }
func (j *job) wait() float64 { return j.start - j.submit }

// measured reports whether summary.json counts the job's wait.
func (j *job) measured() bool { return j.started() && !j.warmUp }

// slowdown is bounded as in summary.json: no job counts as shorter than 10 s.
func (j *job) slowdown() float64 { return max(1, (j.finish-j.submit)/max(j.finish-j.start, 10)) }

func readRun(dir string) (*run, error) {
	r := new(run)
	path := filepath.Join(dir, results.SummaryFile)
	if !exists(path) {
		return nil, badinput.Errorf(dir, 0, "there is no %s here; give the --out folder of a run or a sweep that has ended", results.SummaryFile)
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, badinput.Wrap(err)
	}
	if err := json.Unmarshal(data, &r.summary); err != nil {
		return nil, badinput.Errorf(path, 0, "%v; %s", err, asWritten)
	}
	if err := r.readSites(filepath.Join(dir, results.SitesFile)); err != nil {
		return nil, err
	}
	if err := r.readJobs(dir); err != nil {
		return nil, err
	}
	slices.SortStableFunc(r.jobs, func(a, b job) int { return cmp.Compare(a.submit, b.submit) })
	if len(r.jobs) > 0 {
		r.first = r.jobs[0].submit
	}
	r.last = cmp.Or(max(r.last-r.first, 0), 1) + r.first
	return r, nil
}

func (r *run) readSites(path string) error {
	if !exists(path) {
		return nil // the allocations name those that were used
	}
	return readRows(path, func(row *row) {
		s := &r.sites[r.site(row.text("site"))]
		s.domain, s.policy, s.nodes = row.text("domain"), row.text("policy"), row.nodes("node_ids")
	})
}

func (r *run) site(name string) int {
	i := r.siteNames.index(name)
	if i == len(r.sites) {
		r.sites = append(r.sites, site{name: r.siteNames.list[i]})
	}
	return i
}

var endings = map[protocol.State]string{
	protocol.Succeeded:       "succeeded",
	protocol.Failed:          "failed",
	protocol.WalltimeReached: "reached its walltime",
	protocol.Killed:          "killed",
	protocol.Rejected:        "rejected",
}

func (r *run) readJobs(dir string) error {
	type key struct {
		workload int
		name     string
	}
	expected := min(max(r.summary.Jobs, 0), 1<<20)
	indexes := make(map[key]int, expected)
	r.jobs = make([]job, 0, expected)
	path := filepath.Join(dir, results.JobsFile)
	err := readRows(path, func(row *row) {
		state := protocol.State(row.text("final_state"))
		ending, known := endings[state]
		if !known {
			row.fail("final_state is %q, which is no state", state)
		}
		if reason := row.text("reason"); reason != "" && state != protocol.WalltimeReached {
			ending += " because " + reason
		}
		j := job{
			name: strings.Clone(row.text("job_id")), workload: r.workloads.index(row.text("workload_name")),
			ending: r.endings.index(ending), succeeded: state == protocol.Succeeded,
			malleable: row.text("kind") == "malleable", warmUp: row.number("warm_up") != 0,
			nodes: int(row.number("requested_number_of_resources")), attempts: int(row.number("attempts")),
			submit: row.number("submission_time"), start: row.optional("starting_time"),
			finish: row.number("finish_time"), walltime: row.number("requested_time"),
		}
		indexes[key{j.workload, j.name}] = len(r.jobs)
		r.jobs, r.last = append(r.jobs, j), max(r.last, j.finish)
	})
	if err != nil {
		return err
	}
	if len(r.jobs) != r.summary.Jobs {
		return badinput.Errorf(path, 0, "it has %s, and %s counts %d; %s", count(len(r.jobs), "job"), results.SummaryFile, r.summary.Jobs, asWritten)
	}
	return readRows(filepath.Join(dir, results.AllocationsFile), func(row *row) {
		i, known := indexes[key{r.workloads.index(row.text("workload_name")), row.text("job_id")}]
		if !known {
			row.fail("job %q is not in %s", row.text("job_id"), results.JobsFile)
			return
		}
		s := span{r.site(row.text("site")), row.nodes("node_ids"), row.number("start"), row.number("end")}
		if all := &r.sites[s.site].nodes; s.nodes.Minus(*all) != nil {
			*all = all.Union(s.nodes)
		}
		r.jobs[i].spans, r.last = append(r.jobs[i].spans, s), max(r.last, s.end)
	})
}

// nodes counts the nodes of all sites.
func (r *run) nodes() (n int) {
	for _, s := range r.sites {
		n += s.nodes.Len()
	}
	return max(n, r.summary.Nodes)
}
