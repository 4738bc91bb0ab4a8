package protocol

// NetworkConfig spawns the wide-area network.
type NetworkConfig struct {
	Topology Topology `msgpack:"topology"`
}

// Topology is the wide area. Each link carries its bandwidth in both directions.
type Topology struct {
	// Uplinks lead from each site to its domain.
	Uplinks []Link `msgpack:"uplinks"`
	// Links join domains and routers. Without any, all domains meet in a core
	// that has no limit.
	Links []Link `msgpack:"links"`
}

// Link joins two places. Its bandwidth is in bytes/s.
type Link struct {
	From      string   `msgpack:"from"`
	To        string   `msgpack:"to"`
	Bandwidth float64  `msgpack:"bandwidth"`
	Latency   Duration `msgpack:"latency"`
}

// File is an input of jobs, with the sites that hold it.
type File struct {
	Name     string   `msgpack:"name"`
	Bytes    int64    `msgpack:"bytes"`
	Replicas []string `msgpack:"replicas"`
}

// Copy is the move of a file from one site to another.
type Copy struct {
	File  string `msgpack:"file"`
	Bytes int64  `msgpack:"bytes"`
	From  string `msgpack:"from"`
	To    string `msgpack:"to"`
}

// Transfer tells the network which copies the sender needs for a job. It starts those
// that are new, and abandons the sender's others for that job.
type Transfer struct {
	Job    JobID  `msgpack:"job"`
	Copies []Copy `msgpack:"copies"`
}

// Arrived tells the sender of a Transfer that one of its copies is complete.
type Arrived struct {
	Job  JobID `msgpack:"job"`
	Copy Copy  `msgpack:"copy"`
}

// Kind implements Message.
func (*NetworkConfig) Kind() string { return "network" }

// Kind implements Message.
func (*Transfer) Kind() string { return "transfer" }

// Kind implements Message.
func (*Arrived) Kind() string { return "arrived" }
