// Package multifactor orders a queue by a weighted sum of each job's age, size,
// partition, QOS and resources, and of its user's fair share. The sum is the one
// that Slurm's manual describes. The package does not know which policy uses it.
package multifactor

import (
	"cmp"
	"maps"
	"slices"

	"github.com/gridstage/gridstage/actors/policy"
	"github.com/gridstage/gridstage/protocol"
)

// Order implements policy.Order. Priorities change only once in each period, so a
// policy may keep them for as long as Revision stays the same.
type Order struct {
	settings protocol.Multifactor
	tree     *tree
	qos      map[string]protocol.QOS
	// The highest priorities, by which the others are scaled.
	topQOS, topPartition int

	// capacity holds what each partition has, and under nil what the site has.
	capacity map[*protocol.Partition]amounts
	nodes    []policy.Node

	// updated is the time up to which usage has been counted, and jobs have aged.
	updated  protocol.Time
	revision int
	// known has the priorities that Sort has worked out in the revision knownIn.
	known   map[*policy.BatchJob]int64
	knownIn int
}

// New returns the order of a site.
func New(site *protocol.BatchConfig) *Order {
	o := &Order{settings: protocol.DefaultMultifactor(), qos: map[string]protocol.QOS{}, capacity: map[*protocol.Partition]amounts{}}
	if site.Multifactor != nil {
		o.settings = *site.Multifactor
	}
	accounting := cmp.Or(site.Accounting, &protocol.Accounting{})
	o.tree = newTree(accounting)
	for _, qos := range accounting.QOS {
		o.qos[qos.Name] = qos
		o.topQOS = max(o.topQOS, qos.Priority)
	}
	if site.Cluster != nil {
		for _, p := range site.Cluster.Partitions {
			o.topPartition = max(o.topPartition, p.Priority)
		}
	}
	for _, past := range site.Usage {
		terms := &protocol.Terms{User: past.User, Account: past.Account, QOS: past.QOS}
		o.charge(terms, past.CoreSeconds*o.decay(past.Age))
	}
	return o
}

// Sort implements policy.Order.
func (o *Order) Sort(view *policy.BatchView, jobs []*policy.BatchJob) {
	o.Observe(view)
	if o.known == nil || o.knownIn != o.revision || o.tree.stale || len(o.known) > 2*len(jobs) {
		o.known, o.knownIn = make(map[*policy.BatchJob]int64, len(jobs)), o.revision
	}
	type ranked struct {
		job      *policy.BatchJob
		priority int64
	}
	ranking := make([]ranked, len(jobs))
	for i, job := range jobs {
		priority, ok := o.known[job]
		if !ok {
			priority = o.Priority(job)
			o.known[job] = priority
		}
		ranking[i] = ranked{job, priority}
	}
	slices.SortStableFunc(ranking, func(a, b ranked) int { return cmp.Compare(b.priority, a.priority) })
	for i, r := range ranking {
		jobs[i] = r.job
	}
}

// Observe is like Sort with no jobs. It must see every decision.
func (o *Order) Observe(view *policy.BatchView) {
	if len(view.Nodes) != len(o.nodes) {
		clear(o.capacity)
		o.revision++
	}
	o.nodes = view.Nodes
	for _, job := range view.Queue[len(view.Queue)-view.Arrived:] {
		o.tree.member(job.Terms)
	}
	periodBegan := view.Now - view.Now%protocol.Time(o.settings.Period)
	if periodBegan > o.updated {
		o.update(periodBegan, view)
	}
	if o.tree.stale {
		o.tree.rank()
		o.revision++
	}
	for _, job := range view.Ended {
		o.chargeRun(job, o.updated, view.Now)
	}
}

// Revision changes whenever priorities may have.
func (o *Order) Revision() int { return o.revision }

// Priority returns the Total of a job's Score.
func (o *Order) Priority(job *policy.BatchJob) int64 { return o.points(job).total() }

// Score returns a job's priority with its parts.
func (o *Order) Score(job *policy.BatchJob) *protocol.Score { return o.points(job).score() }

// Inspect implements actors.Inspector. It lists the users as sshare does.
func (o *Order) Inspect() any {
	type row struct {
		Account   string  `json:"account"`
		User      string  `json:"user"`
		Usage     float64 `json:"usage"`
		FairShare float64 `json:"fair_share"`
	}
	byName := func(a, b membership) int {
		return cmp.Or(cmp.Compare(a.account, b.account), cmp.Compare(a.user, b.user))
	}
	var rows []row
	for _, key := range slices.SortedFunc(maps.Keys(o.tree.members), byName) {
		member := o.tree.members[key]
		rows = append(rows, row{key.account, key.user, member.usage, member.factor})
	}
	return rows
}
