package report

import (
	"cmp"
	"encoding/json"
	"errors"
	"math"
	"os"
	"path/filepath"
	"slices"

	"github.com/gridstage/gridstage/emulate/internal/base/badinput"
	"github.com/gridstage/gridstage/emulate/internal/observe/results"
	"github.com/gridstage/gridstage/protocol"
)

// maxHeld is how many jobs a report holds in memory. A larger run is read twice, and
// only its largest jobs are drawn.
const maxHeld = 200_000

// A run is an output folder. Times are in seconds.
type run struct {
	summary results.Summary
	sites   []site
	// jobs holds them all by submit time, unless the run is large. Then files is set.
	jobs  []job
	files *jobFiles

	// first and last are the times between which anything happened.
	first, last, lastSubmit float64
	// started says that some job did.
	started bool
	// window is the time that the Gantt chart is to show. For a large run, sizes sums up
	// the jobs within it.
	window Window
	sizes  sizes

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

// readRun reads a folder through, and holds its jobs unless there are more than most.
func readRun(dir string, w Window, most int) (*run, error) {
	if !exists(filepath.Join(dir, results.SummaryFile)) {
		return nil, badinput.Errorf(dir, 0, "there is no %s here; give the --out folder of a run or a sweep that has ended", results.SummaryFile)
	}
	summary, err := results.ReadSummary(dir)
	if err != nil {
		return nil, err
	}
	r := &run{summary: *summary, window: w}
	if err := r.readSites(filepath.Join(dir, results.SitesFile)); err != nil {
		return nil, err
	}
	if err := r.readNodeGroups(filepath.Join(dir, results.NodeGroupsFile)); err != nil {
		return nil, err
	}
	if err := r.readOverrides(filepath.Join(dir, results.RuntimeFile)); err != nil {
		return nil, err
	}
	files := &jobFiles{run: r, dir: dir}
	if r.summary.Jobs > most {
		r.files = files
	}
	err = r.survey(files)
	if errors.Is(err, errUnordered) {
		if err := files.makeIndex(); err != nil {
			return nil, err
		}
		err = r.survey(files)
	}
	return r, err
}

func (r *run) large() bool { return r.files != nil }

// survey is the first reading of the jobs. It finds what must be known before any can
// be counted or drawn.
func (r *run) survey(files *jobFiles) error {
	var held jobList
	if !r.large() {
		held.jobs = make([]job, 0, min(max(r.summary.Jobs, 0), maxHeld))
	}
	r.first, r.sizes = math.Inf(1), sizes{}
	err := files.each(func(j *job) {
		r.first, r.lastSubmit, r.last = min(r.first, j.submit), max(r.lastSubmit, j.submit), max(r.last, j.finish)
		r.started = r.started || j.started()
		for i := range j.spans {
			s := &j.spans[i]
			r.sites[s.site].add(s)
			r.last = max(r.last, s.end)
		}
		if r.large() {
			r.sizes.add(r.sizeOf(j))
		} else {
			held.add(j)
		}
	})
	if r.summary.Jobs == 0 {
		r.first = 0
	}
	r.last = cmp.Or(max(r.last-r.first, 0), 1) + r.first
	r.jobs = held.jobs
	sortJobs(r.jobs)
	return err
}

// A counter sums up jobs for some part of a page. It must not keep the job that it is
// given, or depend on their order.
type counter interface{ add(*job) }

// count shows every job to the counters.
func (r *run) count(counters ...counter) error {
	visit := func(j *job) {
		for _, c := range counters {
			c.add(j)
		}
	}
	if r.large() {
		return r.files.each(visit)
	}
	for i := range r.jobs {
		visit(&r.jobs[i])
	}
	return nil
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

// add notes what a span shows of its site.
func (s *site) add(held *span) {
	if held.nodes.Minus(s.nodes) != nil {
		s.nodes = slices.Clone(s.nodes.Union(held.nodes))
	}
	if held.share != nil && s.sharedRows == 0 {
		for i := range s.groups {
			s.sharedRows = max(s.sharedRows, slotsOf(&s.groups[i]))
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
