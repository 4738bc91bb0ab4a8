package api

import (
	"time"

	"github.com/gridstage/gridstage/emulate/internal/grid/token"
	"github.com/gridstage/gridstage/protocol"
)

// The calls of a user, beside PutChunk and GetChunk.
var (
	Describe = Method[None, Description]("describe")
	// Submit takes a blob of a Submission, which may be larger than a message.
	Submit = Method[Blob, Accepted]("submit")
	// Find takes the id of a job or the name of a batch.
	Find    = Method[string, Selection]("find")
	Get     = Method[Selection, Page]("get")
	List    = Method[Listing, Page]("list")
	Cancel  = Method[Selection, None]("cancel")
	Requeue = Method[Requeuing, Requeued]("requeue")
	// SetDrain ignores the By of its request.
	SetDrain = Method[Drain, None]("drain")
	// Await answers when the jobs have ended, or after a while, with those left.
	Await   = Method[Selection, Selection]("await")
	ReadLog = Method[LogRequest, Log]("read-log")
	Inspect = Method[None, Status]("inspect")
	// Tail waits a while for the events from a number on.
	Tail  = Method[Cursor, Events]("tail")
	Prune = Method[Pruning, Pruned]("prune")
	Down  = Method[None, None]("down")

	Segments    = Method[None, []Segment]("segments")
	ReadSegment = Method[Segment, []byte]("read-segment")

	Issue  = Method[Grant, string]("issue")
	Revoke = Method[string, []Grant]("revoke")
	Grants = Method[None, []Grant]("grants")
)

// None is the request or answer of a call that needs none.
type None struct{}

// Description is what a client needs to check jobs before it submits them.
type Description struct {
	Name      string   `msgpack:"name"`
	Scenario  []byte   `msgpack:"scenario"`
	RealSites []string `msgpack:"real_sites"`
	// Level is the newest of the levels below that the grid understands.
	Level int `msgpack:"level"`
}

// LevelLab is the Level of a grid that heeds a command's needs, a job's dependencies,
// and a token's user and expiry. One below it would ignore them.
const LevelLab = 1

// Requeuing asks to run jobs again.
type Requeuing struct {
	Nonce string `msgpack:"nonce"`
	Jobs  []ID   `msgpack:"jobs"`
}

// Requeued has the commands that were running and are being stopped, and for each job
// that had ended without success the one that takes its place.
type Requeued struct {
	Stopped []ID `msgpack:"stopped"`
	Old     []ID `msgpack:"old"`
	New     []ID `msgpack:"new"`
}

// Submission is accepted whole or not at all.
type Submission struct {
	// Nonce lets the grid recognize a submission whose answer was lost.
	Nonce string    `msgpack:"nonce"`
	Batch string    `msgpack:"batch"`
	Jobs  []Request `msgpack:"jobs"`
	Plan  *Plan     `msgpack:"plan"`
	// RerunChanged replaces the jobs of the batch whose command or inputs are not
	// those requested. Without it such a submission is refused.
	RerunChanged bool `msgpack:"rerun_changed"`
}

// Accepted has the job of each request. In a batch that may be an earlier one,
// which has succeeded or is not over.
type Accepted struct {
	Jobs []ID `msgpack:"jobs"`
	New  int  `msgpack:"new"`
	// Changed counts the earlier jobs whose command or inputs are not those requested.
	// Only older grids accept such a submission.
	Changed int `msgpack:"changed"`
	// Notes are warnings about a Plan.
	Notes []string `msgpack:"notes"`
}

// Selection is some jobs.
type Selection struct {
	Jobs []ID `msgpack:"jobs"`
}

// Listing asks for the jobs after an id.
type Listing struct {
	After ID `msgpack:"after"`
	// Open leaves out the jobs that have ended.
	Open bool `msgpack:"open"`
}

// Page holds the first of the jobs that were asked for, or none if there is none.
type Page struct {
	Jobs []Job `msgpack:"jobs"`
}

// LogRequest asks for what a process has printed, from an offset on.
type LogRequest struct {
	Part   PartID `msgpack:"part"`
	Stderr bool   `msgpack:"stderr"`
	Offset int64  `msgpack:"offset"`
}

// Log holds the next bytes of a running process, or all of one that has ended.
type Log struct {
	Data  []byte `msgpack:"data"`
	Whole *Blob  `msgpack:"whole"`
	// Unreachable says that its worker did not answer.
	Unreachable bool `msgpack:"unreachable"`
}

