package protocol

// BatchConfig spawns a site's batch system.
type BatchConfig struct {
	Site string `msgpack:"site"`
	// Nodes are those that compute, so not the front end.
	Nodes NodeSet `msgpack:"nodes"`
	// Elastic says that nodes may join later, so no job is too wide.
	Elastic bool    `msgpack:"elastic"`
	Speed   float64 `msgpack:"speed"`
	Policy  string  `msgpack:"policy"`
	// Depth is how many of the first queued jobs the policy plans for. Zero is all.
	Depth int `msgpack:"depth"`
	// ByNodes makes a reservation name its nodes, and not only count them.
	ByNodes bool `msgpack:"by_nodes"`
	// LocalFirst refuses claims while any of the site's own jobs is queued.
	LocalFirst bool `msgpack:"local_first"`
	// Collection says that the site knows only rigid jobs. A malleable job is then
	// one of them for each node, and each takes SubmitCost to submit.
	Collection bool     `msgpack:"collection"`
	SubmitCost Duration `msgpack:"submit_cost"`

	// Cluster is nil for a site of whole nodes that are all alike.
	Cluster    *Cluster    `msgpack:"cluster"`
	Accounting *Accounting `msgpack:"accounting"`
	// These name the parts of the policy that are not its defaults.
	Order   string `msgpack:"order"`
	Admit   string `msgpack:"admit"`
	Place   string `msgpack:"place"`
	Preempt string `msgpack:"preempt"`

	// Multifactor and Slurm are the settings of the order and the policy of those names.
	Multifactor *Multifactor `msgpack:"multifactor"`
	Slurm       *Slurm       `msgpack:"slurm"`
	Usage       []PastUsage  `msgpack:"usage"`
	// Origin is time zero in Unix seconds, or zero if it has no date.
	Origin int64 `msgpack:"origin"`
}

// Inquiry asks a batch system for its Forecast.
type Inquiry struct {
	// Estimates asks for one that goes by the jobs' walltimes, where they have one.
	Estimates bool `msgpack:"estimates"`
	// Outlooks is for the built-in metascheduler, which takes a message of its own in place of Outdated.
	Outlooks bool `msgpack:"outlooks"`
}

// Forecast predicts a site's free nodes, by the durations of its running and
// queued jobs. It holds until the batch system sends Outdated.
type Forecast struct {
	Steps []Step `msgpack:"steps"`
	// A site with a Cluster gives, in place of Steps, what its jobs will hold of each
	// node, and the nodes that take none.
	Busy []Span  `msgpack:"busy"`
	Down NodeSet `msgpack:"down"`
}

// Step says how many nodes are free from an instant until the next step.
type Step struct {
	At   Time `msgpack:"at"`
	Free int  `msgpack:"free"`
}

// Outdated tells an actor that the last Forecast it got no longer holds.
type Outdated struct{}

// Kind implements Message.
func (*BatchConfig) Kind() string { return "batch" }

// Kind implements Message.
func (*Inquiry) Kind() string { return "inquiry" }

// Kind implements Message.
func (*Forecast) Kind() string { return "forecast" }

// Kind implements Message.
func (*Outdated) Kind() string { return "outdated" }
