package protocol

// What the Operator may do to an emulated site while a standing grid is up. Each takes
// effect when it arrives.

// Fail takes nodes out of service.
type Fail struct {
	Nodes NodeSet `msgpack:"nodes"`
	// For is how long the failure lasts. Zero is until a Repair.
	For Duration `msgpack:"for"`
}

// Repair ends all failures of some nodes that have begun.
type Repair struct {
	Nodes NodeSet `msgpack:"nodes"`
}

// Upgrade gives a site another Environment, of which it has the Key and the Notice.
type Upgrade struct {
	Key    uint64    `msgpack:"key"`
	Notice *Upgraded `msgpack:"notice"`
}

// Kind implements Message.
func (*Fail) Kind() string { return "fail" }

// Kind implements Message.
func (*Repair) Kind() string { return "repair" }

// Kind implements Message.
func (*Upgrade) Kind() string { return "upgrade" }
