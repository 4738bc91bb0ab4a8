package api

import "github.com/gridstage/gridstage/protocol"

// The calls by which a user watches and disturbs the emulated part of a grid.
var (
	Inject         = Method[Injection, Injected]("inject")
	ListBackground = Method[None, BackgroundJobs]("list-background")
	// Listen answers with a new listener's token.
	Listen         = Method[None, string]("listen")
	GetCertificate = Method[None, Certificate]("get-certificate")
)

// Injection is an event that is to happen now.
type Injection struct {
	// Nonce lets the grid recognize an injection whose answer was lost.
	Nonce string `msgpack:"nonce"`
	// Event is YAML.
	Event string `msgpack:"event"`
}

// Injected says what an event has done.
type Injected struct {
	Summary string   `msgpack:"summary"`
	Jobs    []ID     `msgpack:"jobs"`
	Notes   []string `msgpack:"notes"`
}

// Load counts background jobs: those of the scenario's own workloads, which are in
// no ledger and end with their epoch.
type Load struct {
	Queued  int `msgpack:"queued" json:"queued"`
	Running int `msgpack:"running" json:"running"`
}

// BackgroundJobs are the oldest that are open. More counts the others.
type BackgroundJobs struct {
	Jobs []BackgroundJob `msgpack:"jobs"`
	More int             `msgpack:"more"`
}

// BackgroundJob has the fields of a Job that mean something for it.
type BackgroundJob struct {
	ID        protocol.JobID `msgpack:"id"`
	State     protocol.State `msgpack:"state"`
	Site      string         `msgpack:"site"`
	Reason    string         `msgpack:"reason"`
	Nodes     int            `msgpack:"nodes"`
	Attempt   int            `msgpack:"attempt"`
	Submitted Stamp          `msgpack:"submitted"`
	Started   Stamp          `msgpack:"started"`
}

// Certificate is the one that the grid shows its clients.
type Certificate struct {
	PEM []byte `msgpack:"pem"`
	// NamesLocalhost is false for a grid that an older release has begun.
	NamesLocalhost bool `msgpack:"names_localhost"`
}
