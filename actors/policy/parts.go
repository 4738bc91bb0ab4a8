package policy

import "github.com/gridstage/gridstage/protocol"

// Parts are what the built-in batch policies are made of. A scenario replaces one
// by naming it in batch.order, admit, place or preempt, and keeps the rest. A part
// that is nil is the default. No part may change the view, and a Sort may only reorder.
type Parts struct {
	Order   Order
	Admit   Admit
	Place   Place
	Preempt Preempt
}

// Composed is a Batch that uses the Parts of its options.
type Composed interface {
	Batch
	// OrdersQueue is asked once. If it reports true, the view's Queue always holds
	// all the queued jobs in order of arrival, whatever their priority and the
	// site's depth.
	OrdersQueue() bool
}

// Order says which queued jobs come first. By default those are the jobs of the
// highest priority, and among them the oldest.
type Order interface {
	// Sort reorders jobs, which come in the default order. It is called once at
	// every decision, even with no jobs, so it can learn from the view's Ended.
	Sort(view *BatchView, jobs []*BatchJob)
}

// Scorer is an Order that computes priorities, which the trace then records.
type Scorer interface {
	Order
	// Score returns that of a job which the last Sort was given.
	Score(job *BatchJob) *protocol.Score
}

// Admit says which queued jobs may start. The others block nobody. The site's
// limits hold besides.
type Admit interface {
	// Begin is called first at every decision. It returns when to decide again even
	// if nothing happens, or zero.
	Begin(view *BatchView) (wake protocol.Time)
	// Check returns why a job may not start now, or nil if it may. A cause of your
	// own is shown as it is, so let it complete "It waited because ...".
	Check(job *BatchJob) *protocol.Reason
	// Start tells of a job that this decision starts on the given nodes.
	Start(job *BatchJob, shares []protocol.Share)
}

// Place says which nodes a job gets. By default those are the lowest-numbered.
type Place interface {
	// Sort puts first the rooms that the job should get. They come in order of their
	// nodes, and together they can hold it. They may be those of a time to come.
	Sort(job *BatchJob, rooms []Room)
}

// Room is a node that can take a part of a job.
type Room struct {
	Node  int
	Group *protocol.NodeGroup
	// Free is what the node has free for all of the job's estimate.
	Free protocol.Resources
	// Tasks is how many of the job's tasks fit, or 1 if the job asks per node.
	Tasks int
}

// Preempt says which running jobs make way for the first queued job that does not
// fit. By default none do.
type Preempt interface {
	// Victims returns the running jobs that may be preempted for a job, the most
	// expendable first. Only those are preempted whose nodes it needs.
	Victims(view *BatchView, job *BatchJob) []*BatchJob
}

// The constructors of the parts. Register one with actors.Provide. The Parts of
// its options are nil.
type (
	// NewOrder creates the Order of one site.
	NewOrder func(BatchOptions) Order
	// NewAdmit creates the Admit of one site.
	NewAdmit func(BatchOptions) Admit
	// NewPlace creates the Place of one site.
	NewPlace func(BatchOptions) Place
	// NewPreempt creates the Preempt of one site.
	NewPreempt func(BatchOptions) Preempt
)
