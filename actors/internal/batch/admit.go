package batch

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/gridstage/gridstage/actors"
	"github.com/gridstage/gridstage/actors/internal/slots"
	"github.com/gridstage/gridstage/actors/policy"
	"github.com/gridstage/gridstage/protocol"
)

const startedBefore = "it was running when the log's window began"

// noTerms are those of a job that names no user, account, QOS or partition.
var noTerms protocol.Terms

// admitAll takes the arrivals of an instant. Jobs that were held come in the order
// of their submission, and so before the new ones.
func (b *batch) admitAll(ctx actors.Context, submits []*protocol.Submit, anyHeld bool) error {
	if anyHeld && len(submits) > 1 {
		merged := new(protocol.Submit)
		for _, m := range submits {
			merged.Jobs = append(merged.Jobs, m.Jobs...)
		}
		slices.SortStableFunc(merged.Jobs, func(x, y protocol.Job) int { return cmp.Compare(x.Submit, y.Submit) })
		submits = []*protocol.Submit{merged}
	}
	for _, m := range submits {
		for i := range m.Jobs {
			if err := b.admit(ctx, &m.Jobs[i]); err != nil {
				return err
			}
		}
	}
	return nil
}

// admit queues a new job, or rejects one that the site can never run.
func (b *batch) admit(ctx actors.Context, submitted *protocol.Job) error {
	if b.jobs[submitted.ID] != nil {
		return fmt.Errorf("job %s was submitted twice", submitted.ID)
	}
	j := b.newJob(submitted)
	refusal := b.resolve(j)
	if refusal == "" && b.limits != nil {
		refusal = sentence(b.limits.Enter(b.describe(j)))
	}
	if refusal != "" {
		b.finish(j, protocol.Outcome{State: protocol.Rejected, Reason: refusal})
		return nil
	}
	b.jobs[submitted.ID] = j
	if !actors.Routine(submitted) {
		j.awaited = true
		b.awaited.add(submitted)
	}
	recorded := submitted.Recorded
	switch {
	case submitted.Past != nil:
		j.eligible = b.view.Now
	case recorded != nil:
		j.eligible = j.eligible.Add(-recorded.Age)
		if recorded.Running && b.resume(ctx, j) {
			return nil
		}
	}
	b.enqueue(j)
	return nil
}

// resolve gives a job the site's defaults. It returns why the site cannot run the job,
// if so.
func (b *batch) resolve(j *job) (refusal string) {
	config := b.config
	if j.spec.Nodes < 1 {
		return "it asks for no nodes"
	}
	if config.Cluster != nil || config.Accounting != nil {
		j.spec = new(*j.submitted)
		j.spec.Recorded = nil
	}
	if slots.HasNeeds(j.submitted) {
		j.spec = new(*j.spec)
		j.spec.Nodes, j.spec.Needs = slots.Count(j.submitted), nil
	}
	if config.Accounting != nil {
		j.spec.Terms = new(b.directory.Complete(*j.terms()))
	}
	if config.Cluster == nil {
		if j.spec.Nodes > config.Nodes.Len() && !config.Elastic {
			return fmt.Sprintf("it needs %d nodes, and %s has %d", j.spec.Nodes, config.Site, config.Nodes.Len())
		}
		return ""
	}
	var reason *protocol.Reason
	*j.spec, j.partition, reason = config.Cluster.Resolve(*j.spec)
	if reason != nil && config.Elastic && (reason.Cause == protocol.TooFewNodes || reason.Cause == protocol.TooManyTasks) {
		return "" // such nodes may yet come
	}
	return sentence(reason)
}

func sentence(reason *protocol.Reason) string {
	if reason == nil {
		return ""
	}
	return reason.String()
}

// resume starts a job that was running before the run began, behind the policy's back.
// It reports false if there is no room.
func (b *batch) resume(ctx actors.Context, j *job) bool {
	j.BatchJob = b.describe(j)
	placed := b.placeLowest(j)
	if placed.nodes == nil {
		j.BatchJob = nil
		return false
	}
	run := b.occupy(j, placed, policy.Start{Why: startedBefore})
	ctx.Send(b.site, &protocol.Start{Runs: []protocol.Run{run}})
	b.view.Disturbed = true
	return true
}

// describe returns a queued job as a policy sees it.
func (b *batch) describe(j *job) *policy.BatchJob {
	estimate := j.spec.Walltime
	if estimate == 0 {
		estimate = b.expectedDuration(j)
	}
	spec := j.spec
	if !b.plain {
		spec = withoutRecord(spec)
	}
	if b.perNode && b.config.Cluster == nil && spec.Needs != nil { // the site ignores them
		spec = new(*spec)
		spec.Needs = nil
	}
	var total protocol.Resources
	if spec.Command != nil {
		total = slots.Total(j.submitted)
	}
	described := take(&b.spares.described)
	*described = policy.BatchJob{
		ID:     j.spec.ID,
		Submit: j.spec.Submit,
		Nodes:  j.spec.Nodes,
		// Even a job that takes no time needs its nodes free for a moment.
		Estimate:  max(estimate, protocol.Microsecond),
		Spec:      spec,
		Terms:     j.terms(),
		Partition: j.partition,
		Eligible:  j.eligible,
		Total:     total,
	}
	return described
}

// withoutRecord returns a job without what a log has recorded, which no policy may see.
func withoutRecord(spec *protocol.Job) *protocol.Job {
	if spec.Recorded != nil {
		spec = new(*spec)
		spec.Recorded = nil
	}
	return spec
}

// work returns what the site is to do for a job.
func (b *batch) work(j *job) protocol.Work {
	w := j.spec.Work
	if w.Walltime == 0 && j.partition != nil {
		w.Walltime = j.partition.MaxTime
	}
	if j.spec.Walltime == 0 && b.limits != nil {
		limit := b.limits.MaxTime(j.terms())
		if limit > 0 {
			w.Walltime = min(cmp.Or(w.Walltime, limit), limit)
		}
	}
	if b.config.Cluster != nil && j.spec.Needs != nil && j.spec.Needs.Tasks > 0 {
		// Tasks are no faster for being scattered over more nodes.
		w.Runtime, w.Flop = w.Duration(j.spec.Nodes, b.config.Speed), 0
	}
	return w
}

func (b *batch) expectedDuration(j *job) protocol.Duration {
	w := b.work(j)
	return w.Bounded(j.spec.Nodes, b.config.Speed)
}
