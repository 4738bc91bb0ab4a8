package protocol

// The messages by which a job leaves a site without ending: to be tried again, or
// to wait somewhere better.

// The states of an Exit after which the job may run again. No Outcome has them.
const (
	// Interrupted says that the run lost a worker.
	Interrupted State = "INTERRUPTED"
	// Declined says that the run never began, because its workers had just stopped
	// taking jobs.
	Declined State = "DECLINED"
	// Misplaced says that the command has failed on a worker that may well be at
	// fault, and that there is another which has not tried.
	Misplaced State = "MISPLACED"
)

// Setbacks counts the attempts of a job that went wrong and were followed by another.
type Setbacks struct {
	// Failures each used up a retry. Losses each lost a worker, and used none.
	Failures int `msgpack:"failures"`
	Losses   int `msgpack:"losses"`
	// Preemptions each made way for another job, and used none either.
	Preemptions int `msgpack:"preemptions"`
	// FailedOn has the workers on which a command has failed, the latest last.
	FailedOn []WorkerID `msgpack:"failed_on"`
}

// Requeued records the decision to run a job again after an attempt has ended.
type Requeued struct {
	Job JobID `msgpack:"job"`
	// Why completes the sentence "It was queued again because ...".
	Why string `msgpack:"why"`
}

// Returned gives jobs back to the scheduler that their Return names. Each has its Past.
type Returned struct {
	Jobs []Job `msgpack:"jobs"`
	// For is the site of the Recall that this answers, if it answers one.
	For string `msgpack:"for"`
	// Why completes the sentence "It left the site because ...".
	Why string `msgpack:"why"`
}

// Follow asks a batch system for its Load now, and again whenever that changes.
type Follow struct {
	// Stop ends that.
	Stop bool `msgpack:"stop"`
}

// Load says which jobs a site could take, and whether it has too few or too many.
type Load struct {
	// Working are the nodes that take jobs, busy or not.
	Working Capacity `msgpack:"working"`
	// Down are the others, on a site with a Cluster.
	Down NodeSet `msgpack:"down"`
	// Spare are the free nodes for which no job is queued.
	Spare Capacity `msgpack:"spare"`
	// Queued says that jobs are waiting.
	Queued bool `msgpack:"queued"`
}

// Capacity counts nodes. Leases are those among them that will not stay.
type Capacity struct {
	Nodes  int     `msgpack:"nodes"`
	Leases []Lease `msgpack:"leases"`
	// Workers says, on a real site, whose slots they are and what goes with them.
	Workers []NodeGroup `msgpack:"workers"`
}

// Lease says when nodes leave their site, as a pilot's do. They take only jobs
// whose walltime ends by then.
type Lease struct {
	Nodes NodeSet `msgpack:"nodes"`
	Until Time    `msgpack:"until"`
}

// Recall asks a batch system for as many of the sender's queued jobs as could
// start at once on another site. It answers with Returned if it has any.
type Recall struct {
	For   string   `msgpack:"for"`
	Spare Capacity `msgpack:"spare"`
}

// Kind implements Message.
func (*Requeued) Kind() string { return "requeued" }

// Kind implements Message.
func (*Returned) Kind() string { return "returned" }

// Kind implements Message.
func (*Follow) Kind() string { return "follow" }

// Kind implements Message.
func (*Load) Kind() string { return "load" }

// Kind implements Message.
func (*Recall) Kind() string { return "recall" }
