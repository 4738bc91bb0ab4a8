package workload

import (
	"cmp"

	"github.com/gridstage/gridstage/protocol"
)

// Entry is one job of a workload.
type Entry struct {
	// Name is the job's id in the file.
	Name string
	// Job has no ID yet, and its Hold names other jobs as the file does. It has a
	// destination only if its partition is a site.
	Job  protocol.Job
	Line int

	// site is the name of the job's partition, if partitions become sites.
	site string
	// width is the job's size in the log's unit. cpus counts the CPUs that it held,
	// if the log has both.
	width, cpus int
	// unestimated is set if the log gives no walltime.
	unestimated bool
	// memoryDropped is set if the log has a request for memory that Job has not.
	memoryDropped bool
	// A dependency may also name the job by group, the id of its array or heterogeneous
	// job, or by rawID, its own number in Slurm. Either may be empty.
	group, rawID string
	// copy is the ending that tells apart the copies of a resampled job.
	copy string
	hold *hold
	history
}

// A history is what a log says happened to a job.
type history struct {
	// wait is the time from submission to start, if started is set.
	wait    protocol.Duration
	started bool
	// held is the time from submission until the job was eligible.
	held protocol.Duration
	// withdrawn is the time from submission until a job that never ran was cancelled.
	withdrawn protocol.Duration
	// suspended is set for a job that gave up its nodes for a while.
	suspended bool

	// running and age are for a job that came before a window. See protocol.Recorded.
	running bool
	age     protocol.Duration
}

// startedAt notes a recorded start, which is negative if there is none.
func (e *Entry) startedAt(start protocol.Time) {
	e.started = start >= 0
	e.wait = max(start.Sub(e.Job.Submit), 0)
}

// recorded returns the history as a message has it, or nil if it is empty.
func (h *history) recorded() *protocol.Recorded {
	if *h == (history{}) {
		return nil
	}
	r := &protocol.Recorded{Wait: -1, Held: h.held, Withdrawn: h.withdrawn, Running: h.running, Age: h.age}
	if h.started {
		r.Wait = h.wait
	}
	return r
}

// terms returns the job's terms, which are empty if it has none.
func (e *Entry) terms() protocol.Terms {
	if e.Job.Terms == nil {
		return protocol.Terms{}
	}
	return *e.Job.Terms
}

// JobOf returns the job as one of the named workload. It goes to the given
// scheduler, unless its partition has a site.
func (e *Entry) JobOf(workload string, to protocol.Address) protocol.Job {
	job := e.Job
	job.ID, job.To = protocol.NewJobID(workload, e.Name), cmp.Or(job.To, to)
	if job.Hold == nil {
		return job
	}
	inWorkload := func(names []protocol.JobID) (ids []protocol.JobID) {
		for _, name := range names {
			ids = append(ids, protocol.NewJobID(workload, string(name)))
		}
		return ids
	}
	hold := *job.Hold
	hold.After, hold.AfterAny = inWorkload(hold.After), inWorkload(hold.AfterAny)
	if hold.Array != "" {
		hold.Array = protocol.NewJobID(workload, string(hold.Array))
	}
	job.Hold = &hold
	return job
}

// asTasks turns the job's width into that many cores, on any nodes.
func (e *Entry) asTasks(coreMemory int64) {
	e.Job.Needs = &protocol.Needs{Tasks: e.Job.Nodes, CoreMemory: coreMemory}
	e.Job.Nodes = 1
}
