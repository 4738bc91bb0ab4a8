package protocol

// The messages between KOALA and its runners. A list of sizes has a number for
// each Part of the job's placement, in their order.

// KoalaConfig spawns KOALA.
type KoalaConfig struct {
	Placement string `msgpack:"placement"`
	Resize    string `msgpack:"resize"`
	// FavourWaiting serves the queue first, and shrinks running jobs for it.
	FavourWaiting bool `msgpack:"favour_waiting"`
	// HoldBack keeps idle nodes for the oldest waiting job.
	HoldBack bool `msgpack:"hold_back"`
	// Poll is how often the sites report. At zero they report every change.
	Poll   Duration       `msgpack:"poll"`
	Runner RunnerSettings `msgpack:"runner"`
	Sites  []SiteInfo     `msgpack:"sites"`
	// Reservable names the sites that allow advance reservations.
	Reservable []string `msgpack:"reservable"`
	Files      []File   `msgpack:"files"`
	Topology   Topology `msgpack:"topology"`
	// NoLatency promises that messages to and from the sites take no time. KOALA can
	// then leave a site unwatched until it needs its idle nodes.
	NoLatency bool `msgpack:"no_latency"`
}

// RunnerSettings are the same for all runners.
type RunnerSettings struct {
	// Incremental keeps the components that were granted when others are refused.
	Incremental bool `msgpack:"incremental"`
	// ClaimAfter is the fraction of the wait for the start after which a runner
	// claims, and ClaimTries how often it does. The last try is at the start.
	ClaimAfter float64 `msgpack:"claim_after"`
	ClaimTries int     `msgpack:"claim_tries"`
	// ShrinkDeadline is how long an application has to comply with a Shrink.
	ShrinkDeadline Duration `msgpack:"shrink_deadline"`
	// Slowdown is the default of Request.Slowdown.
	Slowdown float64 `msgpack:"slowdown"`
}

// RunnerConfig spawns the runner of a job that KOALA has placed. A job that is
// queued again gets a new runner.
type RunnerConfig struct {
	Job Job `msgpack:"job"`
	Placement
	Settings RunnerSettings `msgpack:"settings"`
	Past     Past           `msgpack:"past"`
}

// Placement says where a job's components go.
type Placement struct {
	Parts []Part `msgpack:"parts"`
	// Copies are the inputs to move, and Start is when they should have arrived.
	Copies []Copy `msgpack:"copies"`
	Start  Time   `msgpack:"start"`
	Why    string `msgpack:"why"`
}

// Part is a component on its site.
type Part struct {
	Label string `msgpack:"label"`
	Site  string `msgpack:"site"`
	Nodes int    `msgpack:"nodes"`
	// Min and Max are the bounds within which KOALA may resize it.
	Min int `msgpack:"min"`
	Max int `msgpack:"max"`
	// Speed is that of the site's nodes, and Reservable says that the site allows
	// advance reservations.
	Speed      float64 `msgpack:"speed"`
	Reservable bool    `msgpack:"reservable"`
}

// Past is what a job carries from one runner or site to the next.
type Past struct {
	// Attempts counts its starts, and Start and End are those of the last.
	Attempts int    `msgpack:"attempts"`
	Start    Time   `msgpack:"start"`
	End      Time   `msgpack:"end"`
	Spans    []Span `msgpack:"spans"`
	// Done is the fraction of its work that a malleable job has saved.
	Done float64 `msgpack:"done"`
	// Copies are those of its inputs that have arrived.
	Copies []Copy `msgpack:"copies"`
	Tally  Tally  `msgpack:"tally"`

	Setbacks Setbacks `msgpack:"setbacks"`
	// Recalled says that it has been moved to an idle site since its last attempt.
	Recalled bool `msgpack:"recalled"`
}

// Outcome returns the outcome of a job that ends now with this past. That of a
// job which has run ends with its last attempt.
func (p *Past) Outcome(job JobID, state State, reason string, now Time) Outcome {
	tally := p.Tally
	o := Outcome{Job: job, State: state, Reason: reason, Attempts: p.Attempts, Start: p.Start, Finish: now, Spans: p.Spans, Tally: &tally}
	if p.Attempts > 0 {
		o.Finish = p.End
	}
	return o
}

