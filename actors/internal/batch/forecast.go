package batch

import (
	"cmp"
	"slices"

	"github.com/gridstage/gridstage/actors"
	"github.com/gridstage/gridstage/actors/internal/batch/parts"
	"github.com/gridstage/gridstage/actors/internal/batch/pool"
	"github.com/gridstage/gridstage/actors/internal/batch/timeline"
	"github.com/gridstage/gridstage/actors/internal/tidings"
	"github.com/gridstage/gridstage/actors/policy"
	"github.com/gridstage/gridstage/protocol"
)

// An Outlook is sent unasked, and may never be used. These bound what that can waste: how
// many follow one Inquiry, and how many jobs one may describe.
const (
	outlooksPerInquiry = 64
	jobsPerOutlook     = 128
)

// An inquirer is an actor that has to be told when the site changes.
type inquirer struct {
	address   protocol.Address
	estimates bool
	// outlooks is how many more it may get.
	outlooks int
}

// A durationOf says how long a forecast takes a job to run.
type durationOf func(*job) protocol.Duration

// estimatedDuration returns a job's walltime, or its own duration if it has none.
func (b *batch) estimatedDuration(j *job) protocol.Duration {
	return cmp.Or(b.work(j).Walltime, b.expectedDuration(j))
}

// answerInquiry predicts the free nodes by the jobs' durations or estimates, with each
// planned job at its earliest fit. Those beyond the depth follow as if they filled the site.
func (b *batch) answerInquiry(ctx actors.Context, from protocol.Address, inquiry *protocol.Inquiry) {
	duration, backlog := b.expectedDuration, b.backlog.nodeSeconds
	if inquiry.Estimates {
		duration, backlog = b.estimatedDuration, b.estimatedBacklog()
	}
	queue := b.byPriority()
	planned := queue[:b.plannedJobs()]
	for _, queued := range queue[len(planned):] {
		j := b.jobs[queued.ID]
		backlog += float64(duration(j).Seconds() * b.nodesUsed(j))
	}
	backlogTime := protocol.Seconds(backlog / float64(max(b.working().Len(), 1)))
	if b.config.Cluster == nil {
		ctx.Send(from, &protocol.Forecast{Steps: b.forecastCounts(ctx.Now(), planned, duration, backlogTime)})
	} else {
		ctx.Send(from, &protocol.Forecast{Busy: b.forecastNodes(ctx.Now(), planned, duration, backlogTime), Down: b.unavailable()})
	}
	asker := inquirer{address: from, estimates: inquiry.Estimates}
	if inquiry.Outlooks {
		asker.outlooks = outlooksPerInquiry
	}
	i := slices.IndexFunc(b.informed, func(other inquirer) bool { return other.address == from })
	if i < 0 {
		b.informed = append(b.informed, asker)
	} else {
		b.informed[i] = asker
	}
}

// byPriority returns the view's Queue in order of priority and then of arrival, so that
// a forecast does not depend on whether the policy has parts.
func (b *batch) byPriority() []*policy.BatchJob {
	if !b.showsAll || slices.IsSortedFunc(b.view.Queue, parts.ByPriority) {
		return b.view.Queue
	}
	return slices.SortedStableFunc(slices.Values(b.view.Queue), parts.ByPriority)
}

// plannedJobs returns how many queued jobs a forecast plans one by one. A policy that
// orders the queue sees more than the site's depth.
func (b *batch) plannedJobs() int {
	if b.config.Depth == 0 {
		return len(b.view.Queue)
	}
	return min(len(b.view.Queue), b.config.Depth)
}

// hasJobsBeyondDepth reports whether a forecast has more queued jobs than plannedJobs.
func (b *batch) hasJobsBeyondDepth() bool {
	return b.backlog.len() > 0 || b.plannedJobs() < len(b.view.Queue)
}

// leftByRunning returns the free nodes if no queued job starts.
func (b *batch) leftByRunning(now protocol.Time, duration durationOf) timeline.Profile {
	ends := make([]protocol.Step, len(b.view.Running))
	for i, running := range b.view.Running {
		ends[i] = protocol.Step{At: b.expectedEnd(running, duration), Free: running.Nodes}
	}
	slices.SortFunc(ends, func(a, b protocol.Step) int { return cmp.Compare(a.At, b.At) })
	unplanned := timeline.New(now, b.view.Free.Len())
	for _, end := range ends {
		unplanned.Rise(end.At, end.Free)
	}
	return unplanned
}

