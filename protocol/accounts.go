package protocol

// Terms say whose a job is, and under which rules it runs. Any may be empty.
// Jobs may share one Terms.
type Terms struct {
	User      string `msgpack:"user"`
	Account   string `msgpack:"account"`
	QOS       string `msgpack:"qos"`
	Partition string `msgpack:"partition"`
}

// Accounting is what a batch system knows of its users. It also accepts users,
// accounts and QOS that are not listed.
type Accounting struct {
	Accounts []Account `msgpack:"accounts"`
	Members  []Member  `msgpack:"members"`
	QOS      []QOS     `msgpack:"qos"`
	Limits   []Limit   `msgpack:"limits"`
}

// Account is a node of the tree among which a site is shared.
type Account struct {
	Name string `msgpack:"name"`
	// Parent is empty for an account at the top.
	Parent string `msgpack:"parent"`
	// Shares is its claim on the site, relative to its siblings'. With -1 it has its
	// parent's standing. Shares and Priority count in a multifactor priority.
	Shares   int `msgpack:"shares"`
	Priority int `msgpack:"priority"`
	// DefaultQOS is for the jobs in and below it that get none from their Member.
	DefaultQOS string `msgpack:"default_qos"`
}

// Member is a user's place in one account.
type Member struct {
	User    string `msgpack:"user"`
	Account string `msgpack:"account"`
	// Shares and Priority are like an Account's.
	Shares   int `msgpack:"shares"`
	Priority int `msgpack:"priority"`
	// Default marks the account of the user's jobs that name none, and DefaultQOS is
	// the QOS of those that name none.
	Default    bool   `msgpack:"default"`
	DefaultQOS string `msgpack:"default_qos"`
}

// QOS is a quality of service.
type QOS struct {
	Name string `msgpack:"name"`
	// Priority counts in a multifactor priority. UsageFactor, if set, multiplies what
	// its jobs count against their fair share.
	Priority    int      `msgpack:"priority"`
	UsageFactor *float64 `msgpack:"usage_factor"`
	// Preempts names those whose jobs make way, where the site preempts by QOS.
	// Preempted is what then becomes of its own jobs.
	Preempts  []string `msgpack:"preempts"`
	Preempted Fate     `msgpack:"preempted"`
}

// Limit bounds what some jobs hold together. An amount of zero sets no bound, and
// a negative one allows none. A job that exceeds a limit by itself is rejected.
// Any other waits, and blocks nobody meanwhile.
type Limit struct {
	// Terms select the jobs. An empty one selects all, and an account also selects
	// those below it.
	Terms
	Per Scope `msgpack:"per"`
	// Rank lets limits override each other. A bound does not hold for a job that a limit
	// of a higher Rank, with the same Per, selects and bounds in the same amount. At
	// Rank zero it always holds.
	Rank int `msgpack:"rank"`
	// Jobs, Nodes and Resources bound the running jobs and their totals.
	Jobs  int `msgpack:"jobs"`
	Nodes int `msgpack:"nodes"`
	Resources
	// Submitted bounds the queued and running jobs. One more is rejected.
	Submitted int `msgpack:"submitted"`
	// Walltime bounds that of each job.
	Walltime Duration `msgpack:"walltime"`
}

// Scope says which of the jobs that a Limit selects count together. The empty
// Scope is all of them.
type Scope string

// The other scopes.
const (
	PerJob     Scope = "job"
	PerUser    Scope = "user"
	PerAccount Scope = "account"
)
