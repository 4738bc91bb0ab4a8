// Package api is what users and workers say to a standing grid, and the records
// that it keeps of their jobs. All of it may be read by another release, so a
// field can be added but never changed. It knows nothing of actors.
package api

import (
	"bytes"
	"reflect"
	"slices"
	"strconv"
	"time"

	"github.com/gridstage/gridstage/emulate/internal/grid/standin"
	"github.com/gridstage/gridstage/protocol"
)

// Workload is the name under which submitted jobs appear in a trace.
const Workload = "submitted"

// ID numbers the jobs of a grid, from 1.
type ID uint64

func (id ID) String() string { return strconv.FormatUint(uint64(id), 10) }

// InTrace returns the id by which actors know the job.
func (id ID) InTrace() protocol.JobID { return protocol.NewJobID(Workload, id.String()) }

// ParseID reads a job's id. What is not one may name a batch.
func ParseID(text string) (ID, bool) {
	n, err := strconv.ParseUint(text, 10, 64)
	return ID(n), err == nil
}

// Stamp is a wall-clock time, in microseconds since 1970. Zero is none.
type Stamp int64

// Now returns the present.
func Now() Stamp { return Stamp(time.Now().UnixMicro()) }

// Time converts s.
func (s Stamp) Time() time.Time { return time.UnixMicro(int64(s)) }

// MarshalJSON writes s as RFC 3339 does. A MarshalText would change the msgpack too.
func (s Stamp) MarshalJSON() ([]byte, error) { return s.Time().UTC().MarshalJSON() }

// The states of a job that has not ended.
const (
	Queued  protocol.State = "QUEUED"
	Running protocol.State = "RUNNING"
)

// Request is a job as it is submitted.
type Request struct {
	// Name is the job's id in the user's file, or its line of a batch's list.
	Name string       `msgpack:"name"`
	Spec protocol.Job `msgpack:"spec"`
	// Inputs are bundles, which a worker unpacks in the job's folder.
	Inputs []Blob `msgpack:"inputs"`
	// After are the jobs that must end before this one is queued.
	After []Dependency `msgpack:"after"`
}

// Dependency is a job that another waits for.
type Dependency struct {
	Job ID `msgpack:"job"`
	// Earlier stands for Job in a Submission. It counts the requests there from 1.
	Earlier int `msgpack:"earlier"`
	// Any is content with any end, and not only with success.
	Any bool `msgpack:"any"`
	// Inputs lays the job's outputs in the folder of the one that waits.
	Inputs bool `msgpack:"inputs"`
	// Ended is set in a record if the job had ended before the other was submitted.
	Ended protocol.State `msgpack:"ended"`
}

// User returns the name of the user whose job it is, or "" if it is no named user's.
func (r *Request) User() string {
	if r.Spec.Terms == nil {
		return ""
	}
	return r.Spec.Terms.User
}

// Each returns what one process of a command needs.
func (r *Request) Each() protocol.Resources {
	var each protocol.Resources
	if r.Spec.Needs != nil {
		each = r.Spec.Needs.Resources
	}
	each.Cores = max(each.Cores, 1)
	return each
}

// Sources returns the jobs whose outputs are among the inputs.
func (r *Request) Sources() (ids []ID) {
	for _, d := range r.After {
		if d.Inputs {
			ids = append(ids, d.Job)
		}
	}
	return ids
}

// SameWork reports whether two requests would give the same result. For commands
// it ignores where, when and for how long they may run, and where their inputs lay.
func (r *Request) SameWork(other *Request) bool {
	a, b := r.Spec.Command, other.Spec.Command
	if a == nil || b == nil {
		return r.Spec.Nodes == other.Spec.Nodes && reflect.DeepEqual(r.Spec.Work, other.Spec.Work)
	}
	sameBlob := func(x, y Blob) bool { return bytes.Equal(x.Inline, y.Inline) && slices.Equal(x.Chunks, y.Chunks) }
	return r.Spec.Nodes == other.Spec.Nodes &&
		slices.Equal(a.Args, b.Args) && slices.Equal(a.Env, b.Env) && slices.Equal(a.Outputs, b.Outputs) &&
		slices.EqualFunc(r.Inputs, other.Inputs, sameBlob) && slices.Equal(r.Sources(), other.Sources()) &&
		a.MPI == b.MPI && a.Image == b.Image
}

