package protocol

// What the stand-in for Slurm adds to a job's life. Its jobs run on emulated sites.

// Script marks a job that was submitted to the stand-in.
type Script struct {
	// Live says that a real process stands for the job's work. The run lasts until Users
	// send its site the Done, or until its walltime. Runtime is only what it is planned with.
	Live bool `msgpack:"live"`
	// Warning, if set, is how long before its walltime the site sends Users a Warned.
	Warning Duration `msgpack:"warning"`
	// Requeue lets the job run again whenever it loses a node or is preempted, after its
	// site's delay for that. Without it the job ends then.
	Requeue bool `msgpack:"requeue"`
}

// Warned says that a run is near its walltime.
type Warned struct {
	Job     JobID `msgpack:"job"`
	Attempt int   `msgpack:"attempt"`
}

// Amend replaces what open jobs ask for. It goes to the Holder, which passes on those that
// it does not have. A batch system gives a waiting job back to the Holder in its new form.
// Of one that runs it changes only the Script and a shorter Walltime, until it waits again.
type Amend struct {
	Jobs []Job `msgpack:"jobs"`
}

// Evict has a batch system stop a run. It ignores one that is over.
type Evict struct {
	Job     JobID `msgpack:"job"`
	Attempt int   `msgpack:"attempt"`
	// Why completes the sentence "It was stopped because ...".
	Why string `msgpack:"why"`
	// End, if set, is how the job ends. Else it is queued again after the site's delay,
	// unless it is Preempted and that is not the fate of such a job.
	End       State `msgpack:"end"`
	Preempted bool  `msgpack:"preempted"`
}

// Trouble records a fault of the stand-in, which a scenario has planned or a user has injected.
type Trouble struct {
	// Fault is named as in the event, such as "node_fail" or "sbatch stall".
	Fault string `msgpack:"fault"`
	// Jobs selects the running jobs that it befalls: an id, or a pattern for their names.
	Jobs string `msgpack:"jobs"`
	// For is how long it lasts, or zero until another ends it. Lag is for "accounting lag".
	For Duration `msgpack:"for"`
	Lag Duration `msgpack:"lag"`
}

// Kind implements Message.
func (*Warned) Kind() string { return "warned" }

// Kind implements Message.
func (*Amend) Kind() string { return "amend" }

// Kind implements Message.
func (*Evict) Kind() string { return "evict" }

// Kind implements Message.
func (*Trouble) Kind() string { return "trouble" }
