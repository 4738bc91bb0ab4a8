package report

import (
	"cmp"
	"encoding/json"
	"math"
	"os"
	"path/filepath"
	"slices"

	"github.com/gridstage/gridstage/emulate/internal/base/badinput"
	"github.com/gridstage/gridstage/emulate/internal/base/units"
	"github.com/gridstage/gridstage/emulate/internal/observe/results"
	"github.com/gridstage/gridstage/protocol"
)

// A run is an output folder in memory. Times are in seconds.
type run struct {
	summary results.Summary
	jobs    []job // by submit time
	sites   []site
	// first and last are the times between which anything happened.
	first, last float64

	// overrides are the settings of its command line.
	overrides []string

	workloads, siteNames, endings, users, partitions names
}

type site struct {
	name, domain, policy string
	// nodes also has those that joined later.
	nodes  protocol.NodeSet
	groups []protocol.NodeGroup
	// sharedRows is how many rows a node has in the Gantt chart, or 0 if none was shared.
	sharedRows int
}

type job struct {
	name                        string
	workload, user, partition   int
	ending                      int // its final state and the reason, in words
	succeeded, killed, rejected bool
	malleable                   bool
	warmUp                      bool // so that no mean counts it
	nodes, cores                int  // that it asked for; cores is 0 if it did not say
	attempts                    int
	// start is NaN for a job that never started, and walltime negative for none.
	submit, start, finish, walltime float64
	// recordedWait is NaN unless a log gave one.
	recordedWait float64
	// nodeTime counts a shared node by the part that the job held.
	nodeTime float64
	spans    []span
}

type span struct {
	site       int
	nodes      protocol.NodeSet
	start, end float64
	share      *protocol.Resources // nil for whole nodes
}

// usage returns what a span holds.
func (r *run) usage(s *span) results.Usage {
	return results.UsageOf(s.nodes, s.share, r.sites[s.site].groups)
}

func (j *job) started() bool { return !math.IsNaN(j.start) }
func (j *job) wait() float64 { return j.start - j.submit }

// measured reports whether summary.json counts the job's wait.
func (j *job) measured() bool { return j.started() && !j.warmUp }

// slowdown is bounded as in summary.json: no job counts as shorter than 10 s.
func (j *job) slowdown() float64 { return max(1, (j.finish-j.submit)/max(j.finish-j.start, 10)) }

func readRun(dir string) (*run, error) {
	if !exists(filepath.Join(dir, results.SummaryFile)) {
		return nil, badinput.Errorf(dir, 0, "there is no %s here; give the --out folder of a run or a sweep that has ended", results.SummaryFile)
	}
	summary, err := results.ReadSummary(dir)
	if err != nil {
		return nil, err
	}
	r := &run{summary: *summary}
	if err := r.readSites(filepath.Join(dir, results.SitesFile)); err != nil {
		return nil, err
	}
	if err := r.readNodeGroups(filepath.Join(dir, results.NodeGroupsFile)); err != nil {
		return nil, err
	}
	if err := r.readOverrides(filepath.Join(dir, results.RuntimeFile)); err != nil {
		return nil, err
	}
	if err := r.readJobs(filepath.Join(dir, results.JobsFile)); err != nil {
		return nil, err
	}
	if err := r.readAllocations(filepath.Join(dir, results.AllocationsFile)); err != nil {
		return nil, err
	}
	r.sortJobs()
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
	in := openRows(path)
	name, domain, policy, nodes := in.field("site"), in.field("domain"), in.field("policy"), in.field("node_ids")
	for in.next() {
		i := r.site(in.text(name))
		s := &r.sites[i]
		s.domain, s.policy, s.nodes = in.text(domain), in.text(policy), in.nodes(nodes)
	}
	return in.close()
}

func (r *run) readNodeGroups(path string) error {
	if !exists(path) {
		return nil // the first release knew only whole nodes
	}
	in := openRows(path)
	site, nodes, cores, memory, gpus := in.field("site"), in.field("node_ids"), in.field("cores"), in.field("memory"), in.field("gpus")
	for in.next() {
		i := r.site(in.text(site))
		s := &r.sites[i]
		group := protocol.NodeGroup{Nodes: in.nodes(nodes), Resources: in.resources(cores, memory, gpus)}
		if group.Resources != (protocol.Resources{}) {
			s.groups = append(s.groups, group)
		}
	}
	return in.close()
}

