package api

import (
	"strconv"
	"time"

	"github.com/gridstage/gridstage/protocol"
)

// Heartbeat is the longest that a grid keeps a Report waiting for Orders. The
// worker then sends the next.
const Heartbeat = 3 * time.Second

// MaxSlots bounds the slots of a worker.
const MaxSlots = 4096

// MaxCached bounds the inputs that a Report names.
const MaxCached = 64

// The calls of a worker.
var (
	Sync = Method[Report, Orders]("sync")
	// Leave says that a worker is gone, and that its processes are too.
	Leave    = Method[Farewell, None]("leave")
	PutChunk = Method[Chunk, None]("put-chunk")
	GetChunk = Method[Chunk, Chunk]("get-chunk")
)

// Report is all that a worker has, and Orders all that it should have. Neither is
// a change to an earlier one, so any may be lost or repeated.
type Report struct {
	// Worker is drawn anew by each process.
	Worker string `msgpack:"worker"`
	// Seq counts the worker's reports, which may overtake each other.
	Seq     uint64  `msgpack:"seq"`
	Machine Machine `msgpack:"machine"`
	// Remaining is what is left of a limited lifetime, and else 0.
	Remaining protocol.Duration `msgpack:"remaining"`
	// Unavailable says why the worker takes no new jobs.
	Unavailable string `msgpack:"unavailable"`
	// Urgent asks for the Orders at once.
	Urgent bool   `msgpack:"urgent"`
	Parts  []Held `msgpack:"parts"`
	// Cached has the Keys of the largest inputs in the worker's cache, at most MaxCached.
	Cached []string `msgpack:"cached"`
}

// Machine is what does not change in a worker's life.
type Machine struct {
	Host    string `msgpack:"host" json:"host"`
	Slots   int    `msgpack:"slots" json:"slots"`
	Release string `msgpack:"release" json:"release"`

	Fingerprint Fingerprint `msgpack:"fingerprint" json:"fingerprint"`

	// Level is the newest of the levels below that the worker understands.
	Level int `msgpack:"level" json:"-"`
	// Memory is the bytes that all its jobs may use together, or 0 if that is not known.
	Memory   int64    `msgpack:"memory" json:"memory,omitzero"`
	GPUs     int      `msgpack:"gpus" json:"gpus,omitzero"`
	Features []string `msgpack:"features" json:"features,omitempty"`
	// Containers names the program that runs images, if the worker allows them.
	Containers string `msgpack:"containers" json:"containers,omitempty"`
	// MPI says that it can run the ranks of an MPI program.
	MPI bool `msgpack:"mpi" json:"mpi,omitzero"`
}

// LevelResources is the Level of a worker that heeds a Task's Cores, Memory, GPUs and Folders.
// One below it is given only jobs that ask for none of them.
const LevelResources = 1

// Size returns "1 slot", or the like.
func (m *Machine) Size() string {
	if m.Slots == 1 {
		return "1 slot"
	}
	return strconv.Itoa(m.Slots) + " slots"
}

// Held is a process that a worker has been given.
type Held struct {
	ID         PartID  `msgpack:"id"`
	Stopping   bool    `msgpack:"stopping"`
	Suspending bool    `msgpack:"suspending"`
	Result     *Result `msgpack:"result"`
}

// Orders lists the parts that the ledger assigns to a worker and has no result
// of. The worker kills and forgets any other: its result is stored, or not wanted.
type Orders struct {
	Parts []Order `msgpack:"parts"`
}

// Order is one process to run.
type Order struct {
	ID PartID `msgpack:"id"`
	// Stop asks to end the process, and still to report what it left.
	Stop bool `msgpack:"stop"`
	// Suspend asks a malleable process to save its state and exit.
	Suspend bool `msgpack:"suspend"`
	// Task is left out once the worker has it.
	Task *Task `msgpack:"task"`
}

// Task is all that a worker needs to run a process.
type Task struct {
	Command  protocol.Command  `msgpack:"command"`
	Inputs   []Blob            `msgpack:"inputs"`
	Walltime protocol.Duration `msgpack:"walltime"`
	// Peers are the hosts of all the job's processes, by rank.
	Peers []string `msgpack:"peers"`
	// Malleable lets the process suspend, and Saved is what it goes on from.
	Malleable bool     `msgpack:"malleable"`
	Saved     []Result `msgpack:"saved"`
	// Digest asks for that of the outputs, by these Rules.
	Digest bool                  `msgpack:"digest"`
	Rules  protocol.CompareRules `msgpack:"rules"`
	// Cores is how many of the worker's slots the process has. Zero is one, for a job that named none.
	Cores int `msgpack:"cores"`
	// Memory is the bytes to which it is held, or 0 for no limit.
	Memory int64 `msgpack:"memory"`
	// GPUs are those that it may use, numbered from 0 among the worker's.
	GPUs []int `msgpack:"gpus"`
	// Folders, if set, has for each of the Inputs where in the job's folder it goes.
	Folders []string `msgpack:"folders"`
}

// Farewell is the last word of a worker, or of whoever found it dead.
type Farewell struct {
	Worker string `msgpack:"worker"`
	// Why completes "The job was queued again because its worker ...".
	Why string `msgpack:"why"`
}
