package multifactor

import (
	"math"
	"slices"

	"github.com/gridstage/gridstage/actors/internal/batch/pool"
	"github.com/gridstage/gridstage/actors/policy"
	"github.com/gridstage/gridstage/protocol"
)

// points are the factors of one job, each times its weight.
type points struct {
	age, fairShare, size, partition, qos, account, resources float64
	own                                                      int
}

// total drops the fraction of the sum. As in Slurm, it is at least 1 and has 32 bits.
func (p points) total() int64 {
	sum := p.age + p.fairShare + p.size + p.partition + p.qos + p.account + p.resources + float64(p.own)
	return int64(min(max(sum, 1), math.MaxUint32))
}

func (p points) score() *protocol.Score {
	round := func(x float64) int64 { return int64(math.Round(min(max(x, -math.MaxUint32), math.MaxUint32))) }
	return &protocol.Score{
		Total:     p.total(),
		Age:       round(p.age),
		FairShare: round(p.fairShare),
		Size:      round(p.size),
		Partition: round(p.partition),
		QOS:       round(p.qos),
		Account:   round(p.account),
		Resources: round(p.resources),
		Own:       int64(p.own),
	}
}

func (o *Order) points(job *policy.BatchJob) points {
	w, member, asked := &o.settings.Weights, o.tree.member(job.Terms), request(job)
	p := points{
		age:       w.Age * o.ageFactor(job),
		fairShare: w.FairShare * member.factor,
		size:      w.Size * o.sizeFactor(job, asked),
		qos:       w.QOS * o.scale("qos", float64(o.qos[job.Terms.QOS].Priority), float64(o.topQOS)),
		account:   w.Account * o.scale("account", float64(member.priority), float64(o.tree.topPriority)),
		own:       job.Spec.Priority,
	}
	if job.Partition != nil {
		p.partition = w.Partition * o.scale("partition", float64(job.Partition.Priority), float64(o.topPartition))
	}
	has := o.capacityOf(job.Partition)
	p.resources = float64(w.Nodes*o.scale("resources", asked.nodes, has.nodes)) +
		float64(w.Cores*o.scale("resources", asked.cores, has.cores)) +
		float64(w.Memory*o.scale("resources", asked.mebibytes, has.mebibytes)) +
		float64(w.GPUs*o.scale("resources", asked.gpus, has.gpus))
	return p
}

// scale returns a value as a part of the highest, unless its factor is to stay raw.
func (o *Order) scale(factor string, value, highest float64) float64 {
	switch {
	case value == 0 || slices.Contains(o.settings.Raw, factor):
		return value
	case highest <= 0:
		return 0
	}
	return value / highest
}

func (o *Order) ageFactor(job *policy.BatchJob) float64 {
	since := job.Eligible
	if o.settings.AgeFromSubmit {
		since = min(since, job.Submit)
	}
	age := o.updated.Sub(since)
	switch {
	case age <= 0:
		return 0
	case age >= o.settings.MaxAge:
		return 1
	}
	return float64(age) / float64(o.settings.MaxAge)
}

// sizeFactor is the mean of the job's parts of the site's nodes and of its cores.
func (o *Order) sizeFactor(job *policy.BatchJob, asked amounts) float64 {
	site := o.capacityOf(nil)
	if site.nodes == 0 {
		return 0
	}
	nodes, cores := asked.nodes/site.nodes, asked.cores/site.cores
	if asked.cores == 0 {
		cores = nodes
	}
	size := (nodes + cores) / 2
	if o.settings.SizeOverTime {
		size = max(nodes, cores) / max(job.Estimate.Seconds()/60, 1)
	}
	size = min(size, 1)
	if o.settings.FavorSmall {
		return 1 - size
	}
	return size
}

// amounts are totals over some nodes.
type amounts struct{ nodes, cores, mebibytes, gpus float64 }

func (a *amounts) add(r protocol.Resources) {
	a.nodes++
	a.cores += float64(max(r.Cores, 1))
	a.mebibytes += float64(r.Memory >> 20)
	a.gpus += float64(r.GPUs)
}

// request returns what a job asks for. It has no cores if the job names only nodes.
func request(job *policy.BatchJob) amounts {
	needs := job.Spec.Needs
	if needs == nil {
		return amounts{nodes: float64(job.Nodes)}
	}
	all := protocol.Resources{}.Plus(needs.Resources, job.Nodes)
	if needs.Tasks > 0 {
		all.Cores = needs.Tasks * max(needs.TaskCores, 1)
	}
	all.Memory += int64(all.Cores) * needs.CoreMemory
	return amounts{float64(job.Nodes), float64(all.Cores), float64(all.Memory >> 20), float64(all.GPUs)}
}

// allocation returns what a job holds.
func (o *Order) allocation(job *policy.BatchJob) amounts {
	var held amounts
	for _, share := range job.Shares {
		for i := range pool.Indexes(o.nodes, share.Nodes) {
			if share.Resources == (protocol.Resources{}) {
				held.add(o.nodes[i].Group.Resources)
			} else {
				held.add(share.Resources)
			}
		}
	}
	return held
}

// capacityOf returns what a partition has, or the whole site for nil.
func (o *Order) capacityOf(p *protocol.Partition) amounts {
	total, known := o.capacity[p]
	if known {
		return total
	}
	members := protocol.NodeSet{{0, math.MaxInt}}
	if p != nil {
		members = p.Nodes
	}
	for i := range pool.Indexes(o.nodes, members) {
		total.add(o.nodes[i].Group.Resources)
	}
	o.capacity[p] = total
	return total
}