func (b *batch) forecastCounts(now protocol.Time, planned []*policy.BatchJob, duration durationOf, backlogTime protocol.Duration) timeline.Profile {
	var free timeline.Paged
	free.Reset(b.leftByRunning(now, duration))
	for _, r := range b.view.Reserved {
		free.Take(r.Start, r.End, r.Nodes)
	}
	lastStart := now
	for _, queued := range planned {
		start := free.Reserve(queued.Nodes, duration(b.jobs[queued.ID]))
		if start != protocol.Never {
			lastStart = max(lastStart, start)
		}
	}
	if b.hasJobsBeyondDepth() {
		free.Take(lastStart, lastStart.Add(backlogTime), b.working().Len())
	}
	return free.Profile()
}

func (b *batch) forecastNodes(now protocol.Time, planned []*policy.BatchJob, duration durationOf, backlogTime protocol.Duration) (busy []protocol.Span) {
	for _, running := range b.view.Running {
		busy = pool.Slot{Start: now, End: b.expectedEnd(running, duration), Shares: running.Shares}.AppendSpans(busy, "")
	}
	var free pool.Timeline
	free.Foresee(now, b.view.Nodes, busy)
	for _, slot := range free.Reserve(b.view.Reserved) {
		busy = slot.AppendSpans(busy, "")
	}
	lastStart := now
	for _, queued := range planned {
		expected := *queued
		expected.Estimate = max(duration(b.jobs[queued.ID]), protocol.Microsecond)
		slot := free.Earliest(&expected)
		if slot.Start != protocol.Never {
			free.Take(slot)
			busy, lastStart = slot.AppendSpans(busy, ""), max(lastStart, slot.Start)
		}
	}
	if b.hasJobsBeyondDepth() {
		busy = append(busy, protocol.Span{Nodes: b.working(), Start: lastStart, End: lastStart.Add(backlogTime)})
	}
	return busy
}

func (b *batch) expectedEnd(running *policy.BatchJob, duration durationOf) protocol.Time {
	if running.Claimed {
		return running.End
	}
	return running.Start.Add(duration(b.jobs[running.ID]))
}

// estimatedBacklog returns the node-seconds of the backlog, by its jobs' estimates.
func (b *batch) estimatedBacklog() (nodeSeconds float64) {
	for _, e := range b.backlog.entries {
		nodeSeconds += float64(b.estimatedDuration(e.job).Seconds() * b.nodesUsed(e.job))
	}
	return nodeSeconds
}

// outdateForecasts sends one notice for each forecast given. A busy site thus
// costs a metascheduler nothing between its own decisions, and a quiet one no
// inquiry. A site with few jobs sends outlooks for a while, which save that too.
func (b *batch) outdateForecasts(ctx actors.Context) {
	still := b.informed[:0]
	for _, to := range b.informed {
		if to.outlooks == 0 || !b.fitsOutlook() {
			ctx.Send(to.address, &protocol.Outdated{})
			continue
		}
		ctx.Send(to.address, b.outlook(ctx.Now(), to.estimates))
		to.outlooks--
		still = append(still, to)
	}
	b.informed = still
}

// fitsOutlook reports whether an Outlook can say all that a forecast goes by.
func (b *batch) fitsOutlook() bool {
	v := &b.view
	return b.config.Cluster == nil && len(v.Reserved) == 0 && !b.hasJobsBeyondDepth() && len(v.Running)+len(v.Queue) <= jobsPerOutlook
}

func (b *batch) outlook(now protocol.Time, estimates bool) *tidings.Outlook {
	duration := b.expectedDuration
	if estimates {
		duration = b.estimatedDuration
	}
	outlook := &tidings.Outlook{Steps: b.leftByRunning(now, duration)}
	for _, queued := range b.byPriority() {
		outlook.Queue = append(outlook.Queue, tidings.Demand{Nodes: queued.Nodes, Duration: duration(b.jobs[queued.ID])})
	}
	return outlook
}
