// Package standin is the vocabulary of the stand-in for Slurm: what its commands ask of
// a standing grid, and what the grid tells them and keeps. It holds facts under Slurm's
// names, and knows neither options nor formats. Like all of package api, which has the
// calls, a field can be added but never changed.
package standin

import (
	"time"

	"github.com/gridstage/gridstage/protocol"
)

// ID is a job's number. That of a submitted job is also its id in the grid.
type ID uint64

// FirstBackground is the lowest ID of a job of the scenario's own workloads.
const FirstBackground ID = 50_000_001

// Date is a time of the virtual calendar, in microseconds since 1970. Zero is none.
type Date int64

// Time converts d.
func (d Date) Time() time.Time { return time.UnixMicro(int64(d)) }

// Add returns the date that is later by a span of virtual time.
func (d Date) Add(span protocol.Duration) Date { return d + Date(span) }

// Sub returns d-e.
func (d Date) Sub(e Date) protocol.Duration { return protocol.Duration(d - e) }

// A Moment is a date, or else a span from the virtual present. The zero Moment is now.
type Moment struct {
	At Date              `msgpack:"at"`
	In protocol.Duration `msgpack:"in"`
}

// From returns the date that m is at a time.
func (m Moment) From(now Date) Date {
	if m.At != 0 {
		return m.At
	}
	return now.Add(m.In)
}

// A Submission asks for a job, or for an array of them.
type Submission struct {
	// Nonce lets the grid recognize a submission whose answer was lost.
	Nonce string `msgpack:"nonce"`
	Request
	// Script begins with #!. Env is all that the script is to find beside the variables
	// that describe its job, which the grid adds.
	Script []byte   `msgpack:"script"`
	Env    []string `msgpack:"env"`
	// Array has the indexes of an array's tasks, ascending.
	Array []int `msgpack:"array"`
	// TestOnly checks the submission, and makes no job.
	TestOnly bool `msgpack:"test_only"`
}

// A Request is what a job asks for. A zero leaves the choice to the cluster.
type Request struct {
	// Cluster is a site of the grid. The default is the first.
	Cluster string `msgpack:"cluster"`
	Name    string `msgpack:"name"`
	Comment string `msgpack:"comment"`
	// MailUser and MailType are only shown.
	MailUser string `msgpack:"mail_user"`
	MailType string `msgpack:"mail_type"`
	// Partition may list several, with commas.
	Partition string `msgpack:"partition"`
	Account   string `msgpack:"account"`
	QOS       string `msgpack:"qos"`
	Shape

	Limit protocol.Duration `msgpack:"limit"`
	// Begin is the earliest start. The grid turns it into a date.
	Begin Moment `msgpack:"begin"`
	Nice  int    `msgpack:"nice"`
	Held  bool   `msgpack:"held"`
	// Requeue says whether the job may run again. Nil leaves that to JobRequeue.
	Requeue *bool        `msgpack:"requeue"`
	After   Dependencies `msgpack:"after"`
	// KillIfInvalid ends a job whose dependencies can never be met, which else stays pending.
	KillIfInvalid bool `msgpack:"kill_if_invalid"`
	// Throttle is how many tasks of its array may run at once.
	Throttle int      `msgpack:"throttle"`
	Warning  *Warning `msgpack:"warning"`

	// Emulated is set for a job whose script does not run.
	Emulated *Emulated `msgpack:"emulated"`
	// Interactive is for an srun outside any job. It has no script: the job lasts until its
	// first step ends, or until nobody has watched it for some seconds.
	Interactive bool `msgpack:"interactive"`
	Launch
}

// NoLimit is the Limit of a job that asks for all the time there is.
const NoLimit protocol.Duration = -1

