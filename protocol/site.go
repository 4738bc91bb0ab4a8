package protocol

// SiteConfig spawns an emulated site.
type SiteConfig struct {
	Name string `msgpack:"name"`
	// Speed is that of one node, in flop/s.
	Speed float64 `msgpack:"speed"`
	// Bandwidth is that of the front end's link in each direction, in bytes/s.
	Bandwidth float64   `msgpack:"bandwidth"`
	Failures  []Failure `msgpack:"failures"`
	// Numerics is set where tasks have results.
	Numerics *Numerics `msgpack:"numerics"`
}

// Failure takes nodes out of service.
type Failure struct {
	Nodes NodeSet `msgpack:"nodes"`
	At    Time    `msgpack:"at"`
	// Until is the time of the repair, or Never.
	Until Time `msgpack:"until"`
}

// Start tells a site to run jobs.
type Start struct {
	Runs []Run `msgpack:"runs"`
}

// Run is one attempt at a job.
type Run struct {
	Job JobID `msgpack:"job"`
	// Attempt counts from 1.
	Attempt int     `msgpack:"attempt"`
	Nodes   NodeSet `msgpack:"nodes"`
	// Peers holds all the nodes of a job that spans sites. A process's rank is
	// the place of its node among them.
	Peers NodeSet `msgpack:"peers"`
	// Why is the policy's reason to start the job now.
	Why string `msgpack:"why"`
	// Score is the job's priority, if the policy computes one.
	Score *Score `msgpack:"score"`
	// Shares say what the job holds of its nodes, unless it holds them whole.
	Shares []Share `msgpack:"shares"`
	// Overrun is how long after its walltime the job is killed.
	Overrun Duration `msgpack:"overrun"`
	Work
}

// Kill tells a site to abandon a run. The site does not answer.
type Kill struct {
	Job     JobID  `msgpack:"job"`
	Attempt int    `msgpack:"attempt"`
	Why     string `msgpack:"why"`
}

// Done tells a batch system that runs have ended. It may name a run that was
// killed at the same instant.
type Done struct {
	Exits []Exit `msgpack:"exits"`
}

// Exit is the end of one run. State, Reason and Result go into the job's Outcome.
type Exit struct {
	Job     JobID  `msgpack:"job"`
	Attempt int    `msgpack:"attempt"`
	State   State  `msgpack:"state"`
	Reason  string `msgpack:"reason"`
	Result  string `msgpack:"result"`
	// Worker is the one on which a command has failed.
	Worker WorkerID `msgpack:"worker"`
}

// NodesChanged tells a batch system which nodes have failed, and which are
// repaired or new.
type NodesChanged struct {
	Down NodeSet `msgpack:"down"`
	Up   NodeSet `msgpack:"up"`
	// Closed nodes finish the jobs that they have, and take no more until they are Up.
	Closed NodeSet `msgpack:"closed"`
	// Group describes the Up nodes that are new to a site with a Cluster. Its Nodes do
	// not count.
	Group *NodeGroup `msgpack:"group"`
	// Worker is the one whose slots the Up nodes are, on a real site. Its Nodes are all
	// its slots, which share its Memory and GPUs. An amount of zero is none.
	Worker *NodeGroup `msgpack:"worker"`
	// Until, if set, makes the Up nodes a Lease that ends then.
	Until Time `msgpack:"until"`
}

// Kind implements Message.
func (*SiteConfig) Kind() string { return "site" }

// Kind implements Message.
func (*Start) Kind() string { return "start" }

// Kind implements Message.
func (*Kill) Kind() string { return "kill" }

// Kind implements Message.
func (*Done) Kind() string { return "done" }

// Kind implements Message.
func (*NodesChanged) Kind() string { return "nodes-changed" }
