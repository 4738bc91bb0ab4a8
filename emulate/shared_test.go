package emulate_test

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/gridstage/gridstage/emulate/internal/base/units"
	"github.com/gridstage/gridstage/emulate/internal/run/engine"
	"github.com/gridstage/gridstage/emulate/internal/testkit/gridtest"
)

// An amount is cores, gigabytes and GPUs.
type amount [3]int

type sharedNode struct {
	has amount
	// special nodes have the feature "x", and make up the partition "p".
	special bool
}

// A sharedJob has its times in whole seconds. Those that it has not are -1.
type sharedJob struct {
	id, submit, runtime, walltime, cancel int
	priority, user                        int
	// nodes is zero for tasks on any number. The cores of asks are zero for tasks and
	// for whole nodes.
	nodes, tasks    int
	asks            amount
	special         bool
	after, afterAny *sharedJob

	arrived, succeeded   bool
	reserved, start, end int
	holds                map[int]amount
}

func (j *sharedJob) ended() bool { return j.end >= 0 }

// A sharedSite plays the policies on shared nodes second by second, straight from
// their definitions, and shares no code with them.
type sharedSite struct {
	nodes          []sharedNode
	policy         string
	shortestFirst  bool
	jobsPerUser    int
	now            int
	queue, running []*sharedJob
	// planned is the order in which jobs have their conservative reservations.
	planned []*sharedJob
}

// free returns what a node has free throughout a job's walltime from start.
func (s *sharedSite) free(node int, j *sharedJob, start int) amount {
	least, others := s.nodes[node].has, slices.Concat(s.running, s.queue)
	for at := start; at < start+j.walltime; at++ {
		left := s.nodes[node].has
		for _, other := range others {
			if other != j && other.reserved >= 0 && other.reserved <= at && at < other.reserved+other.walltime {
				for r, n := range other.holds[node] {
					left[r] -= n
				}
			}
		}
		for r := range least {
			least[r] = min(least[r], left[r])
		}
	}
	return least
}

// place returns what a job would hold from start, or nil.
func (s *sharedSite) place(j *sharedJob, start int) map[int]amount {
	holds, tasks := map[int]amount{}, j.tasks
	for node, n := range s.nodes {
		free, take := s.free(node, j, start), j.asks
		whole := j.tasks == 0 && take[0] == 0
		if j.tasks > 0 {
			take[0] = max(min(tasks, free[0]), 1)
		}
		if j.special && !n.special || whole && free != n.has || take[0] > free[0] || take[1] > free[1] || take[2] > free[2] {
			continue
		}
		if whole {
			take = n.has
		}
		holds[node], tasks = take, tasks-take[0]
		if len(holds) == j.nodes || j.tasks > 0 && tasks == 0 {
			return holds
		}
	}
	return nil
}

func (s *sharedSite) reserve(j *sharedJob) {
	j.reserved = s.now
	for s.place(j, j.reserved) == nil {
		j.reserved++
	}
	j.holds = s.place(j, j.reserved)
}

func (s *sharedSite) begin(j *sharedJob, holds map[int]amount) {
	j.reserved, j.start, j.holds = s.now, s.now, holds
	s.queue, s.running = slices.DeleteFunc(s.queue, func(q *sharedJob) bool { return q == j }), append(s.running, j)
}

func (s *sharedSite) finish(j *sharedJob, succeeded bool) {
	j.end, j.succeeded = s.now, succeeded
	s.queue, s.running = slices.DeleteFunc(s.queue, (*sharedJob).ended), slices.DeleteFunc(s.running, (*sharedJob).ended)
}

// release returns the jobs that arrive now, and kills those that never will.
func (s *sharedSite) release(jobs []*sharedJob) (arrivals []*sharedJob) {
	for _, j := range jobs {
		switch {
		case j.arrived || j.ended() || j.submit > s.now:
		case j.after != nil && j.after.ended() && !j.after.succeeded:
			s.finish(j, false)
		case (j.after == nil || j.after.ended()) && (j.afterAny == nil || j.afterAny.ended()):
			j.arrived, arrivals = true, append(arrivals, j)
		}
	}
	return arrivals
}

