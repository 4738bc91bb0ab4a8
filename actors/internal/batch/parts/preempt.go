package parts

import (
	"cmp"
	"slices"

	"github.com/gridstage/gridstage/actors/internal/batch/accounts"
	"github.com/gridstage/gridstage/actors/policy"
	"github.com/gridstage/gridstage/protocol"
)

// A preempt offers the jobs of the lowest rank first, and among those the one that
// started last, which loses the least work.
type preempt struct {
	directory *accounts.Directory
	// may reports whether a job may preempt another.
	may  func(job, victim *policy.BatchJob) bool
	rank func(*policy.BatchJob) int
}

func byRank(o policy.BatchOptions, rank func(*policy.BatchJob) int) preempt {
	may := func(job, victim *policy.BatchJob) bool { return rank(job) > rank(victim) }
	return preempt{directory: accounts.NewDirectory(o.Site.Accounting), may: may, rank: rank}
}

func preemptByPriority(o policy.BatchOptions) policy.Preempt {
	return byRank(o, func(job *policy.BatchJob) int { return job.Spec.Priority })
}

func preemptByPartition(o policy.BatchOptions) policy.Preempt { return byRank(o, Tier) }

func preemptByQOS(o policy.BatchOptions) policy.Preempt {
	directory := accounts.NewDirectory(o.Site.Accounting)
	return preempt{
		directory: directory,
		may: func(job, victim *policy.BatchJob) bool {
			return job.Terms.QOS != victim.Terms.QOS && slices.Contains(directory.QOS(job.Terms.QOS).Preempts, victim.Terms.QOS)
		},
		rank: func(job *policy.BatchJob) int { return directory.QOS(job.Terms.QOS).Priority },
	}
}

func (p preempt) Victims(v *policy.BatchView, job *policy.BatchJob) (victims []*policy.BatchJob) {
	for _, running := range v.Running {
		if !running.Claimed && p.may(job, running) && p.directory.Fate(running) != protocol.FateSpare {
			victims = append(victims, running)
		}
	}
	slices.SortStableFunc(victims, func(a, b *policy.BatchJob) int {
		return cmp.Or(cmp.Compare(p.rank(a), p.rank(b)), cmp.Compare(b.Start, a.Start))
	})
	return victims
}
