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
}

// The addresses of those who use a standing grid.
const (
	// Users submit and cancel jobs.
	Users Address = World + "/users"
	// Workers get a real site's Launch and Kill, and send it Done and NodesChanged.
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
}

// Kind implements Message.
func (*RealSiteConfig) Kind() string { return "real-site" }

// Kind implements Message.
func (*Launch) Kind() string { return "launch" }
