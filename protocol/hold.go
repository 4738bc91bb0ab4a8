package protocol

// Holder is the actor that keeps the jobs with a Hold until they are eligible, and
// then submits them to their To. It must be the Owner of every job that another
// waits for, unless Users submit the job that waits. They then send Concluded.
const Holder Address = "holder"

// HolderConfig spawns the Holder.
type HolderConfig struct{}

// Hold keeps a job out of every queue until all its conditions are met.
type Hold struct {
	// After are the jobs that must succeed first. If one does not, the job is killed.
	After []JobID `msgpack:"after"`
	// AfterAny are the jobs that must end first, in any way.
	AfterAny []JobID `msgpack:"after_any"`
	// Delay is the time that must pass after the last of those has ended.
	Delay Duration `msgpack:"delay"`
	// Until is the earliest time. In a job that the Holder has passed on, it is the
	// time from which nothing but a throttle held it.
	Until Time `msgpack:"until"`
	// Array names the array that the job belongs to. At most Throttle of its jobs
	// are queued or running at a time, if that is set.
	Array    JobID `msgpack:"array"`
	Throttle int   `msgpack:"throttle"`

	// Conditions must all be met, or with AnyOf one of them. If that becomes impossible the
	// job is killed, unless it is Patient, and waits for an Amend. The Holder passes none on.
	Conditions []Condition `msgpack:"conditions"`
	AnyOf      bool        `msgpack:"any_of"`
	Patient    bool        `msgpack:"patient"`
	// Indefinitely, if set, is why the job waits for an Amend.
	Indefinitely *Reason `msgpack:"indefinitely"`
}

// A Condition is met when something is true of some jobs, and the Delay has passed since.
// It is never met before From.
type Condition struct {
	On    Milestone `msgpack:"on"`
	Jobs  []JobID   `msgpack:"jobs"`
	Delay Duration  `msgpack:"delay"`
	From  Time      `msgpack:"from"`
	// Ditto stands for the same condition of the job before this one in its message. The tasks
	// of an array that waits for another would else take the square of their number.
	Ditto bool `msgpack:"ditto"`
}

// Milestone is what a Condition waits for.
type Milestone string

// The milestones. All the jobs have begun or ended; have ended; have succeeded; or have
// ended, and not all with success. So OnFailure is never met for no jobs.
const (
	OnStart   Milestone = "start"
	OnEnd     Milestone = "end"
	OnSuccess Milestone = "success"
	OnFailure Milestone = "failure"
)

// Began tells the Holder that jobs have started. Like Concluded, it is not remembered.
type Began struct {
	Jobs []JobID `msgpack:"jobs"`
}

// Kind implements Message.
func (*Began) Kind() string { return "began" }

// Recorded is what a log says happened to a job. No policy sees it.
type Recorded struct {
	// Wait is the time from the job's submission to its start, or negative if the log
	// does not say. Held is the part of that before it was eligible.
	Wait Duration `msgpack:"wait"`
	Held Duration `msgpack:"held"`
	// Withdrawn, if set, is how long after its submission the job is cancelled. It is
	// for a job that never started.
	Withdrawn Duration `msgpack:"withdrawn"`

	// The rest is for a job that came before a window of the log, and is submitted
	// when the window begins.

	// Running starts the job at once, if there is room. Its runtime and walltime are
	// what was left of them.
	Running bool `msgpack:"running"`
	// Age is how long the job had then been eligible in the queue.
	Age Duration `msgpack:"age"`
}

// Concluded tells the Holder how jobs have ended that held jobs wait for. The Holder
// does not remember it, so it must follow the Submit of each job that waits.
type Concluded struct {
	Jobs []JobID `msgpack:"jobs"`
	// States has one for each of the Jobs.
	States []State `msgpack:"states"`
}

// Kind implements Message.
func (*Concluded) Kind() string { return "concluded" }

// Kind implements Message.
func (*HolderConfig) Kind() string { return "holder" }