// Status is a grid at a glance.
type Status struct {
	Grid     string `msgpack:"grid" json:"grid"`
	Scenario string `msgpack:"scenario" json:"scenario"`
	Release  string `msgpack:"release" json:"release"`
	Started  Stamp  `msgpack:"started" json:"started"`
	Epoch    uint64 `msgpack:"epoch" json:"epoch"`
	// Time is the virtual time of this epoch, in seconds.
	Time float64 `msgpack:"time" json:"time"`
	// WaitingFor lists the actors that have held the clock up for over a second.
	WaitingFor []protocol.Address `msgpack:"waiting_for" json:"waiting_for"`
	// Paused says why no command is dispatched.
	Paused    string         `msgpack:"paused" json:"paused"`
	Submitted uint64         `msgpack:"submitted" json:"submitted"`
	Queued    int            `msgpack:"queued" json:"queued"`
	Running   int            `msgpack:"running" json:"running"`
	Sites     []SiteStatus   `msgpack:"sites" json:"sites"`
	Workers   []WorkerStatus `msgpack:"workers" json:"workers"`
	// Lost says what damage has been found in the store.
	Lost []string `msgpack:"lost" json:"lost"`
	// ClockPaused says that virtual time stands still. Speed is how many of its seconds
	// pass in one of the wall clock otherwise, or 0 for as many as can.
	ClockPaused bool    `msgpack:"clock_paused" json:"clock_paused"`
	Speed       float64 `msgpack:"speed" json:"speed"`
	// Unhosted lists the actors that need a host, and that none which is connected takes.
	Unhosted   []protocol.Address `msgpack:"unhosted" json:"unhosted"`
	Background Load               `msgpack:"background" json:"background"`
	// Drained lists what takes no new jobs until it is undrained.
	Drained []Drain `msgpack:"drained" json:"drained,omitempty"`
}

// SiteStatus counts a site's nodes, and the submitted jobs that are there.
type SiteStatus struct {
	Name    string `msgpack:"name" json:"name"`
	Real    bool   `msgpack:"real" json:"real"`
	Nodes   int    `msgpack:"nodes" json:"nodes"`
	Workers int    `msgpack:"workers" json:"workers"`
	Queued  int    `msgpack:"queued" json:"queued"`
	Running int    `msgpack:"running" json:"running"`
	// Down counts the nodes of an emulated site that have failed.
	Down       int  `msgpack:"down" json:"down"`
	Background Load `msgpack:"background" json:"background"`
}

// WorkerStatus is a worker as the grid last heard of it.
type WorkerStatus struct {
	ID   string `msgpack:"id" json:"id"`
	Site string `msgpack:"site" json:"site"`
	Machine
	Busy int `msgpack:"busy" json:"busy"`
	// Unavailable says why it gets no new jobs.
	Unavailable string `msgpack:"unavailable" json:"unavailable"`
	Heartbeat   Stamp  `msgpack:"heartbeat" json:"heartbeat"`
	Expires     Stamp  `msgpack:"expires" json:"expires,omitzero"`
	// SetAside says that jobs fail on it that succeed elsewhere.
	SetAside bool `msgpack:"set_aside" json:"set_aside,omitzero"`
}

// Cursor is a place among the events of one run of a grid.
type Cursor struct {
	Started Stamp  `msgpack:"started"`
	Next    uint64 `msgpack:"next"`
}

// Events are those from a Cursor on, less the Missed ones that the grid has forgotten.
type Events struct {
	Events []Event `msgpack:"events"`
	Missed uint64  `msgpack:"missed"`
	Cursor Cursor  `msgpack:"cursor"`
}

// Event is something that happened to a job, a worker or the grid.
type Event struct {
	At   Stamp  `msgpack:"at" json:"at"`
	Job  ID     `msgpack:"job" json:"job,omitzero,string"`
	Text string `msgpack:"text" json:"text"`
}

// Pruning asks to forget the jobs that ended at least Age ago.
type Pruning struct {
	Age    protocol.Duration `msgpack:"age"`
	DryRun bool              `msgpack:"dry_run"`
}

// Pruned counts what was removed.
type Pruned struct {
	Jobs     int   `msgpack:"jobs"`
	Segments int   `msgpack:"segments"`
	Bytes    int64 `msgpack:"bytes"`
}

// SegmentName is the format of the name of an epoch's trace.
const SegmentName = "epoch-%06d.gst"

// Segment is the trace of an epoch. Offset is its size, or where to read.
type Segment struct {
	Epoch  uint64 `msgpack:"epoch"`
	Offset int64  `msgpack:"offset"`
}

// Grant is a token without its secret.
type Grant struct {
	ID   string     `msgpack:"id" json:"id"`
	Role token.Role `msgpack:"role" json:"role"`
	Site string     `msgpack:"site" json:"site,omitempty"`
	// Parent is the token that asked for this one, and takes it along if revoked.
	Parent string `msgpack:"parent" json:"parent,omitempty"`
	// Label marks a token that is the same each time it is asked for.
	Label  string `msgpack:"label" json:"label,omitempty"`
	Issued string `msgpack:"issued" json:"issued"`
	// User, if set, confines a user's token to the jobs of that name.
	User string `msgpack:"user" json:"user,omitempty"`
	// Expires, if set, is the end of the token. Like Issued, it is as RFC 3339 has it.
	Expires string `msgpack:"expires" json:"expires,omitempty"`
}

// Deadline returns when the token expires, or the zero time if it does not.
func (g *Grant) Deadline() time.Time {
	deadline, _ := time.Parse(time.RFC3339, g.Expires) // the grid has checked it
	return deadline
}

// Expired reports whether the token's time is over.
func (g *Grant) Expired() bool { return g.Expires != "" && time.Now().After(g.Deadline()) }
