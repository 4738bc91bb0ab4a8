package protocol

// Multifactor holds the settings of the order that ranks jobs by a weighted sum,
// as Slurm's multifactor priority does.
type Multifactor struct {
	Weights Weights `msgpack:"weights"`
	// Period is how often usage and priorities are brought up to date.
	Period Duration `msgpack:"period"`
	// HalfLife is the time after which usage counts half. With zero it never fades.
	HalfLife Duration `msgpack:"half_life"`
	// MaxAge is the wait that earns the whole weight of age.
	MaxAge Duration `msgpack:"max_age"`
	// AgeFromSubmit also counts the time for which a job was held.
	AgeFromSubmit bool `msgpack:"age_from_submit"`
	// FavorSmall gives the weight of size to small jobs, and not to large ones.
	FavorSmall bool `msgpack:"favor_small"`
	// SizeOverTime divides a job's size by its walltime in minutes.
	SizeOverTime bool `msgpack:"size_over_time"`
	// Raw lists the factors that are not scaled to the range from 0 to 1. It may
	// hold "account", "partition", "qos" and "resources".
	Raw []string `msgpack:"raw"`
	// Billing says what a second of a job counts as usage. In a partition that it
	// does not list, that is the job's cores.
	Billing []Prices `msgpack:"billing"`
	// BillLargest counts only the dearest of a job's resources, and not their sum.
	BillLargest bool `msgpack:"bill_largest"`
}

// Prices are what the partition Name charges for one of each resource, and for a
// GiB of memory.
type Prices struct {
	Name   string  `msgpack:"name"`
	Nodes  float64 `msgpack:"nodes"`
	Cores  float64 `msgpack:"cores"`
	Memory float64 `msgpack:"memory"`
	GPUs   float64 `msgpack:"gpus"`
}

// Weights are the points that a job gets for a factor of 1.
type Weights struct {
	Age       float64 `msgpack:"age"`
	FairShare float64 `msgpack:"fair_share"`
	Size      float64 `msgpack:"size"`
	Partition float64 `msgpack:"partition"`
	QOS       float64 `msgpack:"qos"`
	Account   float64 `msgpack:"account"`

	// The factor of a resource is the job's part of what its partition has. A raw
	// factor is the amount itself, with memory in MiB.
	Nodes  float64 `msgpack:"nodes"`
	Cores  float64 `msgpack:"cores"`
	Memory float64 `msgpack:"memory"`
	GPUs   float64 `msgpack:"gpus"`
}

// DefaultMultifactor returns Slurm's defaults, in which every weight is zero.
func DefaultMultifactor() Multifactor {
	return Multifactor{Period: 5 * Minute, HalfLife: 7 * Day, MaxAge: 7 * Day}
}

// PastUsage is what a user consumed before time zero. Fair-share starts from it.
type PastUsage struct {
	User        string  `msgpack:"user"`
	Account     string  `msgpack:"account"`
	QOS         string  `msgpack:"qos"`
	CoreSeconds float64 `msgpack:"core_seconds"`
	// Age is how long before time zero it was consumed.
	Age Duration `msgpack:"age"`
}

// Slurm holds the settings of the batch policy "slurm". A count of zero is no limit.
type Slurm struct {
	// Delay is the least time between two main passes that events bring about.
	// Such a pass looks at Depth jobs.
	Delay Duration `msgpack:"delay"`
	Depth int      `msgpack:"depth"`
	// Interval is the time between the main passes that look at the whole queue.
	Interval Duration `msgpack:"interval"`
	// Uptime is how long those intervals, and that of backfilling, have been counted at
	// time zero. No log tells, so what changes with it is chance.
	Uptime Duration `msgpack:"uptime"`
	// RequeueDelay is the time for which a preempted job is held.
	RequeueDelay Duration `msgpack:"requeue_delay"`
	// OverTime is how long a job may outstay its walltime.
	OverTime Duration `msgpack:"over_time"`
	Backfill Backfill `msgpack:"backfill"`
}

// Backfill holds the settings of the pass in which Slurm starts jobs out of turn.
type Backfill struct {
	// Interval is the least time between two passes. With zero there are none.
	Interval Duration `msgpack:"interval"`
	// Window is how far a pass plans ahead, and Resolution what it rounds times to.
	Window     Duration `msgpack:"window"`
	Resolution Duration `msgpack:"resolution"`
	// Depth and its kin limit the jobs that a pass tries, and Starts those that it starts.
	Depth             int `msgpack:"depth"`
	DepthPerUser      int `msgpack:"depth_per_user"`
	DepthPerPartition int `msgpack:"depth_per_partition"`
	Starts            int `msgpack:"starts"`
	// DepthPerArray limits the reservations for the jobs of one array.
	DepthPerArray int `msgpack:"depth_per_array"`
	// ReserveAfter is how long a job must have waited to get a reservation.
	ReserveAfter Duration `msgpack:"reserve_after"`
}

// DefaultSlurm returns the settings of a Slurm as it comes.
func DefaultSlurm() Slurm {
	return Slurm{
		Delay:        3 * Second,
		Depth:        100,
		Interval:     Minute,
		RequeueDelay: 121 * Second,
		Backfill:     Backfill{Interval: 30 * Second, Window: Day, Resolution: Minute, Depth: 500, DepthPerArray: 20},
	}
}