// Job is the ledger's record of a job.
type Job struct {
	ID      ID     `msgpack:"id"`
	Batch   string `msgpack:"batch"`
	Request `msgpack:"request,noinline"`

	State protocol.State `msgpack:"state"`
	// Reason says why the job waits, or why it did not succeed.
	Reason   string `msgpack:"reason"`
	ExitCode int    `msgpack:"exit_code"`
	// Site lists those of a job that spans several, with commas.
	Site      string `msgpack:"site"`
	Submitted Stamp  `msgpack:"submitted"`
	Started   Stamp  `msgpack:"started"`
	Finished  Stamp  `msgpack:"finished"`

	// Attempt counts the starts. Of those that are over, Failures counts the
	// ones that used up a retry, and Losses the ones that lost a worker.
	Attempt  int `msgpack:"attempt"`
	Failures int `msgpack:"failures"`
	Losses   int `msgpack:"losses"`
	// FailedOn has the worker of each that failed, the latest last.
	FailedOn []protocol.WorkerID `msgpack:"failed_on"`
	// Met says that it no longer waits for those in After. Received are their outputs.
	Met      bool       `msgpack:"met"`
	Received []Received `msgpack:"received"`
	// Apart says that those collide, with each other or with its inputs, and so lie in a
	// folder for each job. Nested says that any of them may lie in a folder.
	Apart  bool `msgpack:"apart"`
	Nested bool `msgpack:"nested"`
	// Withheld marks a copy for another user, which leads to none of the job's files.
	Withheld bool `msgpack:"withheld"`
	// Parts are the processes of the last attempt, by rank.
	Parts []Part `msgpack:"parts"`
	// Verdict is how this attempt will end, once its other processes have stopped.
	Verdict *Verdict `msgpack:"verdict"`
	// Pending is how this attempt has ended, until the actors have decided whether
	// the job runs again. Its processes are gone.
	Pending *Verdict `msgpack:"pending"`
	// Suspending says that this attempt's processes are to save their state. Saved
	// is what those of the last attempt that did so have left, by rank.
	Suspending bool     `msgpack:"suspending"`
	Saved      []Result `msgpack:"saved"`

	// Study is set for a task and for its runs. A run also has its Task, one of the
	// protocol's roles, and the Rules by which its outputs are compared.
	Study ID                     `msgpack:"study"`
	Task  ID                     `msgpack:"task"`
	Role  string                 `msgpack:"role"`
	Rules *protocol.CompareRules `msgpack:"rules"`
	// Runs are those that a task had before it ended.
	Runs []ID `msgpack:"runs"`
	// Findings are a task's results. They are stored with its Study, since they may
	// fall into doubt after it has ended.
	Findings []Finding `msgpack:"findings"`

	// Slurm is set for a job that came through the stand-in for Slurm. Its Inputs are then
	// its script and that script's environment.
	Slurm *standin.Record `msgpack:"slurm"`
}

// Real reports whether the job runs a command.
func (j *Job) Real() bool { return j.Spec.Command != nil }

// Resumable reports whether the job is a malleable command.
func (j *Job) Resumable() bool {
	return j.Real() && j.Spec.Request != nil && j.Spec.Request.Malleable != nil
}

// IsTask reports whether other jobs run in the place of this one.
func (j *Job) IsTask() bool { return j.Study != 0 && j.Task == 0 }

// Ended reports whether the job has its one result.
func (j *Job) Ended() bool { return j.State != Queued && j.State != Running }

// Held reports whether the job still waits for others.
func (j *Job) Held() bool { return len(j.After) > 0 && !j.Met && !j.Ended() }

// AllInputs returns the bundles that a worker unpacks in the job's folder, in order.
func (j *Job) AllInputs() []Blob {
	inputs := slices.Clip(j.Inputs)
	for _, r := range j.Received {
		inputs = append(inputs, r.Bundle)
	}
	return inputs
}

// Copy returns a record that does not change when j does.
func (j *Job) Copy() Job {
	c := *j
	c.Parts = slices.Clone(j.Parts)
	if j.Slurm != nil {
		c.Slurm = j.Slurm.Copy()
	}
	return c
}

// Chunks lists all that the job keeps in the file store.
func (j *Job) Chunks() (chunks []string) {
	for _, input := range j.AllInputs() {
		chunks = append(chunks, input.Chunks...)
	}
	for i := range j.Saved {
		chunks = append(chunks, j.Saved[i].Chunks()...)
	}
	for _, part := range j.Parts {
		if part.Result != nil {
			chunks = append(chunks, part.Result.Chunks()...)
		}
	}
	return chunks
}

// Received is the outputs of one process, and their place in the folder of a later job.
type Received struct {
	Bundle Blob   `msgpack:"bundle"`
	Folder string `msgpack:"folder"`
}

// Part is one process of a job.
type Part struct {
	Site   string  `msgpack:"site"`
	Worker string  `msgpack:"worker"`
	Host   string  `msgpack:"host"`
	Result *Result `msgpack:"result"`
	// Fingerprint identifies that of the worker.
	Fingerprint string `msgpack:"fingerprint"`
	// GPUs are those of the worker's that the process has.
	GPUs []int `msgpack:"gpus"`
}

