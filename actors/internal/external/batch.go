package external

import (
	"cmp"
	"fmt"

	"github.com/gridstage/gridstage/actors"
	"github.com/gridstage/gridstage/actors/policy"
	"github.com/gridstage/gridstage/protocol"
)

// Batch returns the batch policy of a name.
func (l *Line) Batch(name string, options policy.BatchOptions) policy.Batch {
	if newPolicy, ok := actors.Lookup[policy.NewBatch](l.registry, name); ok {
		return newPolicy(options)
	}
	return &batchProxy{scheduler: l.dial(name), cluster: options.Site.Cluster, queued: map[protocol.JobID]*policy.BatchJob{}}
}

// A batchProxy tells only what has changed. The whole queue in every question
// would make a run's cost the square of its length.
type batchProxy struct {
	scheduler
	queued  map[protocol.JobID]*policy.BatchJob
	cluster *protocol.Cluster
	// asked says that the first question is past.
	asked bool
}

type batchQuestion struct {
	header
	Free      int              `json:"free"`
	FreeNodes ranges           `json:"free_nodes"`
	Ended     []protocol.JobID `json:"ended"`
	Cancelled []protocol.JobID `json:"cancelled"`
	Arrived   []queuedJob      `json:"arrived"`
	// These are there only after a change that the rest does not tell.
	Running  []runningJob  `json:"running,omitzero"`
	Reserved []reservation `json:"reserved,omitzero"`
	// Ran tells more of the jobs in Ended.
	Ran []endedJob `json:"ran,omitempty"`
	// These are there only on a site with a Cluster, and all but Room only at first.
	Room       []room      `json:"room,omitzero"`
	Groups     []group     `json:"groups,omitzero"`
	Partitions []partition `json:"partitions,omitzero"`
}

type reservation struct {
	Nodes int           `json:"nodes"`
	Start protocol.Time `json:"start"`
	End   protocol.Time `json:"end"`
}

type queuedJob struct {
	ID       protocol.JobID    `json:"id"`
	Submit   protocol.Time     `json:"submit"`
	Nodes    int               `json:"nodes"`
	Estimate protocol.Duration `json:"estimate"`
	Eligible protocol.Time     `json:"eligible"`
	Walltime protocol.Duration `json:"walltime"`
	Runtime  protocol.Duration `json:"runtime"`
	Flop     float64           `json:"flop"`
	details
}

func toQueuedJob(j *policy.BatchJob) queuedJob {
	return queuedJob{j.ID, j.Submit, j.Nodes, j.Estimate, j.Eligible, j.Spec.Walltime, j.Spec.Runtime, j.Spec.Flop, detailsOf(j.Spec)}
}

type endedJob struct {
	ID       protocol.JobID    `json:"id"`
	Duration protocol.Duration `json:"duration"`
	State    protocol.State    `json:"state"`
}

type runningJob struct {
	ID    protocol.JobID `json:"id"`
	Nodes int            `json:"nodes"`
	Held  ranges         `json:"held"`
	End   protocol.Time  `json:"end"`
}

type batchAnswer struct {
	Start []struct {
		Job protocol.JobID `json:"job"`
		On  ranges         `json:"on"`
		Why string         `json:"why"`
	} `json:"start"`
	Wait []struct {
		Job   protocol.JobID `json:"job"`
		Why   string         `json:"why"`
		Until protocol.Time  `json:"until"`
	} `json:"wait"`
	Wake protocol.Time `json:"wake"`
}

func (b *batchProxy) Decide(v *policy.BatchView) policy.BatchPlan {
	arrived := v.Queue[len(v.Queue)-v.Arrived:]
	for _, job := range v.Cancelled {
		delete(b.queued, job.ID)
	}
	for _, job := range arrived {
		b.queued[job.ID] = job
	}

	id := func(j *policy.BatchJob) protocol.JobID { return j.ID }
	question := batchQuestion{
		header:    b.header("batch"),
		Free:      v.Free.Len(),
		FreeNodes: toRanges(v.Free),
		Ended:     list(v.Ended, id),
		Cancelled: list(v.Cancelled, id),
		Arrived:   list(arrived, toQueuedJob),
		Ran:       list(v.Ended, func(j *policy.BatchJob) endedJob { return endedJob{j.ID, j.Ran, j.State} }),
	}
	if b.cluster != nil {
		question.Room = roomsOf(v.Nodes)
	}
	if b.cluster != nil && !b.asked {
		question.Groups, question.Partitions = list(b.cluster.Groups, toGroup), list(b.cluster.Partitions, toPartition)
	}
	b.asked = true
	if v.Disturbed {
		question.Running = list(v.Running, func(j *policy.BatchJob) runningJob {
			return runningJob{j.ID, j.Nodes, toRanges(j.Held), j.End}
		})
		question.Reserved = list(v.Reserved, func(r policy.Reservation) reservation { return reservation(r) })
	}
	var answer batchAnswer
	b.ask(question, &answer)
	if answer.Wake != 0 && answer.Wake <= v.Now {
		b.failf("asked to be woken at %v, which is not ahead; times are in microseconds", answer.Wake)
	}
	return b.plan(&answer)
}

// plan only translates. Whether the jobs fit is for the batch system to check.
func (b *batchProxy) plan(answer *batchAnswer) policy.BatchPlan {
	plan := policy.BatchPlan{Wake: answer.Wake}
	for _, s := range answer.Start {
		nodes, err := s.On.set()
		if err != nil {
			b.failf("started job %q on nodes that make no sense: %v", s.Job, err)
		}
		why := cmp.Or(s.Why, fmt.Sprintf("scheduler %s started it", b.name))
		plan.Start = append(plan.Start, policy.Start{Job: b.find(s.Job, "started"), Nodes: nodes, Why: why})
		delete(b.queued, s.Job)
	}
	for _, w := range answer.Wait {
		why := cmp.Or(w.Why, fmt.Sprintf("scheduler %s held it back", b.name))
		plan.Wait = append(plan.Wait, policy.Wait{Job: b.find(w.Job, "explained the wait of"), Why: why, Until: w.Until})
	}
	return plan
}

func (b *batchProxy) find(id protocol.JobID, did string) *policy.BatchJob {
	job := b.queued[id]
	if job == nil {
		b.failf("%s job %q, which is not queued", did, id)
	}
	return job
}
