package policy

import "github.com/gridstage/gridstage/protocol"

// Batch decides which queued jobs of one site start. If it also implements
// actors.Inspector, a replay shows its state.
type Batch interface {
	// Decide is called once each time an instant settles at which something
	// happened on the site. It must not change the view.
	Decide(view *BatchView) BatchPlan
}

// NewBatch creates the policy of one site. Register it with actors.Provide.
type NewBatch func(BatchOptions) Batch

// BatchOptions are what a batch policy is created with.
type BatchOptions struct {
	Options
	// ByNodes asks that reservations name their nodes, and not only count them.
	ByNodes bool
}

// BatchView is a site as its policy sees it.
type BatchView struct {
	Now protocol.Time
	// Free holds the nodes that work and have no job.
	Free protocol.NodeSet
	// Running ascends by End, and Queue is in order of arrival. The pointer to
	// a job stays the same from its arrival to its end.
	//
	// Running also holds the nodes that grid jobs have claimed. Those come, change
	// and go without the policy, which only sees Disturbed.
	Running, Queue []*BatchJob
	// Reserved holds the advance reservations of grid jobs. A policy that ignores
	// them breaks them.
	Reserved []Reservation

	// The rest is what changed since the last decision, for a policy that keeps
	// its plan between decisions.

	// Arrived counts the new jobs, which are at the end of Queue.
	Arrived int
	// Ended holds the jobs that left Running, and Cancelled those that left Queue.
	Ended, Cancelled []*BatchJob
	// Disturbed reports any other change, such as a failed node or a job that
	// stays past its End. A kept plan is then void.
	Disturbed bool
}

// BatchJob is a queued or running job.
type BatchJob struct {
	ID     protocol.JobID
	Submit protocol.Time
	Nodes  int
	// Estimate is the time to plan with: the walltime, or else the job's own
	// duration. It is positive.
	Estimate protocol.Duration

	// Held and End are the nodes of a running job, and the time by which it is
	// expected to end. End is in the future.
	Held protocol.NodeSet
	End  protocol.Time
}

// Reservation promises some nodes for a span that has not begun.
type Reservation struct {
	Nodes      int
	Start, End protocol.Time
}

// BatchPlan is a policy's decision.
type BatchPlan struct {
	Start []Start
	// Wait gives reasons for jobs that stay queued. They go into the trace, so
	// give one when a job arrives, and not at every decision.
	Wait []Wait
	// Wake asks for a decision at that time even if nothing happens. It
	// replaces the Wake of the last plan; a time that is not ahead asks for none.
	Wake protocol.Time
}

// Start starts a queued job now.
type Start struct {
	Job *BatchJob
	// Nodes may be left empty, for the lowest-numbered free ones.
	Nodes protocol.NodeSet
	// Why completes the sentence "It started because ...".
	Why string
}

// Wait explains why a job stays queued.
type Wait struct {
	Job *BatchJob
	// Why completes the sentence "It waited because ...".
	Why string
	// Until is when the job is planned to start, or zero.
	Until protocol.Time
}
