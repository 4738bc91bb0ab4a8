package batch

import (
	"cmp"
	"slices"

	"github.com/gridstage/gridstage/actors"
	"github.com/gridstage/gridstage/actors/internal/batch/timeline"
	"github.com/gridstage/gridstage/protocol"
)

// answerInquiry predicts the free nodes by the jobs' own durations, with each
// planned job at its earliest fit. The backlog follows as if it filled the site.
func (b *batch) answerInquiry(ctx actors.Context, from protocol.Address) {
	now := ctx.Now()
	ends := make([]protocol.Step, len(b.view.Running))
	for i, running := range b.view.Running {
		ends[i] = protocol.Step{At: running.End, Free: running.Nodes}
		if j := b.jobs[running.ID]; j != nil {
			ends[i].At = j.start.Add(b.expectedDuration(j))
		}
	}
	slices.SortFunc(ends, func(a, b protocol.Step) int { return cmp.Compare(a.At, b.At) })
	free := timeline.New(now, b.view.Free.Len())
	for _, end := range ends {
		free.Rise(end.At, end.Free)
	}
	for _, r := range b.view.Reserved {
		free.Take(r.Start, r.End, r.Nodes)
	}
	lastStart := now
	for _, queued := range b.view.Queue {
		d := b.expectedDuration(b.jobs[queued.ID])
		start := free.Earliest(queued.Nodes, d)
		free.Take(start, start.Add(d), queued.Nodes)
		if start != protocol.Never {
			lastStart = max(lastStart, start)
		}
	}
	if working := b.working().Len(); b.backlog.len() > 0 && working > 0 {
		free.Take(lastStart, lastStart.Add(protocol.Seconds(b.backlog.nodeSeconds/float64(working))), working)
	}
	ctx.Send(from, &protocol.Forecast{Steps: free})
	if !slices.Contains(b.informed, from) {
		b.informed = append(b.informed, from)
	}
}

func (b *batch) expectedDuration(j *job) protocol.Duration {
	return j.spec.Bounded(j.spec.Nodes, b.config.Speed)
}

// outdateForecasts sends one notice for each forecast given. A busy site thus
// costs a metascheduler nothing between its own decisions, and a quiet one no
// inquiry.
func (b *batch) outdateForecasts(ctx actors.Context) {
	for _, to := range b.informed {
		ctx.Send(to, &protocol.Outdated{})
	}
	b.informed = b.informed[:0]
}
