package actors

import "github.com/gridstage/gridstage/protocol"

// A Promiser is an Actor that says what it will not do, so that other actors need
// not wait for it. That saves time and changes no trace. A promise that is broken
// fails the run.
type Promiser interface {
	// Promise describes the actor as it is now, and must not change it.
	Promise() Promise
}

// A Promise holds until the actor gets a message that the promise does not cover.
// Until then the actor must go on naming the same Partner. The zero Promise covers none.
type Promise struct {
	// Partner is an actor that names this one in turn. The promise covers routine
	// messages: the actor's own, the partner's, wake-ups, a protocol.Cancel, and a
	// protocol.Submit whose jobs are all Routine. For those, the actor
	// sends only to itself, the partner and protocol.Record, or sends one of Notices.
	// It withdraws nothing from a third actor that has a partner, and does not stop.
	Partner protocol.Address `msgpack:"partner"`
	Notices []Notice         `msgpack:"notices"`

	// Absorbs lists the kinds of message that an actor with no Partner only notes.
	// It does nothing through its Context for those, and does not fail.
	Absorbs []string `msgpack:"absorbs"`
	// Gathers says that it absorbs a protocol.Ended too, as long as that leaves it another
	// job to hear of. So an actor may have a notice of that kind only while it has a job
	// of the receiver.
	Gathers bool `msgpack:"gathers"`
}

// A Notice is a kind of message to one actor.
type Notice struct {
	To   protocol.Address `msgpack:"to"`
	Kind string           `msgpack:"kind"`
}

// Routine reports whether nobody waits to hear what a site does with a job.
func Routine(job *protocol.Job) bool { return job.Owner == "" && job.Return == "" && job.Script == nil }
