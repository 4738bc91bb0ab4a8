package standin

import "github.com/gridstage/gridstage/protocol"

// Overview is the grid apart from its jobs.
type Overview struct {
	Now Date `msgpack:"now"`
	// Boot is when the present epoch began.
	Boot Date `msgpack:"boot"`
	// Owner started the grid, and submits all its jobs.
	Owner          Owner `msgpack:"owner"`
	AccountingDown bool  `msgpack:"accounting_down"`
	// Clusters has the default one first.
	Clusters []Cluster `msgpack:"clusters"`
}

// Owner is a user of this machine.
type Owner struct {
	User  string `msgpack:"user"`
	UID   int    `msgpack:"uid"`
	Group string `msgpack:"group"`
	GID   int    `msgpack:"gid"`
	Host  string `msgpack:"host"`
}

// A Cluster is an emulated site.
type Cluster struct {
	Name  string `msgpack:"name"`
	Nodes []Node `msgpack:"nodes"`
	// Partitions has at least one.
	Partitions []Partition `msgpack:"partitions"`
	// Config has the general keys of the slurm.conf, if there was one, and those that the
	// stand-in heeds. They are sorted, whatever their case.
	Config []Setting `msgpack:"config"`
	// Accounting lists the Owner among its Members, and always has the QOS "normal".
	Accounting protocol.Accounting `msgpack:"accounting"`
	// Usage is what the attempts that have ended in this epoch have held, with no decay.
	Usage []Usage `msgpack:"usage"`
}

// A Node is one of a cluster's. Its Memory is zero if the platform does not state any.
type Node struct {
	Name string `msgpack:"name"`
	protocol.Resources
	Features []string `msgpack:"features"`
	Weight   int      `msgpack:"weight"`
	// Sockets, and the Threads of a core, are those of the slurm.conf, or zero without one.
	Sockets int `msgpack:"sockets"`
	Threads int `msgpack:"threads"`
	// GPUTypes are those that a slurm.conf names.
	GPUTypes []string `msgpack:"gpu_types"`
	// Used is what its jobs hold.
	Used protocol.Resources `msgpack:"used"`
	// Down is when it failed, or zero if it works.
	Down Date `msgpack:"down"`
}

// A Partition has Nodes that are indexes into its cluster's.
type Partition struct {
	protocol.Partition
	// NodeList is the same as a host list.
	NodeList string `msgpack:"node_list"`
}

// A Setting is a key of slurm.conf.
type Setting struct {
	Key   string `msgpack:"key"`
	Value string `msgpack:"value"`
}

// Usage is that of one user in one account.
type Usage struct {
	User       string  `msgpack:"user"`
	Account    string  `msgpack:"account"`
	CPUSeconds float64 `msgpack:"cpu_seconds"`
}
