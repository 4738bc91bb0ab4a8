package protocol

// Suspend asks the processes of a malleable command to save their state at their
// next adaptation point, and to exit. It goes from a runner to its sites, and from
// there to the workers.
type Suspend struct {
	Job     JobID `msgpack:"job"`
	Attempt int   `msgpack:"attempt"`
}

// Suspended is the Exit of a run whose processes have all saved their state, asked
// or not. The job's next run goes on from there, so no Outcome has this state.
const Suspended State = "SUSPENDED"

// Kind implements Message.
func (*Suspend) Kind() string { return "suspend" }
