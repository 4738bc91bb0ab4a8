package protocol

import "strings"

// JobID names a job across the grid: its workload, "!", and the id in the
// user's file.
type JobID string

// NewJobID returns the id of the job that a workload calls name.
func NewJobID(workload, name string) JobID { return JobID(workload + "!" + name) }

// Split returns the job's workload and the name that it has there.
func (id JobID) Split() (workload, name string) {
	workload, name, _ = strings.Cut(string(id), "!")
	return workload, name
}

// Job is what a user asks of the grid.
type Job struct {
	ID     JobID `msgpack:"id"`
	Submit Time  `msgpack:"submit"`
	// To is the scheduler that the job is first submitted to.
	To Address `msgpack:"to"`
	// Owner gets the job's Ended message. The default is Record.
	Owner Address `msgpack:"owner"`
	// Return, if set, gets the job back when it has to run again, and when too few
	// of its site's nodes are working. Else the job waits at that site.
	Return Address `msgpack:"return"`
	// Nodes is how many the job needs. For a job of tasks it is the least number.
	Nodes int `msgpack:"nodes"`
	// Needs, Terms, Hold and Recorded are nil where there is nothing to say.
	Needs    *Needs    `msgpack:"needs"`
	Terms    *Terms    `msgpack:"terms"`
	Hold     *Hold     `msgpack:"hold"`
	Recorded *Recorded `msgpack:"recorded"`
	// Priority orders a queue, the highest first.
	Priority int `msgpack:"priority"`
	// Retries is how often the job is queued again after losing a node, or after
	// its command has failed.
	Retries int `msgpack:"retries"`
	// Past is set for a job that was at another site, or in an earlier epoch.
	Past *Past `msgpack:"past"`
	// Profile is the name that a Batsim workload gives to the job's work.
	Profile string `msgpack:"profile"`
	// WarmUp leaves the job out of the means of its run.
	WarmUp bool `msgpack:"warm_up"`
	// Request is what the job asks of KOALA, beyond its number of nodes.
	Request *Request `msgpack:"request"`
	Work
}

// Work is what a job does on its nodes.
type Work struct {
	// Runtime is how long the job computes on any site, unless Flop is set.
	Runtime Duration `msgpack:"runtime"`
	// Flop is the job's whole work, which Speedup divides among its nodes.
	Flop    float64  `msgpack:"flop"`
	Speedup *Speedup `msgpack:"speedup"`
	// Walltime limits the computing. Zero is no limit.
	Walltime Duration `msgpack:"walltime"`
	// StageIn and StageOut are the bytes that move between the site's front
	// end and the job's first node, before and after it computes.
	StageIn  int64 `msgpack:"stage_in"`
	StageOut int64 `msgpack:"stage_out"`
	// Fails makes an emulated job end as Failed when it has computed.
	Fails bool `msgpack:"fails"`
	// Task is set for a job whose result is compared between sites.
	Task *Task `msgpack:"task"`
	// Command is set for a real job, which runs only on real sites.
	Command *Command `msgpack:"command"`
	// Script is set for a job of the stand-in for Slurm.
	Script *Script `msgpack:"script"`
}

// Duration returns how long w computes on nodes of the given speed in flop/s,
// if nothing kills it.
func (w *Work) Duration(nodes int, speed float64) Duration {
	if w.Flop == 0 {
		return w.Runtime
	}
	return Seconds(w.Flop / (speed * w.Speedup.On(nodes)))
}

// Bounded is like Duration, but stops at the walltime.
func (w *Work) Bounded(nodes int, speed float64) Duration {
	d := w.Duration(nodes, speed)
	if w.Walltime > 0 {
		return min(d, w.Walltime)
	}
	return d
}

// Speedup says how much faster a job is on several nodes than on one. Nil is
// linear.
type Speedup struct {
	// Serial is the fraction of the work that does not divide: Amdahl's law.
	Serial float64 `msgpack:"serial"`
	// Table replaces the law. Its points ascend by nodes; the speedup is linear
	// between them, starts from 1 on one node, and is flat after the last.
	Table []SpeedupPoint `msgpack:"table"`
}

// SpeedupPoint is a measured speedup.
type SpeedupPoint struct {
	Nodes   int     `msgpack:"nodes"`
	Speedup float64 `msgpack:"speedup"`
}

