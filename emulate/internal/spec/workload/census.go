package workload

import "github.com/gridstage/gridstage/protocol"

// A Census counts the jobs of a log, and what they ask for.
type Census struct {
	Jobs int
	// Widest is the most nodes that any job asks for.
	Widest int
	// Unestimated counts the jobs without a walltime, and Timed those whose work is a run time.
	Unestimated, Timed int
	// Memory, GPUs and Features count the jobs that ask for any.
	Memory, GPUs, Features int
	// Held counts the jobs that may have to wait before they are queued, and Awaited
	// those of a selection that others wait for.
	Held, Awaited int

	first, last protocol.Time
}

func (c *Census) tally(e *Entry) {
	job := &e.Job
	if c.Jobs == 0 {
		c.first = job.Submit
	}
	c.first, c.last = min(c.first, job.Submit), max(c.last, job.Submit)
	c.Jobs++
	c.Widest = max(c.Widest, job.Nodes)
	c.Unestimated += oneIf(e.unestimated)
	c.Timed += oneIf(job.Runtime > 0)
	c.Held += oneIf(e.hold != nil || e.held > 0)
	c.Awaited += oneIf(job.Owner == protocol.Holder)
	c.Memory += oneIf(e.memoryDropped)
	needs := job.Needs
	if needs != nil {
		c.Memory += oneIf(needs.Memory > 0 || needs.CoreMemory > 0)
		c.GPUs += oneIf(needs.GPUs > 0)
		c.Features += oneIf(needs.Features != nil)
	}
}

func oneIf(condition bool) int {
	if condition {
		return 1
	}
	return 0
}

// Span returns the time from the first submission to the last.
func (c *Census) Span() protocol.Duration { return c.last.Sub(c.first) }
