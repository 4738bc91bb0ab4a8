package protocol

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
}

// Outlived tells a real site how an attempt has ended that the actors of an
// earlier epoch started there. The site ends the job, or submits it again.
type Outlived struct {
	Job  Job  `msgpack:"job"`
	Exit Exit `msgpack:"exit"`
}

// Numbered records the id under which users know a job that an actor has made up,
// such as the classifier's run of a task.
type Numbered struct {
	Jobs []JobID `msgpack:"jobs"`
	// As has an id for each of the Jobs.
	As []JobID `msgpack:"as"`
}

// Kind implements Message.
func (*WorkerChanged) Kind() string { return "worker-changed" }

// Kind implements Message.
func (*Outlived) Kind() string { return "outlived" }

// Kind implements Message.
func (*Numbered) Kind() string { return "numbered" }

// Kind implements Message.
func (*RealSiteConfig) Kind() string { return "real-site" }

// Kind implements Message.
func (*Launch) Kind() string { return "launch" }