// On returns the speedup on the given number of nodes.
func (s *Speedup) On(nodes int) float64 {
	n := float64(nodes)
	if s == nil {
		return n
	}
	// Each product is rounded by float64, which keeps arm64 from fusing it with
	// the sum and getting other bits.
	if len(s.Table) == 0 {
		return n / (1 + float64(s.Serial*(n-1)))
	}
	from := SpeedupPoint{Nodes: 1, Speedup: 1}
	for _, to := range s.Table {
		if nodes < to.Nodes {
			share := float64(nodes-from.Nodes) / float64(to.Nodes-from.Nodes)
			return from.Speedup + float64(share*(to.Speedup-from.Speedup))
		}
		from = to
	}
	return from.Speedup
}

// State is how a job ended. The names are Batsim's.
type State string

// The final states.
const (
	Succeeded       State = "COMPLETED_SUCCESSFULLY"
	Failed          State = "COMPLETED_FAILED"
	WalltimeReached State = "COMPLETED_WALLTIME_REACHED"
	Killed          State = "COMPLETED_KILLED"
	Rejected        State = "REJECTED"
)

// Outcome is the last word on a job. Every job gets exactly one.
type Outcome struct {
	Job   JobID `msgpack:"job"`
	State State `msgpack:"state"`
	// Reason says why the job did not succeed.
	Reason string `msgpack:"reason"`
	// Attempts counts the job's starts, and Start is the time of the last.
	Attempts int  `msgpack:"attempts"`
	Start    Time `msgpack:"start"`
	Finish   Time `msgpack:"finish"`
	// Spans lists what the job held, in all its attempts.
	Spans []Span `msgpack:"spans"`
	// Result identifies what the job computed: equal results are equal strings.
	Result string `msgpack:"result"`
	// Tally is set for a job that went through KOALA.
	Tally *Tally `msgpack:"tally"`
	// Terms are set if the site has filled in a default that the job's own lack.
	Terms *Terms `msgpack:"terms"`
}

// Span is a time during which a job held the same nodes of one site. A job whose
// tasks are spread unevenly has several at once.
type Span struct {
	Site  string  `msgpack:"site"`
	Nodes NodeSet `msgpack:"nodes"`
	Start Time    `msgpack:"start"`
	End   Time    `msgpack:"end"`
	// Share is what it held of each of the nodes, or nil if it held them whole.
	Share *Resources `msgpack:"share"`
}

// Submit hands jobs to a scheduler.
type Submit struct {
	Jobs []Job `msgpack:"jobs"`
	// Why is the reason of a scheduler that passes the jobs on, and Expected
	// the completion that it predicts for each.
	Why      string `msgpack:"why"`
	Expected []Time `msgpack:"expected"`
}

// Cancel ends a job. A scheduler that does not have the job ignores it.
type Cancel struct {
	Job JobID `msgpack:"job"`
	// Why is an actor's reason. A user gives none.
	Why string `msgpack:"why,omitempty"`
}

// Waiting records why jobs did not start.
type Waiting struct {
	Jobs []Wait `msgpack:"jobs"`
}

// Wait is the reason for one job to wait.
type Wait struct {
	Job JobID `msgpack:"job"`
	// Why is the reason in words, unless Reason gives it as a code.
	Why    string  `msgpack:"why"`
	Reason *Reason `msgpack:"reason"`
	// Score is the job's priority, if the policy computes one.
	Score *Score `msgpack:"score"`
	// Free and Ahead count the free nodes and the jobs that are queued before it.
	Free  int `msgpack:"free"`
	Ahead int `msgpack:"ahead"`
	// Until is when it is planned to start, if there is such a plan.
	Until Time `msgpack:"until"`
}

// Explain completes the sentence "It waited because ...".
func (w *Wait) Explain() string {
	if w.Reason != nil {
		return w.Reason.String()
	}
	return w.Why
}

// Ended tells jobs' owner how they ended.
type Ended struct {
	Outcomes []Outcome `msgpack:"outcomes"`
}

// Kind implements Message.
func (*Submit) Kind() string { return "submit" }

// Kind implements Message.
func (*Cancel) Kind() string { return "cancel" }

// Kind implements Message.
func (*Waiting) Kind() string { return "waiting" }

// Kind implements Message.
func (*Ended) Kind() string { return "ended" }
