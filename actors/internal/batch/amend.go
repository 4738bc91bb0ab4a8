package batch

import (
	"github.com/gridstage/gridstage/actors"
	"github.com/gridstage/gridstage/protocol"
)

// What users and faults do to a job that has been admitted, short of cancelling it.

// evict stops a run.
func (b *batch) evict(ctx actors.Context, m *protocol.Evict) {
	j := b.jobs[m.Job]
	if j == nil || j.place != running || j.attempts != m.Attempt {
		return
	}
	end := m.End
	if m.Preempted && b.fateOf(j) == protocol.FateCancel {
		end = protocol.Killed
	}
	b.kill(ctx, j, m.Why)
	b.view.Disturbed = true
	if end != "" {
		b.finish(j, protocol.Outcome{State: end, Reason: m.Why})
		return
	}
	b.requeueAfter(ctx, j, b.requeueDelay(), m.Why)
}

// fateOf returns what becomes of a running job if it is preempted.
func (b *batch) fateOf(j *job) protocol.Fate {
	fate := b.directory.Fate(j.BatchJob)
	if script := j.submitted.Script; fate != protocol.FateSpare && script != nil && !script.Requeue {
		return protocol.FateCancel
	}
	return fate
}

func (b *batch) requeueDelay() protocol.Duration {
	if b.config.Slurm == nil {
		return 0
	}
	return b.config.Slurm.RequeueDelay
}

// amend gives the waiting jobs back to the holder, which decides afresh whether they may queue.
func (b *batch) amend(ctx actors.Context, specs []protocol.Job) {
	var back []protocol.Job
	for _, spec := range specs {
		j := b.jobs[spec.ID]
		if j == nil {
			continue
		}
		spec.Submit = j.submitted.Submit
		if j.place == running {
			b.amendRunning(ctx, j, &spec)
			continue
		}
		b.dequeue(j)
		b.forget(j)
		if j.attempts > 0 {
			spec.Past = j.past()
		}
		back = append(back, spec)
	}
	if back != nil {
		ctx.Send(protocol.Holder, &protocol.Submit{Jobs: back, Why: "its user changed it"})
	}
}

func (b *batch) amendRunning(ctx actors.Context, j *job, spec *protocol.Job) {
	limit := b.work(j).Walltime
	j.submitted, j.spec = new(*j.submitted), new(*j.spec)
	j.submitted.Script, j.spec.Script = spec.Script, spec.Script
	if spec.Walltime == 0 || limit > 0 && spec.Walltime >= limit {
		return
	}
	j.submitted.Walltime, j.spec.Walltime = spec.Walltime, spec.Walltime
	deadline := j.start.Add(spec.Walltime)
	ctx.SendAt(deadline, ctx.Self(), &protocol.Evict{
		Job: j.ID, Attempt: j.attempts, End: protocol.WalltimeReached, Why: "it reached the walltime that its user had shortened",
	})
	if deadline > b.view.Now && deadline < j.End {
		b.removeRunning(j.BatchJob)
		j.End = deadline
		b.insertRunning(j.BatchJob)
		b.view.Disturbed = true
	}
}
