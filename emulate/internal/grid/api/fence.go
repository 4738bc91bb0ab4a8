package api

// MaxFenceValues bounds the bytes that all ranks of an MPI program publish together.
const MaxFenceValues = MaxMessage / 2

// Fence is a worker's call by which the ranks of an MPI program find each other. It
// answers when all have come as far, or after a while. It may be repeated.
var Fence = Method[Arrival, FenceState]("fence")

// Arrival says how far a rank has come.
type Arrival struct {
	Part PartID `msgpack:"part"`
	// Fences counts those that it has reached.
	Fences int `msgpack:"fences"`
	// Values are all that it has published so far.
	Values map[string]string `msgpack:"values"`
}

// FenceState has the Values of all ranks, once the fence is Open.
type FenceState struct {
	Open   bool              `msgpack:"open"`
	Values map[string]string `msgpack:"values"`
}
