package jobstate

import "github.com/gridstage/gridstage/protocol"

// Kind says what has happened to a job.
type Kind uint8

// The kinds of event. Each comment names the fields of Event that the kind sets.
const (
	// Submitted is a job's first Submit: Why.
	Submitted Kind = iota + 1
	// Outlived takes the place of Submitted for a job whose attempt began in an earlier
	// epoch and has just ended: Site, Exit. Ended or Requeued follows.
	Outlived
	// Sent passes the job from one scheduler to another: Why, Expected.
	Sent
	// Waiting gives a scheduler's reason not to start the job: Why, Wait.
	Waiting
	// Placed is KOALA's choice of sites, and Moved a change of it: Why, Placement.
	Placed
	Moved
	// Granted gives nodes to a job of KOALA: Site, Nodes, Expected (when they are ready).
	Granted
	// Started begins an attempt: Why, and Site, Nodes and Run if a batch system runs the
	// job, or else Sizes. It is a retry if Job.Attempt is more than 1.
	Started
	// Launched hands a site's part of an attempt to real workers: Site, Nodes, Launch.
	Launched
	// Aborted tells a site's real workers to abandon an attempt: Site, Why, Attempt.
	Aborted
	// Released gives nodes back to their site: Site, Nodes, Shrunk.
	Released
	// Killed is a batch system's end of an attempt: Site, Why, Attempt. The job is
	// queued there again, unless another event follows at once.
	Killed
	// Requeued queues the job again, after an attempt or after KOALA's placement: Why.
	Requeued
	// Returned gives the job back from a site to the scheduler that sent it: Site, Why,
	// and For if it is wanted for an idle site.
	Returned
	// Resized changes the size of a malleable job: Why, Sizes, Resize.
	Resized
	// Ended is a job's last event: Why, Outcome.
	Ended
	// Unmatched is the outcome of a job that is not open: Why, Outcome, and no Job.
	// It is an actor's fault, unless the Tracker has been shown only part of a trace.
	Unmatched
)

// An Event is one change to one job. What it points to may be kept and must not
// be changed.
type Event struct {
	Kind Kind
	// Job is as it is after the change.
	Job *Job
	// Time, From and To are those of the message that told of the change.
	Time     protocol.Time
	From, To protocol.Address

	// Why is the reason that the sender gave, if any.
	Why     string
	Site    string
	For     string
	Nodes   protocol.NodeSet
	Attempt int
	// Sizes counts the nodes of each of Job.Parts.
	Sizes []int
	// Expected is a time that the sender predicts, or protocol.Never.
	Expected protocol.Time
	// Shrunk says that the job goes on without the nodes.
	Shrunk bool

	Run       *protocol.Run
	Exit      *protocol.Exit
	Wait      *protocol.Wait
	Placement *protocol.Placement
	Launch    *protocol.Launch
	Resize    *protocol.Resized
	Outcome   *protocol.Outcome
}
