// Package tidings holds the messages by which the built-in batch systems and grid schedulers
// save each other's inquiries and reports. No other actor gets them, so they are no part of
// the protocol, and may change with any release.
package tidings

import "github.com/gridstage/gridstage/protocol"

// Outlook outdates a Forecast or an earlier Outlook, and saves the Inquiry for the next.
// At any time until it is outdated itself, the forecast is Steps less each job of
// Queue in turn, at its earliest fit from that time on.
type Outlook struct {
	// Steps are the nodes that the running jobs leave.
	Steps []protocol.Step `msgpack:"steps"`
	Queue []Demand        `msgpack:"queue"`
}

// Kind implements protocol.Message.
func (*Outlook) Kind() string { return "outlook" }

// Demand is what a queued job is expected to take.
type Demand struct {
	Nodes    int               `msgpack:"nodes"`
	Duration protocol.Duration `msgpack:"duration"`
}

// Rewatch renews a Watch, and says whether it is quiet from now on. If it had lapsed, it
// brings the report that is missing, at once.
type Rewatch struct {
	Quiet bool `msgpack:"quiet"`
}

// Kind implements protocol.Message.
func (*Rewatch) Kind() string { return "rewatch" }

// QuietAvailability is the report of a quiet Watch.
type QuietAvailability struct {
	protocol.Availability
	// Last says that the watch lapses when this instant is over.
	Last bool `msgpack:"last"`
}

// Kind implements protocol.Message.
func (*QuietAvailability) Kind() string { return "quiet-availability" }
