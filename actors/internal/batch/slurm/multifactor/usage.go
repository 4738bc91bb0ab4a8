package multifactor

import (
	"math"
	"slices"

	"github.com/gridstage/gridstage/actors/policy"
	"github.com/gridstage/gridstage/protocol"
)

// update counts usage up to the end of a period. Nothing has started or ended since
// the last decision, but for the view's Ended, which ran until now.
func (o *Order) update(until protocol.Time, view *policy.BatchView) {
	o.tree.fade(o.decay(until.Sub(o.updated)))
	for _, job := range slices.Concat(view.Running, view.Ended) {
		o.chargeRun(job, o.updated, until)
	}
	o.updated = until
}

// chargeRun counts what a job used between the end of a period and a later time.
// The use of each period fades as if it had all been at the period's beginning.
func (o *Order) chargeRun(job *policy.BatchJob, from, to protocol.Time) {
	if job.Claimed {
		return
	}
	period := o.settings.Period
	ran := to.Sub(max(from, job.Start))
	if ran <= 0 {
		return
	}
	first := ran % period
	seconds := float64(first.Seconds() * o.decay(ran))
	if ran >= period {
		seconds += float64(period.Seconds() * geometricSum(o.decay(period), int64(ran/period)))
	}
	o.charge(job.Terms, seconds*o.price(job))
}

func (o *Order) charge(terms *protocol.Terms, usage float64) {
	if factor := o.qos[terms.QOS].UsageFactor; factor != nil {
		usage = float64(usage * *factor)
	}
	o.tree.member(terms).usage += usage
}

// price returns what a second of a job counts.
func (o *Order) price(job *policy.BatchJob) float64 {
	held := o.allocation(job)
	for _, p := range o.settings.Billing {
		if job.Partition == nil || p.Name != job.Partition.Name {
			continue
		}
		nodes, cores, gpus := float64(p.Nodes*held.nodes), float64(p.Cores*held.cores), float64(p.GPUs*held.gpus)
		memory := float64(p.Memory * held.mebibytes / 1024)
		if o.settings.BillLargest {
			return max(nodes, cores, memory, gpus)
		}
		return nodes + cores + memory + gpus
	}
	return held.cores
}

// decay returns the part of some usage that still counts after a time.
func (o *Order) decay(age protocol.Duration) float64 {
	halfLife := o.settings.HalfLife
	if halfLife == 0 || age <= 0 {
		return 1
	}
	halvings := int(min(age/halfLife, 2000))
	return math.Ldexp(1/exp(math.Ln2*float64(age%halfLife)/float64(halfLife)), -halvings)
}

// exp sums the series of e to the power of x, for an x from 0 to 1. The bits of
// math.Exp depend on the processor.
func exp(x float64) float64 {
	sum := 1.0
	for n := 18.0; n > 0; n-- {
		sum = 1 + float64(sum*x)/n
	}
	return sum
}

// geometricSum returns the sum of the powers of a ratio, from the first to the nth.
func geometricSum(ratio float64, n int64) float64 {
	// A block is the sum of the first 1, 2, 4... powers, and ratio the last of them.
	sum, block := 0.0, ratio
	for ; n > 0; n /= 2 {
		if n%2 == 1 {
			sum = block + float64(sum*ratio)
		}
		block += float64(block * ratio)
		ratio *= ratio
	}
	return sum
}
