package protocol

import "strings"

// Command is a program for real workers to run.
type Command struct {
	// Args are the program and its arguments. They never pass through a shell.
	Args []string `msgpack:"args"`
	// Env holds KEY=VALUE pairs. They may be secret, so a standing grid keeps
	// them from its actors and its trace.
	Env []string `msgpack:"env"`
	// Inputs are files or folders of the submitter, and Outputs of the job.
	Inputs  []string `msgpack:"inputs"`
	Outputs []string `msgpack:"outputs"`
	// Sites, if any, are the only ones whose workers can take the job.
	Sites []string `msgpack:"sites"`
	// MPI makes the job's processes the ranks of one MPI program.
	MPI bool `msgpack:"mpi"`
	// Image, if set, is that of the container in which each process runs.
	Image string `msgpack:"image"`
	// Stored are those of its inputs that a worker may have in its cache.
	Stored []StoredInput `msgpack:"stored"`
}

// StoredInput is an input of a command, as a standing grid has it.
type StoredInput struct {
	Key   string `msgpack:"key"`
	Bytes int64  `msgpack:"bytes"`
}

// Cached tells a metascheduler of a change in the cache of one of a site's workers.
type Cached struct {
	Site string `msgpack:"site"`
	// Added and Dropped are keys of StoredInputs.
	Added   []string `msgpack:"added"`
	Dropped []string `msgpack:"dropped"`
}

// WorkerID names a worker: its site, a slash, and a name that no other worker has.
type WorkerID string

// NewWorkerID returns the id of a site's worker.
func NewWorkerID(site, name string) WorkerID { return WorkerID(site + "/" + name) }

// Site returns that of the worker.
func (id WorkerID) Site() string {
	site, _, _ := strings.Cut(string(id), "/")
	return site
}

// The addresses of those who use a standing grid.
const (
	// Users submit and cancel jobs.
	Users Address = World + "/users"
	// Workers get a real site's Launch and Kill, and send it Done and WorkerChanged.
	Workers Address = World + "/workers"
)

// RealSiteConfig spawns a site whose nodes are the slots of real workers. It
// begins with none.
type RealSiteConfig struct {
	Name string `msgpack:"name"`
}

// Launch tells the workers of a real site to start a process on each node of a run.
type Launch struct {
	Job     JobID   `msgpack:"job"`
	Attempt int     `msgpack:"attempt"`
	Nodes   NodeSet `msgpack:"nodes"`
	// Peers holds the job's nodes on all sites.
	Peers NodeSet `msgpack:"peers"`
	// Hosts are those of the workers that have the Nodes, each named once.
	Hosts []string `msgpack:"hosts"`
}

// WorkerChanged tells a real site all that is true of one worker.
type WorkerChanged struct {
	Host string `msgpack:"host"`
	// Nodes are its slots. No other worker ever has them.
	Nodes NodeSet `msgpack:"nodes"`
	// Occupied are those of them that run jobs of an earlier epoch.
	Occupied NodeSet `msgpack:"occupied"`
	// Until is the end of its life, if that is limited.
	Until Time `msgpack:"until"`
	// Unavailable says why it takes no new jobs, and Gone that it never will again.
	Unavailable string `msgpack:"unavailable"`
	Gone        bool   `msgpack:"gone"`

	ID WorkerID `msgpack:"id"`
	// Memory and GPUs are what the jobs of earlier epochs leave of the worker's.
	Memory   int64    `msgpack:"memory"`
	GPUs     int      `msgpack:"gpus"`
	Features []string `msgpack:"features"`
}

// Requested records who has asked a standing grid to do something.
type Requested struct {
	By string `msgpack:"by"`
	// Action is cancel or requeue, of Jobs, or drain or undrain, of a Target.
	Action string  `msgpack:"action"`
	Jobs   []JobID `msgpack:"jobs"`
	Target string  `msgpack:"target"`
}

// Outlived tells a real site how an attempt has ended that the actors of an
// earlier epoch started there. The site ends the job, or submits it again.
type Outlived struct {
	Job  Job  `msgpack:"job"`
	Exit Exit `msgpack:"exit"`
}

// Numbered records the id under which users know a job, where that is not its own: for
// the classifier's run of a task, or for a task of an array in the stand-in for Slurm.
type Numbered struct {
	Jobs []JobID `msgpack:"jobs"`
	// As has an id for each of the Jobs.
	As []JobID `msgpack:"as"`
}

// Kind implements Message.
func (*WorkerChanged) Kind() string { return "worker-changed" }

// Kind implements Message.
func (*Cached) Kind() string { return "cached" }

// Kind implements Message.
func (*Requested) Kind() string { return "requested" }

// Kind implements Message.
func (*Outlived) Kind() string { return "outlived" }

// Kind implements Message.
func (*Numbered) Kind() string { return "numbered" }

// Kind implements Message.
func (*RealSiteConfig) Kind() string { return "real-site" }

// Kind implements Message.
func (*Launch) Kind() string { return "launch" }