func (r *run) readOverrides(path string) error {
	if !exists(path) {
		return nil
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return badinput.Wrap(err)
	}
	var runtime struct {
		Overrides []string `json:"overrides"`
	}
	if err := json.Unmarshal(data, &runtime); err != nil {
		return badinput.Errorf(path, 0, "%v; %s", err, asWritten)
	}
	r.overrides = runtime.Overrides
	return nil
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

func (r *run) readJobs(path string) error {
	in := openRows(path)
	var (
		state, reason, id, workload = in.field("final_state"), in.field("reason"), in.field("job_id"), in.field("workload_name")
		kind, warmUp, attempts      = in.field("kind"), in.field("warm_up"), in.field("attempts")
		nodes, walltime             = in.field("requested_number_of_resources"), in.field("requested_time")
		submit, start, finish       = in.field("submission_time"), in.field("starting_time"), in.field("finish_time")
		user, partition             = in.laterField("user"), in.laterField("partition")
		cores, recordedWait         = in.laterField("cores"), in.laterField("recorded_wait")
	)
	r.jobs = make([]job, 0, min(max(r.summary.Jobs, 0), 1<<20))
	for in.next() {
		final := protocol.State(in.cell(state))
		ending, known := endings[final]
		if !known {
			in.fail("final_state is %q, which is no state", in.cell(state))
		}
		if why := in.text(reason); why != "" && final != protocol.WalltimeReached {
			ending += " because " + why
		}
		j := job{
			name: in.text(id), workload: r.workloads.index(in.text(workload)),
			ending:    r.endings.index(ending),
			succeeded: final == protocol.Succeeded, killed: final == protocol.Killed, rejected: final == protocol.Rejected,
			user: r.users.index(in.text(user)), partition: r.partitions.index(in.text(partition)),
			cores: int(in.quantity(cores)), recordedWait: in.optional(recordedWait),
			malleable: in.text(kind) == "malleable", warmUp: in.number(warmUp) != 0,
			nodes: int(in.number(nodes)), attempts: int(in.number(attempts)),
			submit: in.number(submit), start: in.optional(start), finish: in.number(finish), walltime: in.number(walltime),
		}
		r.jobs, r.last = append(r.jobs, j), max(r.last, j.finish)
	}
	if err := in.close(); err != nil {
		return err
	}
	if len(r.jobs) != r.summary.Jobs {
		return badinput.Errorf(path, 0, "it has %s, and %s counts %d; %s", units.Count(len(r.jobs), "job"), results.SummaryFile, r.summary.Jobs, asWritten)
	}
	return nil
}

func (r *run) readAllocations(path string) error {
	in := openRows(path)
	id, workload, site := in.field("job_id"), in.field("workload_name"), in.field("site")
	nodes, start, end := in.field("node_ids"), in.field("start"), in.field("end")
	cores, memory, gpus := in.laterField("cores"), in.laterField("memory"), in.laterField("gpus")
	jobs := finder{jobs: r.jobs}
	var spans arena[span]
	for in.next() {
		j := jobs.find(r.workloads.index(in.text(workload)), in.text(id))
		if j == nil {
			in.fail("job %q is not in %s", in.cell(id), results.JobsFile)
			break
		}
		s := span{site: r.site(in.text(site)), nodes: in.nodes(nodes), start: in.number(start), end: in.number(end)}
		if len(in.cell(cores)) > 0 {
			s.share = new(in.resources(cores, memory, gpus))
		}
		r.sites[s.site].add(&s)
		j.nodeTime += r.usage(&s).Nodes * (s.end - s.start)
		if j.spans == nil {
			j.spans = spans.take(1)
		}
		j.spans, r.last = append(j.spans, s), max(r.last, s.end)
	}
	return in.close()
}

// add notes what a span shows of its site.
func (s *site) add(held *span) {
	if held.nodes.Minus(s.nodes) != nil {
		s.nodes = s.nodes.Union(held.nodes)
	}
	if held.share != nil && s.sharedRows == 0 {
		for i := range s.groups {
			s.sharedRows = max(s.sharedRows, slotsOf(&s.groups[i]))
		}
	}
}

// A finder finds the job of each allocation. Both files are written in one order,
// so it needs an index only if someone has sorted one of them.
type finder struct {
	jobs  []job
	at    int
	index map[jobKey]*job
}

type jobKey struct {
	workload int
	name     string
}

func (f *finder) find(workload int, name string) *job {
	for ; f.at < len(f.jobs); f.at++ {
		if j := &f.jobs[f.at]; j.name == name && j.workload == workload {
			return j
		}
	}
	if f.index == nil {
		f.index = make(map[jobKey]*job, len(f.jobs))
		for i := range f.jobs {
			f.index[jobKey{f.jobs[i].workload, f.jobs[i].name}] = &f.jobs[i]
		}
	}
	return f.index[jobKey{workload, name}]
}

// sortJobs is a stable sort by submit time that moves each job, which is large, only once.
func (r *run) sortJobs() {
	type place struct {
		submit float64
		from   int
	}
	order := make([]place, len(r.jobs))
	for i := range order {
		order[i] = place{r.jobs[i].submit, i}
	}
	slices.SortFunc(order, func(a, b place) int { return cmp.Or(cmp.Compare(a.submit, b.submit), a.from-b.from) })
	for first := range order {
		for i := first; order[i].from != i; {
			from := order[i].from
			order[i].from = i
			if from != first {
				r.jobs[i], r.jobs[from], i = r.jobs[from], r.jobs[i], from
			}
		}
	}
}

// nodes counts the nodes of all sites.
func (r *run) nodes() (n int) {
	for _, s := range r.sites {
		n += s.nodes.Len()
	}
	return max(n, r.summary.Nodes)
}
