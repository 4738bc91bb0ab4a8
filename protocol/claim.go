package protocol

// The messages by which a grid scheduler and its runners use a batch system,
// over which they have no control.

// Watch asks a batch system for an Availability now, and again after it changes:
// at once, or at the next multiple of Every. A refused Claim brings one too.
type Watch struct {
	Every Duration `msgpack:"every"`
	// Quiet is for the built-in KOALA, while it does nothing on a report but remember it.
	// The reports are then of a kind of its own, and after some of them the watch lapses.
	Quiet bool `msgpack:"quiet"`
}

// Availability counts the working nodes that a site's own jobs leave. Their sum
// does not change with claims, so a scheduler that subtracts all that it has
// placed gets the idle count, whichever of its claims have arrived.
type Availability struct {
	Idle    int `msgpack:"idle"`
	Claimed int `msgpack:"claimed"`
}

// Claim asks a batch system for idle nodes, beside any that the sender holds. It
// is Granted or Refused once the site's own jobs have had their turn.
type Claim struct {
	Job JobID `msgpack:"job"`
	// Part is for the sender, to match the answer.
	Part  int `msgpack:"part"`
	Nodes int `msgpack:"nodes"`
	// From, if it is ahead, makes this an advance reservation. Unless that is
	// refused at once, it is answered at that time.
	From Time `msgpack:"from"`
	// Until is when the sender expects to release all its nodes.
	Until Time `msgpack:"until"`
	// Malleable says that the nodes may be released one by one.
	Malleable bool `msgpack:"malleable"`
	// Lasting is the time until which the nodes must stay at the site.
	Lasting Time `msgpack:"lasting"`
}

// Granted gives the nodes of a Claim. They are held until a Release.
type Granted struct {
	Job   JobID   `msgpack:"job"`
	Part  int     `msgpack:"part"`
	Nodes NodeSet `msgpack:"nodes"`
	// Submissions counts the requests that it took, and Ready is when the last is
	// through and the nodes can be used.
	Submissions int  `msgpack:"submissions"`
	Ready       Time `msgpack:"ready"`
}

// Refused turns a Claim down.
type Refused struct {
	Job  JobID  `msgpack:"job"`
	Part int    `msgpack:"part"`
	Why  string `msgpack:"why"`
	// Rivals are the jobs that the site started last, and that hold the nodes
	// which are missing.
	Rivals []JobID `msgpack:"rivals"`
}

// Release gives claimed nodes back.
type Release struct {
	Job   JobID   `msgpack:"job"`
	Nodes NodeSet `msgpack:"nodes"`
	// All gives back all the sender's nodes, and withdraws its open claims.
	All bool `msgpack:"all"`
	// Until replaces that of the claims, for the nodes that are kept.
	Until Time `msgpack:"until"`
}

// Lost tells a runner that nodes which it holds have failed. It must release them.
type Lost struct {
	Job   JobID   `msgpack:"job"`
	Nodes NodeSet `msgpack:"nodes"`
}

// Kind implements Message.
func (*Watch) Kind() string { return "watch" }

// Kind implements Message.
func (*Availability) Kind() string { return "availability" }

// Kind implements Message.
func (*Claim) Kind() string { return "claim" }

// Kind implements Message.
func (*Granted) Kind() string { return "granted" }

// Kind implements Message.
func (*Refused) Kind() string { return "refused" }

// Kind implements Message.
func (*Release) Kind() string { return "release" }

// Kind implements Message.
func (*Lost) Kind() string { return "lost" }