func (s *sharedSite) play(jobs []*sharedJob) {
	for s.now = 0; slices.ContainsFunc(jobs, func(j *sharedJob) bool { return !j.ended() }); s.now++ {
		arrivals, running := s.release(jobs), len(s.running)
		for _, j := range slices.Clone(s.running) {
			if s.now == j.start+min(j.runtime, j.walltime) {
				s.finish(j, j.runtime <= j.walltime)
			}
		}
		arrivals = append(arrivals, s.release(jobs)...)
		slices.SortStableFunc(arrivals, func(a, b *sharedJob) int { return cmp.Compare(a.submit, b.submit) })
		s.queue = append(s.queue, arrivals...)
		for _, j := range jobs {
			if j.cancel == s.now && !j.ended() {
				s.finish(j, false)
			}
		}
		s.queue = append(s.queue, s.release(jobs)...)
		if s.policy == "conservative" {
			s.conservative(len(s.running) < running)
		} else {
			s.headsAndBackfill()
		}
	}
}

func (s *sharedSite) ordered() []*sharedJob {
	return slices.SortedStableFunc(slices.Values(s.queue), func(a, b *sharedJob) int {
		if a.priority == b.priority && s.shortestFirst {
			return cmp.Compare(a.walltime, b.walltime)
		}
		return cmp.Compare(b.priority, a.priority)
	})
}

func (s *sharedSite) atLimit(j *sharedJob) bool {
	own := slices.DeleteFunc(slices.Clone(s.running), func(other *sharedJob) bool { return other.user != j.user })
	return s.jobsPerUser > 0 && len(own) >= s.jobsPerUser
}

func (s *sharedSite) headsAndBackfill() {
	for _, j := range s.queue {
		j.reserved = -1
	}
	var head *sharedJob
	for _, j := range s.ordered() {
		holds := s.place(j, s.now)
		switch {
		case s.atLimit(j):
		case holds != nil:
			s.begin(j, holds)
		case s.policy == "fcfs":
			return
		case head == nil:
			head = j
			s.reserve(head)
		}
		if head != nil && s.atLimit(head) {
			s.headsAndBackfill()
			return
		}
	}
}

func (s *sharedSite) conservative(freed bool) {
	queue, kept := s.ordered(), 0
	for _, j := range s.planned {
		switch {
		case j.start >= 0:
		case kept < len(queue) && queue[kept] == j:
			kept++
		default: // cancelled or overtaken
			j.reserved, freed = -1, true
		}
	}
	for _, j := range queue {
		if freed || j.reserved < 0 {
			s.reserve(j)
		}
	}
	for _, j := range queue {
		if j.reserved == s.now {
			s.begin(j, j.holds)
		}
	}
	s.planned = queue
}

func drawUpTo(t *rapid.T, most int, label string) int { return rapid.IntRange(0, most).Draw(t, label) }

// drawSharedSite returns two groups of nodes, and the site that has them.
func drawSharedSite(t *rapid.T, name string) (nodes []sharedNode, text string) {
	var groups []string
	for g, features := range []string{"[]", "[x]"} {
		n := sharedNode{amount{1 + drawUpTo(t, 5, "cores"), 1 + drawUpTo(t, 7, "memory"), drawUpTo(t, 2, "gpus")}, g == 1}
		count := 1 + drawUpTo(t, 2, "nodes")
		nodes = append(nodes, slices.Repeat([]sharedNode{n}, count)...)
		groups = append(groups, fmt.Sprintf("{name: g%d, nodes: %d, cores: %d, memory: %dGB, gpus: %d, features: %s}",
			g, count, n.has[0], n.has[1], n.has[2], features))
	}
	const partitions = "[{name: all, groups: [g0, g1], default: true}, {name: p, groups: [g1]}]"
	return nodes, fmt.Sprintf("{name: %s, groups: [%s], partitions: %s}", name, strings.Join(groups, ", "), partitions)
}