// A Shape is the resources that a job asks for. Memory is in bytes.
type Shape struct {
	// Nodes is the least number. MaxNodes is the most, and by default the same if Nodes is set.
	Nodes        int `msgpack:"nodes"`
	MaxNodes     int `msgpack:"max_nodes"`
	Tasks        int `msgpack:"tasks"`
	TasksPerNode int `msgpack:"tasks_per_node"`
	CPUsPerTask  int `msgpack:"cpus_per_task"`
	// Memory is for each node. AllMemory is --mem=0.
	Memory       int64 `msgpack:"memory"`
	MemoryPerCPU int64 `msgpack:"memory_per_cpu"`
	AllMemory    bool  `msgpack:"all_memory"`
	// At most one of the counts of GPUs is set. The grid spreads them evenly over the nodes.
	GPUs        int `msgpack:"gpus"`
	GPUsPerNode int `msgpack:"gpus_per_node"`
	GPUsPerTask int `msgpack:"gpus_per_task"`
	// GPUType keeps the job to the nodes that have it, on a cluster whose nodes name any.
	GPUType string `msgpack:"gpu_type"`
	// Features must all be a node's. One that reads "a|b" is met by either.
	Features  []string `msgpack:"features"`
	Exclusive bool     `msgpack:"exclusive"`
	// NodeList names the only nodes that the job may have, and Exclude those that it may
	// not. Both are host lists, such as n[01-04],g1.
	NodeList string `msgpack:"node_list"`
	Exclude  string `msgpack:"exclude"`
}

// A Launch says how a script is run.
type Launch struct {
	// Command is the script's path, or empty for one from --wrap or standard input.
	Command string   `msgpack:"command"`
	Args    []string `msgpack:"args"`
	// Dir is where the script runs, and SubmitDir where it was submitted. Both are absolute.
	Dir       string `msgpack:"dir"`
	SubmitDir string `msgpack:"submit_dir"`
	// These are patterns such as %x-%j.out, from Dir. The defaults are slurm-%j.out or
	// slurm-%A_%a.out, the same file as Output, and no input.
	Output string `msgpack:"output"`
	Error  string `msgpack:"error"`
	Input  string `msgpack:"input"`
	Append bool   `msgpack:"append"`
	Umask  int    `msgpack:"umask"`
	// SubmitLine is only shown.
	SubmitLine string `msgpack:"submit_line"`
}

// Emulated is how a job goes that only holds its nodes.
type Emulated struct {
	Runtime  protocol.Duration `msgpack:"runtime"`
	ExitCode int               `msgpack:"exit_code"`
}

// A Warning is a signal that comes some time before a job's limit.
type Warning struct {
	Signal int               `msgpack:"signal"`
	Before protocol.Duration `msgpack:"before"`
	// Batch sends it to the script's own process, and not to the steps.
	Batch bool `msgpack:"batch"`
}

// Dependencies must all be met, or with Any one of them.
type Dependencies struct {
	List []Dependency `msgpack:"list"`
	Any  bool         `msgpack:"any"`
}

// A Dependency is on one job or array, but for Singleton.
type Dependency struct {
	Kind DependencyKind `msgpack:"kind"`
	Job  Ref            `msgpack:"job"`
	// Delay is the time that must pass once the job of an After has begun.
	Delay protocol.Duration `msgpack:"delay"`
	// OnArray is set in a listing if Job is a whole array.
	OnArray bool `msgpack:"on_array"`
}

// DependencyKind is Slurm's word for what a job waits for.
type DependencyKind string

// The kinds of dependency.
const (
	After      DependencyKind = "after"
	AfterAny   DependencyKind = "afterany"
	AfterOK    DependencyKind = "afterok"
	AfterNotOK DependencyKind = "afternotok"
	AfterCorr  DependencyKind = "aftercorr"
	Singleton  DependencyKind = "singleton"
)

// A Ref names a job, all tasks of an array, or with Tasks some of those.
type Ref struct {
	ID    ID    `msgpack:"id"`
	Tasks []int `msgpack:"tasks"`
}

// Accepted answers a Submission.
type Accepted struct {
	Refusal *Refusal `msgpack:"refusal"`
	// ID is that of the job or the array.
	ID      ID     `msgpack:"id"`
	Cluster string `msgpack:"cluster"`
	Now     Date   `msgpack:"now"`
	// Trial answers TestOnly. It is the job as it is expected to start.
	Trial *Job `msgpack:"trial"`
}
