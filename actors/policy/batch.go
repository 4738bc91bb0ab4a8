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
	// Site is the configuration of the batch system.
	Site *protocol.BatchConfig
	// Parts are nil unless the site has a Cluster, limits, or a part that its scenario
	// names. Only a Composed policy may be given limits or named parts.
	Parts *Parts
}

// BatchView is a site as its policy sees it.
type BatchView struct {
	Now protocol.Time
	// Free holds the nodes that work and have no job.
	Free protocol.NodeSet
	// Nodes ascend by ID. They are there if the site has a Cluster, or if the policy
	// is Composed.
	Nodes []Node
	// Running ascends by End, and Queue is in order of priority and then of arrival,
	// cut at the site's depth.
	// The pointer to a job stays the same from its arrival to its end. A job that a
	// higher priority overtakes is Cancelled, and arrives again behind it.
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

// Node is one node of a site.
type Node struct {
	ID    int
	Group *protocol.NodeGroup
	// Free is what its jobs leave of the group's Capacity.
	Free protocol.Resources
	// Down says that it takes no job.
	Down bool
}

// BatchJob is a queued or running job.
type BatchJob struct {
	ID     protocol.JobID
	Submit protocol.Time
	Nodes  int
	// Estimate is the time to plan with: the walltime, or else the job's own
	// duration. It is positive.
	Estimate protocol.Duration

	// Spec has all of the job's fields, with the site's defaults, but not what a log
	// has recorded. Terms are those of Spec, and never nil.
	Spec  *protocol.Job
	Terms *protocol.Terms
	// Partition is nil if the job may use all nodes.
	Partition *protocol.Partition
	// Eligible is when it began to wait: its submission, the end of its hold, or its
	// return to the queue.
	Eligible protocol.Time
	// Claimed marks nodes that a grid job has claimed. Its Spec has only an ID.
	Claimed bool
	// Total is what all the processes of a command need. Its Nodes are a real site's
	// slots, one for each core, and its Spec has no Needs.
	Total protocol.Resources

	// Held and End are the nodes of a running job, and the time by which it is
	// expected to end. End is in the future.
	Held protocol.NodeSet
	End  protocol.Time
	// Start is when it started. Shares say what it holds of the Held nodes, where
	// the view has Nodes.
	Start  protocol.Time
	Shares []protocol.Share

	// Ran and State say how long a job in the view's Ended has run, and how that
	// attempt ended. State is empty if the batch system took its start back.
	Ran   protocol.Duration
	State protocol.State
}

// Reservation promises some nodes for a span that has not begun.
type Reservation struct {
	Nodes      int
	Start, End protocol.Time
}

// BatchPlan is a policy's decision.
type BatchPlan struct {
	// Preempt comes first, so the jobs in Start may use what it frees.
	Preempt []Preemption
	Start   []Start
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
	// Nodes may be left empty, for the lowest-numbered ones that have room.
	Nodes protocol.NodeSet
	// Shares, in place of Nodes, also say how the job's tasks are spread.
	Shares []protocol.Share
	// Why completes the sentence "It started because ...".
	Why string
	// Score is the job's priority, if the policy computes one.
	Score *protocol.Score
	// Overrun is how long after its walltime the job is killed.
	Overrun protocol.Duration
}

// Preemption ends the attempt of a running job. Unless its partition or QOS has it
// cancelled, the job is queued again, which uses up none of its retries.
type Preemption struct {
	Job *BatchJob
	// For is the queued job that it makes way for.
	For *BatchJob
	// Delay is how long it is held before it is queued.
	Delay protocol.Duration
}

// Wait explains why a job stays queued.
type Wait struct {
	Job *BatchJob
	// Why completes the sentence "It waited because ...".
	Why string
	// Reason, in place of Why, is a code that becomes a sentence when it is shown.
	Reason *protocol.Reason
	// Score is the job's priority, if the policy computes one.
	Score *protocol.Score
	// Ahead counts the jobs before it. It counts only from a policy that OrdersQueue.
	Ahead int
	// Until is when the job is planned to start, or zero.
	Until protocol.Time
}
