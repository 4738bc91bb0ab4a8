package accounts

import (
	"cmp"
	"slices"
	"strings"

	"github.com/gridstage/gridstage/actors/internal/batch/pool"
	"github.com/gridstage/gridstage/actors/policy"
	"github.com/gridstage/gridstage/protocol"
)

// Limits counts a site's jobs against its limits. It is the policy.Admit that holds
// jobs back, and it tells the batch system which ones to reject.
//
// A job is admitted by the least that it can hold, and counted by what it gets.
type Limits struct {
	directory *Directory
	limits    []protocol.Limit
	cluster   *protocol.Cluster

	counters map[counterKey]*counter
	rules    map[protocol.Terms][]rule
	// boundsRunning says that some limit bounds what running jobs hold together.
	boundsRunning bool
	// decision numbers the calls of Begin, and nodes are those of the last.
	decision int
	nodes    []policy.Node
}

// A rule is a limit as it holds for some jobs, without the bounds that others override.
type rule struct {
	protocol.Limit
	*counter
}

// A counter has the jobs that count together against one limit.
type counter struct {
	name      string
	submitted int
	// running is void unless it was counted in the present decision.
	running  usage
	decision int
}

type counterKey struct {
	limit int
	// whose is the user or account, for a limit that holds for each.
	whose string
}

type usage struct {
	jobs, nodes int
	protocol.Resources
}

func (u usage) plus(other usage) usage {
	return usage{u.jobs + other.jobs, u.nodes + other.nodes, u.Plus(other.Resources, 1)}
}

// NewLimits returns the limits of a site, or nil if it has none.
func NewLimits(directory *Directory, site *protocol.BatchConfig) *Limits {
	if site.Accounting == nil || len(site.Accounting.Limits) == 0 {
		return nil
	}
	return &Limits{
		directory: directory, limits: site.Accounting.Limits, cluster: site.Cluster,
		counters: map[counterKey]*counter{}, rules: map[protocol.Terms][]rule{},
		boundsRunning: slices.ContainsFunc(site.Accounting.Limits, func(l protocol.Limit) bool {
			return l.Per != protocol.PerJob && (l.Jobs != 0 || l.Nodes != 0 || l.Resources != protocol.Resources{})
		}),
	}
}

// Enter counts a job that has come to the site, unless it returns why it is rejected.
func (l *Limits) Enter(job *policy.BatchJob) *protocol.Reason {
	rules, least := l.rulesOf(job.Terms), l.least(job)
	for _, r := range rules {
		reason := cmp.Or(
			r.exceeds(protocol.OverTime, int64(job.Spec.Walltime), int64(r.Walltime)),
			r.exceeds(protocol.OverSubmitted, int64(r.submitted+1), int64(r.Submitted)),
			r.check(least))
		if reason != nil {
			return reason
		}
	}
	for _, r := range rules {
		if r.Per != protocol.PerJob {
			r.submitted++
		}
	}
	return nil
}

// Leave forgets a job that has entered.
func (l *Limits) Leave(terms *protocol.Terms) {
	for _, r := range l.rulesOf(terms) {
		if r.Per != protocol.PerJob {
			r.submitted--
		}
	}
}

// MaxTime returns the lowest limit on a job's walltime, or zero.
func (l *Limits) MaxTime(terms *protocol.Terms) (lowest protocol.Duration) {
	for _, r := range l.rulesOf(terms) {
		if r.Walltime > 0 && (lowest == 0 || r.Walltime < lowest) {
			lowest = r.Walltime
		}
	}
	return lowest
}

// Begin implements policy.Admit.
func (l *Limits) Begin(v *policy.BatchView) protocol.Time {
	l.decision++
	l.nodes = v.Nodes
	if !l.boundsRunning {
		return 0
	}
	for _, job := range v.Running {
		if !job.Claimed {
			l.Start(job, job.Shares)
		}
	}
	return 0
}

// Check implements policy.Admit.
func (l *Limits) Check(job *policy.BatchJob) *protocol.Reason {
	if !l.boundsRunning {
		return nil
	}
	for _, r := range l.rulesOf(job.Terms) {
		if r.decision != l.decision {
			continue // none of its jobs runs, and Enter has checked this one alone
		}
		reason := r.check(r.running.plus(l.least(job)))
		if reason != nil {
			return reason
		}
	}
	return nil
}

// Exhausted reports whether the running jobs leave nothing for any job of some terms.
func (l *Limits) Exhausted(terms *protocol.Terms) bool {
	smallest := usage{jobs: 1, nodes: 1}
	return l.boundsRunning && slices.ContainsFunc(l.rulesOf(terms), func(r rule) bool {
		return r.decision == l.decision && r.check(r.running.plus(smallest)) != nil
	})
}

// Start implements policy.Admit.
func (l *Limits) Start(job *policy.BatchJob, shares []protocol.Share) {
	rules := l.rulesOf(job.Terms)
	if len(rules) == 0 {
		return
	}
	held := l.held(job, shares)
	for _, r := range rules {
		switch {
		case r.Per == protocol.PerJob:
		case r.decision == l.decision:
			r.running = r.running.plus(held)
		default:
			r.running, r.decision = held, l.decision
		}
	}
}

