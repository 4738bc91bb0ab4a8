package protocol

// Cluster describes a site whose nodes differ, are shared, or lie in partitions.
// A site without one hands out whole nodes, and ignores the Needs and the
// partition of a job.
type Cluster struct {
	// Groups hold each of the site's computing nodes once.
	Groups []NodeGroup `msgpack:"groups"`
	// Partitions may overlap. If there are none, a job's partition is ignored.
	Partitions []Partition `msgpack:"partitions"`
}

// Partition is a part of a site that jobs can name. A zero sets no limit and no default.
type Partition struct {
	Name  string  `msgpack:"name"`
	Nodes NodeSet `msgpack:"nodes"`
	// Default takes the jobs that name no partition. If no partition has it, such
	// jobs may use all nodes.
	Default bool `msgpack:"default"`

	// MaxTime rejects a longer walltime, or with Cut shortens it. It also ends a job
	// that has no walltime, and gets none from DefaultTime.
	MaxTime     Duration `msgpack:"max_time"`
	Cut         bool     `msgpack:"cut"`
	DefaultTime Duration `msgpack:"default_time"`
	MinNodes    int      `msgpack:"min_nodes"`
	MaxNodes    int      `msgpack:"max_nodes"`
	// AllowAccounts and AllowQOS, if set, reject the jobs that name any other.
	AllowAccounts []string `msgpack:"allow_accounts"`
	AllowQOS      []string `msgpack:"allow_qos"`

	// DefaultMemory and DefaultCoreMemory are for a job that asks for no memory.
	DefaultMemory     int64 `msgpack:"default_memory"`
	DefaultCoreMemory int64 `msgpack:"default_core_memory"`
	// Exclusive gives every job whole nodes.
	Exclusive bool `msgpack:"exclusive"`

	// Tier lets the partition's jobs preempt those of a lower tier, where the site
	// preempts by partition. Preempted is what then becomes of its own jobs.
	Tier      int  `msgpack:"tier"`
	Preempted Fate `msgpack:"preempted"`
	// Priority counts in a multifactor priority, and LeastLoaded in Slurm's choice of nodes.
	Priority    int  `msgpack:"priority"`
	LeastLoaded bool `msgpack:"least_loaded"`
}

// Fate is what becomes of a job that another would preempt. The default is to be requeued.
type Fate string

// The fates, by their names in a scenario.
const (
	FateRequeue Fate = "requeue"
	FateCancel  Fate = "cancel"
	FateSpare   Fate = "off"
)
