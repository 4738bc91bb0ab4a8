package standin

import "github.com/gridstage/gridstage/protocol"

// A Control does something to jobs.
type Control struct {
	// Nonce lets the grid recognize a request whose answer was lost.
	Nonce  string `msgpack:"nonce"`
	Action Action `msgpack:"action"`
	Jobs   []Ref  `msgpack:"jobs"`
	// Signal is for the action of that name, and Update likewise.
	Signal Delivery `msgpack:"signal"`
	Update Changes  `msgpack:"update"`
}

// Action is what a Control does.
type Action string

// The actions. A job that has ended can be requeued for as long as the controller knows it.
const (
	Cancel      Action = "cancel"
	Signal      Action = "signal"
	Hold        Action = "hold"
	Release     Action = "release"
	Requeue     Action = "requeue"
	RequeueHold Action = "requeuehold"
	Update      Action = "update"
)

// A Delivery is a signal and who gets it. By default that is all running steps. To
// cancel one step, send it SIGKILL.
type Delivery struct {
	Number int `msgpack:"number"`
	// Batch picks the script's own process. Full picks that, its children and the steps.
	Batch bool `msgpack:"batch"`
	Full  bool `msgpack:"full"`
	Step  *int `msgpack:"step"`
}

// Changes replace what a job has asked for, where they are not nil. A job that runs takes
// only Name, Comment, Requeue, Throttle and a shorter Limit.
type Changes struct {
	Name      *string            `msgpack:"name"`
	Comment   *string            `msgpack:"comment"`
	Partition *string            `msgpack:"partition"`
	Account   *string            `msgpack:"account"`
	QOS       *string            `msgpack:"qos"`
	Shape     *Shape             `msgpack:"shape"`
	Limit     *protocol.Duration `msgpack:"limit"`
	Begin     *Moment            `msgpack:"begin"`
	Nice      *int               `msgpack:"nice"`
	Requeue   *bool              `msgpack:"requeue"`
	After     *Dependencies      `msgpack:"after"`
	Throttle  *int               `msgpack:"throttle"`
}

// Controlled lists the jobs for which a Control was refused. It has been done to the others.
type Controlled struct {
	Refused []Refused `msgpack:"refused"`
}

// Refused is the refusal for one of a Control's Jobs. An array is refused only if all the
// tasks named are.
type Refused struct {
	Job     Ref     `msgpack:"job"`
	Refusal Refusal `msgpack:"refusal"`
}

// A StepStart tells the grid that srun begins a step. The tasks are srun's own children.
type StepStart struct {
	Nonce string `msgpack:"nonce"`
	Job   ID     `msgpack:"job"`
	Name  string `msgpack:"name"`
	// NodeList is a host list of that many Nodes.
	NodeList string `msgpack:"node_list"`
	Nodes    int    `msgpack:"nodes"`
	Tasks    int    `msgpack:"tasks"`
	CPUs     int    `msgpack:"cpus"`
}

// StepStarted answers a StepStart.
type StepStarted struct {
	Refusal *Refusal `msgpack:"refusal"`
	Step    StepID   `msgpack:"step"`
}

// A StepID names a step of one attempt at a job.
type StepID struct {
	Job      ID  `msgpack:"job"`
	Restarts int `msgpack:"restarts"`
	Number   int `msgpack:"number"`
}

// A StepEnd tells the grid how a step has ended.
type StepEnd struct {
	Step StepID `msgpack:"step"`
	Exit Exit   `msgpack:"exit"`
}

// A Watch waits until a job is in another State than this, or until a Step has more than
// Seen signals, but at most two seconds. An empty State is answered at once.
type Watch struct {
	Job   ID      `msgpack:"job"`
	State State   `msgpack:"state"`
	Step  *StepID `msgpack:"step"`
	Seen  int     `msgpack:"seen"`
}

// Watched answers a Watch.
type Watched struct {
	Refusal *Refusal `msgpack:"refusal"`
	// Job has its Detail.
	Job Job  `msgpack:"job"`
	Now Date `msgpack:"now"`
	// Signals are those after the ones Seen, for srun to pass on to the step's tasks.
	Signals []int `msgpack:"signals"`
	// Variables describe a job that runs, as its script finds them.
	Variables []string `msgpack:"variables"`
}
