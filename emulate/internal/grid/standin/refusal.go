package standin

import "errors"

// A Refusal is the grid's no to a request that it has understood.
type Refusal struct {
	Code Code `msgpack:"code"`
	// Name is that of the partition, node or limit that the code speaks of.
	Name string `msgpack:"name"`
	// Why says it in the grid's own words.
	Why string `msgpack:"why"`
}

func (r *Refusal) Error() string { return r.Why }

// Code says what kind of Refusal one is, so that a command can word it as Slurm does.
type Code string

// CodeOf returns the code of a Refusal, or "" for any other error.
func CodeOf(err error) Code {
	if refusal, ok := errors.AsType[*Refusal](err); ok {
		return refusal.Code
	}
	return ""
}

// What is wrong with a submission or an update.
const (
	BadCluster    Code = "cluster"
	BadPartition  Code = "partition"
	BadAccount    Code = "account"
	BadQOS        Code = "qos"
	BadFeature    Code = "feature"
	BadNodeName   Code = "node-name"
	BadArray      Code = "array"
	BadDependency Code = "dependency"
	// No node has that much memory, that many GPUs, or that many CPUs.
	TooMuchMemory Code = "memory"
	TooManyGPUs   Code = "gpus"
	TooManyCPUs   Code = "cpus"
	// TooManyTasks says that all suitable nodes together have too few CPUs, TooManyNodes
	// that the cluster has too few nodes, and NoSuchNodes that too few of them suit.
	TooManyTasks Code = "tasks"
	TooManyNodes Code = "nodes"
	NoSuchNodes  Code = "configuration"
	// The limits of a partition refuse a job only under EnforcePartLimits.
	OverPartitionTime  Code = "partition-time"
	OverPartitionNodes Code = "partition-nodes"
	// OverLimit is for a limit of an account or a QOS.
	OverLimit Code = "limit"
)

// Why a job cannot be controlled.
const (
	UnknownJob  Code = "unknown-job"
	UnknownStep Code = "unknown-step"
	// Denied is for another user's job, and for what only an operator may do.
	Denied     Code = "denied"
	Finished   Code = "finished"
	NotPending Code = "not-pending"
	NotRunning Code = "not-running"
	// NotRequeueable is for a job that was submitted with --no-requeue, or by srun.
	NotRequeueable Code = "not-requeueable"
)

// The faults that were injected.
const (
	// Unavailable refuses a submission, and AnswerLost says that one timed out although it
	// has made its job.
	Unavailable    Code = "unavailable"
	AnswerLost     Code = "answer-lost"
	AccountingDown Code = "accounting-down"
	// Stalled asks to submit again. Package client does so, and never returns it.
	Stalled Code = "stalled"
)