// drawSharedJobs returns jobs that the idle nodes can hold, in order of submission.
func drawSharedJobs(t *rapid.T, nodes []sharedNode) (jobs []*sharedJob) {
	submit := 0
	for id := range rapid.IntRange(8, 25).Draw(t, "jobs") {
		submit += drawUpTo(t, 2, "gap")
		j := &sharedJob{
			id: id, submit: submit, runtime: 1 + drawUpTo(t, 9, "runtime"), walltime: 12 - drawUpTo(t, 11, "walltime"),
			priority: drawUpTo(t, 5, "priority") / 4, user: drawUpTo(t, 2, "user"),
			nodes: 1 + drawUpTo(t, 2, "nodes"), special: drawUpTo(t, 4, "special") == 4,
			asks:   amount{drawUpTo(t, 4, "cores"), drawUpTo(t, 4, "memory"), drawUpTo(t, 4, "gpus") / 4},
			cancel: -1, reserved: -1, start: -1, end: -1,
		}
		kind := drawUpTo(t, 9, "kind")
		switch {
		case kind < 2:
			j.nodes, j.asks[0], j.tasks = 0, 0, 1+drawUpTo(t, 9, "tasks")
		case kind == 2:
			j.cancel = submit + drawUpTo(t, 15, "cancel")
		case kind == 3 && id > 0:
			j.after = jobs[drawUpTo(t, id-1, "after")]
		case kind == 4 && id > 0:
			j.afterAny = jobs[drawUpTo(t, id-1, "after any")]
		}
		if (&sharedSite{nodes: nodes}).place(j, 0) == nil {
			j.nodes, j.tasks, j.asks = 1, 0, amount{1, 1, 0}
		}
		jobs = append(jobs, j)
	}
	return jobs
}

// keys returns the job as a scenario has it, without its braces.
func (j *sharedJob) keys() string {
	text := fmt.Sprintf("id: j%d, submit: %d, runtime: %d, walltime: %d, priority: %d, user: u%d",
		j.id, j.submit, j.runtime, j.walltime, j.priority, j.user)
	for i, n := range []int{j.nodes, j.tasks, j.asks[0], j.asks[1], j.asks[2]} {
		if n > 0 {
			text += fmt.Sprintf([]string{", nodes: %d", ", tasks: %d", ", cores: %d", ", memory: %dGB", ", gpus: %d"}[i], n)
		}
	}
	if j.special {
		text += []string{", features: [x]", ", partition: p"}[j.id%2]
	}
	if j.after != nil {
		text += fmt.Sprintf(", after: [j%d]", j.after.id)
	}
	if j.afterAny != nil {
		text += fmt.Sprintf(", after_any: [j%d]", j.afterAny.id)
	}
	return text
}

func cancellations(jobs []*sharedJob) (events string) {
	for _, j := range jobs {
		if j.cancel >= 0 {
			events += fmt.Sprintf("{at: %d, cancel: j%d},", j.cancel, j.id)
		}
	}
	return events
}

// coresHeld returns the cores that a job held of each node, where whole ones have none.
func coresHeld(t *rapid.T, out *gridtest.Output, id string) map[int]string {
	cores := map[int]string{}
	for _, span := range out.Allocations {
		nodes, err := units.ParseNodes(span["node_ids"])
		if err != nil {
			t.Fatal(err)
		}
		for _, r := range nodes {
			for node := r[0]; node <= r[1] && span["job_id"] == id; node++ {
				cores[node] = span["cores"]
			}
		}
	}
	return cores
}

func TestSharedNodesAgainstANaiveModel(t *testing.T) {
	for _, policy := range batchPolicies {
		t.Run(policy, rapid.MakeCheck(func(t *rapid.T) {
			nodes, site := drawSharedSite(t, "a")
			model := sharedSite{nodes: nodes, policy: policy, shortestFirst: rapid.Bool().Draw(t, "shortest first")}
			batch := "policy: " + policy
			if model.shortestFirst {
				batch += ", order: shortest-first"
			}
			if policy != "conservative" && rapid.Bool().Draw(t, "limited") {
				model.jobsPerUser, batch = 2, batch+", limits: [{per: user, jobs: 2}]"
			}
			jobs, list := drawSharedJobs(t, nodes), ""
			for _, j := range jobs {
				list += "\n  - {" + j.keys() + ", to: a}"
			}
			text := fmt.Sprintf("platform: {sites: [%s]}\nbatch: {%s}\nevents: [%s]\njobs:%s", site, batch, cancellations(jobs), list)

			model.play(jobs)
			out := gridtest.Run(t, gridtest.Parse(t, text), engine.Options{})
			for _, j := range jobs {
				id, want := fmt.Sprint("j", j.id), map[int]string{}
				for node, held := range j.holds {
					switch {
					case j.start < 0:
					case j.tasks == 0 && j.asks[0] == 0:
						want[node] = ""
					default:
						want[node] = fmt.Sprint(held[0])
					}
				}
				row, got := out.Job(t, id), coresHeld(t, out, id)
				if row["starting_time"] != cell(j.start) || row["finish_time"] != cell(j.end) || fmt.Sprint(got) != fmt.Sprint(want) {
					t.Fatalf("job %s should run from %d to %d on %v, and is on %v: %v\n%s", id, j.start, j.end, want, got, row, text)
				}
			}
		}))
	}
}