// least returns the least that a job can hold.
func (l *Limits) least(job *policy.BatchJob) usage {
	u, needs := usage{jobs: 1, nodes: job.Nodes}, job.Spec.Needs
	switch {
	case l.cluster == nil:
		u.Resources = job.Total
	case needs.Whole():
		u.Resources = u.Plus(l.smallestNode(job), job.Nodes)
	default:
		// On one node each of the other tasks adds its cores and their memory.
		u.Resources = needs.On(max(needs.Tasks-job.Nodes+1, 1)).Plus(needs.On(1), job.Nodes-1)
	}
	return u
}

// smallestNode returns the least of each resource among the nodes that suit a job.
func (l *Limits) smallestNode(job *policy.BatchJob) (smallest protocol.Resources) {
	first := true
	for i := range l.cluster.Groups {
		g := &l.cluster.Groups[i]
		tasks, _ := job.Spec.Needs.Fit(g, g.Capacity())
		if tasks == 0 || job.Partition != nil && g.Nodes.Intersect(job.Partition.Nodes) == nil {
			continue
		}
		if first {
			smallest, first = g.Resources, false
		}
		smallest = pool.Lesser(smallest, g.Resources)
	}
	return smallest
}

// held returns what a job holds with some shares. Without any it has whole nodes.
func (l *Limits) held(job *policy.BatchJob, shares []protocol.Share) usage {
	if shares == nil || l.cluster == nil {
		return l.least(job)
	}
	u := usage{jobs: 1}
	for _, s := range shares {
		u.nodes += s.Nodes.Len()
		u.Resources = u.Plus(s.Resources, s.Nodes.Len())
		if s.Whole() {
			for i := range pool.Indexes(l.nodes, s.Nodes) {
				u.Resources = u.Plus(l.nodes[i].Group.Resources, 1)
			}
		}
	}
	return u
}

// check returns the first bound that a usage exceeds, or nil.
func (r *rule) check(u usage) *protocol.Reason {
	return cmp.Or(
		r.exceeds(protocol.OverJobs, int64(u.jobs), int64(r.Jobs)),
		r.exceeds(protocol.OverNodes, int64(u.nodes), int64(r.Nodes)),
		r.exceeds(protocol.OverCores, int64(u.Cores), int64(r.Cores)),
		r.exceeds(protocol.OverMemory, u.Memory, r.Memory),
		r.exceeds(protocol.OverGPUs, int64(u.GPUs), int64(r.GPUs)))
}

func (r *rule) exceeds(cause protocol.Cause, amount, bound int64) *protocol.Reason {
	if bound == 0 || amount <= max(bound, 0) {
		return nil
	}
	return &protocol.Reason{Cause: cause, Name: r.name, Need: amount, Have: max(bound, 0)}
}

// rulesOf returns those that hold for a job.
func (l *Limits) rulesOf(terms *protocol.Terms) []rule {
	if rules, ok := l.rules[*terms]; ok {
		return rules
	}
	var selected []rule
	lineage := l.directory.lineage(terms.Account)
	for i, limit := range l.limits {
		if selects(limit.Terms, terms, lineage) {
			selected = append(selected, rule{limit, l.counter(i, terms)})
		}
	}
	rules := slices.Clone(selected)
	for i := range rules {
		for _, other := range selected {
			rules[i].yieldTo(&other.Limit)
		}
	}
	l.rules[*terms] = rules
	return rules
}

// yieldTo drops the bounds that another limit overrides.
func (r *rule) yieldTo(other *protocol.Limit) {
	if r.Rank == 0 || other.Rank <= r.Rank || other.Per != r.Per {
		return
	}
	override(&r.Jobs, other.Jobs)
	override(&r.Submitted, other.Submitted)
	override(&r.Nodes, other.Nodes)
	override(&r.Cores, other.Cores)
	override(&r.Memory, other.Memory)
	override(&r.GPUs, other.GPUs)
	override(&r.Walltime, other.Walltime)
}

func override[T ~int | ~int64](bound *T, other T) {
	if other != 0 {
		*bound = 0
	}
}

func selects(selector protocol.Terms, terms *protocol.Terms, lineage []string) bool {
	matches := func(wanted, name string) bool { return wanted == "" || wanted == name }
	return matches(selector.User, terms.User) && matches(selector.QOS, terms.QOS) && matches(selector.Partition, terms.Partition) &&
		(selector.Account == "" || slices.Contains(lineage, selector.Account))
}

// counter returns the one that a limit has for a job which it selects.
func (l *Limits) counter(limit int, terms *protocol.Terms) *counter {
	key, selector := counterKey{limit: limit}, l.limits[limit].Terms
	switch l.limits[limit].Per {
	case protocol.PerUser:
		key.whose, selector.User = terms.User, terms.User
	case protocol.PerAccount:
		key.whose, selector.Account = terms.Account, terms.Account
	default:
	}
	if l.counters[key] == nil {
		l.counters[key] = &counter{name: describe(selector, l.limits[limit].Per)}
	}
	return l.counters[key]
}

// describe names the jobs that count together, such as "user ann in QOS low".
func describe(selector protocol.Terms, per protocol.Scope) string {
	var words []string
	if per == protocol.PerJob {
		words = append(words, "one job")
	}
	for _, term := range [][2]string{{"user", selector.User}, {"account", selector.Account}, {"QOS", selector.QOS}, {"partition", selector.Partition}} {
		if term[1] != "" {
			words = append(words, term[0]+" "+term[1])
		}
	}
	return cmp.Or(strings.Join(words, " in "), "the site")
}
