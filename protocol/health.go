package protocol

// Health is the actor that sets aside the workers on which jobs fail that succeed
// elsewhere. It gets Tried from Workers, and answers with SetAside.
const Health Address = "health"

// HealthConfig spawns Health.
type HealthConfig struct{}

// Tried tells Health what has become of some attempts at commands.
type Tried struct {
	Trials []Trial `msgpack:"trials"`
	// Gone are workers that have left for good.
	Gone []WorkerID `msgpack:"gone"`
	// Minute is the virtual time that a minute of the wall clock now takes.
	Minute Duration `msgpack:"minute"`
}

// Trial is the success or the failure of a job on one worker.
type Trial struct {
	Job JobID `msgpack:"job"`
	// Batch names the set of jobs that it belongs to, if any.
	Batch  string   `msgpack:"batch"`
	Worker WorkerID `msgpack:"worker"`
	Failed bool     `msgpack:"failed"`
	// Reason says why it failed.
	Reason string `msgpack:"reason"`
}

// SetAside takes a worker out of service, or puts it back if Why is empty.
type SetAside struct {
	Worker WorkerID `msgpack:"worker"`
	// Why completes the sentence "It is set aside because ...".
	Why string `msgpack:"why"`
	// Minutes is how long it is, by the wall clock, until it will be tried again.
	Minutes int `msgpack:"minutes"`
}

// Pardon has Health forget all that it holds against some workers.
type Pardon struct {
	Workers []WorkerID `msgpack:"workers"`
}

// Kind implements Message.
func (*HealthConfig) Kind() string { return "health" }

// Kind implements Message.
func (*Tried) Kind() string { return "tried" }

// Kind implements Message.
func (*SetAside) Kind() string { return "set-aside" }

// Kind implements Message.
func (*Pardon) Kind() string { return "pardon" }
