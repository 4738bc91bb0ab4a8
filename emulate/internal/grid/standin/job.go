package standin

import "github.com/gridstage/gridstage/protocol"

// State is Slurm's word for how far a job or a step has come.
type State string

// The states. Completing is for a job that is over while its script has not yet exited,
// and accounting never shows it. Only an earlier attempt is Requeued.
const (
	Pending     State = "PENDING"
	Running     State = "RUNNING"
	Completing  State = "COMPLETING"
	Completed   State = "COMPLETED"
	Failed      State = "FAILED"
	Cancelled   State = "CANCELLED"
	Timeout     State = "TIMEOUT"
	NodeFail    State = "NODE_FAIL"
	Preempted   State = "PREEMPTED"
	OutOfMemory State = "OUT_OF_MEMORY"
	Requeued    State = "REQUEUED"
)

// Open reports whether s is the state of a job that has not ended.
func (s State) Open() bool { return s == Pending || s == Running || s == Completing }

// A Query selects jobs. An empty list selects all.
type Query struct {
	// Accounting asks for all jobs that there have been. Without it the controller answers,
	// which forgets a job MinJobAge after its end.
	Accounting bool `msgpack:"accounting"`
	// Clusters is by default the first alone. It may hold "all".
	Clusters []string `msgpack:"clusters"`
	// IDs are those of jobs, or of arrays for all their tasks.
	IDs   []ID     `msgpack:"ids"`
	Users []string `msgpack:"users"`
	Names []string `msgpack:"names"`
	// Open leaves out the jobs that have ended, and Since those that ended before it.
	Open  bool `msgpack:"open"`
	Since Date `msgpack:"since"`
	// Detail asks for each job's Detail, which is several times the rest.
	Detail bool `msgpack:"detail"`
	// After is where a Listing that had More goes on.
	After ID `msgpack:"after"`
}

// A Listing has jobs by ascending ID. Each task of an array is a job.
type Listing struct {
	Refusal *Refusal `msgpack:"refusal"`
	Now     Date     `msgpack:"now"`
	// Lag is how far accounting is behind. The jobs are as they are now even so.
	Lag  protocol.Duration `msgpack:"lag"`
	Jobs []Job             `msgpack:"jobs"`
	More bool              `msgpack:"more"`
	// Packed may hold the Jobs on their way. Package client unpacks them.
	Packed *Packed `msgpack:"packed"`
}

// A Job is as Slurm would tell of it, with the cluster's defaults filled in.
type Job struct {
	ID ID `msgpack:"id"`
	// Array is the ID of its array's first task, or zero. Task is its index there.
	Array    ID  `msgpack:"array"`
	Task     int `msgpack:"task"`
	Throttle int `msgpack:"throttle"`

	Name      string `msgpack:"name"`
	User      string `msgpack:"user"`
	Account   string `msgpack:"account"`
	QOS       string `msgpack:"qos"`
	Partition string `msgpack:"partition"`
	Cluster   string `msgpack:"cluster"`

	// Reason is Slurm's word, such as Priority, JobHeldUser or NonZeroExitCode. Empty is None.
	Reason   string `msgpack:"reason"`
	Priority int64  `msgpack:"priority"`
	Restarts int    `msgpack:"restarts"`
	// Limit is zero for none.
	Limit protocol.Duration `msgpack:"limit"`
	Attempt
	Detail *Detail `msgpack:"detail"`
}

// An Attempt is a job's time from one submission or requeue to the next.
type Attempt struct {
	State  State `msgpack:"state"`
	Submit Date  `msgpack:"submit"`
	// Eligible is zero while a hold or a dependency leaves it unknown.
	Eligible Date `msgpack:"eligible"`
	// Start is the expected one while the job is pending, if there is any. A job that is
	// cancelled then has none.
	Start Date `msgpack:"start"`
	End   Date `msgpack:"end"`
	// NodeList is a host list, and empty until the job starts. The amounts are totals: what
	// it has got, or until then what it asks for.
	NodeList string `msgpack:"node_list"`
	Nodes    int    `msgpack:"nodes"`
	CPUs     int    `msgpack:"cpus"`
	Memory   int64  `msgpack:"memory"`
	GPUs     int    `msgpack:"gpus"`
	ExitCode int    `msgpack:"exit_code"`
	Signal   int    `msgpack:"signal"`
}

// Detail is what few listings need of a job.
type Detail struct {
	// Request is as it was submitted or updated. Its Requeue is never nil, and its After has
	// only what is not met yet.
	Request Request `msgpack:"request"`
	UID     int     `msgpack:"uid"`
	GID     int     `msgpack:"gid"`
	Group   string  `msgpack:"group"`
	// ByUser says that a Cancelled job was cancelled by its user.
	ByUser bool `msgpack:"by_user"`
	// Backfilled says that it started out of turn.
	Backfilled bool `msgpack:"backfilled"`
	// These are the absolute paths that the request's patterns stand for.
	Stdout string `msgpack:"stdout"`
	Stderr string `msgpack:"stderr"`
	Stdin  string `msgpack:"stdin"`
	// Tasks counts those that it asks for. Memory and MemoryPerCPU are the request's or the
	// partition's default, and both zero if the job's memory is not counted.
	Tasks        int   `msgpack:"tasks"`
	Memory       int64 `msgpack:"memory"`
	MemoryPerCPU int64 `msgpack:"memory_per_cpu"`
	// Shares are what it has of each of its nodes. The script runs on the first.
	Shares []Share `msgpack:"shares"`
	// Steps begin with the script's own, if it has one.
	Steps []Step `msgpack:"steps"`
	// Earlier are the attempts before this one, the oldest first.
	Earlier []Past `msgpack:"earlier"`
}

// A Share is what a job has of each of some nodes.
type Share struct {
	// NodeList is a host list of that many Nodes.
	NodeList string `msgpack:"node_list"`
	Nodes    int    `msgpack:"nodes"`
	protocol.Resources
}

// Past is an attempt that was followed by another.
type Past struct {
	Attempt
	Steps []Step `msgpack:"steps"`
}

// BatchStep is the Number of the step that is a job's script.
const BatchStep = -1

// A Step is a job's script, or one srun.
type Step struct {
	Number   int    `msgpack:"number"`
	Name     string `msgpack:"name"`
	State    State  `msgpack:"state"`
	Start    Date   `msgpack:"start"`
	End      Date   `msgpack:"end"`
	NodeList string `msgpack:"node_list"`
	Nodes    int    `msgpack:"nodes"`
	Tasks    int    `msgpack:"tasks"`
	CPUs     int    `msgpack:"cpus"`
	Exit     Exit   `msgpack:"exit"`
	// ByUser says that its user has cancelled this step, and not its job.
	ByUser bool `msgpack:"by_user"`
}
