package protocol

// Request is what a job asks of KOALA. A job without one is a single rigid
// component of Job.Nodes.
type Request struct {
	// Components run at the same time, each on one site. If there are none, the
	// job is one component of Job.Nodes, or of Malleable.Min.
	Components []Component `msgpack:"components"`
	// Flexible lets the placement policy split that one component.
	Flexible bool `msgpack:"flexible"`
	// Priority names the job's queue. The highest is served first.
	Priority int `msgpack:"priority"`
	// Inputs name the files that every site of the job needs before it starts.
	Inputs []string `msgpack:"inputs"`
	// Slowdown multiplies the job's time while it spans sites. Zero leaves it to
	// RunnerSettings.
	Slowdown  float64    `msgpack:"slowdown"`
	Malleable *Malleable `msgpack:"malleable"`
}

// Component is a part of a job that needs nodes of a single site.
type Component struct {
	Label string `msgpack:"label"`
	// Nodes is the least size. MaxNodes, if set, makes it a range: a rigid job
	// starts with as many as are idle, and a malleable one may grow to it.
	Nodes    int `msgpack:"nodes"`
	MaxNodes int `msgpack:"max_nodes"`
	// Site is the only site that will do, or empty.
	Site string `msgpack:"site"`
}

// Malleable describes an application that can change its size as it runs.
type Malleable struct {
	// Min and Max bound the nodes of all components together.
	Min int `msgpack:"min"`
	Max int `msgpack:"max"`
	// Width, if set, is the size at which the job's Runtime and Walltime hold;
	// both scale with its speedup. Else Runtime holds at Min, and Walltime at any size.
	Width int `msgpack:"width"`
	// PowersOfTwo says that a component can use no other size.
	PowersOfTwo bool `msgpack:"powers_of_two"`
	// InStep makes KOALA change all components by the same amount. Otherwise it
	// offers what each site has, and the application picks.
	InStep bool `msgpack:"in_step"`
	// ResizeCost is how long a resize stops the computing.
	ResizeCost Duration `msgpack:"resize_cost"`
	// AdaptEvery is the computing time between adaptation points. At zero they
	// are everywhere. Drift is how far the first process runs ahead of the last.
	AdaptEvery Duration `msgpack:"adapt_every"`
	Drift      Duration `msgpack:"drift"`
	// Wants are the application's own events, in order of time.
	Wants []Want `msgpack:"wants"`

	// These name the parts of DYNACO. An empty name is the built-in part.
	Observe string `msgpack:"observe"`
	Decide  string `msgpack:"decide"`
	Plan    string `msgpack:"plan"`
	Execute string `msgpack:"execute"`
	// Rules are for the built-in decider. The first that matches counts.
	Rules []Rule `msgpack:"rules"`
}

// Want says that from some time after its start, an application wants that many
// nodes and no more. It asks for those it lacks, or releases the others.
type Want struct {
	After Duration `msgpack:"after"`
	Nodes int      `msgpack:"nodes"`
}

// Rule says what an application does about an event. A condition that is zero
// always holds.
type Rule struct {
	// On is the kind of event: offer or shrink.
	On string `msgpack:"on"`
	// RemainingBelow holds if the job would end within that time at its size.
	RemainingBelow Duration `msgpack:"remaining_below"`
	// GainBelow holds if the new size would make it less than that many times as fast.
	GainBelow float64 `msgpack:"gain_below"`
	// SizeAtLeast holds if it has that many nodes or more.
	SizeAtLeast int `msgpack:"size_at_least"`

	// Decline leaves the size as it is. Otherwise the event is accepted, and
	// Step, if set, is the most nodes to take of an offer.
	Decline bool `msgpack:"decline"`
	Step    int  `msgpack:"step"`
}