// Tally counts what happened to a job under KOALA.
type Tally struct {
	Requeues int `msgpack:"requeues"`
	Grows    int `msgpack:"grows"`
	Shrinks  int `msgpack:"shrinks"`
	// Submissions counts the claims that batch systems granted, or the rigid jobs
	// that stood for them.
	Submissions int `msgpack:"submissions"`
	// Paused is the time that resizes stopped its computing, and Redone the
	// computing that it lost by going back to an adaptation point.
	Paused Duration `msgpack:"paused"`
	Redone Duration `msgpack:"redone"`
}

// Move asks KOALA for other sites for the parts whose claims were refused.
type Move struct {
	Job   JobID `msgpack:"job"`
	Parts []int `msgpack:"parts"`
}

// Moved answers a Move with all the job's parts, or with none if they stay.
type Moved struct {
	Job JobID `msgpack:"job"`
	Placement
}

// Started tells KOALA that all of a job's components have started.
type Started struct {
	Job     JobID `msgpack:"job"`
	Attempt int   `msgpack:"attempt"`
	Sizes   []int `msgpack:"sizes"`
}

// Grow offers a job more nodes. Its runner answers with Acknowledge, and until
// then gets no other Grow or Shrink.
type Grow struct {
	Job JobID `msgpack:"job"`
	By  []int `msgpack:"by"`
	// Asked says that this grants an Ask.
	Asked bool   `msgpack:"asked"`
	Why   string `msgpack:"why"`
}

// Shrink tells a job the most that it may keep. It is answered like Grow.
type Shrink struct {
	Job JobID  `msgpack:"job"`
	To  []int  `msgpack:"to"`
	Why string `msgpack:"why"`
}

// Acknowledge ends a Grow or a Shrink, with the sizes that the job now holds.
type Acknowledge struct {
	Job   JobID  `msgpack:"job"`
	Sizes []int  `msgpack:"sizes"`
	Why   string `msgpack:"why"`
}

// HandBack tells KOALA of nodes that a job was given and does not hold.
type HandBack struct {
	Job   JobID `msgpack:"job"`
	Nodes []int `msgpack:"nodes"`
	// Unwanted says that the application has no use for them, so that KOALA does
	// not offer it the same again.
	Unwanted bool   `msgpack:"unwanted"`
	Why      string `msgpack:"why"`
}

// Ask is an application's request to grow. KOALA answers with Grow or Deny. A
// new Ask replaces one that is still open.
type Ask struct {
	Job JobID `msgpack:"job"`
	To  []int `msgpack:"to"`
}

// Deny refuses an Ask.
type Deny struct {
	Job JobID  `msgpack:"job"`
	Why string `msgpack:"why"`
}

// Resized records that an application has stopped computing to change its size.
type Resized struct {
	Job  JobID `msgpack:"job"`
	From []int `msgpack:"from"`
	To   []int `msgpack:"to"`
	// Until is when it computes again, and Done the fraction of its work behind it.
	Until Time    `msgpack:"until"`
	Done  float64 `msgpack:"done"`
	Why   string  `msgpack:"why"`
}

// Requeue gives a job back to KOALA. Its runner has released all and stopped.
type Requeue struct {
	Job  JobID  `msgpack:"job"`
	Past Past   `msgpack:"past"`
	Why  string `msgpack:"why"`
}

// Finished tells KOALA that a job has ended, and that its runner has released
// all and stopped.
type Finished struct {
	Job JobID `msgpack:"job"`
}

// Kind implements Message.
func (*KoalaConfig) Kind() string { return "koala" }

// Kind implements Message.
func (*RunnerConfig) Kind() string { return "runner" }

// Kind implements Message.
func (*Move) Kind() string { return "move" }

// Kind implements Message.
func (*Moved) Kind() string { return "moved" }

// Kind implements Message.
func (*Started) Kind() string { return "started" }

// Kind implements Message.
func (*Grow) Kind() string { return "grow" }

// Kind implements Message.
func (*Shrink) Kind() string { return "shrink" }

// Kind implements Message.
func (*Acknowledge) Kind() string { return "acknowledge" }

// Kind implements Message.
func (*HandBack) Kind() string { return "hand-back" }

// Kind implements Message.
func (*Ask) Kind() string { return "ask" }

// Kind implements Message.
func (*Deny) Kind() string { return "deny" }

// Kind implements Message.
func (*Resized) Kind() string { return "resized" }

// Kind implements Message.
func (*Requeue) Kind() string { return "requeue" }

// Kind implements Message.
func (*Finished) Kind() string { return "finished" }