// A limit that is never reached makes a policy one of parts, and must change nothing.
func TestPartsLeaveTheScheduleOfWholeNodes(t *testing.T) {
	for _, policy := range batchPolicies {
		t.Run(policy, rapid.MakeCheck(func(t *rapid.T) {
			_, text := drawJobs(t, rapid.IntRange(1, 8).Draw(t, "size"))
			sets := []string{"batch.policy=" + policy}
			// Plain conservative lets a job within the depth only when some node is free.
			if policy != "conservative" && rapid.Bool().Draw(t, "shallow") {
				sets = append(sets, "batch.depth=3")
			}
			if policy != "fcfs" && rapid.Bool().Draw(t, "by nodes") {
				sets = append(sets, "batch.reserve=nodes")
			}
			plain := gridtest.Run(t, gridtest.Parse(t, text, sets...), engine.Options{})
			composed := gridtest.Run(t, gridtest.Parse(t, text, append(sets, "batch.limits=[{jobs: 1000}]")...), engine.Options{})
			plain.MustMatch(t, fmt.Sprintf("with parts and %v, in\n%s\n", sets, text), composed)
		}))
	}
}

// drawSharedGrid returns a scenario with everything at once: two sites, a metascheduler,
// KOALA, failures, arrays, limits and preemption.
func drawSharedGrid(t *rapid.T) string {
	pick := func(label string, choices ...string) string { return rapid.SampledFrom(choices).Draw(t, label) }
	nodes, a := drawSharedSite(t, "a")
	_, b := drawSharedSite(t, "b")
	jobs, list := drawSharedJobs(t, nodes), ""
	for _, j := range jobs {
		to := pick("to", "a", "a", "meta", "meta", "koala")
		if to == "koala" {
			j.nodes, j.tasks, j.asks, j.special = max(j.nodes, 1), 0, amount{}, false
		}
		more := pick("more", "", "", ", retries: 2", ", retries: 1, not_before: 9")
		if j.cancel < 0 && drawUpTo(t, 9, "array") == 9 {
			more += ", array: 4, throttle: 2"
		}
		list += fmt.Sprintf("\n  - {%s, to: %s%s}", j.keys(), to, more)
	}
	events := cancellations(jobs)
	for range drawUpTo(t, 3, "failures") {
		events += fmt.Sprintf("{at: %d, fail: {site: %s, nodes: %d}, for: %d},",
			drawUpTo(t, 30, "at"), pick("site", "a", "b"), drawUpTo(t, 1, "node"), 1+drawUpTo(t, 10, "for"))
	}
	batch := "policy: " + pick("policy", batchPolicies...) + pick("depth", "", ", depth: 2") + pick("order", "", ", order: shortest-first") +
		pick("place", "", ", place: best-fit", ", place: least-loaded") + pick("preempt", "", ", preempt: priority") +
		pick("limits", "", ", limits: [{per: user, jobs: 2}, {cores: 12}]")
	return fmt.Sprintf("platform: {sites: [%s, %s]}\nbatch: {%s}\nmeta: {resubmit: %s}\ncontrol: {latency: %s}\nevents: [%s]\njobs:%s",
		a, b, batch, pick("resubmit", "false", "true"), pick("latency", "0s", "0s", "300ms"), events, list)
}

// Every job must end, the auditor must find no fault, and no actor may change a message.
func TestRandomSharedGrids(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := drawSharedGrid(t)
		t.Log(text)
		gridtest.Same(t, gridtest.Parse(t, text))
	})
}

func TestSharedGridsHaveOneDigest(t *testing.T) {
	for seed := range 4 {
		text := rapid.Custom(drawSharedGrid).Example(seed)
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			t.Log(text)
			gridtest.Same(t, gridtest.Parse(t, text), 2, engine.Each)
		})
	}
}