// PartID names one process of one attempt.
type PartID struct {
	Job     ID  `msgpack:"job"`
	Attempt int `msgpack:"attempt"`
	Rank    int `msgpack:"rank"`
}

// Verdict is how a process or an attempt ended.
type Verdict struct {
	State  protocol.State `msgpack:"state"`
	Reason string         `msgpack:"reason"`
	// ExitCode is as a shell would give it. Only success has 0.
	ExitCode int `msgpack:"exit_code"`
	// Worker is set by the grid, for a failure that may be that worker's fault.
	Worker protocol.WorkerID `msgpack:"worker"`
}

// The exit codes of jobs that gave none of their own, as timeout(1) and shells
// have them.
const (
	ExitOther     = 1
	ExitWalltime  = 124
	ExitCannotRun = 126
	ExitNotFound  = 127
	ExitSignal    = 128
)

// Result is what a process left.
type Result struct {
	Verdict Verdict `msgpack:"verdict"`
	Stdout  Blob    `msgpack:"stdout"`
	Stderr  Blob    `msgpack:"stderr"`
	// Outputs is a bundle of the declared outputs, without the Missing ones.
	Outputs Blob     `msgpack:"outputs"`
	Missing []string `msgpack:"missing"`
	// Saved is a bundle of the state of a process that has suspended, and Spent the
	// walltime that the job has taken to get there.
	Saved *Blob             `msgpack:"saved"`
	Spent protocol.Duration `msgpack:"spent"`
	// Digest identifies the content of the outputs, if the Task asked for that.
	Digest string `msgpack:"digest"`
	// LeftOut describes what lay among the outputs and is not in the bundle, such
	// as a link that leads out of the job's folder. It has a few lines at most.
	LeftOut []string `msgpack:"left_out"`
	// Interrupted says that the process ended because its worker was being shut
	// down. The attempt then counts as one that lost its worker.
	Interrupted bool `msgpack:"interrupted"`
	// CPUSeconds and PeakMemory, in bytes, are what the process and its children used.
	CPUSeconds float64 `msgpack:"cpu_seconds"`
	PeakMemory int64   `msgpack:"peak_memory"`
	// OverMemory says that it was killed for using more than its Task allowed.
	OverMemory bool `msgpack:"over_memory"`
	// ImageDigest identifies the image that it ran in, if any.
	ImageDigest string `msgpack:"image_digest"`
}

// Brief returns what a list of jobs shows of a result, which may be nil. It leads to no file.
func (r *Result) Brief() *Result {
	if r == nil {
		return nil
	}
	return &Result{Verdict: r.Verdict, LeftOut: r.LeftOut, CPUSeconds: r.CPUSeconds, PeakMemory: r.PeakMemory, ImageDigest: r.ImageDigest}
}

// Log returns one of the two that the process printed, or nil for no result.
func (r *Result) Log(stderr bool) *Blob {
	switch {
	case r == nil:
		return nil
	case stderr:
		return &r.Stderr
	}
	return &r.Stdout
}

// Chunks lists all that the result keeps in the file store.
func (r *Result) Chunks() []string {
	chunks := slices.Concat(r.Stdout.Chunks, r.Stderr.Chunks, r.Outputs.Chunks)
	if r.Saved != nil {
		chunks = append(chunks, r.Saved.Chunks...)
	}
	return chunks
}

// Batch is a named set of jobs, one for each name of a Request.
type Batch struct {
	Name string `msgpack:"name"`
	Jobs []ID   `msgpack:"jobs"`
}

// Usage is what the commands of one user have held of a real site on one day.
type Usage struct {
	Site  string         `msgpack:"site"`
	Terms protocol.Terms `msgpack:"terms"`
	// At is the mean time of the use.
	At          Stamp   `msgpack:"at"`
	CoreSeconds float64 `msgpack:"core_seconds"`
}

// Drain keeps new jobs from the workers that a name stands for: those of a site or of
// a host, or the one with that id.
type Drain struct {
	Target string `msgpack:"target" json:"target"`
	By     string `msgpack:"by" json:"by"`
	// Undo ends the drain.
	Undo bool `msgpack:"undo" json:"-"`
}

// HumanBytes writes an amount of memory as --memory takes it, to four digits.
func HumanBytes(bytes int64) string {
	size, unit := float64(bytes), "B"
	for _, larger := range []string{"KiB", "MiB", "GiB", "TiB", "PiB"} {
		if size >= 1024 {
			size, unit = size/1024, larger
		}
	}
	return strconv.FormatFloat(size, 'g', 4, 64) + unit
}
